#include "binary/elf/function_starts.h"

#include <string.h>

#include "util/bisect.h"

/* .eh_frame_hdr as every linker writes it. Offsets count from its start. */
struct index_header {
	uint8_t version, encodings[3];
	int32_t frames_offset;
	uint32_t count;
};

struct __attribute__((packed)) index_entry {
	int32_t start_offset, description_offset;
};

struct description {
	uint32_t length, common_offset;
	int32_t start_offset;
	uint32_t code_bytes;
};

struct index {
	uint64_t address;
	const struct index_entry *entries;
	size_t count; /* 0 if the file has no usable one */
};

static struct index index_of(const struct elf_file *file)
{
	static const uint8_t usual_header[] = { 1, 0x1b, 0x03, 0x3b };
	GElf_Shdr section;
	const Elf_Data *data = elf_file_section_named(file, ".eh_frame_hdr", &section);
	struct index_header header;

	if (!data || data->d_size < sizeof(header) ||
	    memcmp(data->d_buf, usual_header, sizeof(usual_header)) != 0)
		return (struct index){ 0 };
	memcpy(&header, data->d_buf, sizeof(header));
	if (header.count > (data->d_size - sizeof(header)) / sizeof(struct index_entry))
		return (struct index){ 0 };
	return (struct index){ section.sh_addr,
			       (const void *)((const char *)data->d_buf + sizeof(header)),
			       header.count };
}

static bool read_bounds(const struct elf_file *file, const struct index *index, size_t at,
			uint64_t *start, uint64_t *size)
{
	struct index_entry entry = index->entries[at];
	struct description description;

	if (!entry.description_offset ||
	    !elf_file_read(file, index->address + entry.description_offset, sizeof(description),
			   PF_R, &description))
		return false;
	*start = index->address + entry.start_offset;
	*size = description.code_bytes;
	return true;
}

bool function_bounds(const struct elf_file *file, uint64_t address, uint64_t *start, uint64_t *size)
{
	const struct index index = index_of(file);
	size_t end =
		bisect(i, index.count, index.address + index.entries[i].start_offset <= address);

	return end && read_bounds(file, &index, end - 1, start, size) && address - *start < *size;
}

static int64_t distance_to_next(const struct index *index, size_t at)
{
	return (int64_t)index->entries[at + 1].start_offset - index->entries[at].start_offset;
}

bool widest_gap_between_functions(const struct elf_file *file, uint64_t *start, uint64_t *size)
{
	const struct index index = index_of(file);
	uint64_t before, before_bytes;
	size_t widest = 0;

	for (size_t i = 1; i + 1 < index.count; i++)
		if (distance_to_next(&index, i) > distance_to_next(&index, widest))
			widest = i;
	if (index.count < 2 || !read_bounds(file, &index, widest, &before, &before_bytes))
		return false;
	*start = before + before_bytes;
	*size = (uint64_t)distance_to_next(&index, widest) - before_bytes;
	return distance_to_next(&index, widest) > (int64_t)before_bytes;
}

uint64_t function_start(const struct elf_file *file, uint64_t address)
{
	uint64_t start, size;

	return function_bounds(file, address, &start, &size) ? start : address;
}
