/*
 * A library for LD_PRELOAD that counts a server's calls at almost no cost, into the file that
 * CALL_COUNTS names. The order is that of `enum counted`.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

enum counted {
	EPOLL_WAIT,
	READ,
	WRITE,
	RECVFROM,
	SENDTO,
	COUNTED
};

static _Atomic long early[COUNTED], *counts = early;

__attribute__((constructor)) static void map_counts(void)
{
	const char *path = getenv("CALL_COUNTS");
	int fd = path ? open(path, O_RDWR) : -1;
	void *shared = mmap(NULL, sizeof(early), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (shared != MAP_FAILED)
		counts = shared;
	close(fd);
}

#define PASS_ON(counted, function, ...)                                                            \
	static __typeof__(function) *next;                                                         \
	counts[counted]++;                                                                         \
	next = next ?: dlsym(RTLD_NEXT, #function);                                                \
	return next(__VA_ARGS__)

int epoll_wait(int epfd, struct epoll_event *events, int maxevents, int timeout)
{
	PASS_ON(EPOLL_WAIT, epoll_wait, epfd, events, maxevents, timeout);
}

ssize_t read(int fd, void *buf, size_t nbytes)
{
	PASS_ON(READ, read, fd, buf, nbytes);
}

ssize_t write(int fd, const void *buf, size_t n)
{
	PASS_ON(WRITE, write, fd, buf, n);
}

ssize_t recv(int fd, void *buf, size_t n, int flags)
{
	PASS_ON(RECVFROM, recv, fd, buf, n, flags);
}

ssize_t send(int fd, const void *buf, size_t n, int flags)
{
	PASS_ON(SENDTO, send, fd, buf, n, flags);
}
