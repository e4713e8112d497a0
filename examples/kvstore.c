/*
 * A sharded key-value store under a write-heavy load of its own: the subject of
 * docs/guides.md. Built with -DUSE_MUTEX, its shards have mutexes, not read-write locks.
 *
 * Usage: kvstore [REQUESTS_PER_THREAD]
 */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define THREADS 4
#define SHARDS 4
#define SLOTS 1024
#define KEYS_PER_REQUEST 2000
#define WRITE_PERCENT 90

#ifdef USE_MUTEX
typedef pthread_mutex_t lock_t;
#define lock_init pthread_mutex_init
#define read_lock pthread_mutex_lock
#define write_lock pthread_mutex_lock
#define unlock pthread_mutex_unlock
#else
typedef pthread_rwlock_t lock_t;
#define lock_init pthread_rwlock_init
#define read_lock pthread_rwlock_rdlock
#define write_lock pthread_rwlock_wrlock
#define unlock pthread_rwlock_unlock
#endif

static struct shard {
	_Alignas(64) lock_t lock;
	uint64_t values[SLOTS];
} shards[SHARDS];

struct worker {
	pthread_t thread;
	uint64_t seed, writes, checksum;
	long requests;
};

static uint64_t get(uint32_t key)
{
	struct shard *shard = &shards[key % SHARDS];
	uint64_t value;

	read_lock(&shard->lock);
	value = shard->values[key / SHARDS % SLOTS];
	unlock(&shard->lock);
	return value;
}

static void increment(uint32_t key)
{
	struct shard *shard = &shards[key % SHARDS];

	write_lock(&shard->lock);
	shard->values[key / SHARDS % SLOTS]++;
	unlock(&shard->lock);
}

/* Kept whole, so that --request uprobe:handle_request finds it. */
__attribute__((noinline)) void handle_request(struct worker *worker)
{
	uint64_t seed = worker->seed, writes = 0, checksum = 0;

	for (int i = 0; i < KEYS_PER_REQUEST; i++) {
		seed = seed * 6364136223846793005 + 1442695040888963407;
		if ((seed >> 16) % 100 < WRITE_PERCENT) {
			increment(seed >> 32);
			writes++;
		} else {
			checksum += get(seed >> 32);
		}
	}
	worker->seed = seed;
	worker->writes += writes;
	worker->checksum += checksum;
}

static void *work(void *argument)
{
	struct worker *worker = argument;

	for (long i = 0; i < worker->requests; i++)
		handle_request(worker);
	return NULL;
}

int main(int argc, char **argv)
{
	long requests = argc > 1 ? strtol(argv[1], NULL, 10) : 2000;
	struct worker workers[THREADS];
	uint64_t writes = 0, stored = 0;

	for (int i = 0; i < SHARDS; i++)
		lock_init(&shards[i].lock, NULL);
	for (int i = 0; i < THREADS; i++) {
		workers[i] = (struct worker){ .seed = i + 1, .requests = requests };
		if (pthread_create(&workers[i].thread, NULL, work, &workers[i]))
			abort();
	}
	for (int i = 0; i < THREADS; i++) {
		pthread_join(workers[i].thread, NULL);
		writes += workers[i].writes;
	}
	for (uint32_t key = 0; key < SHARDS * SLOTS; key++)
		stored += get(key);
	printf("%ld requests, %s\n", THREADS * requests,
	       stored == writes ? "no write lost" : "WRITES LOST");
	return stored != writes;
}
