/*
 * The map is read from its end. The first entry to cover an address is then the one that wins, and
 * what a limit leaves unread is the oldest part.
 */
#include "runtimes/perf_map/perf_map.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtimes/runtimes.h"
#include "util/alloc.h"
#include "util/bisect.h"

#define MAP_LIMIT_BYTES (256 << 20)
#define LINE_LIMIT_BYTES 1024 /* a longer line is cut */
#define CHUNK_BYTES 65536

struct lookup {
	struct address_name *names;
	size_t count, unnamed;
	/* Leads past names that are found, so that wide entries cannot take quadratic time. */
	size_t *skip;
};

static size_t next_unnamed(struct lookup *lookup, size_t i)
{
	while (lookup->skip[i] != i) {
		lookup->skip[i] = lookup->skip[lookup->skip[i]];
		i = lookup->skip[i];
	}
	return i;
}

/* An unknown form is kept whole. */
static void parse_label(char *label, struct address_name *name)
{
	runtimes_for_each(runtime)
		if (runtime->parse_label && runtime->parse_label(label, name))
			return;
	name->function = xstrdup(label);
}

static void apply_entry(struct lookup *lookup, const char *line)
{
	uint64_t start, size;
	size_t i;

	line = address_names_hex(line, &start);
	line = line ? address_names_hex(line, &size) : NULL;
	if (!line || !*line || *line == '\n' || *line == '\r')
		return;
	i = next_unnamed(lookup, bisect(at, lookup->count, lookup->names[at].address < start));
	for (; i < lookup->count && lookup->names[i].address - start < size;
	     i = next_unnamed(lookup, i)) {
		AUTO_FREE char *label = must(strndup(line, LINE_LIMIT_BYTES - 1));

		label[strcspn(label, "\r\n")] = '\0';
		parse_label(label, &lookup->names[i]);
		lookup->skip[i] = i + 1;
		lookup->unnamed--;
	}
}

void perf_map_resolve(int fd, struct address_name *names, size_t count)
{
	/* A chunk is read with enough of the next one to hold its last line. */
	const size_t read_bytes = CHUNK_BYTES + 2 * LINE_LIMIT_BYTES;
	AUTO_FREE char *chunk = xcalloc(read_bytes + 1, 1);
	AUTO_FREE size_t *skip = xcalloc(count + 1, sizeof(*skip));
	struct lookup lookup = { names, count, count, skip };
	struct stat status;
	off_t end;

	if (fstat(fd, &status) || !S_ISREG(status.st_mode))
		return;
	for (size_t i = 0; i <= count; i++)
		skip[i] = i;
	for (end = status.st_size;
	     end > 0 && lookup.unnamed && status.st_size - end < MAP_LIMIT_BYTES;) {
		size_t size = end < CHUNK_BYTES ? (size_t)end : CHUNK_BYTES;
		ssize_t got;

		end -= (off_t)size;
		got = pread(fd, chunk, read_bytes, end);
		if (got < (ssize_t)size)
			return;
		chunk[got] = '\0';
		for (const char *newline; (newline = memrchr(chunk, '\n', size));) {
			apply_entry(&lookup, newline + 1);
			size = (size_t)(newline - chunk);
		}
		if (end == 0)
			apply_entry(&lookup, chunk);
	}
}
