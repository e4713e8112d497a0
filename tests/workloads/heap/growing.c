/*
 * growing SCENE [TICKS]: says "ready" and waits for input, or its end. Its heap then changes by
 * about 6 MB a second, in one of several ways, and `keep` leaks a little. With TICKS, it frees its
 * cache after that many and exits.
 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../workload.h"

#define TICK_US 10000
#define STEP_BYTES 60000L
#define MOST_TICKS 1000 /* after which it rests */
#define FULL_AT_TICK 290

static void *volatile kept;
static void *cache[MOST_TICKS];

static OPAQUE void *filled(size_t bytes)
{
	return memset(malloc(bytes), 1, bytes);
}

static OPAQUE void keep(size_t bytes)
{
	kept = malloc(bytes); /* line: keep */
}

/* Each buffer is too large for the holes that the earlier ones left, which small blocks keep apart.
 */
static void fragment(long tick)
{

	void *buffer = filled(STEP_BYTES + 32 * tick);

	/* It is too large for any hole as well, and is then cut down where it lies. */
	void *seal = malloc(STEP_BYTES + 32 * tick);
	kept = realloc(seal, 16); /* line: pin */
	free(buffer);
}

static void touch_pool(long tick)
{
	static char *pool;

	pool = pool ?: malloc(MOST_TICKS * STEP_BYTES);
	memset(pool + tick * STEP_BYTES, 1, STEP_BYTES);
	free(filled(2 * STEP_BYTES));
	keep(16);
}

static void fill_cache(long tick)
{
	if (tick < FULL_AT_TICK)
		cache[tick] = filled(STEP_BYTES);
}

/* It is full from the start, and replaces its oldest entry. */
static void turn_over(long tick)
{
	for (long i = 0; !tick && i < MOST_TICKS; i++)
		cache[i] = filled(STEP_BYTES);
	free(cache[tick]);
	cache[tick] = filled(STEP_BYTES);
	keep(16);
}

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "";
	long ticks = argc > 2 ? strtol(argv[2], NULL, 10) : LONG_MAX;
	void (*play)(long) = !strcmp(scene, "fragment")	  ? fragment
			     : !strcmp(scene, "pool")	  ? touch_pool
			     : !strcmp(scene, "turnover") ? turn_over
							  : fill_cache;
	char byte;

	play(0);
	puts("ready");
	fflush(stdout);
	if (read(STDIN_FILENO, &byte, 1) < 0)
		err(1, "read");

	long long began_us = wall_us();

	for (long tick = 1; tick < ticks; tick++) {
		long long wait_us = began_us + tick * TICK_US - wall_us();

		if (wait_us > 0)
			sleep_us(wait_us);
		if (tick < MOST_TICKS)
			play(tick);
	}
	for (size_t i = 0; i < COUNT_OF(cache); i++)
		free(cache[i]);
	return 0;
}
