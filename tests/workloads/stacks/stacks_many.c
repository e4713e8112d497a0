/*
 * Usage: stacks_many MS
 *
 * Two threads count up for MS of CPU time each, and spend some microseconds on each number, under
 * a stack that spells it: from the leaf outwards, eight digits and then the number modulo 97.
 * No stack comes twice. Prints a number that is above all those visited.
 */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "../workload.h"

#define DIGITS 10

static atomic_long next_number;
static long length_us;
static void (*const digits[10])(long, int);

__attribute__((noinline)) void leaf(void)
{
	for (volatile int i = 0; i < 5000; i++)
		;
}

#define DIGIT(n)                                                                                   \
	__attribute__((noinline)) static void digit_##n(long rest, int left)                       \
	{                                                                                          \
		if (left)                                                                          \
			digits[rest % 10](rest / 10, left - 1);                                    \
		else                                                                               \
			leaf();                                                                    \
	}
DIGIT(0)
DIGIT(1)
DIGIT(2)
DIGIT(3)
DIGIT(4)
DIGIT(5)
DIGIT(6)
DIGIT(7)
DIGIT(8)
DIGIT(9)

static void (*const digits[10])(long, int) = { digit_0, digit_1, digit_2, digit_3, digit_4,
					       digit_5, digit_6, digit_7, digit_8, digit_9 };

static void *count_up(void *unused)
{
	while (thread_cpu_us() < length_us) {
		for (int i = 0; i < 100; i++) {
			long number = next_number++, code = number * 100 + number % 97;

			digits[code % 10](code / 10, DIGITS - 1);
		}
	}
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t other;

	if (argc != 2)
		errx(2, "usage: stacks_many MS");
	length_us = strtol(argv[1], NULL, 10) * 1000;
	other = start_thread(count_up, NULL);
	count_up(NULL);
	pthread_join(other, NULL);
	printf("%ld\n", (long)next_number);
	return 0;
}
