/*
 * waits FILE                          a server with a thread for each connection; prints its port
 * waits FILE VERB US COUNT THREADS    a batch job, each of whose threads does one thing COUNT times
 *
 * A request is the line "VERB US", for a verb of the table below. Its reply, "SLEEPS US ok\n", is
 * the kernel's account of it: how often the thread went to sleep, and for how long in all.
 * FILE is created, synced and mapped. Each wait is called straight from a function of its own.
 */
#include <fcntl.h>
#include <netinet/in.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../workload.h"

#define STALL_EVERY 100
#define STALL_US 100000
#define SYNCS_PER_ORDER 20
#define PAUSE_US 300
#define MAX_THREADS 16

struct channel {
	int orders[2], results[2];
};

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static struct channel feeder, flusher;
static int file;
static volatile char *mapped;

static void put(int fd, long value)
{
	if (write(fd, &value, sizeof(value)) < 0)
		err(1, "cannot write to a pipe");
}

static OPAQUE void napping(long us)
{
	usleep(us); /* line: nap */
}

static OPAQUE void compacting(void)
{
	usleep(STALL_US);
}

static void stalling(long us)
{
	static atomic_int calls;

	if (++calls % STALL_EVERY == 0)
		compacting();
	else
		napping(us);
}

static OPAQUE void awaiting_child(long us)
{
	pid_t child = fork();

	if (child == 0)
		_exit(usleep(us));
	waitpid(child, NULL, 0);
}

static OPAQUE void reading_pipe(long us)
{
	put(feeder.orders[1], us);
	if (read(feeder.results[0], &us, sizeof(us)) <= 0)
		errx(1, "the feeder is gone");
}

static OPAQUE void feeding_pipe(long us)
{
	usleep(us);
	if (write(feeder.results[1], &us, sizeof(us)) < 0)
		err(1, "cannot feed the pipe");
}

static OPAQUE void syncing(long value)
{
	if (pwrite(file, &value, sizeof(value), 0) < 0 || fdatasync(file))
		err(1, "cannot sync");
}

static void evicting(long unused __attribute__((unused)))
{
	madvise((void *)mapped, getpagesize(), MADV_DONTNEED);
	posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
}

static OPAQUE void touching_page(long offset)
{
	(void)mapped[offset]; /* line: touch */
}

static OPAQUE void touching_often(long times)
{
	while (times--)
		touching_page(0);
}

static OPAQUE void refaulting(long times)
{
	while (times--) {
		evicting(0);
		touching_page(0);
	}
}

static OPAQUE void reading_file(long times)
{
	char page[4096];

	while (times--)
		if (pread(file, page, sizeof(page), 0) < 0) /* line: read */
			err(1, "cannot read the file");
}

static void rereading(long times)
{
	while (times--) {
		evicting(0);
		reading_file(1);
	}
}

/* Of the server.c at this loopback port, over one connection for each thread. */
static OPAQUE void asking(long port)
{
	static _Thread_local int fd;
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(port),
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	char reply[8];

	if (!fd && connect(fd = socket(AF_INET, SOCK_STREAM, 0), &address, sizeof(address)))
		err(1, "cannot connect");
	dprintf(fd, "sleep 10000\n");
	if (read(fd, reply, sizeof(reply)) <= 0) /* line: upstream */
		errx(1, "the upstream is gone");
}

static void asking_once(long port)
{
	static _Thread_local int asked;

	if (!asked++)
		asking(port);
}

static OPAQUE void taking_lock(void)
{
	pthread_mutex_lock(&table_lock); /* line: lock */
}

static OPAQUE void holding_asleep(long us)
{
	taking_lock();
	usleep(us);
	pthread_mutex_unlock(&table_lock);
}

static OPAQUE void holding_busy(long us)
{
	taking_lock();
	compute_us(us);
	pthread_mutex_unlock(&table_lock);
}

static OPAQUE void holding_for_pipe(void)
{
	long value;

	pthread_mutex_lock(&table_lock);
	put(flusher.orders[1], 0);
	if (read(flusher.results[0], &value, sizeof(value)) <= 0)
		errx(1, "the flusher is gone");
	pthread_mutex_unlock(&table_lock);
}

static void *keep_holding(void *unused)
{
	name_thread("holder");
	for (;;) {
		holding_for_pipe();
		usleep(PAUSE_US);
	}
	return unused;
}

static void *keep_flushing(void *unused)
{
	long value;

	name_thread("flusher");
	while (read(flusher.orders[0], &value, sizeof(value)) > 0) {
		for (int i = 0; i < SYNCS_PER_ORDER; i++)
			syncing(i);
		put(flusher.results[1], 0);
	}
	return unused;
}

static void open_channel(struct channel *channel)
{
	if (pipe(channel->orders) || pipe(channel->results))
		err(1, "pipe");
}

/* From now on one thread mostly holds the lock, while it waits for another that syncs. */
static void start_chain(long unused __attribute__((unused)))
{
	open_channel(&flusher);
	start_thread(keep_flushing, NULL);
	start_thread(keep_holding, NULL);
}

static const struct verb {
	const char *name;
	void (*run)(long us);
} verbs[] = {
	{ "nap", napping },	     { "stall", stalling },	 { "child", awaiting_child },
	{ "pipe", reading_pipe },    { "sync", syncing },	 { "evict", evicting },
	{ "touch", touching_page },  { "hold", holding_asleep }, { "hold_busy", holding_busy },
	{ "chain", start_chain },    { "refault", refaulting },	 { "retouch", touching_often },
	{ "reread", rereading },     { "read", reading_file },	 { "ask", asking },
	{ "ask_once", asking_once }, { "compute", compute_us },
};

static const struct verb *find_verb(const char *name)
{
	for (size_t i = 0; i < COUNT_OF(verbs); i++)
		if (strcmp(name, verbs[i].name) == 0)
			return &verbs[i];
	errx(2, "no such verb: %s", name);
}

struct account {
	long sleeps;
	long long asleep_us; /* from an arbitrary start */
};

/* A thread is asleep when it is neither on a CPU nor in a run queue. */
static struct account read_account(int schedstat)
{
	char text[128] = "";
	struct timespec now;
	struct rusage usage;

	if (pread(schedstat, text, sizeof(text) - 1, 0) <= 0)
		err(1, "cannot read schedstat");
	long long awake_us = strtoll(strchr(text, ' '), NULL, 10) / 1000 + thread_cpu_us();

	clock_gettime(CLOCK_MONOTONIC, &now);
	getrusage(RUSAGE_THREAD, &usage);
	return (struct account){ usage.ru_nvcsw,
				 now.tv_sec * 1000000LL + now.tv_nsec / 1000 - awake_us };
}

static void *serve_connection(void *argument)
{
	int fd = (int)(long)argument, schedstat = open("/proc/thread-self/schedstat", O_RDONLY);
	char line[64];
	ssize_t size;

	name_thread("connection");
	while ((size = read(fd, line, sizeof(line) - 1)) > 0) {
		char *rest = line;

		line[size] = '\0';
		const struct verb *verb = find_verb(strsep(&rest, " "));
		struct account before = read_account(schedstat);

		verb->run(rest ? strtol(rest, NULL, 10) : 0);
		struct account after = read_account(schedstat);

		dprintf(fd, "%ld %lld ok\n", after.sleeps - before.sleeps,
			after.asleep_us - before.asleep_us);
	}
	close(schedstat);
	close(fd);
	return NULL;
}

static void serve(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	long fd;

	if (bind(listener, &address, size) || listen(listener, SOMAXCONN) ||
	    getsockname(listener, &address, &size))
		err(1, "cannot listen");
	dprintf(STDOUT_FILENO, "%d\n", ntohs(address.sin_port));
	while ((fd = accept(listener, NULL, NULL)) >= 0)
		pthread_detach(start_thread(serve_connection, (void *)fd));
	err(1, "cannot accept");
}

/* The pause lets a waiter take the lock that this thread has just released. */
static void *repeat(void *argument)
{
	char **words = argument;

	for (long left = strtol(words[2], NULL, 10); left > 0; left--) {
		find_verb(words[0])->run(strtol(words[1], NULL, 10));
		usleep(PAUSE_US);
	}
	return NULL;
}

static void run_batch(char **words)
{
	pthread_t threads[MAX_THREADS];
	long count = strtol(words[3], NULL, 10);

	if (count > MAX_THREADS)
		errx(2, "at most %d threads", MAX_THREADS);
	for (long i = 0; i < count; i++)
		threads[i] = start_thread(repeat, words);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

static void start_feeder(void)
{
	long us;

	open_channel(&feeder);
	if (fork())
		return;
	name_thread("feeder");
	close(feeder.orders[1]);
	while (read(feeder.orders[0], &us, sizeof(us)) > 0)
		feeding_pipe(us);
	_exit(0);
}

int main(int argc, char **argv)
{
	if (argc != 2 && argc != 6)
		errx(2, "usage: waits FILE [VERB US COUNT THREADS]");
	file = open(argv[1], O_RDWR | O_CREAT, 0600);
	if (file < 0)
		err(1, "cannot create the file");
	syncing(0);
	mapped = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, file, 0);
	if (mapped == MAP_FAILED)
		err(1, "cannot map the file");
	start_feeder();
	if (argc == 2)
		serve();
	run_batch(argv + 2);
	return 0;
}
