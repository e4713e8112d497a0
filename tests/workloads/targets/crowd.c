/* crowd PROCESSES THREADS: prints "ready" once all live. One thread of each wakes every second. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../workload.h"

#define STACK_BYTES 65536

static void *doze(void *unused)
{
	for (;;)
		sleep(gettid() == getpid() ? 1 : 600);
	return unused;
}

static void be_member(long threads, int born)
{
	pthread_attr_t small;
	pthread_t thread;

	name_thread("member");
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, STACK_BYTES);
	for (long i = 1; i < threads; i++)
		if (pthread_create(&thread, &small, doze, NULL))
			errx(1, "cannot start a thread");
	if (write(born, "", 1) != 1)
		err(1, "write");
	doze(NULL);
}

int main(int argc, char **argv)
{
	int born[2];
	char byte;

	if (argc != 3 || pipe(born))
		errx(2, "usage: crowd PROCESSES THREADS");
	for (long left = strtol(argv[1], NULL, 10); left > 0; left--) {
		pid_t pid = fork();

		if (!pid)
			be_member(strtol(argv[2], NULL, 10), born[1]);
		if (pid < 0 || read(born[0], &byte, 1) != 1)
			err(1, "cannot start a process");
	}
	puts("ready");
	fflush(stdout);
	doze(NULL);
}
