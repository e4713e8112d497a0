/*
 * memory SHAPE: says "ready", and then its resident memory takes that shape until it is killed.
 * "spike" exits by itself.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define MB (1L << 20)
#define ARENA_MB 256
#define TICKS_PER_S 50
#define LEAK_MB_PER_S 10
#define WORKERS 4

static char *map_mb(long mb, int flags)
{
	char *start = mmap(NULL, mb * MB, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);

	if (start == MAP_FAILED)
		exit(1);
	madvise(start, mb * MB, MADV_NOHUGEPAGE);
	return start;
}

static void hold_mb(double mb)
{
	static char *arena;
	static long held;
	long wanted = (long)((mb < ARENA_MB ? mb : ARENA_MB) * MB) & -sysconf(_SC_PAGESIZE);

	arena = arena ?: map_mb(ARENA_MB, MAP_PRIVATE);
	if (wanted > held)
		memset(arena + held, 1, wanted - held);
	else
		madvise(arena + wanted, held - wanted, MADV_DONTNEED);
	held = wanted;
}

/* 32 MB inherited, 32 MB shared, and 8 MB for each worker. */
static void start_workers(void)
{
	char *shared = map_mb(32, MAP_SHARED);
	int ready[2];
	char byte;

	hold_mb(32);
	if (pipe(ready))
		exit(1);
	for (int i = 0; i < WORKERS; i++) {
		if (!fork()) {
			memset(shared, 1, 32 * MB);
			memset(map_mb(8, MAP_PRIVATE), 1, 8 * MB);
			close(ready[1]);
			pause();
		}
	}
	close(ready[1]);
	if (read(ready[0], &byte, 1))
		exit(1);
}

static double mb_at(const char *shape, long tick)
{
	if (!strcmp(shape, "leak"))
		return 32 + (double)tick * LEAK_MB_PER_S / TICKS_PER_S;
	if (!strcmp(shape, "noise"))
		return 32 + 4 * drand48();
	if (!strcmp(shape, "sawtooth"))
		return 32 + (double)(tick % 35) / 2;
	if (!strcmp(shape, "step"))
		return tick < 2 * TICKS_PER_S ? 32 : 64;
	return 32;
}

int main(int argc, char **argv)
{
	const char *shape = argc > 1 ? argv[1] : "";
	struct timespec next;

	if (!strcmp(shape, "spike")) {
		hold_mb(16);
		usleep(500000);
		hold_mb(128);
		return 0;
	}
	if (!strcmp(shape, "workers"))
		start_workers();
	if (!strcmp(shape, "shrunk"))
		hold_mb(128);
	hold_mb(32);
	puts("ready");
	fflush(stdout);
	clock_gettime(CLOCK_MONOTONIC, &next);
	for (long tick = 0;; tick++) {
		hold_mb(mb_at(shape, tick));
		next.tv_nsec += 1000000000 / TICKS_PER_S;
		next.tv_sec += next.tv_nsec / 1000000000;
		next.tv_nsec %= 1000000000;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
	}
}
