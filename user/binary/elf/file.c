#include "binary/elf/file.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/alloc.h"

/* A sparse file can claim any size at no cost to its maker. */
#define SECTION_LIMIT_BYTES (256u << 20)
#define NOTES_LIMIT_BYTES (1u << 20)

static bool read_headers(struct elf_file *file)
{
	GElf_Phdr segment;

	elf_version(EV_CURRENT);
	/* Not mapped: a file that its owner truncates would raise SIGBUS. */
	file->elf = elf_begin(file->fd, ELF_C_READ, NULL);
	if (!file->elf || !gelf_getehdr(file->elf, &file->header))
		return false;
	for (int i = 0; i < file->header.e_phnum && gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			*vec_push(&file->segments) = segment;
	return true;
}

struct elf_file *elf_file_adopt_any(int fd, const char *path)
{
	struct elf_file *file;
	struct stat status;

	if (fd < 0)
		return NULL;
	file = xcalloc(1, sizeof(*file));
	file->fd = fd;
	file->path = xstrdup(path);
	if (fstat(fd, &status) || !read_headers(file)) {
		elf_file_close(file);
		return NULL;
	}
	file->device = status.st_dev;
	file->inode = status.st_ino;
	return file;
}

struct elf_file *elf_file_adopt(int fd, const char *path)
{
	struct elf_file *file = elf_file_adopt_any(fd, path);

	if (!file || file->header.e_type == ET_EXEC || file->header.e_type == ET_DYN)
		return file;
	elf_file_close(file);
	return NULL;
}

void elf_file_close(struct elf_file *file)
{
	if (!file)
		return;
	elf_file_close(file->extra_symbols);
	elf_end(file->elf);
	close(file->fd);
	vec_free(&file->segments);
	free(file->path);
	free(file);
}

bool elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t size, uint32_t flag,
		     uint64_t *offset)
{
	vec_for_each(segment, &file->segments) {
		uint64_t into = address - segment->p_vaddr;

		if ((segment->p_flags & flag) && address >= segment->p_vaddr &&
		    into < segment->p_filesz && size <= segment->p_filesz - into) {
			*offset = segment->p_offset + into;
			return true;
		}
	}
	return false;
}

bool elf_file_read(const struct elf_file *file, uint64_t address, size_t size, uint32_t flag,
		   void *buffer)
{
	uint64_t offset;

	return elf_file_offset(file, address, size, flag, &offset) &&
	       pread(file->fd, buffer, size, (off_t)offset) == (ssize_t)size;
}

static Elf_Data *contents(Elf_Scn *section, const GElf_Shdr *header)
{
	Elf_Data *data = header->sh_size > SECTION_LIMIT_BYTES ? NULL : elf_getdata(section, NULL);

	return data && data->d_buf ? data : NULL;
}

Elf_Data *elf_file_section_of_type(const struct elf_file *file, uint32_t type, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return contents(section, header);
	return NULL;
}

const char *elf_file_section_name(const struct elf_file *file, Elf_Scn *section, GElf_Shdr *header)
{
	if (!gelf_getshdr(section, header))
		return "";
	return elf_file_string(file, file->header.e_shstrndx, header->sh_name) ?: "";
}

Elf_Scn *elf_file_find_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = NULL;

	while ((section = elf_nextscn(file->elf, section)))
		if (strcmp(elf_file_section_name(file, section, header), name) == 0)
			break;
	return section;
}

Elf_Data *elf_file_section_named(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	GElf_Shdr unwanted;
	Elf_Scn *section = elf_file_find_section(file, name, header ?: &unwanted);

	return section ? contents(section, header ?: &unwanted) : NULL;
}

const char *elf_file_string(const struct elf_file *file, size_t section, size_t offset)
{
	GElf_Shdr header;

	if (!gelf_getshdr(elf_getscn(file->elf, section), &header) ||
	    header.sh_size > SECTION_LIMIT_BYTES || (header.sh_flags & SHF_COMPRESSED))
		return NULL;
	return elf_strptr(file->elf, section, offset);
}

void build_id_to_hex(const void *id, size_t id_bytes, char *hex)
{
	hex[0] = '\0';
	for (size_t i = 0; id_bytes <= BUILD_ID_BYTES && i < id_bytes; i++)
		snprintf(hex + 2 * i, 3, "%02x", ((const unsigned char *)id)[i]);
}

static bool read_build_id(Elf_Data *notes, char *hex)
{
	size_t at = 0, name_at, id_at;
	GElf_Nhdr note;

	while (notes && (at = gelf_getnote(notes, at, &note, &name_at, &id_at))) {
		const char *bytes = notes->d_buf;

		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    memcmp(bytes + name_at, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)) == 0) {
			build_id_to_hex(bytes + id_at, note.n_descsz, hex);
			return true;
		}
	}
	return false;
}

/* dwelf_elf_gnu_build_id() would read notes of any size and number. */
void elf_file_build_id(const struct elf_file *file, char *hex)
{
	uint64_t bytes_left = NOTES_LIMIT_BYTES;
	GElf_Shdr header;

	hex[0] = '\0';
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type != SHT_NOTE ||
		    header.sh_size > bytes_left)
			continue;
		bytes_left -= header.sh_size;
		if (read_build_id(contents(section, &header), hex))
			return;
	}
}
