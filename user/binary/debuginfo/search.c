#include "binary/debuginfo/search.h"

#include <limits.h>
#include <lzma.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "binary/debuginfo/server.h"
#include "binary/elf/regular_file.h"
#include "util/alloc.h"
#include "util/prefix.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define CHECKSUM_LIMIT_BYTES (1 << 30)
#define UNPACKED_LIMIT_BYTES (64u << 20)
#define DECODER_LIMIT_BYTES (80u << 20) /* xz -9 needs 65 MB */

struct wanted {
	const struct module *module;
	const char *build_id; /* empty if there is none */
	bool has_checksum;
	uint32_t checksum;
};

static bool has_checksum(int fd, uint32_t checksum)
{
	unsigned char block[1 << 16];
	struct stat status;
	ssize_t count;
	uLong sum = 0;

	if (fstat(fd, &status) || status.st_size > CHECKSUM_LIMIT_BYTES)
		return false;
	for (off_t at = 0; at < status.st_size; at += count) {
		count = pread(fd, block, sizeof(block), at);
		if (count <= 0)
			return false;
		sum = crc32(sum, block, (uInt)count);
	}
	return sum == checksum;
}

static bool matches(const struct wanted *wanted, const struct elf_file *file)
{
	const struct elf_file *own = wanted->module->file;
	char build_id[2 * BUILD_ID_BYTES + 1];

	if (file->device == own->device && file->inode == own->inode)
		return false;
	elf_file_build_id(file, build_id);
	if (build_id[0] && wanted->build_id[0])
		return strcmp(build_id, wanted->build_id) == 0;
	return wanted->has_checksum && has_checksum(file->fd, wanted->checksum);
}

static struct elf_file *adopt_match(const struct wanted *wanted, int fd, const char *path)
{
	struct elf_file *file = elf_file_adopt_any(fd, path);

	if (!file || matches(wanted, file))
		return file;
	elf_file_close(file);
	return NULL;
}

/* Of the host's files, a target can name only those in the debug folder. */
static struct elf_file *try_path(const struct wanted *wanted, const char *path)
{
	int root_fd = wanted->module->root_fd;
	struct elf_file *file = NULL;

	if (root_fd >= 0)
		file = adopt_match(wanted, regular_file_open_under(root_fd, path), path);
	if (!file && after_prefix(path, DEBUG_FOLDER "/") && !strstr(path, "/.."))
		file = adopt_match(wanted, regular_file_open(path), path);
	return file;
}

static struct elf_file *try_build_id(const struct wanted *wanted)
{
	const char *id = wanted->build_id;
	AUTO_FREE char *path =
		id[0] ? xasprintf(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id, id + 2) : NULL;

	return path ? try_path(wanted, path) : NULL;
}

static struct elf_file *try_server(const struct wanted *wanted)
{
	if (!wanted->build_id[0])
		return NULL;
	return adopt_match(wanted, debug_file_download(wanted->build_id), wanted->module->path);
}

static int folder_length(const char *path)
{
	return (int)(basename(path) - path);
}

/* A link section holds a path, and after it what identifies the file. */
static const char *link_path(const Elf_Data *link, size_t *bytes_left)
{
	size_t length = link ? strnlen(link->d_buf, link->d_size) : 0;

	if (!length || length >= PATH_MAX || length == link->d_size)
		return NULL;
	*bytes_left = link->d_size - length - 1;
	return link->d_buf;
}

static struct elf_file *try_debuglink(struct wanted wanted)
{
	static const struct {
		const char *before, *after;
	} folders[] = { { "", "" }, { "", ".debug/" }, { DEBUG_FOLDER, "" } };
	const char *own_path = wanted.module->path;
	struct elf_file *file = NULL;
	size_t bytes_left;
	Elf_Data *link = elf_file_section_named(wanted.module->file, ".gnu_debuglink", NULL);
	const char *name = link_path(link, &bytes_left);

	if (!name || bytes_left < sizeof(wanted.checksum))
		return NULL;
	wanted.has_checksum = true;
	memcpy(&wanted.checksum, name + link->d_size - sizeof(wanted.checksum),
	       sizeof(wanted.checksum));
	for (size_t i = 0; !file && i < ARRAY_LEN(folders); i++) {
		AUTO_FREE char *path =
			xasprintf("%s%.*s%s%s", folders[i].before, folder_length(own_path),
				  own_path, folders[i].after, name);

		file = try_path(&wanted, path);
	}
	return file;
}

struct elf_file *debug_file_search(const struct module *module)
{
	struct wanted wanted = { .module = module, .build_id = module->build_id };

	return try_build_id(&wanted) ?: try_debuglink(wanted) ?: try_server(&wanted);
}

struct elf_file *debug_file_search_shared(const struct module *module, const struct elf_file *file)
{
	char build_id[2 * BUILD_ID_BYTES + 1];
	struct wanted wanted = { .module = module, .build_id = build_id };
	const char *own_path = file == module->file ? module->path : file->path;
	AUTO_FREE char *path = NULL;
	size_t id_bytes;
	Elf_Data *link = elf_file_section_named(file, ".gnu_debugaltlink", NULL);
	const char *name = link_path(link, &id_bytes);

	if (!name)
		return NULL;
	build_id_to_hex(name + strlen(name) + 1, id_bytes, build_id);
	path = xasprintf("%.*s%s", name[0] == '/' ? 0 : folder_length(own_path), own_path, name);
	return try_path(&wanted, path) ?: try_build_id(&wanted) ?: try_server(&wanted);
}

static bool unpack(const Elf_Data *packed, int fd)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret result = lzma_stream_decoder(&stream, DECODER_LIMIT_BYTES, 0);
	uint8_t block[1 << 16];

	stream.next_in = packed->d_buf;
	stream.avail_in = packed->d_size;
	while (result == LZMA_OK && stream.total_out < UNPACKED_LIMIT_BYTES) {
		stream.next_out = block;
		stream.avail_out = sizeof(block);
		result = lzma_code(&stream, LZMA_FINISH);
		if (write(fd, block, stream.next_out - block) != stream.next_out - block)
			result = LZMA_MEM_ERROR;
	}
	lzma_end(&stream);
	return result == LZMA_STREAM_END;
}

struct elf_file *debug_file_unpack_mini(const struct elf_file *file)
{
	Elf_Data *packed = elf_file_section_named(file, ".gnu_debugdata", NULL);
	int fd = packed ? memfd_create("minidebuginfo", MFD_CLOEXEC) : -1;

	if (fd >= 0 && !unpack(packed, fd)) {
		close(fd);
		return NULL;
	}
	return elf_file_adopt_any(fd, file->path);
}

bool debug_file_attach_symbols(struct elf_file *file, int root_fd)
{
	AUTO_FREE char *absolute = file->path[0] == '/' ? NULL : realpath(file->path, NULL);
	struct module module = { .path = absolute ?: file->path, .file = file, .root_fd = root_fd };

	elf_file_build_id(file, module.build_id);
	file->extra_symbols = debug_file_search(&module) ?: debug_file_unpack_mini(file);
	return file->extra_symbols;
}
