#include "binary/elf/usdt.h"

#include <string.h>
#include <unistd.h>

#define NOTE_TYPE_STAPSDT 3

/* A note holds these three addresses, then the provider, the name and the arguments as strings. */
struct note {
	uint64_t address, base, semaphore;
	const char *provider, *name, *arguments;
};

static uint64_t take_address(const char **at, size_t width)
{
	uint64_t address = 0;

	memcpy(&address, *at, width); /* every supported machine is little-endian */
	*at += width;
	return address;
}

static const char *take_string(const char **at, const char *end)
{
	const char *text = *at, *terminator = memchr(text, '\0', end - text);

	if (!terminator)
		return NULL;
	*at = terminator + 1;
	return text;
}

static bool parse_note(const char *at, size_t size, size_t width, struct note *note)
{
	const char *end = at + size;

	if (size < 3 * width)
		return false;
	note->address = take_address(&at, width);
	note->base = take_address(&at, width);
	note->semaphore = take_address(&at, width);
	note->provider = take_string(&at, end);
	note->name = take_string(&at, end);
	note->arguments = take_string(&at, end) ?: "";
	return note->provider && note->name;
}

static bool locate(const struct elf_file *file, const struct note *note, struct usdt_site *site)
{
	GElf_Shdr base;
	/* Prelinking moves sections without rewriting the notes. */
	bool has_base = note->base && elf_file_section_named(file, ".stapsdt.base", &base);
	uint64_t shift = has_base ? base.sh_addr - note->base : 0;

	*site = (struct usdt_site){ .first_argument = usdt_first_argument(note->arguments,
									  file->header.e_machine) };
	if (!elf_file_offset(file, note->address + shift, 1, PF_X, &site->offset))
		return false;
	return !note->semaphore || elf_file_offset(file, note->semaphore + shift, sizeof(uint16_t),
						   PF_W, &site->semaphore_offset);
}

void usdt_find(const struct elf_file *file, const char *provider, const char *name,
	       usdt_site_vec *sites)
{
	size_t width = file->header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	size_t next = 0, owner_at, body_at;
	Elf_Data *data = elf_file_section_named(file, ".note.stapsdt", NULL);
	GElf_Nhdr header;

	while (data && (next = gelf_getnote(data, next, &header, &owner_at, &body_at))) {
		struct usdt_site site;
		struct note note;

		if (header.n_type == NOTE_TYPE_STAPSDT &&
		    parse_note((const char *)data->d_buf + body_at, header.n_descsz, width,
			       &note) &&
		    strcmp(note.provider, provider) == 0 && strcmp(note.name, name) == 0 &&
		    locate(file, &note, &site))
			*vec_push(sites) = site;
	}
}

bool usdt_semaphore_is_shadowed(const struct elf_file *file, uint64_t semaphore_offset)
{
	uint64_t page_bytes = (uint64_t)getpagesize(), page = semaphore_offset / page_bytes;

	for (size_t i = 0; semaphore_offset && i < file->segments.len; i++) {
		const GElf_Phdr *segment = &file->segments.items[i];
		uint64_t last = segment->p_offset + segment->p_filesz - 1;

		if ((segment->p_flags & PF_W) && segment->p_filesz &&
		    segment->p_offset / page_bytes <= page && page <= last / page_bytes)
			return semaphore_offset < segment->p_offset || semaphore_offset > last;
	}
	return false;
}
