/*
 * client PORT CONNECTIONS COUNT REQUEST: a load for server.c, where there is no Python. Each
 * connection to the loopback PORT sends REQUEST COUNT times, the next when the last is answered.
 */
#include <netinet/in.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../workload.h"

#define MAX_CONNECTIONS 16

static long port, each;
static const char *request;
static atomic_llong answered, total_us;

static long long now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

static void *ask(void *unused)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(port),
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int fd = socket(AF_INET, SOCK_STREAM, 0);
	char reply[sizeof("ok\n") - 1];

	if (connect(fd, (struct sockaddr *)&address, sizeof(address)))
		err(1, "cannot connect");
	for (long i = 0; i < each; i++) {
		long long sent_us = now_us();

		if (dprintf(fd, "%s\n", request) < 0 ||
		    recv(fd, reply, sizeof(reply), MSG_WAITALL) != sizeof(reply))
			errx(1, "the server did not answer");
		total_us += now_us() - sent_us;
		answered++;
	}
	close(fd);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t threads[MAX_CONNECTIONS];
	long connections = argc == 5 ? strtol(argv[2], NULL, 10) : 0;
	long long start_us = now_us();

	if (connections < 1 || connections > MAX_CONNECTIONS)
		errx(2, "usage: client PORT CONNECTIONS COUNT REQUEST");
	port = strtol(argv[1], NULL, 10);
	each = strtol(argv[3], NULL, 10);
	request = argv[4];
	for (long i = 0; i < connections; i++)
		threads[i] = start_thread(ask, NULL);
	for (long i = 0; i < connections; i++)
		pthread_join(threads[i], NULL);
	printf("count %lld\nmean_ms %f\nper_second %f\n", (long long)answered,
	       (double)total_us / 1e3 / (double)answered,
	       (double)answered * 1e6 / (double)(now_us() - start_us));
	return 0;
}
