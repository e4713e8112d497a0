/*
 * kallsyms gives no sizes, and only its first part is sorted. Each symbol is therefore offered to
 * the first address at or above it, which keeps the nearest; an address that was offered none
 * shares the symbol of the address before it.
 */
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "binary/symbolize/address_names.h"
#include "util/alloc.h"
#include "util/prefix.h"
#include "util/bisect.h"

#define LINE_LIMIT_BYTES 1024 /* KSYM_NAME_LEN is 512 */
#define FUNCTION_LIMIT_BYTES (128 << 10)

struct nearest {
	uint64_t address; /* 0 if there is none */
	char *symbol;	  /* NULL if it is no code, which ends the function before it */
};

/* `entry` is "T name\t[module]\n". */
static char *code_symbol(const char *entry)
{
	const char *symbol = entry + 2;

	if (!strchr("tTwW", entry[0]) || strcmp(symbol, "_etext\n") == 0 ||
	    strcmp(symbol, "_einittext\n") == 0)
		return NULL;
	return must(strndup(symbol, strcspn(symbol, " \t\n")));
}

static void offer(const char *line, const struct address_name *names, size_t count,
		  struct nearest *nearest)
{
	uint64_t address;
	const char *entry = address_names_hex(line, &address);
	size_t i;

	/* Without the right to see addresses, they all read as 0. */
	if (!entry || !address || !entry[0] || entry[1] != ' ')
		return;
	i = bisect(at, count, names[at].address < address);
	/* Of aliases, the kernel lists first the one that it would print itself. */
	if (i == count || address < nearest[i].address ||
	    (address == nearest[i].address && nearest[i].symbol))
		return;
	free(nearest[i].symbol);
	nearest[i] = (struct nearest){ address, code_symbol(entry) };
}

/* The padding before a function, and its clones ("f.isra.0", "f.cold"), count as the function. */
static char *function_name(const char *symbol)
{
	symbol = after_prefix(symbol, "__pfx_") ?: symbol;
	symbol = after_prefix(symbol, "__cfi_") ?: symbol;
	return *symbol ? must(strndup(symbol, 1 + strcspn(symbol + 1, "."))) : NULL;
}

static void read_symbols(int fd, const struct address_name *names, size_t count,
			 struct nearest *nearest)
{
	int own_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	AUTO_FCLOSE FILE *file = own_fd < 0 ? NULL : fdopen(own_fd, "r");
	char line[LINE_LIMIT_BYTES];

	if (!file && own_fd >= 0)
		close(own_fd);
	while (file && fgets_unlocked(line, sizeof(line), file))
		offer(line, names, count, nearest);
}

void kernel_symbols_resolve(int fd, struct address_name *names, size_t count)
{
	AUTO_FREE struct nearest *nearest = xcalloc(count + 1, sizeof(*nearest));
	struct nearest current = { 0 };

	if (count)
		read_symbols(fd, names, count, nearest);
	for (size_t i = 0; i < count; i++) {
		if (nearest[i].address) {
			free(current.symbol);
			current = nearest[i];
		}
		if (current.symbol && names[i].address - current.address < FUNCTION_LIMIT_BYTES)
			names[i].function = function_name(current.symbol);
	}
	free(current.symbol);
}
