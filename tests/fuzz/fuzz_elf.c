/* The input as a target's ELF file, and as a line of its memory map. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "binary/disasm/call_sites.h"
#include "binary/elf/function_starts.h"
#include "binary/elf/mappings.h"
#include "binary/elf/usdt.h"
#include "util/alloc.h"

#define FUNCTIONS_TRIED 8

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void search(const struct elf_file *file)
{
	function_vec functions = { 0 };
	usdt_site_vec markers = { 0 };
	call_site_vec sites = { 0 };

	usdt_find(file, "shop", "begin", &markers);
	function_start(file, file->header.e_entry);
	functions_read(file, &functions);
	for (size_t i = 0; i < functions.len && i < FUNCTIONS_TRIED; i++)
		call_sites_find(file, &functions, &functions.items[i], &sites);
	vec_free(&functions);
	vec_free(&markers);
	vec_free(&sites);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *line = must(strndup((const char *)data, size));
	int fd = memfd_create("input", 0);
	struct mapping mapping;
	struct elf_file *file;

	if (mapping_parse(line, &mapping))
		free(mapping.path);
	if (write(fd, data, size) != (ssize_t)size)
		abort();
	file = elf_file_adopt(fd, "input");
	if (file)
		search(file);
	elf_file_close(file);
	return 0;
}
