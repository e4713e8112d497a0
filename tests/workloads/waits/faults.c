/*
 * faults SCENE faulty|mended FILE: a program with one fault, or its mended twin. It prints a
 * port (0 for a scene that serves nothing), and runs until it is killed. At SIGUSR1, a scene that
 * serves nothing prints the number of its steps so far.
 */
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../workload.h"

#define BATCH 4096
#define REPLY "HTTP/1.1 200 OK\r\nContent-Length: 3\r\n%s\r\nok\n"

static bool mended;
static const char *path;
static int file, listener;
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t counter_lock = PTHREAD_RWLOCK_INITIALIZER;
static void *volatile kept;

/* In registers: a loop through memory runs at a pace that depends on the code around it. */
static OPAQUE void work(int steps)
{
	for (unsigned long i = 0, value = 3; i < (unsigned long)steps; i++) {
		value = value * value + 1;
		__asm__ volatile("" : "+r"(value));
	}
}

static int must_open(const char *name, int flags)
{
	int fd = open(name, flags, 0600);

	if (fd < 0)
		err(1, "cannot open %s", name);
	return fd;
}

static OPAQUE void update_table(void)
{
	if (mended)
		sleep_us(2000);
	pthread_mutex_lock(&table_lock); /* line: lock_contention */
	if (!mended)
		sleep_us(2000);
	pthread_mutex_unlock(&table_lock);
}

static OPAQUE void append_record(void)
{
	static int records;

	if (pwrite(file, "record\n", 7, 0) != 7)
		err(1, "cannot write");
	if (mended && ++records % 20)
		return;
	if (fsync(file)) /* line: sync_per_request */
		err(1, "cannot sync");
}

static void nothing(void)
{
}

static void (*handle)(void);

static bool answer(int peer, bool last)
{
	char request[512];

	if (read(peer, request, sizeof(request)) <= 0)
		return false;
	handle();
	return dprintf(peer, REPLY, last ? "Connection: close\r\n" : "") > 0 && !last;
}

static OPAQUE void *serve(void *unused)
{
	for (;;) {
		int peer = accept(listener, NULL, NULL); /* line: connection_per_request */

		while (answer(peer, handle == nothing && !mended))
			;
		close(peer);
	}
	return unused;
}

/* Both calls are on one line, because either can be the hotter. */
#define LOCKED(lock, step) (pthread_rwlock_wrlock(lock), (step), pthread_rwlock_unlock(lock))

static OPAQUE void count_events(void)
{
	static volatile long events;

	for (int i = 0; i < (mended ? 1 : BATCH); i++)
		LOCKED(&counter_lock, events++); /* line: lock_overhead */
	work(4 * BATCH);
}

static OPAQUE void build_messages(void)
{
	static char buffer[BATCH];

	for (int i = 0; i < BATCH; i++) {
		kept = mended ? buffer : malloc(BATCH); /* line: allocation_churn */
		if (!mended)
			free(kept);
	}
	work(4 * BATCH);
}

static OPAQUE void remember(void)
{
	char *block = malloc(BATCH * 4); /* line: leak */

	if (!block)
		err(1, "cannot allocate");
	kept = memset(block, 1, BATCH * 4);
	sleep_us(2000);
	if (mended)
		free(kept);
}

static OPAQUE void write_log(void)
{
	static const char text[BATCH];
	size_t piece = mended ? BATCH : 4;

	for (size_t at = 0; at < BATCH; at += piece)
		if (pwrite(file, text + at, piece, (off_t)at) < 0) /* line: tiny_io */
			err(1, "cannot write");
	work(BATCH);
}

static OPAQUE void look_for_settings(void)
{
	static bool missing;

	if (!mended || !missing)
		missing = open(path, O_RDONLY) < 0; /* line: failing_syscalls */
	work(20);
}

static OPAQUE void await_work(void)
{
	static int ends[2];

	if (!ends[1] && pipe(ends))
		err(1, "cannot make a pipe");

	struct pollfd source = { .fd = ends[0], .events = POLLIN };

	if (poll(&source, 1, mended ? 100 : 0) < 0) /* line: busy_polling */
		err(1, "cannot poll");
}

static void *compute(void *unused)
{
	for (;;)
		work(BATCH);
	return unused;
}

static void join_workers(void)
{
	start_thread(compute, NULL);
	pthread_join(start_thread(compute, NULL), NULL);
}

static const struct scene {
	const char *name;
	void (*step)(void);
	int servers; /* threads that take one step for each request; with none, it just repeats */
	bool writes;
} scenes[] = {
	{ "lock_contention", update_table, 4, false },
	{ "sync_per_request", append_record, 1, true },
	{ "connection_per_request", nothing, 1, false },
	{ "lock_overhead", count_events, 0, false },
	{ "allocation_churn", build_messages, 0, false },
	{ "leak", remember, 0, false },
	{ "tiny_io", write_log, 0, true },
	{ "failing_syscalls", look_for_settings, 0, false },
	{ "busy_polling", await_work, 0, false },
	{ "computing", join_workers, 0, false },
};

static int listen_on_loopback(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);

	listener = socket(AF_INET, SOCK_STREAM, 0);
	if (bind(listener, (struct sockaddr *)&address, size) || listen(listener, 128) ||
	    getsockname(listener, (struct sockaddr *)&address, &size))
		err(1, "cannot listen");
	return ntohs(address.sin_port);
}

static volatile sig_atomic_t steps_are_wanted;

static void want_steps(int signal __attribute__((unused)))
{
	steps_are_wanted = true;
}

static void play(const struct scene *scene)
{
	if (scene->writes)
		file = must_open(path, O_WRONLY | O_CREAT);
	handle = scene->step;
	printf("%d\n", scene->servers ? listen_on_loopback() : 0);
	fflush(stdout);
	for (int i = 1; i < scene->servers; i++)
		start_thread(serve, NULL);
	if (scene->servers)
		serve(NULL);
	for (long steps = 0;; steps++) {
		scene->step();
		if (steps_are_wanted) {
			steps_are_wanted = false;
			dprintf(STDOUT_FILENO, "%ld\n", steps);
		}
	}
}

int main(int argc, char **argv)
{
	if (argc != 4)
		errx(2, "usage: faults SCENE faulty|mended FILE");
	signal(SIGPIPE, SIG_IGN);
	signal(SIGUSR1, want_steps);
	mended = strcmp(argv[2], "mended") == 0;
	path = argv[3];
	for (size_t i = 0; i < COUNT_OF(scenes); i++)
		if (strcmp(argv[1], scenes[i].name) == 0)
			play(&scenes[i]);
	errx(2, "no scene is called %s", argv[1]);
}
