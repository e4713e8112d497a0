/*
 * limits FDS THREADS MB STACK_KB main|thread SPIN_MS
 *
 * Holds that many descriptors, threads and megabytes, prints "ready", and spins that deep in the
 * first thread's stack or in another's of 256 KB.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define THREAD_STACK_BYTES (256 << 10)

static size_t stack_bytes;
static long spin_ms;
static char *volatile held;

static long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void *spin_deep(void *unused)
{
	volatile char room[stack_bytes + 1];

	room[0] = 1;
	puts("ready");
	fflush(stdout);
	for (long end_ms = now_ms() + spin_ms; room[0] && now_ms() < end_ms;)
		;
	return unused;
}

static void *rest(void *unused)
{
	pause();
	return unused;
}

int main(int argc, char **argv)
{
	pthread_attr_t small;
	pthread_t thread;

	if (argc != 7)
		return 2;

	long fds = strtol(argv[1], NULL, 10), threads = strtol(argv[2], NULL, 10);
	size_t bytes = strtoul(argv[3], NULL, 10) << 20;

	stack_bytes = strtoul(argv[4], NULL, 10) << 10;
	spin_ms = strtol(argv[6], NULL, 10);
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, THREAD_STACK_BYTES);
	for (long fd = 3; fd < fds; fd++)
		if (dup2(0, (int)fd) < 0)
			return 1;
	for (long i = 1; i < threads; i++)
		if (pthread_create(&thread, &small, rest, NULL))
			return 1;
	held = malloc(bytes + 1);
	memset(held, 1, bytes);
	if (strcmp(argv[5], "main") == 0)
		spin_deep(NULL);
	else if (pthread_create(&thread, &small, spin_deep, NULL) || pthread_join(thread, NULL))
		return 1;
	return 0;
}
