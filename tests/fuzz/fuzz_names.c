/* The input as a symbol, and as an ELF file whose code is to be named. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "binary/symbolize/demangle.h"
#include "binary/symbolize/names.h"
#include "runtimes/runtimes.h"
#include "util/alloc.h"

#define BYTES_TRIED 512
#define STRIDE_BYTES 7

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void name_segment(struct module *module, const GElf_Phdr *segment)
{
	struct source_frame frames[MAX_INLINE_DEPTH];

	for (uint64_t at = 0; at < BYTES_TRIED; at += STRIDE_BYTES) {
		size_t count = module_names(module, segment->p_vaddr + at, frames);

		for (size_t i = 0; i < count; i++)
			if (!frames[i].function || frames[i].line < 0)
				abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *symbol = must(strndup((const char *)data, size));
	int fd = memfd_create("input", 0);
	struct module *module;

	unsetenv("DEBUGINFOD_URLS");
	free(demangle(symbol));
	if (write(fd, data, size) != (ssize_t)size)
		abort();
	module = module_create("input", elf_file_adopt(fd, "input"), -1, &runtime_hooks);
	for (size_t i = 0; module->file && i < module->file->segments.len; i++)
		if (module->file->segments.items[i].p_flags & PF_X) {
			name_segment(module, &module->file->segments.items[i]);
			break;
		}
	module_free(module);
	return 0;
}
