#include <stdint.h>
#include <string.h>

#include "binary/elf/usdt.h"
#include "util/alloc.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = must(strndup((const char *)data, size));

	if (usdt_first_argument(text, EM_X86_64).register_word > 19 ||
	    usdt_first_argument(text, EM_AARCH64).register_word > 31)
		abort();
	return 0;
}
