#include "binary/debuginfo/mini.h"

#include <lzma.h>
#include <sys/mman.h>
#include <unistd.h>

#define UNPACKED_LIMIT_BYTES (64u << 20)
#define DECODER_LIMIT_BYTES (80u << 20) /* xz -9 needs 65 MB */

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
