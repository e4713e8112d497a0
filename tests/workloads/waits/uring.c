/*
 * uring FILE WORK SOCKETS    a server of one connection at a time; prints its port
 *
 * A kernel thread polls its ring (SQPOLL). For each request it does WORK through the ring: "sync"
 * writes FILE and syncs it, "direct" writes past the cache, and "timer" waits for 5 ms. SOCKETS is
 * "ring" or "plain".
 */
#include <fcntl.h>
#include <linux/io_uring.h>
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../workload.h"

#define ENTRIES 8
#define POLL_FOR_MS 1000
#define TIMER_NS 5000000

static struct io_uring_params params = { .flags = IORING_SETUP_SQPOLL,
					 .sq_thread_idle = POLL_FOR_MS };
static int ring;
static char *queues;
static struct io_uring_sqe *submissions;
static char block[1 << 16] __attribute__((aligned(4096)));

static void *map(size_t size, off_t offset)
{
	void *start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, ring, offset);

	if (start == MAP_FAILED)
		err(1, "cannot map the ring");
	return start;
}

static unsigned int *word(unsigned int offset)
{
	return (unsigned int *)(queues + offset);
}

static OPAQUE int perform(int operation, int fd, void *data, unsigned int size)
{
	unsigned int tail = *word(params.sq_off.tail), head = *word(params.cq_off.head);
	const struct io_uring_cqe *completions = (void *)(queues + params.cq_off.cqes);

	submissions[tail % ENTRIES] = (struct io_uring_sqe){
		.opcode = operation, .fd = fd, .addr = (unsigned long)data, .len = size
	};
	word(params.sq_off.array)[tail % ENTRIES] = tail % ENTRIES;
	__atomic_store_n(word(params.sq_off.tail), tail + 1, __ATOMIC_SEQ_CST);
	while (__atomic_load_n(word(params.cq_off.tail), __ATOMIC_ACQUIRE) == head)
		syscall(SYS_io_uring_enter, ring, 1, 1,
			IORING_ENTER_GETEVENTS | IORING_ENTER_SQ_WAKEUP, NULL, 0);

	int result = completions[head & *word(params.cq_off.ring_mask)].res;

	__atomic_store_n(word(params.cq_off.head), head + 1, __ATOMIC_RELEASE);
	return result;
}

static OPAQUE void work(const char *kind, int file)
{
	struct __kernel_timespec span = { .tv_nsec = TIMER_NS };

	if (strcmp(kind, "timer") == 0)
		perform(IORING_OP_TIMEOUT, -1, &span, 1);
	else if (perform(IORING_OP_WRITE, file, block, sizeof(block)) < 0 ||
		 (strcmp(kind, "sync") == 0 && perform(IORING_OP_FSYNC, file, NULL, 0) < 0))
		errx(1, "cannot write the file");
}

static void serve(int peer, int file, char **argv)
{
	int in_ring = strcmp(argv[3], "ring") == 0;
	char request[64], reply[] = "ok\n";

	while ((in_ring ? perform(IORING_OP_RECV, peer, request, sizeof(request))
			: read(peer, request, sizeof(request))) > 0) {
		work(argv[2], file);
		if ((in_ring ? perform(IORING_OP_SEND, peer, reply, strlen(reply))
			     : write(peer, reply, strlen(reply))) < 0)
			break;
	}
	close(peer);
}

int main(int argc, char **argv)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);
	int listener = socket(AF_INET, SOCK_STREAM, 0), peer;

	if (argc != 4)
		errx(2, "usage: uring FILE WORK SOCKETS");

	int file =
		open(argv[1], O_RDWR | O_CREAT | (strcmp(argv[2], "direct") ? 0 : O_DIRECT), 0600);

	if (file < 0 || (ring = (int)syscall(SYS_io_uring_setup, ENTRIES, &params)) < 0)
		err(1, "cannot open the file or the ring");
	queues = map(params.sq_off.array + ENTRIES * sizeof(int), IORING_OFF_SQ_RING);
	submissions = map(ENTRIES * sizeof(*submissions), IORING_OFF_SQES);
	if (bind(listener, &address, size) || listen(listener, SOMAXCONN) ||
	    getsockname(listener, &address, &size))
		err(1, "cannot listen");
	dprintf(STDOUT_FILENO, "%d\n", ntohs(address.sin_port));
	while ((peer = accept(listener, NULL, NULL)) >= 0)
		serve(peer, file, argv);
	err(1, "cannot accept");
}
