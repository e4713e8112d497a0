/*
 * churn PAUSE_US: two threads allocate, check and free blocks for ever, and pause after each. For
 * each line of input, it waits until both have gone on, and prints "well".
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../workload.h"

#define THREADS 2
#define BLOCK_BYTES 200

static long pause_us;
static volatile unsigned long rounds[THREADS];

static OPAQUE char *churning(int fill)
{
	char *block = malloc(BLOCK_BYTES);

	if (!block)
		errx(1, "malloc failed");
	return memset(block, fill, BLOCK_BYTES);
}

static void *work(void *counter)
{
	volatile unsigned long *round = counter;

	for (char *last = churning(0);; ++*round) {
		char *next = churning((char)(*round + 1));

		if (last == next || last[0] != (char)*round || last[BLOCK_BYTES - 1] != last[0])
			errx(1, "a block was corrupted");
		free(last);
		last = next;
		if (pause_us)
			sleep_us(pause_us);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: churn PAUSE_US");
	pause_us = strtol(argv[1], NULL, 10);
	for (int i = 0; i < THREADS; i++)
		start_thread(work, (void *)&rounds[i]);
	for (int letter; (letter = getchar()) != EOF;) {
		for (int i = 0; letter == '\n' && i < THREADS; i++)
			for (unsigned long before = rounds[i]; rounds[i] < before + 2;)
				sleep_us(200);
		puts("well");
		fflush(stdout);
	}
	return 0;
}
