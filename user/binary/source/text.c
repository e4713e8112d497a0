#include "binary/source/text.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "binary/elf/regular_file.h"
#include "util/alloc.h"
#include "util/unicode.h"

#define MAX_TRIES 100000
#define MAX_TOTAL_BYTES ((size_t)256 << 20)

struct source_text source_text_parse(const char *bytes, size_t size)
{
	struct source_text text = { 0 };

	unicode_from_file(bytes, size, &text.bytes, &size); /* its valid start is still of use */

	char *at = text.bytes, *end = at + size;

	while (at < end && text.lines.len < MAX_SOURCE_LINES) {
		*vec_push(&text.lines) = at;
		while (at < end && *at != '\n' && *at != '\r')
			at++;
		if (at == end)
			break;

		size_t ending = at[0] == '\r' && at[1] == '\n' ? 2 : 1;

		*at = '\0';
		at += ending;
	}
	return text;
}

const char *source_text_line(const struct source_text *text, int64_t line)
{
	return line > 0 && (size_t)line <= text->lines.len ? text->lines.items[line - 1] : NULL;
}

void source_text_free(struct source_text *text)
{
	free(text->path);
	free(text->bytes);
	vec_free(&text->lines);
	*text = (struct source_text){ 0 };
}

/* Reading a file of the kernel's can act. Those outside sysfs have no size, and are not read. */
static int read_open_file(struct source_reader *reader, int fd, struct source_text *text)
{
	AUTO_FREE char *bytes = NULL;
	struct statfs filesystem;
	struct stat status;
	ssize_t size;

	if (fstat(fd, &status) || fstatfs(fd, &filesystem))
		return -errno;
	if (filesystem.f_type == SYSFS_MAGIC || filesystem.f_type == PROC_SUPER_MAGIC)
		return -ENOEXEC;
	if (status.st_size > MAX_SOURCE_MB << 20 || reader->bytes > MAX_TOTAL_BYTES)
		return -EFBIG;
	reader->bytes += status.st_size;
	bytes = xcalloc(status.st_size + 1, 1);
	size = status.st_size ? read(fd, bytes, status.st_size) : 0;
	if (size < 0)
		return -errno;
	*text = source_text_parse(bytes, size);
	text->modified_unix_s = (double)status.st_mtime;
	return 0;
}

int source_read(struct source_reader *reader, const char *path, struct source_text *text)
{
	AUTO_CLOSE int fd = regular_file_open(path);
	int result = fd < 0 ? fd : read_open_file(reader, fd, text);

	if (result == 0)
		text->path = xstrdup(path);
	return result;
}

static int find_in_folder(struct source_reader *reader, const char *path, struct source_text *text)
{
	AUTO_CLOSE int folder = open(reader->folder, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (folder < 0)
		return -errno;
	for (const char *end = path; *end && reader->tries++ < MAX_TRIES;
	     end += strcspn(end, "/")) {
		end += strspn(end, "/");

		AUTO_CLOSE int fd = regular_file_open_under(folder, end);

		if (fd < 0)
			continue;

		int result = read_open_file(reader, fd, text);

		if (result == 0)
			text->path = xasprintf("%s/%s", reader->folder, end);
		return result;
	}
	return -ENOENT;
}

/* Keeps a profile from having /etc/shadow, id_rsa or .env printed. */
static bool has_extension(const char *path)
{
	const char *name = basename(path);

	return *name != '.' && strchr(name, '.');
}

int source_find(struct source_reader *reader, const char *path, struct source_text *text)
{
	if (reader->tries++ >= MAX_TRIES || !has_extension(path))
		return -ENOENT;

	/* A Java class gives its file's place within a source root, not within the project. */
	static const char *const roots[] = { "", "src/main/java/", "src/main/kotlin/",
					     "src/main/scala/", "src/" };
	int result = -ENOENT;

	for (size_t i = 0; i < (*path == '/' ? 1 : ARRAY_LEN(roots)) && result == -ENOENT; i++) {
		AUTO_FREE char *whole = xasprintf("%s%s", roots[i], path);

		result = reader->folder ? find_in_folder(reader, whole, text)
					: source_read(reader, whole, text);
	}
	return result;
}
