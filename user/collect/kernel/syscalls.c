#include "collect/kernel/syscalls.h"

#include <seccomp.h>
#include <string.h>

#include "util/alloc.h"

/* Linux has given out about 470 numbers. */
#define SYSCALL_NUMBER_LIMIT 1024

static const struct {
	enum call_class class;
	const char *names;
} rows[] = {
	{ CALL_READ, "read pread64" },
	{ CALL_READV, "readv preadv preadv2" },
	{ CALL_RECVFROM, "recvfrom recv" },
	{ CALL_RECVMSG, "recvmsg" },
	{ CALL_RECVMMSG, "recvmmsg recvmmsg_time64" },
	{ CALL_WRITE, "write pwrite64 send sendto" },
	{ CALL_WRITEV, "writev pwritev pwritev2" },
	{ CALL_SENDMSG, "sendmsg" },
	{ CALL_SENDMMSG, "sendmmsg" },
	{ CALL_SEND_FILE, "sendfile sendfile64" },
	{ CALL_SPLICE, "splice" },
	{ CALL_ACCEPT, "accept accept4" },
	{ CALL_CONNECT, "connect" },
	{ CALL_EPOLL, "epoll_wait epoll_pwait epoll_pwait2 io_uring_enter" },
	{ CALL_POLL, "poll ppoll ppoll_time64" },
	{ CALL_SELECT, "select _newselect pselect6 pselect6_time64" },
	{ CALL_FUTEX, "futex futex_time64" },
	{ CALL_FILE_LOCK, "flock fcntl fcntl64" },
	{ CALL_LOCK, "semop semtimedop semtimedop_time64" },
	{ CALL_SLEEP, "nanosleep clock_nanosleep clock_nanosleep_time64" },
	{ CALL_CHILD, "wait4 waitid waitpid vfork clone clone3" },
	{ CALL_FILE_SYNC, "fsync fdatasync syncfs sync_file_range" },
	{ CALL_SYNC, "sync msync io_getevents io_pgetevents" },
	{ CALL_FILE, "open openat openat2 creat close stat lstat newfstatat statx getdents64" },
	{ CALL_FILE, "unlink unlinkat rename renameat renameat2 mkdir mkdirat rmdir" },
	{ CALL_FILE, "truncate ftruncate fallocate copy_file_range readahead io_submit" },
	{ CALL_SIGNAL, "kill tkill tgkill" },
};

static uint32_t table(bool compat)
{
	if (!compat)
		return SCMP_ARCH_NATIVE;
	return seccomp_arch_native() == SCMP_ARCH_AARCH64 ? SCMP_ARCH_ARM : SCMP_ARCH_X86;
}

const char *slot_name(unsigned int slot, char *buffer, size_t size)
{
	int nr = (int)(slot % SYSCALL_NUMBERS);
	AUTO_FREE char *name = NULL;

	if (slot < SLOT_UNKNOWN)
		name = seccomp_syscall_resolve_num_arch(table(slot >= SYSCALL_NUMBERS), nr);
	snprintf(buffer, size, "%s", name ?: "unknown");
	return buffer;
}

/*
 * Searches by number, because libseccomp's look-up by name hides the real number of a call that
 * i386 can also make through socketcall or ipc.
 */
int syscall_number(const char *name, bool compat)
{
	for (int nr = 0; nr < SYSCALL_NUMBER_LIMIT; nr++) {
		AUTO_FREE char *known = seccomp_syscall_resolve_num_arch(table(compat), nr);

		if (known && strcmp(known, name) == 0)
			return nr;
	}
	return -1;
}

static bool lists(const char *names, const char *name)
{
	size_t length = strlen(name);

	for (const char *at = names; (at = strstr(at, name)); at++)
		if ((at == names || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
			return true;
	return false;
}

void call_classes_fill(__u8 classes[SYSCALL_SLOTS])
{
	for (unsigned int slot = 0; slot < 2 * SYSCALL_NUMBERS; slot++) {
		char buffer[64];
		const char *name = slot_name(slot, buffer, sizeof(buffer));

		for (size_t i = 0; i < ARRAY_LEN(rows); i++)
			if (lists(rows[i].names, name))
				classes[slot] = rows[i].class;
	}
}
