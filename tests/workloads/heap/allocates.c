/* allocates BLOCKS WRITES: that many allocations and writes, shared among 100 calls of serve(). */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "../workload.h"

#define REQUESTS 100

static OPAQUE void serve(int sink, long blocks, long writes)
{
	for (long i = 0; i < blocks; i++) {
		void *volatile block = malloc(64);

		free(block);
	}
	for (long i = 0; i < writes; i++)
		if (write(sink, "x", 1) != 1)
			err(1, "write");
}

int main(int argc, char **argv)
{
	int sink = open("/dev/null", O_WRONLY);

	if (argc != 3)
		errx(2, "usage: allocates BLOCKS WRITES");
	for (int i = 0; i < REQUESTS; i++)
		serve(sink, strtol(argv[1], NULL, 10) / REQUESTS,
		      strtol(argv[2], NULL, 10) / REQUESTS);
	return 0;
}
