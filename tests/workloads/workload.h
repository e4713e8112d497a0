/* What the C workloads share. */
#pragma once

#include <err.h>
#include <pthread.h>
#include <time.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* A function that keeps its name, its arguments and its calls. clang has no `noipa`. */
#if __has_attribute(noipa)
#define OPAQUE __attribute__((noipa))
#else
#define OPAQUE __attribute__((noinline, used))
#endif

static inline long long thread_cpu_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

static inline long long wall_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

/* By the thread's CPU clock, so the cost is the same however often it is preempted. */
static inline void compute_us(long us)
{
	long long end = thread_cpu_us() + us;

	while (thread_cpu_us() < end)
		for (volatile int i = 0; i < 10000; i++)
			;
}

static inline void sleep_us(long us)
{
	struct timespec span = { us / 1000000, us % 1000000 * 1000 };

	nanosleep(&span, NULL);
}

static inline pthread_t start_thread(void *(*function)(void *), void *argument)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, function, argument))
		errx(1, "cannot start a thread");
	return thread;
}

static inline void name_thread(const char *name)
{
	pthread_setname_np(pthread_self(), name);
}
