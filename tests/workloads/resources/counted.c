/*
 * Known amounts of what counters count.
 *
 *   counted loop N       runs N instructions in a loop
 *   counted faults N     takes N page faults in touch_pages(), and computes for 0.2 s elsewhere
 *   counted children N   N processes in turn, of CHILD_FAULTS page faults each
 *   counted turns N      two processes pass a byte N times, with a page fault each time
 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../workload.h"

#define CHILD_FAULTS 200

static void loop(long instructions)
{
	long turns = instructions / 2;

#ifdef __aarch64__
	asm volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(turns) : : "cc");
#else
	asm volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
#endif
}

static OPAQUE void touch_pages(long faults)
{
	static volatile char page[1 << 16] __attribute__((aligned(1 << 16)));

	for (long i = 0; i < faults; i++) {
		madvise((void *)page, sizeof(page), MADV_DONTNEED);
		page[0] = 1;
	}
}

static void faults(long count)
{
	touch_pages(count);
	compute_us(200000);
}

static void children(long count)
{
	for (long i = 0; i < count; i++) {
		if (!fork()) {
			touch_pages(CHILD_FAULTS);
			_exit(0);
		}
		wait(NULL);
	}
}

static void turns(long count)
{
	int pipes[2][2];
	char byte = 0;

	if (pipe(pipes[0]) || pipe(pipes[1]) || write(pipes[0][1], &byte, 1) != 1)
		err(1, "pipe");

	int side = !fork();

	for (long i = 0; i < count; i++) {
		if (read(pipes[side][0], &byte, 1) != 1)
			err(1, "read");
		touch_pages(1);
		if (write(pipes[!side][1], &byte, 1) != 1)
			err(1, "write");
	}
	wait(NULL);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(long);
	} modes[] = {
		{ "loop", loop }, { "faults", faults }, { "children", children }, { "turns", turns }
	};

	for (size_t i = 0; argc == 3 && i < COUNT_OF(modes); i++) {
		if (!strcmp(argv[1], modes[i].name)) {
			modes[i].run(strtol(argv[2], NULL, 10));
			return 0;
		}
	}
	errx(2, "usage: counted loop|faults|children|turns N");
}
