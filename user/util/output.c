#include "util/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "util/alloc.h"
#include "util/parse.h"
#include "util/prefix.h"
#include "util/vec.h"

/* The static functions return 0 or an errno value. */

struct destination {
	bool in_place;
	int stream; /* stdout or stderr if the path is the same file, else -1 */
	mode_t mode;
};

struct contents {
	output_writer *writer;
	const void *data;
	bool gzip;
};

struct sink {
	gzFile file;
	int error;
};

static int matching_stream(const struct stat *file)
{
	struct stat stream;

	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (fstat(fd, &stream) == 0 && stream.st_dev == file->st_dev &&
		    stream.st_ino == file->st_ino)
			return fd;
	return -1;
}

static bool names_descriptor(const char *path)
{
	static const char *const prefixes[] = { "/dev/std", "/dev/fd/", "/proc/self/fd/" };

	return array_find(prefix, prefixes, after_prefix(path, *prefix));
}

bool output_can_be_reread(const char *path)
{
	struct stat file;

	return !names_descriptor(path) && stat(path, &file) == 0 && S_ISREG(file.st_mode);
}

static bool is_mount_point(const char *path)
{
	struct statx file;

	return statx(AT_FDCWD, path, 0, 0, &file) == 0 &&
	       (file.stx_attributes & STATX_ATTR_MOUNT_ROOT);
}

static int inspect(const char *path, struct destination *destination)
{
	mode_t mask = umask(0);
	struct stat file;

	umask(mask);
	*destination = (struct destination){ .stream = -1, .mode = DEFFILEMODE & ~mask };
	if (!*path)
		return ENOENT;
	if (lstat(path, &file) < 0)
		return errno == ENOENT && path[strlen(path) - 1] != '/' ? 0 : errno;
	if (stat(path, &file) < 0) /* a dangling link, such as /dev/stdout without /proc */
		return errno;
	destination->mode = file.st_mode & ACCESSPERMS;
	destination->stream = matching_stream(&file);
	destination->in_place =
		destination->stream >= 0 || !S_ISREG(file.st_mode) || names_descriptor(path);
	if (destination->stream >= 0)
		return 0;
	if (S_ISDIR(file.st_mode))
		return EISDIR;
	if (S_ISSOCK(file.st_mode))
		return ENXIO;
	if (!destination->in_place && is_mount_point(path))
		return EBUSY;
	return access(path, W_OK) < 0 ? errno : 0;
}

static ssize_t sink_write(void *cookie, const char *bytes, size_t size)
{
	struct sink *sink = cookie;

	if (!sink->error && gzfwrite(bytes, 1, size, sink->file) != size)
		sink->error = errno ? errno : EIO;
	return sink->error ? 0 : (ssize_t)size;
}

static int write_contents(int fd, const struct contents *contents)
{
	int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	struct sink sink = { 0 };
	bool failed;
	FILE *out;

	if (copy < 0)
		return errno;
	sink.file = must(gzdopen(copy, contents->gzip ? "wb" : "wbT"));
	out = must(fopencookie(&sink, "w", (cookie_io_functions_t){ .write = sink_write }));
	failed = contents->writer(out, contents->data) < 0;
	failed |= fclose(out) != 0;
	if (gzclose(sink.file) != Z_OK && !sink.error)
		sink.error = errno ? errno : EIO;
	return failed && !sink.error ? EIO : sink.error;
}

/* Some file systems have no owners or modes. A file without them is better than no file. */
static bool hand_over(int fd, mode_t mode)
{
	const char *uid_text = getenv("SUDO_UID"), *gid_text = getenv("SUDO_GID");
	bool done = fchmod(fd, mode) == 0;
	uint64_t uid, gid;

	if (geteuid() != 0 || !uid_text || !parse_integer(uid_text, UINT32_MAX, &uid))
		return done;
	if (!gid_text || !parse_integer(gid_text, UINT32_MAX, &gid))
		gid = (gid_t)-1;
	return fchown(fd, (uid_t)uid, (gid_t)gid) == 0 && done;
}

/* Fills a temporary file beside `path`; if `keep`, that takes its place. */
static int replace(const char *path, mode_t mode, const struct contents *contents, bool keep)
{
	AUTO_FREE char *resolved = realpath(path, NULL); /* a link stays a link */
	const char *final = resolved ? resolved : path;
	AUTO_FREE char *scratch = xstrdup(final);
	AUTO_FREE char *temporary = xasprintf("%s/.perfbpf-XXXXXX", dirname(scratch));
	AUTO_CLOSE int fd = mkostemp(temporary, O_CLOEXEC);
	int error;

	if (fd < 0)
		return errno;
	error = write_contents(fd, contents);
	if (!error && keep) {
		hand_over(fd, mode);
		if (fsync(fd) == 0 && rename(temporary, final) == 0)
			return 0;
		error = errno;
	}
	unlink(temporary);
	return error;
}

static int write_in_place(const char *path, int stream, const struct contents *contents)
{
	AUTO_CLOSE int fd = stream >= 0 ? fcntl(stream, F_DUPFD_CLOEXEC, 0)
					: open(path, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);

	return fd < 0 ? errno : write_contents(fd, contents);
}

static int explain(const char *path, int error, struct error *err)
{
	if (!error)
		return 0;
	return fail(err, ERROR_USAGE, "cannot write %s: %s. Choose another file.", path,
		    error == EBUSY ? "it is a mount point, which cannot be replaced"
				   : strerror(error));
}

static int write_one_byte(FILE *out, const void *data)
{
	(void)data;
	return fputc('\n', out) == EOF ? -1 : 0;
}

int output_check(const char *path, struct error *err)
{
	const struct contents trial = { .writer = write_one_byte };
	struct destination destination;
	int error = inspect(path, &destination);

	if (!error && !destination.in_place)
		error = replace(path, destination.mode, &trial, false);
	return explain(path, error, err);
}

int output_write(const char *path, output_writer *writer, const void *data, struct error *err)
{
	const char *extension = strrchr(path, '.');
	const struct contents contents = { writer, data, extension && !strcmp(extension, ".gz") };
	struct destination destination;
	int error = inspect(path, &destination);

	if (!error && destination.in_place)
		error = write_in_place(path, destination.stream, &contents);
	else if (!error)
		error = replace(path, destination.mode, &contents, true);
	return explain(path, error, err);
}
