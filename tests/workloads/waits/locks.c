/*
 * locks SCENE [ARGUMENT]    plays a scene of the table below, once a line or the end comes on stdin
 *
 * Each thread that has a part prints "NAME TID", with the id that it sees for itself.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../workload.h"

#define HOLD_US 20000
#define QUICK_THREADS 4
#define MOST_IN_CYCLE 3
#define LONG_S 60

static pthread_mutex_t ledger, accounts, journal;
static pthread_mutex_t *const mutexes[MOST_IN_CYCLE] = { &ledger, &accounts, &journal };
static pthread_rwlock_t index_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_barrier_t all_hold;
static const char *argument = "";
static long in_cycle = 2;

static int argument_is(const char *word)
{
	return strcmp(argument, word) == 0;
}

static void announce(const char *name)
{
	name_thread(name);
	dprintf(STDOUT_FILENO, "%s %ld\n", name, syscall(SYS_gettid));
}

static void spend(long us)
{
	if (argument_is("busy"))
		compute_us(us);
	else
		sleep_us(us);
}

static OPAQUE void rebuild(long us)
{
	pthread_mutex_lock(&ledger);
	spend(us);
	pthread_mutex_unlock(&ledger); /* line: slow */
}

static OPAQUE void look_up(void)
{
	pthread_mutex_lock(&ledger);
	pthread_mutex_unlock(&ledger);
}

/* The quick ones have all gone by when it comes back, so it gets the lock without waiting. */
static void *slow(void *us)
{
	announce((long)us == HOLD_US ? "slow" : "medium");
	for (;;) {
		rebuild((long)us);
		sleep_us(HOLD_US / 2);
	}
	return NULL;
}

static void *quick(void *unused)
{
	name_thread("quick");
	for (;;) {
		look_up();
		sleep_us(200);
	}
	return unused;
}

static void slow_holder(void)
{
	for (int i = 0; i < QUICK_THREADS; i++)
		start_thread(quick, NULL);
	start_thread(slow, (void *)HOLD_US);
}

static void two_slow_holders(void)
{
	slow_holder();
	start_thread(slow, (void *)(HOLD_US / 4));
}

static OPAQUE void debit(pthread_mutex_t *mutex)
{
	struct timespec until = { time(NULL) + LONG_S, 0 };

	if (argument_is("timed"))
		pthread_mutex_timedlock(mutex, &until);
	else
		pthread_mutex_lock(mutex); /* line: debit */
}

static OPAQUE void credit(pthread_mutex_t *mutex)
{
	pthread_mutex_lock(mutex); /* line: credit */
}

static void *take_two(void *number)
{
	static const char *const names[MOST_IN_CYCLE] = { "first", "second", "third" };
	long i = (long)number;

	pthread_mutex_lock(mutexes[i]);
	pthread_barrier_wait(&all_hold);
	announce(names[i]);
	(i ? credit : debit)(mutexes[(i + 1) % in_cycle]);
	return NULL;
}

static void cycle(void)
{
	pthread_barrier_init(&all_hold, NULL, in_cycle);
	for (long i = 0; i < in_cycle; i++)
		start_thread(take_two, (void *)i);
}

static void cycle_of_three(void)
{
	in_cycle = MOST_IN_CYCLE;
	cycle();
}

static void *wait_for_ledger(void *unused)
{
	announce("waiter");
	credit(&ledger);
	return unused;
}

static void *take_index_then_ledger(void *unused)
{
	if (argument_is("reader"))
		pthread_rwlock_rdlock(&index_lock);
	else
		pthread_rwlock_wrlock(&index_lock);
	pthread_barrier_wait(&all_hold);
	return wait_for_ledger(unused);
}

static void rwlock_cycle(void)
{
	pthread_barrier_init(&all_hold, NULL, 2);
	pthread_mutex_lock(&ledger);
	start_thread(take_index_then_ledger, NULL);
	pthread_barrier_wait(&all_hold);
	announce("first");
	if (argument_is("reader"))
		pthread_rwlock_wrlock(&index_lock);
	else
		pthread_rwlock_rdlock(&index_lock);
}

static void join_cycle(void)
{
	pthread_mutex_lock(&ledger);
	announce("first");
	pthread_join(start_thread(wait_for_ledger, NULL), NULL); /* line: join */
}

static OPAQUE void linger(void)
{
	while (argument_is("busy"))
		for (volatile int i = 0; i < 100000; i++)
			;
	sleep(LONG_S); /* line: linger */
}

static void stuck_holder(void)
{
	pthread_mutex_lock(&ledger);
	announce("holder");
	start_thread(wait_for_ledger, NULL);
	linger();
}

/* In one order, and for so long that every look finds a holder waiting for the second lock. */
static void *take_in_order(void *number)
{
	announce("orderly");
	for (;;) {
		if (number)
			pthread_mutex_lock(&ledger);
		pthread_mutex_lock(&accounts);
		sleep_us(4 * HOLD_US);
		pthread_mutex_unlock(&accounts);
		if (number)
			pthread_mutex_unlock(&ledger);
		sleep_us(200);
	}
	return NULL;
}

static void contended(void)
{
	for (long i = 0; i < QUICK_THREADS; i++)
		start_thread(take_in_order, (void *)i);
}

static void *await_work(void *unused)
{
	static pthread_cond_t work = PTHREAD_COND_INITIALIZER;

	pthread_mutex_lock(&journal);
	announce("idler");
	pthread_cond_wait(&work, &journal);
	return unused;
}

static void *join(void *thread)
{
	pthread_join(*(pthread_t *)thread, NULL);
	return NULL;
}

/* As the first process of a PID namespace, it joins threads 2 and 3. */
static void joins(void)
{
	pthread_t idlers[] = { start_thread(await_work, NULL), start_thread(await_work, NULL) };

	start_thread(join, &idlers[0]);
	join(&idlers[1]);
}

static void make_mutexes(void)
{
	pthread_mutexattr_t kind;

	pthread_mutexattr_init(&kind);
	if (argument_is("recursive"))
		pthread_mutexattr_settype(&kind, PTHREAD_MUTEX_RECURSIVE);
	if (argument_is("robust"))
		pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
	for (int i = 0; i < MOST_IN_CYCLE; i++)
		pthread_mutex_init(mutexes[i], &kind);
}

static const struct {
	const char *name;
	void (*play)(void);
} scenes[] = {
	{ "slow", slow_holder },     { "two_slow", two_slow_holders }, { "cycle", cycle },
	{ "three", cycle_of_three }, { "rwlock", rwlock_cycle },       { "join", join_cycle },
	{ "stuck", stuck_holder },   { "contended", contended },       { "joins", joins },
};

int main(int argc, char **argv)
{
	argument = argc > 2 ? argv[2] : "";
	make_mutexes();
	for (size_t i = 0; argc > 1 && i < COUNT_OF(scenes); i++) {
		if (strcmp(argv[1], scenes[i].name) != 0)
			continue;
		getchar();
		scenes[i].play();
		return pause();
	}
	errx(2, "usage: locks SCENE [ARGUMENT]");
}
