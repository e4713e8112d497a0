/*
 * Answers about 800 made-up requests a second for a minute, and loses the reply to one in four:
 * the subject of docs/guides.md. Built with -DFIXED, it frees them all.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REQUESTS 48000
#define REPLY_BYTES 4000
#define PAUSE_US 1200

static void handle(int request, FILE *client)
{
	char *reply = malloc(REPLY_BYTES);

	if (!reply)
		abort();
	memset(reply, 'a' + request % 26, REPLY_BYTES);
	fwrite(reply, 1, REPLY_BYTES, client);
#ifndef FIXED
	if (request % 4 == 0)
		return; /* NOLINT(clang-analyzer-unix.Malloc): this is the leak */
#endif
	free(reply);
}

int main(void)
{
	FILE *client = fopen("/dev/null", "w");

	if (!client)
		abort();
	for (int request = 0; request < REQUESTS; request++) {
		handle(request, client);
		usleep(PAUSE_US);
	}
	return fclose(client) != 0;
}
