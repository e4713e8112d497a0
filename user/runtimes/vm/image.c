#include "runtimes/vm/image.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define MOST_SYMBOLS 4096
#define CHUNK_BYTES 65536U
#define MOST_SEARCHED_BYTES (128U << 20)

static bool matches(const char *pattern, const char *name)
{
	return *pattern == *name && !fnmatch(pattern, name, 0);
}

void image_add_symbol(struct vm_image *image, const char *name, uint64_t address, uint64_t size)
{
	if (image->symbols.len < MOST_SYMBOLS)
		*vec_push(&image->symbols) = (struct vm_symbol){ xstrdup(name), address, size };
}

static void add_matching(struct vm_image *image, const char *const *patterns)
{
	const struct elf_file *file = image->module->file;
	GElf_Shdr header;
	Elf_Data *data = elf_file_section_of_type(file, SHT_DYNSYM, &header);
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		const char *name = symbol.st_shndx == SHN_UNDEF
					   ? NULL
					   : elf_file_string(file, header.sh_link, symbol.st_name);

		for (const char *const *pattern = patterns; name && *pattern; pattern++)
			if (matches(*pattern, name))
				image_add_symbol(image, name, symbol.st_value, symbol.st_size);
	}
}

static void forget_symbols(struct vm_image *image)
{
	vec_for_each(symbol, &image->symbols)
		free(symbol->name);
	vec_free(&image->symbols);
}

bool image_add_exports(struct vm_image *image, const char *const *patterns)
{
	add_matching(image, patterns);
	if (!image_symbol(image, patterns[0]))
		forget_symbols(image);
	return image->symbols.len;
}

const struct vm_symbol *image_symbol(const struct vm_image *image, const char *pattern)
{
	return vec_find(symbol, &image->symbols, matches(pattern, symbol->name));
}

static uint64_t search_segment(int fd, const GElf_Phdr *segment, const void *bytes, size_t size,
			       uint64_t *left)
{
	AUTO_FREE char *chunk = xcalloc(CHUNK_BYTES + size, 1);

	for (uint64_t at = 0; at < segment->p_filesz && *left; at += CHUNK_BYTES) {
		ssize_t got = pread(fd, chunk, CHUNK_BYTES + size, (off_t)(segment->p_offset + at));
		const char *found = got > 0 ? memmem(chunk, (size_t)got, bytes, size) : NULL;

		*left -= MIN(*left, CHUNK_BYTES);
		if (found)
			return segment->p_vaddr + at + (found - chunk);
	}
	return 0;
}

uint64_t image_search(const struct vm_image *image, const void *bytes, size_t size)
{
	const struct elf_file *file = image->module->file;
	uint64_t left = MOST_SEARCHED_BYTES, found = 0;

	/* Backwards, since the code comes before the constants. */
	for (size_t i = file->segments.len; i-- && !found;)
		if (!(file->segments.items[i].p_flags & PF_W))
			found = search_segment(file->fd, &file->segments.items[i], bytes, size,
					       &left);
	return found;
}

void image_find_version(struct vm_image *image, const char *mark)
{
	uint64_t found = image_search(image, mark, strlen(mark));

	if (found)
		elf_file_read(image->module->file, found + strlen(mark), VERSION_BYTES - 1, PF_R,
			      image->version);
}

void image_free(struct vm_image *image)
{
	forget_symbols(image);
	free(image);
}
