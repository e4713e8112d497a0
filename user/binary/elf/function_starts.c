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

bool function_bounds(const struct elf_file *file, uint64_t address, uint64_t *start, uint64_t *size)
{
	static const uint8_t usual_header[] = { 1, 0x1b, 0x03, 0x3b };
	GElf_Shdr section;
	const Elf_Data *data = elf_file_section_named(file, ".eh_frame_hdr", &section);
	struct description description;
	struct index_header header;

	if (!data || data->d_size < sizeof(header) ||
	    memcmp(data->d_buf, usual_header, sizeof(usual_header)) != 0)
		return false;
	memcpy(&header, data->d_buf, sizeof(header));
	if (header.count > (data->d_size - sizeof(header)) / sizeof(struct index_entry))
		return false;

	const struct index_entry *index =
		(const void *)((const char *)data->d_buf + sizeof(header));
	size_t end = bisect(i, header.count, section.sh_addr + index[i].start_offset <= address);
	struct index_entry below = end ? index[end - 1] : (struct index_entry){ 0 };

	if (!below.description_offset ||
	    !elf_file_read(file, section.sh_addr + below.description_offset, sizeof(description),
			   PF_R, &description))
		return false;
	*start = section.sh_addr + below.start_offset;
	*size = description.code_bytes;
	return address - *start < *size;
}

uint64_t function_start(const struct elf_file *file, uint64_t address)
{
	uint64_t start, size;

	return function_bounds(file, address, &start, &size) ? start : address;
}
