/* steady SECONDS: two threads take turns at one lock, and compute and allocate while they hold it.
 */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "../workload.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static volatile unsigned long sink;

static OPAQUE void crunching(void)
{
	for (int i = 0; i < 2000000; i++)
		sink++;
}

static OPAQUE void allocating(void)
{
	void *volatile block = malloc(4096);

	free(block);
}

static OPAQUE void queueing(void)
{
	pthread_mutex_lock(&lock);
	sink++;
}

static void *work(void *unused)
{
	for (;;) {
		queueing();
		crunching();
		allocating();
		usleep(2000);
		pthread_mutex_unlock(&lock);
		usleep(500);
	}
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t other;

	if (argc != 2 || pthread_create(&other, NULL, work, NULL))
		errx(2, "usage: steady SECONDS");
	alarm((unsigned int)strtoul(argv[1], NULL, 10));
	work(NULL);
}
