#include "serve/recorder/folder.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/random.h"

#define MAX_NAME_BYTES 64
#define D2 "[0-9][0-9]"
#define X4 "[0-9a-f][0-9a-f][0-9a-f][0-9a-f]"
#define RECORDING "perfbpf-" D2 D2 D2 D2 "T" D2 D2 D2 "Z-*-" X4 X4 ".json.gz"

int folder_prepare(const char *folder, struct error *err)
{
	AUTO_FREE char *inside = xasprintf("%s/.", folder);

	if ((mkdir(folder, S_IRWXU) < 0 && errno != EEXIST) ||
	    access(inside, R_OK | W_OK | X_OK) < 0)
		return fail(err, ERROR_USAGE, "--record: cannot use %s: %m. Choose another folder.",
			    folder);
	return 0;
}

/* The time comes first, so that names sort by age. No one can plant a link at a random name. */
char *folder_new_path(const char *folder, const char *service)
{
	char name[MAX_NAME_BYTES + 1], when[sizeof("20000101T000000Z")] = "";
	time_t now = time(NULL);
	uint32_t salt;
	struct tm utc;

	snprintf(name, sizeof(name), "%s", service);
	for (char *byte = name; *byte; byte++)
		if (!isascii(*byte) || !(isalnum(*byte) || *byte == '-'))
			*byte = '_';
	strftime(when, sizeof(when), "%Y%m%dT%H%M%SZ", gmtime_r(&now, &utc));
	if (getrandom(&salt, sizeof(salt), GRND_NONBLOCK) != sizeof(salt))
		salt = (uint32_t)random_below(UINT32_MAX);
	return xasprintf("%s/perfbpf-%s-%s-%08x.json.gz", folder, when, name, salt);
}

static int is_recording(const struct dirent *entry)
{
	return fnmatch(RECORDING, entry->d_name, 0) == 0;
}

static int newest_first(const struct dirent **left, const struct dirent **right)
{
	return strcmp((*right)->d_name, (*left)->d_name);
}

/* -1 unless it is a plain file. */
static int64_t size_of(const char *path)
{
	struct stat file;

	return path && lstat(path, &file) == 0 && S_ISREG(file.st_mode) ? file.st_size : -1;
}

int folder_trim(const char *folder, int64_t max_bytes, const char *newest, struct error *err)
{
	int64_t total = newest ? size_of(newest) : 0;
	struct dirent **entries;
	int count, result = 0;

	if (newest && total > max_bytes) {
		unlink(newest);
		return fail(
			err, ERROR_USAGE,
			"its %lld bytes are more than the folder may hold. Raise --record-size.",
			(long long)total);
	}
	count = scandir(folder, &entries, is_recording, newest_first);
	if (count < 0)
		return fail(err, ERROR_USAGE, "cannot list %s: %m. Check the folder.", folder);
	for (int i = 0; i < count; i++) {
		AUTO_FREE char *path = xasprintf("%s/%s", folder, entries[i]->d_name);
		int64_t size = size_of(path);

		free(entries[i]);
		if (size < 0 || (newest && strcmp(path, newest) == 0))
			continue;
		total += size;
		if (total > max_bytes && unlink(path) < 0 && errno != ENOENT)
			result = fail(err, ERROR_USAGE, "cannot remove %s: %m. Remove it by hand.",
				      path);
	}
	free(entries);
	if (result < 0 && newest)
		unlink(newest);
	return result;
}
