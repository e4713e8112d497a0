/*
 * spinner COUNTS ADDRESS CONNECTIONS keep|renew GREETING REQUEST ENDING
 *
 * A client that never sleeps, so that its own wake-ups are no part of what is measured. ADDRESS is
 * a port on loopback, or a Unix socket's path. The last three are hexadecimal: what a connection
 * says first (which may be nothing), what it then asks again and again, and the last 1 to 8 bytes
 * of every reply. With `renew`, each request has a connection of its own.
 *
 * The file COUNTS is a histogram of response times, which grows while others read it.
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "counts.h"

#define LIFETIME_S 3600
#define MOST_CONNECTIONS 256
#define STEP_BITS 7 /* as in spinner.py */
#define BUCKETS (40 << STEP_BITS)

struct bytes {
	unsigned char data[1024];
	size_t length;
};

struct connection {
	int fd;
	bool greets;
	uint64_t asked_ns;
	uint64_t tail; /* the last 8 bytes that came */
};

static struct bytes greeting, request;
static uint64_t ending, ending_mask;
static const char *address;
static bool renews;
static int poll_fd;
static uint64_t *counts;

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static struct bytes from_hex(const char *text)
{
	struct bytes bytes = { .length = strlen(text) / 2 };

	if (bytes.length > sizeof(bytes.data))
		errx(2, "a message has at most %zu bytes", sizeof(bytes.data));
	for (size_t i = 0; i < bytes.length; i++)
		bytes.data[i] = strtoul((char[]){ text[2 * i], text[2 * i + 1], 0 }, NULL, 16);
	return bytes;
}

static uint64_t shift_in(uint64_t tail, const unsigned char *data, size_t length)
{
	for (size_t i = length > sizeof(tail) ? length - sizeof(tail) : 0; i < length; i++)
		tail = tail << 8 | data[i];
	return tail;
}

static void ask(struct connection *connection)
{
	const struct bytes *message = connection->greets ? &greeting : &request;

	connection->tail = 0;
	connection->asked_ns = now_ns();
	if (send(connection->fd, message->data, message->length, MSG_NOSIGNAL) < 0)
		err(1, "cannot send");
}

static int connect_to_server(void)
{
	struct sockaddr_un path = { .sun_family = AF_UNIX };
	struct sockaddr_in port = { .sin_family = AF_INET,
				    .sin_port = htons(strtoul(address, NULL, 10)),
				    .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	bool is_path = address[0] == '/';
	int fd = socket(is_path ? AF_UNIX : AF_INET, SOCK_STREAM, 0);

	snprintf(path.sun_path, sizeof(path.sun_path), "%s", address);
	if (is_path ? connect(fd, (struct sockaddr *)&path, sizeof(path))
		    : connect(fd, (struct sockaddr *)&port, sizeof(port)))
		err(1, "cannot connect to %s", address);
	if (!is_path)
		setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	/* A reset leaves nothing in TIME_WAIT, which would use up the ports within a second. */
	setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 }, sizeof(struct linger));
	return fd;
}

static void open_connection(struct connection *connection)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = connection };

	*connection = (struct connection){ .fd = connect_to_server(), .greets = greeting.length };
	if (epoll_ctl(poll_fd, EPOLL_CTL_ADD, connection->fd, &event))
		err(1, "cannot watch a connection");
	ask(connection);
}

static void count(uint64_t ns)
{
	int shift = 63 - __builtin_clzll(ns | 1 << STEP_BITS) - STEP_BITS;
	uint64_t bucket = ((uint64_t)shift << STEP_BITS) + (ns >> shift);

	counts[bucket < BUCKETS ? bucket : BUCKETS - 1]++;
}

static void take_reply(struct connection *connection)
{
	static unsigned char buffer[65536];
	ssize_t length = recv(connection->fd, buffer, sizeof(buffer), MSG_DONTWAIT);

	if (length < 0 && errno == EAGAIN)
		return;
	if (length > 0) {
		connection->tail = shift_in(connection->tail, buffer, length);
		if ((connection->tail & ending_mask) != ending)
			return;
		if (!connection->greets)
			count(now_ns() - connection->asked_ns);
		if (connection->greets || !renews) {
			connection->greets = false;
			ask(connection);
			return;
		}
	}
	close(connection->fd);
	open_connection(connection);
}

int main(int argc, char **argv)
{
	static struct connection connections[MOST_CONNECTIONS];
	struct epoll_event events[MOST_CONNECTIONS];
	bool shares_cpu = sysconf(_SC_NPROCESSORS_ONLN) == 1; /* with the server, as in a guest */
	unsigned long wanted = argc == 8 ? strtoul(argv[3], NULL, 10) : 0;
	struct bytes last = from_hex(wanted ? argv[7] : "");

	if (wanted > MOST_CONNECTIONS || !last.length || last.length > sizeof(ending))
		errx(2, "usage: spinner COUNTS ADDRESS CONNECTIONS keep|renew GREETING REQUEST "
			"ENDING");
	counts = map_counts(argv[1], BUCKETS);
	address = argv[2];
	renews = strcmp(argv[4], "renew") == 0;
	greeting = from_hex(argv[5]);
	request = from_hex(argv[6]);
	ending = shift_in(0, last.data, last.length);
	ending_mask = ~0ULL >> (64 - 8 * last.length);
	poll_fd = epoll_create1(0);
	alarm(LIFETIME_S);
	for (unsigned long i = 0; i < wanted; i++)
		open_connection(&connections[i]);
	for (;;) {
		int ready = epoll_wait(poll_fd, events, MOST_CONNECTIONS, 0);

		if (!ready && shares_cpu)
			sched_yield();
		for (int i = 0; i < ready; i++)
			take_reply(events[i].data.ptr);
	}
}
