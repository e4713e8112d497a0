/*
 * flurries CALL ON_MS OFF_MS: makes one syscall as fast as it can, in flurries and rests of random
 * lengths with these means. For each line of stdin, it does so for that many milliseconds, and
 * prints the number of calls.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../workload.h"

static int null_fd;

static void call_getppid(void)
{
	syscall(SYS_getppid);
}

static void call_faccessat(void)
{
	syscall(SYS_faccessat, AT_FDCWD, "/usr/share/doc", F_OK);
}

static void call_write(void)
{
	syscall(SYS_write, null_fd, "x", 1);
}

static const struct {
	const char *name;
	void (*make)(void);
} calls[] = {
	{ "getppid", call_getppid },
	{ "faccessat", call_faccessat },
	{ "write", call_write },
};

static long around_us(long mean_ms)
{
	return (long)(2000 * drand48() * (double)mean_ms);
}

static long run(void (*make)(void), long ms, long on_ms, long off_ms)
{
	long long end_us = wall_us() + ms * 1000;
	long count = 0;

	while (wall_us() < end_us) {
		long long rest_us = wall_us() + around_us(on_ms);

		for (; wall_us() < rest_us; count += 16)
			for (int i = 0; i < 16; i++)
				make();
		if (off_ms)
			sleep_us(around_us(off_ms));
	}
	return count;
}

int main(int argc, char **argv)
{
	char line[32];

	if (argc != 4)
		errx(2, "usage: flurries CALL ON_MS OFF_MS");
	null_fd = open("/dev/null", O_WRONLY);
	srand48(getpid());
	for (size_t i = 0; i < COUNT_OF(calls); i++) {
		if (strcmp(argv[1], calls[i].name) != 0)
			continue;
		setlinebuf(stdout);
		for (puts("ready"); fgets(line, sizeof(line), stdin);)
			printf("%ld\n", run(calls[i].make, strtol(line, NULL, 10),
					    strtol(argv[2], NULL, 10), strtol(argv[3], NULL, 10)));
		return 0;
	}
	errx(2, "no such call: %s", argv[1]);
}
