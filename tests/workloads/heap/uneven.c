/*
 * uneven SHAPE: says "ready" and allocates in that shape until its input ends. For each line of
 * input, it prints the calls so far of small() and of large().
 */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../workload.h"

static atomic_long small_calls, large_calls;

static OPAQUE void small(void)
{
	void *volatile block = malloc(32);

	free(block);
	small_calls++;
}

static OPAQUE void large(void)
{
	void *volatile block = malloc(1000);

	free(block);
	large_calls++;
}

/* Each shape has one call of small() a tick, and while it is on, `calls` of large(). */
static const struct shape {
	const char *name;
	long tick_us; /* 0: it computes between its calls, and never waits */
	long calls;
	long on_us, off_us; /* the means of random lengths */
} shapes[] = {
	{ "steady", 2000, 20, 1, 0 },
	{ "phases", 2000, 100, 300000, 700000 },
	{ "spikes", 2000, 200, 20000, 280000 },
	{ "computing", 0, 1, 1, 0 },
};

static void *play(void *argument)
{
	const struct shape *shape = argument;
	long long next_us = wall_us(), turn_us = next_us;
	int is_on = 0;

	srand48(next_us);
	for (;; next_us += shape->tick_us) {
		for (; turn_us <= next_us; is_on = !is_on || !shape->off_us)
			turn_us += 1 + (long)((0.5 + drand48()) *
					      (double)(is_on ? shape->off_us : shape->on_us));
		small();
		for (long i = 0; is_on && i < shape->calls; i++)
			large();
		for (volatile int i = 0; !shape->tick_us && i < 40000; i++)
			;

		long long wait_us = shape->tick_us ? next_us - wall_us() : 0;

		if (wait_us > 0)
			sleep_us(wait_us);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	const struct shape *shape = NULL;

	for (size_t i = 0; argc == 2 && i < COUNT_OF(shapes); i++)
		if (!strcmp(argv[1], shapes[i].name))
			shape = &shapes[i];
	if (!shape)
		errx(2, "usage: uneven SHAPE");
	setlinebuf(stdout);
	start_thread(play, (void *)shape);
	puts("ready");
	while (getchar() != EOF)
		printf("%ld %ld\n", small_calls, large_calls);
	return 0;
}
