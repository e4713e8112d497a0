/*
 * /proc/locks names no process for an OFD lock, and for one that a child inherited it names the
 * parent, which may be gone. So the holders are found by their descriptors' fdinfo.
 */
#include "collect/signals/offcpu/owners.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collect/kernel/procfs.h"
#include "profile/stacks.h"
#include "util/clock.h"
#include "util/prefix.h"

enum lock_kind {
	KIND_FLOCK,
	KIND_POSIX,
	KIND_OFD,
};

struct file_lock {
	enum lock_kind kind;
	bool writes;
	long long start, end; /* inclusive */
	pid_t pid;	      /* and its descriptor: */
	int fd;
};

struct file_search {
	struct statx file;
	VEC(struct file_lock) locks;
	bool whole;
};

bool waits_for_file_lock(const struct sleep_call *call)
{
	int command = (int)call->args[1];

	return call->number == SYS_flock ||
	       (call->number == SYS_fcntl && (command == F_SETLKW || command == F_OFD_SETLKW));
}

static char *descriptor_path(const struct sleep_call *call)
{
	return xasprintf("/proc/%d/fd/%d", call->tid, (int)call->args[0]);
}

static const char *read_link(int folder, const char *name, char path[PATH_MAX])
{
	ssize_t length = readlinkat(folder, name, path, PATH_MAX - 1);

	path[length > 0 ? length : 0] = '\0';
	return path;
}

char *locked_file(const struct sleep_call *call)
{
	AUTO_FREE char *link = descriptor_path(call);
	char path[PATH_MAX];

	return xstrdup(read_link(AT_FDCWD, link, path));
}

/* From what the kernel has at hand: the file's server may be what hangs. */
static bool identify(int folder, const char *name, struct statx *file)
{
	return statx(folder, name, AT_STATX_DONT_SYNC, STATX_INO | STATX_SIZE, file) == 0;
}

static bool read_wanted(const struct sleep_call *call, const struct statx *file,
			struct file_lock *wanted)
{
	AUTO_FREE char *info = xasprintf("fdinfo/%d", (int)call->args[0]);
	struct flock range;
	long long start = 0, end = LLONG_MAX;

	if (call->number == SYS_flock) {
		*wanted = (struct file_lock){ KIND_FLOCK, call->args[1] & LOCK_EX, .end = end };
		return true;
	}
	if (!sleep_call_peek(call, call->args[2], &range, sizeof(range)))
		return false;
	if (range.l_whence == SEEK_CUR)
		start = procfs_number(call->tid, info, "pos");
	else if (range.l_whence == SEEK_END)
		start = (long long)file->stx_size;
	if (__builtin_add_overflow(start, range.l_start, &start) || start < 0 ||
	    (range.l_len && (__builtin_add_overflow(start, range.l_len, &end) || end < 0)))
		return false;
	*wanted = (struct file_lock){
		.kind = (int)call->args[1] == F_SETLKW ? KIND_POSIX : KIND_OFD,
		.writes = range.l_type == F_WRLCK,
		.start = range.l_len < 0 ? end : start,
		.end = range.l_len < 0 ? start - 1 : end - (range.l_len > 0),
	};
	return true;
}

/* "lock:	1: POSIX  ADVISORY  WRITE 4121 fe:00:1234 0 EOF" */
static bool parse_lock(char *line, struct file_lock *lock)
{
	enum {
		LABEL,
		NUMBER,
		KIND,
		MODE,
		TYPE,
		PID,
		INODE,
		START,
		END,
		WORDS
	};
	static const char *const kinds[] = {
		[KIND_FLOCK] = "FLOCK", [KIND_POSIX] = "POSIX", [KIND_OFD] = "OFDLCK"
	};
	char *words[WORDS], *rest = NULL;

	if (!after_prefix(line, "lock:"))
		return false;
	for (int i = 0; i < WORDS; i++)
		if (!(words[i] = strtok_r(i ? NULL : line, " \t", &rest)))
			return false;

	const char *const *kind = array_find(each, kinds, !strcmp(*each, words[KIND]));

	if (!kind)
		return false;
	*lock = (struct file_lock){
		.kind = kind - kinds,
		.writes = !strcmp(words[TYPE], "WRITE"),
		.start = strtoll(words[START], NULL, 10),
		.end = strcmp(words[END], "EOF") ? strtoll(words[END], NULL, 10) : LLONG_MAX,
	};
	return true;
}

static bool is_in_the_way(const struct file_lock *held, const struct file_lock *wanted,
			  const struct sleep_call *call)
{
	bool own = held->kind == wanted->kind && held->pid == call->pid &&
		   (held->kind == KIND_POSIX || held->fd == (int)call->args[0]);

	return !own && (held->kind == KIND_FLOCK) == (wanted->kind == KIND_FLOCK) &&
	       (held->writes || wanted->writes) && held->start <= wanted->end &&
	       wanted->start <= held->end;
}

static void search_descriptor(struct file_search *search, pid_t pid, int fd)
{
	AUTO_FREE char *name = xasprintf("fdinfo/%d", fd);
	AUTO_FCLOSE FILE *info = procfs_open(pid, name);
	struct file_lock held;

	for_each_line(line, info) {
		if (!parse_lock(line, &held))
			continue;
		held.pid = pid;
		held.fd = fd;
		*vec_push(&search->locks) = held;
	}
}

static bool same_file(const struct statx *a, const struct statx *b)
{
	return a->stx_ino == b->stx_ino && a->stx_dev_major == b->stx_dev_major &&
	       a->stx_dev_minor == b->stx_dev_minor;
}

static int number_of(const struct dirent *entry)
{
	char *end;
	long number = strtol(entry->d_name, &end, 10);

	return *end ? -1 : (int)number;
}

static void search_process(struct file_search *search, const char *name, pid_t pid,
			   uint64_t deadline_ns)
{
	AUTO_FREE char *folder = xasprintf("/proc/%d/fd", pid);
	DIR *descriptors = opendir(folder);
	const struct dirent *entry;
	char path[PATH_MAX];
	struct statx file;

	if (!descriptors)
		return;
	while ((entry = readdir(descriptors)) && monotonic_ns() < deadline_ns) {
		int at = dirfd(descriptors);

		/* Its folder has another name in another mount namespace. */
		if (number_of(entry) >= 0 &&
		    !strcmp(path_tail(read_link(at, entry->d_name, path)), name) &&
		    identify(at, entry->d_name, &file) && same_file(&file, &search->file))
			search_descriptor(search, pid, number_of(entry));
	}
	closedir(descriptors);
}

static void search_processes(struct file_search *search, const char *name, uint64_t deadline_ns)
{
	DIR *processes = opendir("/proc");
	const struct dirent *entry;

	if (!processes)
		return;
	while ((entry = readdir(processes)) && monotonic_ns() < deadline_ns)
		if (number_of(entry) > 0)
			search_process(search, name, number_of(entry), deadline_ns);
	closedir(processes);
	search->whole = monotonic_ns() < deadline_ns;
}

bool file_owners(const struct sleep_call *call, file_searches *searches, uint64_t deadline_ns,
		 file_owner_list *owners)
{
	AUTO_FREE char *link = descriptor_path(call);
	AUTO_FREE char *path = locked_file(call);
	struct file_lock wanted;
	struct statx file;

	if (!identify(AT_FDCWD, link, &file) || !read_wanted(call, &file, &wanted))
		return true;

	struct file_search *search = vec_find(known, searches, same_file(&known->file, &file));

	if (!search) {
		search = vec_push(searches);
		search->file = file;
		search_processes(search, path_tail(path), deadline_ns);
	}
	vec_for_each(held, &search->locks)
		if (is_in_the_way(held, &wanted, call) &&
		    !vec_find(known, owners, known->pid == held->pid))
			*vec_push(owners) =
				(struct file_owner){ held->pid, held->kind != KIND_POSIX };
	return search->whole;
}

void file_searches_free(file_searches *searches)
{
	vec_for_each(search, searches)
		vec_free(&search->locks);
	vec_free(searches);
}
