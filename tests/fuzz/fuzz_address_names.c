/* The input as a JIT's map, and as kallsyms. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "binary/symbolize/address_names.h"
#include "runtimes/perf_map/perf_map.h"
#include "util/alloc.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void resolve(int fd, void (*read_names)(int, struct address_name *, size_t))
{
	struct address_name names[] = { { .address = 0 },    { .address = 0x10 },
					{ .address = 0x10 }, { .address = 0x20 },
					{ .address = 0x30 }, { .address = UINT64_MAX } };

	lseek(fd, 0, SEEK_SET);
	read_names(fd, names, ARRAY_LEN(names));
	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		if (names[i].line < 0 || (names[i].function && !names[i].function[0]))
			abort();
		free(names[i].function);
		free(names[i].file);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("input", 0);

	if (write(fd, data, size) != (ssize_t)size)
		abort();
	resolve(fd, perf_map_resolve);
	resolve(fd, kernel_symbols_resolve);
	return 0;
}
