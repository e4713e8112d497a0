/* Each line of the input is one argument. */
#include <string.h>

#include "cli/options.h"
#include "util/alloc.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = memcpy(xcalloc(size + 1, 1), data, size);
	char *argv[64] = { "perfbpf" };
	struct options options;
	struct error err;
	int argc = 1;

	for (char *rest = text; rest && argc < (int)ARRAY_LEN(argv) - 1;)
		argv[argc++] = strsep(&rest, "\n");
	if (options_parse(argc, argv, ~0U, &options, &err) == 0 &&
	    (options.duration_s < 0 || options.collect.cpu.sample_hz == 0))
		abort();
	options_free(&options);
	return 0;
}
