/*
 * markers STEP COUNT: makes COUNT requests of a known shape and prints a checksum of their results.
 * With a third argument it first says "ready" and waits for a line.
 */
#define _SDT_HAS_SEMAPHORES 1

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sdt.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../workload.h"

#define REQUEST_US 2000

__attribute__((section(".probes"))) volatile unsigned short shop_begin_semaphore;
__attribute__((section(".probes"))) volatile unsigned short shop_end_semaphore;

static jmp_buf way_out;
static volatile long sink;

OPAQUE long plain(long n)
{
	sleep_us(REQUEST_US);
	return n * 3;
}

OPAQUE long recurse(long depth)
{
	if (depth)
		sink = recurse(depth - 1);
	sleep_us(REQUEST_US / 4);
	return sink + depth;
}

OPAQUE long tail(long n)
{
	return plain(n + 1);
}

static long (*volatile handler)(long) = plain;

OPAQUE long indirect_tail(long n)
{
	return handler(n);
}

/* Without a frame, so that its table jump looks like a tail call to the stack pointer. */
OPAQUE long choose(long n)
{
	switch (n % 6) {
	case 0:
		return plain(n);
	case 1:
		return plain(n ^ sink);
	case 2:
		return tail(n * 7);
	case 3:
		return tail(sink++);
	case 4:
		return plain(sink--);
	default:
		return plain(n >> 1);
	}
}

OPAQUE long leap(long n)
{
	if (n % 2)
		longjmp(way_out, 1);
	sink = plain(n);
	return sink;
}

OPAQUE long leave_thread(long n)
{
	if (n % 2)
		pthread_exit(NULL);
	sink = plain(n);
	return sink;
}

#ifdef __x86_64__
/* Its constant reads as four `ret`s. */
__asm__(".pushsection .text\n.type holds_data, @function\nholds_data:\n"
	"mov 1f(%rip), %eax\nret\n1: .long 0xc3c3c3c3\n"
	".size holds_data, . - holds_data\n.popsection");
#endif

static long step_recurse(long n)
{
	return recurse(3) + n;
}

static long step_leap(long n)
{
	return setjmp(way_out) ? -1 : leap(n);
}

static void *thread_main(void *n)
{
	return (void *)leave_thread((long)n);
}

static long step_thread(long n)
{
	void *result;

	pthread_join(start_thread(thread_main, (void *)n), &result);
	return (long)result;
}

static long step_fork(long n)
{
	int status = 0;

	if (fork() == 0)
		_exit(plain(n) % 100);
	wait(&status);
	return plain(WEXITSTATUS(status));
}

static long step_usdt(long n)
{
	if (shop_begin_semaphore)
		DTRACE_PROBE1(shop, begin, n);
	n = plain(n);
	if (shop_end_semaphore)
		DTRACE_PROBE(shop, end);
	return n;
}

static const struct step {
	const char *name;
	long (*run)(long);
} steps[] = {
	{ "plain", plain },	   { "recurse", step_recurse },
	{ "tail", tail },	   { "indirect_tail", indirect_tail },
	{ "choose", choose },	   { "leap", step_leap },
	{ "thread", step_thread }, { "fork", step_fork },
	{ "usdt", step_usdt },
};

int main(int argc, char **argv)
{
	const struct step *step = NULL;
	long checksum = 0;

	for (size_t i = 0; argc > 2 && i < COUNT_OF(steps); i++)
		if (strcmp(argv[1], steps[i].name) == 0)
			step = &steps[i];
	if (!step)
		errx(2, "usage: markers STEP COUNT [wait]");
	if (argc > 3 && (puts("ready") < 0 || fflush(stdout) || getchar() == EOF))
		return 1;
	for (long n = 0; n < strtol(argv[2], NULL, 10); n++) {
		checksum += step->run(n);
		sleep_us(REQUEST_US); /* outside every request */
	}
	printf("checksum %ld\n", checksum);
	return 0;
}
