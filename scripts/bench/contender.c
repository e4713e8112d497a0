/*
 * contender COUNTS pipe|mutex|connections CORE...: a loop that does nothing but pass the hooks,
 * on each of those cores. The file COUNTS has the turns of each, a cache line apart.
 *
 * pipe, mutex: two threads wait for each other. Being forks, all copies wait in the same cause.
 * connections: a thread connects to its own listener, makes one round trip, and closes.
 */
#include <arpa/inet.h>
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "counts.h"

#define LIFETIME_S 3600
#define COUNTS_APART 16

static int pipes[2][2];

static void pass_byte(int to, int from)
{
	char byte = 0;

	if (write(to, &byte, 1) != 1 || read(from, &byte, 1) != 1)
		err(1, "cannot pass a byte");
}

static void *echo(void *unused)
{
	for (;;)
		pass_byte(pipes[1][1], pipes[0][0]);
	return unused;
}

static void wait_in_turn(volatile uint64_t *turns)
{
	pthread_t other;

	if (pipe(pipes[0]) || pipe(pipes[1]) || pthread_create(&other, NULL, echo, NULL))
		errx(1, "cannot start the second thread");
	for (;; ++*turns)
		pass_byte(pipes[0][1], pipes[1][0]);
}

/* The first yield lets the other thread find the mutex taken, and the second lets it take it. */
static void *pass_mutex(void *turns)
{
	static pthread_mutex_t contended = PTHREAD_MUTEX_INITIALIZER;

	for (;;) {
		pthread_mutex_lock(&contended);
		++*(volatile uint64_t *)turns;
		sched_yield();
		pthread_mutex_unlock(&contended);
		sched_yield();
	}
	return NULL;
}

static void lock_in_turn(volatile uint64_t *turns)
{
	pthread_t other;

	if (pthread_create(&other, NULL, pass_mutex, (void *)turns))
		errx(1, "cannot start the second thread");
	pass_mutex((void *)turns);
}

static void connect_to_self(volatile uint64_t *turns)
{
	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	struct sockaddr *generic = (struct sockaddr *)&address;
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	if (bind(listener, generic, sizeof(address)) || listen(listener, 1) ||
	    getsockname(listener, generic, &(socklen_t){ sizeof(address) }))
		err(1, "cannot listen");
	for (;; ++*turns) {
		int client = socket(AF_INET, SOCK_STREAM, 0);
		int server = connect(client, generic, sizeof(address))
				     ? -1
				     : accept(listener, NULL, NULL);

		pass_byte(client, server);
		pass_byte(server, client);
		/* A reset leaves nothing in TIME_WAIT. */
		setsockopt(client, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 },
			   sizeof(struct linger));
		close(client);
		close(server);
	}
}

int main(int argc, char **argv)
{
	if (argc < 4)
		errx(2, "usage: contender COUNTS pipe|mutex|connections CORE...");

	uint64_t *counts = map_counts(argv[1], (size_t)(argc - 3) * COUNTS_APART);

	for (int i = 3; i < argc; i++, counts += COUNTS_APART) {
		cpu_set_t core = { 0 };

		if (fork())
			continue;
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		CPU_SET(strtoul(argv[i], NULL, 10), &core);
		if (sched_setaffinity(0, sizeof(core), &core))
			err(1, "cannot move to core %s", argv[i]);
		if (strcmp(argv[2], "pipe") == 0)
			wait_in_turn(counts);
		else if (strcmp(argv[2], "mutex") == 0)
			lock_in_turn(counts);
		else
			connect_to_self(counts);
	}
	sleep(LIFETIME_S);
	return 0;
}
