/* An open executable or shared library, whose contents are not trusted. */
#pragma once

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "util/vec.h"

struct elf_file {
	int fd;
	char *path; /* for messages: it may lead elsewhere by now */
	dev_t device;
	ino_t inode;
	Elf *elf;
	GElf_Ehdr header;
	VEC(GElf_Phdr) segments;	/* the loadable ones */
	struct elf_file *extra_symbols; /* NULL, or a debug file that is closed with this one */
};

/* Takes over `fd`. Returns NULL if that is negative, or is no executable or shared library. */
struct elf_file *elf_file_adopt(int fd, const char *path);
/* The same for any type of ELF file: dwz, for one, writes relocatable ones. */
struct elf_file *elf_file_adopt_any(int fd, const char *path);
void elf_file_close(struct elf_file *file);

/*
 * Gives the file offset of `size` bytes at a link-time address. False unless one segment that has
 * the permission `flag` (PF_R, PF_W or PF_X) holds them all.
 */
bool elf_file_offset(const struct elf_file *file, uint64_t address, uint64_t size, uint32_t flag,
		     uint64_t *offset);
/* Copies such bytes. */
bool elf_file_read(const struct elf_file *file, uint64_t address, size_t size, uint32_t flag,
		   void *buffer);

/* Empty if it has none. */
const char *elf_file_section_name(const struct elf_file *file, Elf_Scn *section, GElf_Shdr *header);
/* The first of that name, without reading its contents; NULL if there is none. */
Elf_Scn *elf_file_find_section(const struct elf_file *file, const char *name, GElf_Shdr *header);
/* The contents of the first section of a type, or of a name; NULL if there are none. */
Elf_Data *elf_file_section_of_type(const struct elf_file *file, uint32_t type, GElf_Shdr *header);
/* Here `header` may be NULL. */
Elf_Data *elf_file_section_named(const struct elf_file *file, const char *name, GElf_Shdr *header);
/* A string of the string table with this section index, or NULL. The file owns it. */
const char *elf_file_string(const struct elf_file *file, size_t section, size_t offset);

#define BUILD_ID_BYTES 64

/* Both fill 2 * BUILD_ID_BYTES + 1 bytes at most. The text is empty if there is no usable ID. */
void elf_file_build_id(const struct elf_file *file, char *hex);
void build_id_to_hex(const void *id, size_t id_bytes, char *hex);
