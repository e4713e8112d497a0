/*
 * Usage: heap SCENE [staged]
 *
 * Allocations with known counts and sizes; harness/heap.py has the answers. Staged, it says
 * "ready", and plays the scene for each byte on its input. It avoids stdio, which would allocate.
 */
#include <fcntl.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "heap_names.h"
#include "../workload.h"

#define SITE static OPAQUE
#define TIMES(count) for (volatile int i = 0; i < (count); i++)
#define TICK_NS 10000000

SITE void *used(void *block)
{
	if (!block || block == MAP_FAILED)
		errx(1, "out of memory");
	*(volatile char *)block = 1;
	return block;
}

SITE void by_malloc(size_t size)
{
	free(used(malloc(size))); /* line: malloc */
}

SITE void by_calloc(void)
{
	free(used(calloc(4, 25))); /* line: calloc */
}

SITE void *by_realloc_of_null(void *null)
{
	return used(realloc(null, 200));
}

SITE void *by_realloc(void *block)
{
	return used(realloc(block, 5000));
}

SITE void by_realloc_to_zero(void *block)
{
	/* NOLINTNEXTLINE(clang-analyzer-optin.portability.UnixAPI) */
	free(realloc(block, 0)); /* Some allocators return an empty block. */
}

SITE void by_reallocarray(void)
{
	free(used(reallocarray(NULL, 10, 60)));
}

SITE void by_posix_memalign(void)
{
	void *block;

	free(used(posix_memalign(&block, 64, 300) ? NULL : block));
}

SITE void by_aligned_alloc(void)
{
	free(used(aligned_alloc(128, 512)));
}

SITE void by_memalign(void)
{
	free(used(memalign(256, 700)));
}

SITE void by_valloc(void)
{
	free(used(valloc(3000)));
}

SITE void by_large_malloc(void)
{
	free(used(malloc(1 << 20)));
}

SITE void by_mmap(void)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS;

	munmap(used(mmap(NULL, 65536, PROT_READ | PROT_WRITE, flags, -1, 0)), 65536);
}

SITE void by_mmap_of_a_file(void)
{
	int fd = open("/proc/self/exe", O_RDONLY);

	munmap(used(mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0)), 4096);
	close(fd);
}

SITE void family(void)
{
	TIMES(110) by_malloc(i < 100 ? 24 : 1000);
	TIMES(90) by_calloc();
	TIMES(80)
	{
		void *block = by_realloc_of_null(NULL);

		by_realloc_to_zero(i < 70 ? by_realloc(block) : block);
	}
	TIMES(60) by_posix_memalign();
	TIMES(50) by_aligned_alloc();
	TIMES(40) by_memalign();
	TIMES(30) by_valloc();
	TIMES(20) by_reallocarray();
	TIMES(3) by_large_malloc();
	TIMES(7) by_mmap();
	TIMES(5) by_mmap_of_a_file();
}

SITE void *xmalloc(size_t size)
{
	return used(malloc(size));
}

SITE void *zmalloc(size_t size)
{
	return used(xmalloc(size));
}

SITE void through_one_wrapper(void)
{
	free(xmalloc(40)); /* line: xmalloc */
}

SITE void through_two_wrappers(void)
{
	free(zmalloc(72)); /* line: zmalloc */
}

SITE void wrappers(void)
{
	TIMES(300) through_one_wrapper();
	TIMES(200) through_two_wrappers();
}

SITE void *allocating(void *unused)
{
	TIMES(500) by_malloc(24);
	return unused;
}

SITE void threads(void)
{
	pthread_t pair[] = { start_thread(allocating, NULL), start_thread(allocating, NULL) };

	allocating(NULL);
	TIMES(2) pthread_join(pair[i], NULL);
}

SITE void child(void)
{
	if (fork() == 0) {
		sleep_us(300000); /* A new process is probed a moment after it starts. */
		allocating(NULL);
		_exit(0);
	}
	wait(NULL);
}

/* As a server does that forks for each request. */
SITE void brief_children(void)
{
	TIMES(500)
	{
		if (fork() == 0) {
			for (int call = 0; call < 100; call++)
				by_malloc(24);
			_exit(0);
		}
		wait(NULL);
		sleep_us(2000);
	}
}

static void *volatile last_kept;

SITE void leaking(void)
{
	last_kept = used(malloc(1000));
}

SITE void filling_once(void)
{
	last_kept = used(malloc(50000));
}

SITE void replacing(void **slot)
{
	free(*slot);
	*slot = used(malloc(30000));
}

/* The leak is neither the site that allocates most, nor the one that holds most. */
SITE void leak_for(int ticks)
{
	static void *ring[10];
	struct timespec next;

	clock_gettime(CLOCK_MONOTONIC, &next);
	TIMES(20) filling_once();
	for (int tick = 0; tick < ticks; tick++) {
		leaking();
		replacing(&ring[tick % COUNT_OF(ring)]);
		TIMES(40) by_malloc(4000);
		next.tv_sec += (next.tv_nsec + TICK_NS) / 1000000000;
		next.tv_nsec = (next.tv_nsec + TICK_NS) % 1000000000;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
	}
}

SITE void leak(void)
{
	leak_for(200);
}

SITE void brief_leak(void)
{
	leak_for(20);
}

static void say(const char *line)
{
	if (write(STDOUT_FILENO, line, strlen(line)) < 0)
		err(1, "write");
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*play)(void);
	} scenes[] = {
		{ "family", family },
		{ "wrappers", wrappers },
		{ "threads", threads },
		{ "child", child },
		{ "leak", leak },
		{ "brief_leak", brief_leak },
		{ "brief_children", brief_children },
	};
	void (*play)(void) = NULL;
	char byte;

	for (size_t i = 0; argc > 1 && i < COUNT_OF(scenes); i++)
		if (!strcmp(argv[1], scenes[i].name))
			play = scenes[i].play;
	if (!play)
		errx(2, "usage: heap SCENE [staged]");
	if (argc == 2) {
		play();
		return 0;
	}
	for (say("ready\n"); read(STDIN_FILENO, &byte, 1) == 1; say("done\n"))
		play();
	return 0;
}
