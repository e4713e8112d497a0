/* Passes through libc's callbacks, a signal handler, the vDSO and a large untouched frame. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

static void on_signal(int number)
{
	struct timespec now;

	clock_gettime(number ? CLOCK_MONOTONIC : CLOCK_REALTIME, &now);
}

static __attribute__((noinline)) int with_large_frame(int seed)
{
	char text[20000];

	return snprintf(text, sizeof(text), "%d %s %f", seed, "x", seed / 3.0) + raise(SIGUSR1);
}

int main(void)
{
	int numbers[] = { 5, 3, 9, 1, 7, 2 };

	signal(SIGUSR1, on_signal);
	qsort(numbers, sizeof(numbers) / sizeof(*numbers), sizeof(*numbers), compare);
	return with_large_frame(numbers[0]) <= 0;
}
