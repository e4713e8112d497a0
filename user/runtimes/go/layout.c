/*
 * The table's section changes its name with the linker, or has none, and since Go 1.26 its header
 * does not say where the code starts. moduledata always does, so that is what is searched for: by
 * its shape, and then by its agreement with the header that it points to.
 */
#include "runtimes/go/layout.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "util/alloc.h"

#define TABLE_LIMIT_BYTES (512u << 20)
#define SEARCH_LIMIT_BYTES (512u << 20)
#define HEADER_PADDING_BYTES 256
#define NOTES_LIMIT_BYTES 4096
#define CHUNK_WORDS 8192
#define CHUNK_RELOCATIONS 512
#define GO_BUILD_ID_NOTE 4

static const struct go_format formats[] = {
	{ 0xfffffff0, 40, 20, 12, 16, 35 }, /* Go 1.18 */
	{ 0xfffffff1, 44, 16, 4, 8, 37 },   /* Go 1.20 */
};

struct header {
	uint32_t magic;
	uint8_t padding[2], instruction_bytes, pointer_bytes;
	uint64_t function_count, file_count, text;
	uint64_t parts[GO_PARTS];
};

struct slice {
	uint64_t address, length, capacity;
};

#define MODULE_WORDS 41

union module_data {
	struct {
		uint64_t header;
		struct slice parts[GO_PARTS], index;
		uint64_t buckets, min_pc, max_pc, text;
	};
	uint64_t words[MODULE_WORDS];
};

struct search {
	const struct elf_file *file;
	uint64_t bytes_left;
};

static bool search_read(struct search *search, void *buffer, size_t size, uint64_t offset)
{
	if (size <= search->bytes_left &&
	    pread(search->file->fd, buffer, size, (off_t)offset) == (ssize_t)size) {
		search->bytes_left -= size;
		return true;
	}
	search->bytes_left = 0;
	return false;
}

static bool has_go_note(const struct elf_file *file, const GElf_Phdr *segment)
{
	uint32_t words[NOTES_LIMIT_BYTES / sizeof(uint32_t)];
	size_t size = MIN(segment->p_filesz, sizeof(words));
	ssize_t got = pread(file->fd, words, size, (off_t)segment->p_offset);

	for (ssize_t i = 0; i + 4 <= got / 4; i++)
		if (words[i] == sizeof("Go\0") && words[i + 2] == GO_BUILD_ID_NOTE &&
		    memcmp(&words[i + 3], "Go\0", 4) == 0)
			return true;
	return false;
}

/* The note can be turned off, and the section headers can be removed. */
static bool is_go(const struct elf_file *file)
{
	GElf_Phdr segment;

	if (file->header.e_ident[EI_CLASS] != ELFCLASS64 ||
	    file->header.e_ident[EI_DATA] != ELFDATA2LSB)
		return false;
	for (int i = 0; i < file->header.e_phnum && gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_NOTE && has_go_note(file, &segment))
			return true;
	return elf_file_section_named(file, ".go.buildinfo", NULL);
}

static bool has_module_shape(const union module_data *data)
{
	if (data->index.length < 2 || data->index.length != data->index.capacity ||
	    data->index.address != data->parts[GO_FUNCTIONS].address ||
	    data->index.length > data->parts[GO_FUNCTIONS].length / (2 * sizeof(uint32_t)))
		return false;
	for (int i = 0; i < GO_PARTS; i++)
		if (!data->parts[i].length || data->parts[i].length != data->parts[i].capacity)
			return false;
	return data->parts[0].address - data->header <= HEADER_PADDING_BYTES;
}

static void apply_relocations(struct search *search, const GElf_Shdr *section, uint64_t address,
			      union module_data *data)
{
	uint32_t relative = search->file->header.e_machine == EM_AARCH64 ? R_AARCH64_RELATIVE
									 : R_X86_64_RELATIVE;
	uint64_t total = section->sh_size / sizeof(Elf64_Rela);
	Elf64_Rela chunk[CHUNK_RELOCATIONS];

	for (uint64_t done = 0; done < total; done += CHUNK_RELOCATIONS) {
		size_t count = MIN(total - done, CHUNK_RELOCATIONS);

		if (!search_read(search, chunk, count * sizeof(chunk[0]),
				 section->sh_offset + done * sizeof(chunk[0])))
			return;
		for (size_t i = 0; i < count; i++) {
			uint64_t word = (chunk[i].r_offset - address) / sizeof(uint64_t);

			if (word < MODULE_WORDS && ELF64_R_TYPE(chunk[i].r_info) == relative)
				data->words[word] = (uint64_t)chunk[i].r_addend;
		}
	}
}

/* In position-independent files, some linkers leave every pointer 0 for the loader to fill. */
static void relocate(struct search *search, uint64_t address, union module_data *data)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(search->file->elf, section));) {
		if (search->bytes_left < sizeof(header))
			return;
		search->bytes_left -= sizeof(header);
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA)
			apply_relocations(search, &header, address, data);
	}
}

/* moduledata changes without a new magic number, so the neighbours of `gofunc` must look right. */
static uint64_t function_data(const struct elf_file *file, const union module_data *data,
			      const struct go_format *format)
{
	enum {
		TYPES,
		TYPES_END,
		READ_ONLY_DATA,
		FUNCTION_DATA
	};
	const uint64_t *words = &data->words[format->types_word];
	uint64_t offset;

	if (words[TYPES] >= words[TYPES_END] ||
	    !elf_file_offset(file, words[TYPES], words[TYPES_END] - words[TYPES], PF_R, &offset) ||
	    !elf_file_offset(file, words[READ_ONLY_DATA], 1, PF_R, &offset) ||
	    !elf_file_offset(file, words[FUNCTION_DATA], 1, PF_R, &offset))
		return 0;
	return words[FUNCTION_DATA];
}

static bool read_parts(const struct header *header, const union module_data *data,
		       struct go_layout *layout)
{
	uint64_t last_bytes = data->parts[GO_FUNCTIONS].length, previous = 0;

	for (int i = 0; i < GO_PARTS; i++) {
		if (header->parts[i] != data->parts[i].address - data->header ||
		    header->parts[i] < previous || header->parts[i] > TABLE_LIMIT_BYTES)
			return false;
		previous = header->parts[i];
		layout->parts[i] = (uint32_t)previous;
	}
	layout->parts[GO_PARTS] = (uint32_t)(previous + last_bytes);
	return last_bytes <= TABLE_LIMIT_BYTES - previous;
}

static bool read_layout(struct search *search, const union module_data *data,
			struct go_layout *layout)
{
	const struct elf_file *file = search->file;
	struct header header;

	if (!has_module_shape(data) ||
	    !elf_file_read(file, data->header, sizeof(header), PF_R, &header))
		return false;
	*layout = (struct go_layout){ .function_count = (uint32_t)header.function_count,
				      .instruction_bytes = header.instruction_bytes,
				      .text = data->text };
	layout->format = array_find(format, formats, format->magic == header.magic);
	if (!layout->format || header.pointer_bytes != sizeof(uint64_t) ||
	    header.function_count != data->index.length - 1 || !read_parts(&header, data, layout))
		return false;
	layout->function_data = function_data(file, data, layout->format);
	return elf_file_offset(file, data->header, layout->parts[GO_PARTS], PF_R,
			       &layout->file_offset);
}

static bool search_segment(struct search *search, const GElf_Phdr *segment,
			   struct go_layout *layout)
{
	AUTO_FREE uint64_t *chunk = xcalloc(CHUNK_WORDS, sizeof(*chunk));
	uint64_t skipped = -segment->p_vaddr % sizeof(*chunk);
	uint64_t total = segment->p_filesz < skipped ? 0 : (segment->p_filesz - skipped) / 8;

	for (uint64_t at = 0; at + MODULE_WORDS <= total; at += CHUNK_WORDS - MODULE_WORDS + 1) {
		size_t count = MIN(total - at, CHUNK_WORDS);
		uint64_t start = skipped + at * sizeof(*chunk);

		if (!search_read(search, chunk, count * sizeof(*chunk), segment->p_offset + start))
			return false;
		for (size_t i = 0; i + MODULE_WORDS <= count; i++) {
			const union module_data *candidate = (const void *)&chunk[i];
			union module_data data;

			if (!has_module_shape(candidate))
				continue;
			data = *candidate;
			if (!data.header)
				relocate(search, segment->p_vaddr + start + i * 8, &data);
			if (read_layout(search, &data, layout))
				return true;
		}
	}
	return false;
}

bool go_layout_find(const struct elf_file *file, struct go_layout *layout)
{
	struct search search = { file, SEARCH_LIMIT_BYTES };

	if (!is_go(file))
		return false;
	/* Backwards: an earlier writable segment is the large one that only the loader writes. */
	for (size_t i = file->segments.len; i-- && search.bytes_left;)
		if ((file->segments.items[i].p_flags & PF_W) &&
		    search_segment(&search, &file->segments.items[i], layout))
			return true;
	return false;
}
