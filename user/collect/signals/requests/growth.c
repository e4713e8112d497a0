#include "collect/signals/requests/growth.h"

#include <sys/param.h>

#include "collect/kernel/map_walk.h"
#include "util/alloc.h"

struct bucket_mark {
	struct bucket_key key;
	struct bucket bucket;
	uint64_t look; /* the last one that found it */
	UT_hash_handle hh;
};

struct gain {
	struct bucket_key key;
	struct bucket bucket;
};

struct walk {
	struct request_growth *growth;
	VEC(struct gain) gains;
};

/* Sums are unsigned, and wrap around where a request was taken out. */
static void add_bucket(struct bucket *sum, const struct bucket *part, __u64 sign)
{
	sum->count += sign * part->count;
	sum->untimed += sign * part->untimed;
	sum->bytes += sign * part->bytes;
	for (int stage = 0; stage < STAGES; stage++) {
		sum->straight_ns[stage] += sign * part->straight_ns[stage];
		sum->stage_ns[stage] += sign * part->stage_ns[stage];
		for (int phase = 0; phase < PHASES; phase++)
			sum->phase_ns[stage][phase] += sign * part->phase_ns[stage][phase];
	}
}

static bool read_bucket(const void *key, const void *value, void *context)
{
	struct walk *walk = context;
	struct request_growth *growth = walk->growth;
	struct gain gain = { *(const struct bucket_key *)key, *(const struct bucket *)value };
	struct bucket_mark *mark;

	HASH_FIND(hh, growth->marks, key, sizeof(mark->key), mark);
	if (!mark) {
		mark = xcalloc(1, sizeof(*mark));
		mark->key = gain.key;
		HASH_ADD(hh, growth->marks, key, sizeof(mark->key), mark);
	}
	mark->look = growth->looks;
	if (gain.bucket.count == mark->bucket.count)
		return false;
	add_bucket(&gain.bucket, &mark->bucket, -1);
	mark->bucket = *(const struct bucket *)value;
	*vec_push(&walk->gains) = gain;
	return false;
}

static int by_source(const struct bucket_key *a, const struct bucket_key *b)
{
	return ASCENDING(a->process_id, b->process_id) ?: ASCENDING(a->port, b->port);
}

COMPARISON(by_source_then_time, struct gain,
	   by_source(&a->key, &b->key) ?: ASCENDING(a->key.bucket, b->key.bucket))

static void drop_negative_sums(struct bucket *bucket)
{
	for (int stage = 0; stage < STAGES; stage++) {
		bucket->straight_ns[stage] = MAX((__s64)bucket->straight_ns[stage], 0);
		bucket->stage_ns[stage] = MAX((__s64)bucket->stage_ns[stage], 0);
		for (int phase = 0; phase < PHASES; phase++)
			bucket->phase_ns[stage][phase] =
				MAX((__s64)bucket->phase_ns[stage][phase], 0);
	}
}

static void forget_buckets(struct request_growth *growth, uint64_t before_look)
{
	struct bucket_mark *mark, *next;

	HASH_ITER(hh, growth->marks, mark, next) {
		if (mark->look < before_look) {
			HASH_DEL(growth->marks, mark); // NOLINT(clang-analyzer-unix.Malloc)
			free(mark);
		}
	}
}

void request_growth_take(struct request_growth *growth, const struct perfbpf_bpf *bpf,
			 struct thread_table *threads)
{
	struct walk walk = { .growth = growth };

	growth->looks++;
	map_walk(bpf->maps.buckets, read_bucket, &walk);
	forget_buckets(growth, growth->looks);
	vec_sort(&walk.gains, by_source_then_time);
	for (size_t i = 0; i < walk.gains.len; i++) {
		struct gain *gain = &walk.gains.items[i];

		/* A later write moves a request that an earlier interval counted to a slower
		 * bucket. */
		if ((__s64)gain->bucket.count < 0 && i + 1 < walk.gains.len &&
		    !by_source(&gain->key, &gain[1].key))
			add_bucket(&gain[1].bucket, &gain->bucket, 1);
		drop_negative_sums(&gain->bucket);
		request_table_add(&growth->table, threads, &gain->key, &gain->bucket);
	}
	vec_free(&walk.gains);
}

void request_growth_free(struct request_growth *growth)
{
	forget_buckets(growth, UINT64_MAX);
	request_table_free(&growth->table);
}
