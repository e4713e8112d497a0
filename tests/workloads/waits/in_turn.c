/* Does one thing after another, and prints when each began and ended, in Unix time. */
#include <stdio.h>

#include "../workload.h"

#define PHASE_US 400000
#define NAP_US 1000

static volatile int calls; /* so that no call is a jump */

OPAQUE static void computes_first(void)
{
	for (long long end = wall_us() + PHASE_US; wall_us() < end; calls++)
		compute_us(NAP_US);
}

OPAQUE static void sleeps_long(void)
{
	sleep_us(PHASE_US);
	calls++;
}

OPAQUE static void naps(void)
{
	for (long long end = wall_us() + PHASE_US; wall_us() < end; calls++)
		sleep_us(NAP_US);
}

OPAQUE static void computes_last(void)
{
	for (long long end = wall_us() + 2LL * PHASE_US; wall_us() < end; calls++)
		compute_us(NAP_US);
}

static double unix_s(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(void)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} phases[] = {
		{ "computes_first", computes_first },
		{ "sleeps_long", sleeps_long },
		{ "naps", naps },
		{ "computes_last", computes_last },
	};

	for (size_t i = 0; i < COUNT_OF(phases); i++) {
		double began_s = unix_s();

		phases[i].run();
		printf("phase %s %.6f %.6f\n", phases[i].name, began_s, unix_s());
	}
	return 0;
}
