/*
 * A job without requests. It takes steps of the form `NAME AMOUNT` from its arguments and then from
 * stdin, and prints "ready" whenever it waits for the next one.
 */
#include <linux/sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../workload.h"

static void spin(long ms)
{
	compute_us(ms * 1000);
}

static void nap(long ms)
{
	sleep_us(ms * 1000);
}

static void call_getppid(long times)
{
	while (times--)
		syscall(SYS_getppid);
}

/* One call every 100 microseconds, by the wall clock, without an end. */
static void call_steadily(long unused __attribute__((unused)))
{
	long long due_us = wall_us();

	for (;; due_us += 100) {
		while (wall_us() < due_us)
			;
		syscall(SYS_getppid);
	}
}

static void *tick(void *unused)
{
	name_thread("timer");
	for (;;)
		nap(50);
	return unused;
}

static void start_timers(long count)
{
	while (count--)
		start_thread(tick, NULL);
}

static void *live_briefly(void *unused)
{
	compute_us(50);
	return unused;
}

static void churn_threads(long count)
{
	while (count--)
		pthread_join(start_thread(live_briefly, NULL), NULL);
}

static void *spin_and_exec(void *ms)
{
	spin(*(long *)ms);
	execl("/proc/self/exe", "batch", NULL);
	err(1, "exec");
}

static void exec_from_thread(long ms)
{
	pthread_join(start_thread(spin_and_exec, &ms), NULL);
}

static void spin_in_child(long child, long ms)
{
	if (child < 0)
		err(1, "cannot fork");
	if (child == 0) {
		spin(ms);
		_exit(0);
	}
	waitpid((pid_t)child, NULL, 0);
}

static void fork_and_spin(long ms)
{
	spin_in_child(fork(), ms);
}

/* A child that has the given PID spins for 300 ms. */
static void reuse_pid(long wanted)
{
	pid_t pid = (pid_t)wanted;
	struct clone_args args = { .exit_signal = SIGCHLD,
				   .set_tid = (uintptr_t)&pid,
				   .set_tid_size = 1 };

	spin_in_child(syscall(SYS_clone3, &args, sizeof(args)), 300);
}

/* A child that is born in the cgroup of that descriptor spins for 300 ms. */
static void fork_into(long fd)
{
	struct clone_args args = { .flags = CLONE_INTO_CGROUP,
				   .exit_signal = SIGCHLD,
				   .cgroup = (uint64_t)fd };

	spin_in_child(syscall(SYS_clone3, &args, sizeof(args)), 300);
}

static void print_rusage(long unused)
{
	struct rusage usage;

	(void)unused;
	getrusage(RUSAGE_SELF, &usage);
	printf("rusage_us %ld\n", (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 +
					  usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
}

static int pipes[2][2];

static void pass_byte(int to, int from)
{
	char byte = 0;

	if (write(to, &byte, 1) != 1 || read(from, &byte, 1) != 1)
		err(1, "pipe");
}

/* Every 10,000th answer takes 20 ms. */
static void *answer(void *turns)
{
	for (long turn = 1; turn <= *(long *)turns; turn++) {
		if (turn % 10000 == 0)
			sleep_us(20000);
		pass_byte(pipes[1][1], pipes[0][0]);
	}
	return NULL;
}

/* Prints how often the two threads waited, by the kernel's count. */
static void take_turns(long turns)
{
	struct rusage before, after;
	pthread_t other;

	getrusage(RUSAGE_SELF, &before);
	if (pipe(pipes[0]) || pipe(pipes[1]) || pthread_create(&other, NULL, answer, &turns))
		errx(1, "cannot start a thread");
	for (long turn = 0; turn < turns; turn++)
		pass_byte(pipes[0][1], pipes[1][0]);
	pthread_join(other, NULL);
	getrusage(RUSAGE_SELF, &after);
	printf("%ld\n", after.ru_nvcsw - before.ru_nvcsw);
}

static void leave(long status)
{
	exit((int)status);
}

static const struct {
	const char *name;
	void (*take)(long amount);
} steps[] = {
	{ "spin", spin },
	{ "sleep", nap },
	{ "getppid", call_getppid },
	{ "steadily", call_steadily },
	{ "timers", start_timers },
	{ "threads", churn_threads },
	{ "exec", exec_from_thread },
	{ "fork", fork_and_spin },
	{ "fork_into", fork_into },
	{ "reuse_pid", reuse_pid },
	{ "rusage", print_rusage },
	{ "turns", take_turns },
	{ "exit", leave },
};

static void take_step(const char *name, const char *amount)
{
	for (size_t i = 0; i < COUNT_OF(steps); i++) {
		if (strcmp(name, steps[i].name) == 0) {
			steps[i].take(strtol(amount, NULL, 10));
			return;
		}
	}
	errx(2, "no such step: %s", name);
}

int main(int argc, char **argv)
{
	char name[32], amount[32];

	setlinebuf(stdout);
	for (int i = 1; i + 1 < argc; i += 2)
		take_step(argv[i], argv[i + 1]);
	while (puts("ready") >= 0 && scanf("%31s %31s", name, amount) == 2)
		take_step(name, amount);
	return 0;
}
