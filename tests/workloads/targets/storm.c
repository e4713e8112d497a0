/*
 * storm: does one thing as fast as it can for each line "KIND COUNT" on its input. It then prints
 * how many of them gave the right result, as it does 0 at its start.
 */
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../workload.h"

#define AT_ONCE 16
#define BLOCK_BYTES 24

static long forks(long count)
{
	long right = 0;

	for (long done = 0; done < count; done += AT_ONCE) {
		pid_t children[AT_ONCE];
		int status;

		for (int i = 0; i < AT_ONCE && done + i < count; i++)
			if (!(children[i] = fork()))
				_exit(i);
		for (int i = 0; i < AT_ONCE && done + i < count; i++)
			right += waitpid(children[i], &status, 0) > 0 && status == W_EXITCODE(i, 0);
	}
	return right;
}

static void *echo(void *argument)
{
	return argument;
}

static long threads(long count)
{
	long right = 0;

	for (long done = 0; done < count; done += AT_ONCE) {
		pthread_t started[AT_ONCE];
		void *result;

		for (int i = 0; i < AT_ONCE && done + i < count; i++)
			started[i] = start_thread(echo, &started[i]);
		for (int i = 0; i < AT_ONCE && done + i < count; i++)
			right += !pthread_join(started[i], &result) && result == &started[i];
	}
	return right;
}

static void *yield_often(void *count)
{
	long right = 0;

	for (long left = *(long *)count; left > 0; left--)
		right += !sched_yield();
	*(long *)count = right;
	return NULL;
}

/* Four threads for each of two CPUs: nothing switches faster. */
static long yields(long count)
{
	pthread_t started[8];
	long shares[COUNT_OF(started)], right = 0;

	for (size_t i = 0; i < COUNT_OF(started); i++) {
		shares[i] = (count + i) / COUNT_OF(started);
		started[i] = start_thread(yield_often, &shares[i]);
	}
	for (size_t i = 0; i < COUNT_OF(started); i++) {
		pthread_join(started[i], NULL);
		right += shares[i];
	}
	return right;
}

static struct {
	int there, back;
	long count;
} rally;

static void *return_doubled(void *unused)
{
	eventfd_t value;

	for (long i = 0; i < rally.count && !eventfd_read(rally.there, &value); i++)
		eventfd_write(rally.back, 2 * value);
	return unused;
}

static long handovers(long count)
{
	long right = 0;
	eventfd_t value;

	rally.there = eventfd(0, 0);
	rally.back = eventfd(0, 0);
	rally.count = count;

	pthread_t partner = start_thread(return_doubled, NULL);

	for (eventfd_t i = 1; i <= (eventfd_t)count; i++)
		right += !eventfd_write(rally.there, i) && !eventfd_read(rally.back, &value) &&
			 value == 2 * i;
	pthread_join(partner, NULL);
	close(rally.there);
	close(rally.back);
	return right;
}

/* Holds all of its blocks at once, each of which names the one before. */
static OPAQUE long blocks(long count)
{
	void **last = NULL;
	long right = 0;

	for (long i = 0; i < count; i++) {
		void **block = malloc(BLOCK_BYTES);

		if (!block)
			errx(1, "out of memory");
		block[0] = last;
		block[1] = block;
		last = block;
	}
	while (last) {
		void **before = last[0];

		right += last[1] == last;
		free(last);
		last = before;
	}
	return right;
}

static OPAQUE long nap_below(long bytes)
{
	volatile char room[bytes + 1];

	room[0] = 1;
	sleep_us(1);
	return room[0];
}

/* Each sleep is at another depth of the stack, and so has a cause of its own. */
static long causes(long count)
{
	long right = 0;

	for (long i = 0; i < count; i++)
		right += nap_below(i % 20000 * 16);
	return right;
}

static long milliseconds(long count)
{
	compute_us(count * 1000);
	return count;
}

static const struct {
	const char *name;
	long (*run)(long count);
} kinds[] = {
	{ "forks", forks },
	{ "threads", threads },
	{ "yields", yields },
	{ "handovers", handovers },
	{ "blocks", blocks },
	{ "causes", causes },
	{ "milliseconds", milliseconds },
};

int main(void)
{
	char name[16], count[16];

	setlinebuf(stdout);
	puts("0");
	while (scanf("%15s %15s", name, count) == 2)
		for (size_t i = 0; i < COUNT_OF(kinds); i++)
			if (!strcmp(name, kinds[i].name))
				printf("%ld\n", kinds[i].run(strtol(count, NULL, 10)));
	return 0;
}
