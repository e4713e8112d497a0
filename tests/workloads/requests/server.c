/*
 * server STYLE ADDRESS BACKLOG: a server whose requests say what they cost, beside a pool of
 * threads that never get work. ADDRESS is numeric, or the path of a Unix socket. It prints its
 * port.
 *
 * A request is one line, and its reply ends with "ok\n":
 *   compute US | sleep US
 *   lock US     compute while holding the one mutex
 *   doze US     sleep on a condition variable that nobody signals
 *   hand US     wait on one for a new thread, which sleeps
 *   send BYTES  a long reply
 *   drop 0      no reply: the descriptor becomes a file, which is written and read
 *
 * Styles:
 *   threads  a thread for each connection
 *   peek     the same, but it tries an empty read and peeks, before the request and after it
 *   pool     one thread polls, reads and writes, and four others do the work
 *   loop     one thread does everything
 */
#include <netdb.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "../workload.h"

#define IDLE_THREADS 8
#define WORKERS 4
#define MAX_JOBS 1024
#define CHUNK_BYTES 65536

struct request {
	int fd;
	char line[64];
};

static bool peeks;

static struct {
	pthread_mutex_t lock;
	pthread_cond_t filled;
	struct request jobs[MAX_JOBS];
	unsigned int head, tail;
	int done[2]; /* a pipe of the descriptors whose reply is due */
} pool = { .lock = PTHREAD_MUTEX_INITIALIZER, .filled = PTHREAD_COND_INITIALIZER };

static void compute_locked(long us)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&lock);
	compute_us(us);
	pthread_mutex_unlock(&lock);
}

/* The small send buffer keeps the last write close to the client's last read. */
static void send_bytes(int fd, long bytes)
{
	static const char chunk[CHUNK_BYTES];
	int buffer_bytes = 2 * CHUNK_BYTES;

	setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &buffer_bytes, sizeof(buffer_bytes));
	while (bytes > 0 && write(fd, chunk, sizeof(chunk)) > 0)
		bytes -= CHUNK_BYTES;
}

static void reuse_for_file(int fd)
{
	int file = memfd_create("reused", 0);
	char byte;

	if (dup2(file, fd) < 0 || write(fd, "x", 1) != 1 || lseek(fd, 0, SEEK_SET) != 0 ||
	    read(fd, &byte, 1) != 1 || write(fd, "x", 1) != 1)
		err(1, "cannot reuse the descriptor");
	close(file);
}

struct errand {
	pthread_mutex_t mutex;
	pthread_cond_t done;
	long us;
};

static void *run_errand(void *argument)
{
	struct errand *errand = argument;

	sleep_us(errand->us);
	pthread_cond_signal(&errand->done);
	return NULL;
}

static OPAQUE void await_errand(long us, bool is_run)
{
	struct errand errand = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, us };
	struct timespec until;
	pthread_t runner;

	clock_gettime(CLOCK_REALTIME, &until);

	long ns = until.tv_nsec + 1000 * (is_run ? 10 * us : us);

	until = (struct timespec){ until.tv_sec + ns / 1000000000, ns % 1000000000 };
	pthread_mutex_lock(&errand.mutex);
	if (is_run)
		pthread_create(&runner, NULL, run_errand, &errand);
	pthread_cond_timedwait(&errand.done, &errand.mutex, &until);
	pthread_mutex_unlock(&errand.mutex);
	if (is_run)
		pthread_join(runner, NULL);
}

/* Returns whether a reply is due. */
static bool work(struct request *request)
{
	char *rest = request->line;
	const char *verb = strsep(&rest, " ");
	long amount = rest ? strtol(rest, NULL, 10) : 0;

	if (strcmp(verb, "drop") == 0) {
		reuse_for_file(request->fd);
		return false;
	}
	if (strcmp(verb, "compute") == 0)
		compute_us(amount);
	else if (strcmp(verb, "sleep") == 0)
		sleep_us(amount);
	else if (strcmp(verb, "lock") == 0)
		compute_locked(amount);
	else if (strcmp(verb, "doze") == 0 || strcmp(verb, "hand") == 0)
		await_errand(amount, *verb == 'h');
	else if (strcmp(verb, "send") == 0)
		send_bytes(request->fd, amount);
	else
		errx(2, "no such request: %s", verb);
	return true;
}

static bool read_request(struct request *request)
{
	char byte;

	if (peeks) {
		recv(request->fd, &byte, 1, MSG_DONTWAIT | MSG_PEEK);
		recv(request->fd, &byte, 1, MSG_PEEK);
	}
	memset(request->line, 0, sizeof(request->line));
	if (read(request->fd, request->line, sizeof(request->line) - 1) <= 0)
		return false;
	if (peeks)
		recv(request->fd, &byte, 1, MSG_DONTWAIT);
	return true;
}

static bool reply(int fd)
{
	return write(fd, "ok\n", 3) == 3;
}

static void *serve_connection(void *argument)
{
	struct request *request = argument;

	name_thread("connection");
	while (read_request(request) && work(request) && reply(request->fd))
		;
	close(request->fd);
	free(request);
	return NULL;
}

/* A blocked accept() would reserve a descriptor, and keep the closed one from being reused. */
static void serve_with_threads(int listener)
{
	struct pollfd ready = { .fd = listener, .events = POLLIN };

	while (poll(&ready, 1, -1) > 0) {
		struct request *request = calloc(1, sizeof(*request));

		if (!request || (request->fd = accept(listener, NULL, NULL)) < 0)
			err(1, "cannot accept");
		pthread_detach(start_thread(serve_connection, request));
	}
}

static void *work_in_pool(void *unused)
{
	name_thread("worker");
	for (;;) {
		pthread_mutex_lock(&pool.lock);
		while (pool.head == pool.tail)
			pthread_cond_wait(&pool.filled, &pool.lock);
		struct request request = pool.jobs[pool.head++ % MAX_JOBS];
		pthread_mutex_unlock(&pool.lock);

		if (work(&request) && write(pool.done[1], &request.fd, sizeof(request.fd)) < 0)
			err(1, "cannot hand a reply back");
	}
	return unused;
}

static void hand_to_pool(int fd)
{
	struct request request = { .fd = fd };

	if (!read_request(&request)) {
		close(fd);
		return;
	}
	pthread_mutex_lock(&pool.lock);
	pool.jobs[pool.tail++ % MAX_JOBS] = request;
	pthread_mutex_unlock(&pool.lock);
	pthread_cond_signal(&pool.filled);
}

static void poll_on(int epoll, int fd)
{
	struct epoll_event event = { .events = EPOLLIN, .data.fd = fd };

	if (epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event))
		err(1, "cannot poll a descriptor");
}

static void serve_with_pool(int listener)
{
	int epoll = epoll_create1(0), answered;
	struct epoll_event event;

	if (pipe(pool.done))
		err(1, "pipe");
	poll_on(epoll, listener);
	poll_on(epoll, pool.done[0]);
	for (int i = 0; i < WORKERS; i++)
		start_thread(work_in_pool, NULL);
	while (epoll_wait(epoll, &event, 1, -1) > 0) {
		if (event.data.fd == listener)
			poll_on(epoll, accept(listener, NULL, NULL));
		else if (event.data.fd != pool.done[0])
			hand_to_pool(event.data.fd);
		else if (read(pool.done[0], &answered, sizeof(answered)) > 0)
			reply(answered);
	}
}

static void serve_in_loop(int listener)
{
	int epoll = epoll_create1(0);
	struct epoll_event event;

	poll_on(epoll, listener);
	while (epoll_wait(epoll, &event, 1, -1) > 0) {
		struct request request = { .fd = event.data.fd };

		if (request.fd == listener)
			poll_on(epoll, accept(listener, NULL, NULL));
		else if (!read_request(&request) || !work(&request) || !reply(request.fd))
			close(request.fd);
	}
}

static void *stay_idle(void *unused)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static pthread_cond_t never = PTHREAD_COND_INITIALIZER;

	name_thread("idle");
	pthread_mutex_lock(&lock);
	for (;;)
		pthread_cond_wait(&never, &lock);
	return unused;
}

static int listen_at(const struct sockaddr *address, socklen_t size, int backlog)
{
	int fd = socket(address->sa_family, SOCK_STREAM, 0);

	if (bind(fd, address, size) || listen(fd, backlog))
		err(1, "cannot listen");
	return fd;
}

static int listen_unix(const char *path, int backlog)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	return listen_at((struct sockaddr *)&address, sizeof(address), backlog);
}

static int listen_tcp(const char *host, int backlog, char port[NI_MAXSERV])
{
	struct addrinfo hints = { .ai_flags = AI_NUMERICHOST }, *found;

	if (getaddrinfo(host, "0", &hints, &found))
		errx(2, "not a numeric address: %s", host);
	int fd = listen_at(found->ai_addr, found->ai_addrlen, backlog);

	getsockname(fd, found->ai_addr, &found->ai_addrlen);
	getnameinfo(found->ai_addr, found->ai_addrlen, NULL, 0, port, NI_MAXSERV, NI_NUMERICSERV);
	freeaddrinfo(found);
	return fd;
}

int main(int argc, char **argv)
{
	char port[NI_MAXSERV] = "0";

	if (argc != 4)
		errx(2, "usage: server threads|peek|pool|loop ADDRESS BACKLOG");
	const char *style = argv[1], *address = argv[2];
	int backlog = (int)strtol(argv[3], NULL, 10);
	int listener = address[0] == '/' ? listen_unix(address, backlog)
					 : listen_tcp(address, backlog, port);

	signal(SIGPIPE, SIG_IGN);
	for (int i = 0; i < IDLE_THREADS; i++)
		start_thread(stay_idle, NULL);
	puts(port);
	fflush(stdout);

	peeks = strcmp(style, "peek") == 0;
	if (strcmp(style, "pool") == 0)
		serve_with_pool(listener);
	else if (strcmp(style, "loop") == 0)
		serve_in_loop(listener);
	else
		serve_with_threads(listener);
	err(1, "cannot poll");
}
