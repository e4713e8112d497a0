#include "collect/window/growth.h"

#include <sys/param.h>

#include "collect/kernel/map_walk.h"
#include "collect/signals/threads/threads.h"
#include "util/alloc.h"

#define EXITS_PER_FOLD 1024

struct thread_mark {
	struct thread_id {
		__u64 process_id, tid;
	} id;
	struct thread_totals totals;
	struct kernel_counts kernel;
	UT_hash_handle hh;
};

struct bucket_mark {
	struct bucket_key key;
	struct bucket bucket;
	uint64_t reading; /* the last one that found it */
	UT_hash_handle hh;
};

/* Turns a total into its growth. One that was read in mid-update can seem to shrink. */
static void advance(__u64 *total, __u64 *mark)
{
	*total = *total > *mark ? *total - *mark : 0;
	*mark += *total;
}

/* A wait's end can give it another reason, and so move time that an earlier interval has had. */
static void advance_waits(struct thread_totals *totals, struct thread_totals *mark)
{
	__u64 moved_ns = 0, *longest_ns = &totals->wait_ns[0][0];

	for (int role = 0; role < WAIT_ROLES; role++) {
		for (int reason = 0; reason < WAIT_REASONS; reason++) {
			__u64 *ns = &totals->wait_ns[role][reason];
			__u64 before_ns = mark->wait_ns[role][reason];

			mark->wait_ns[role][reason] = *ns;
			moved_ns += before_ns - MIN(before_ns, *ns);
			*ns -= MIN(before_ns, *ns);
			if (*ns > *longest_ns)
				longest_ns = ns;
		}
	}
	*longest_ns -= MIN(*longest_ns, moved_ns);
}

static void advance_thread(struct thread_report *report, struct thread_mark *mark)
{
	struct thread_totals *totals = &report->totals;
	struct kernel_counts *kernel = &report->kernel;

	advance(&totals->running_ns, &mark->totals.running_ns);
	advance(&totals->runnable_ns, &mark->totals.runnable_ns);
	advance(&totals->throttled_ns, &mark->totals.throttled_ns);
	advance(&totals->switches, &mark->totals.switches);
	advance_waits(totals, &mark->totals);
	/* The kernel's count lags by up to a tick; what does not fit here waits for the next. */
	kernel->cpu_ns =
		MIN(kernel->cpu_ns, mark->kernel.cpu_ns + totals->running_ns + totals->runnable_ns);
	advance(&kernel->cpu_ns, &mark->kernel.cpu_ns);
	advance(&kernel->minor_faults, &mark->kernel.minor_faults);
	advance(&kernel->major_faults, &mark->kernel.major_faults);
	advance(&kernel->migrations, &mark->kernel.migrations);
}

void intervals_take_thread(struct intervals *intervals, const struct thread_report *report,
			   const struct thread_table *table, bool last)
{
	const struct thread_id id = { report->totals.process_id, report->totals.tid };
	const struct member *member = thread_table_find(table, id.process_id);
	struct thread_report growth = *report;
	struct thread_mark *mark;

	// NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it hashes bytewise
	HASH_FIND(hh, intervals->threads, &id, sizeof(id), mark);
	if (!mark) {
		mark = xcalloc(1, sizeof(*mark));
		mark->id = id;
		HASH_ADD(hh, intervals->threads, id, sizeof(id), mark);
	}
	advance_thread(&growth, mark);
	thread_table_add(&intervals->table, &growth, last);
	thread_table_member(&intervals->table, id.process_id)->place =
		member ? member->place : NULL;
	if (last) {
		HASH_DEL(intervals->threads, mark); // NOLINT(clang-analyzer-unix.Malloc)
		free(mark);
	}
}

struct growth {
	struct bucket_key key;
	struct bucket bucket;
};

struct reading {
	struct intervals *intervals;
	VEC(struct growth) growths;
};

/* Sums are unsigned, and wrap around where a request was taken out. */
static void add_bucket(struct bucket *sum, const struct bucket *part, __u64 sign)
{
	sum->count += sign * part->count;
	for (int stage = 0; stage < STAGES; stage++) {
		sum->straight_ns[stage] += sign * part->straight_ns[stage];
		sum->stage_ns[stage] += sign * part->stage_ns[stage];
		for (int phase = 0; phase < PHASES; phase++)
			sum->phase_ns[stage][phase] += sign * part->phase_ns[stage][phase];
	}
}

static bool read_bucket(const void *key, const void *value, void *context)
{
	struct reading *reading = context;
	struct intervals *intervals = reading->intervals;
	struct growth growth = { *(const struct bucket_key *)key, *(const struct bucket *)value };
	struct bucket_mark *mark;

	HASH_FIND(hh, intervals->buckets, key, sizeof(mark->key), mark);
	if (!mark) {
		mark = xcalloc(1, sizeof(*mark));
		mark->key = growth.key;
		HASH_ADD(hh, intervals->buckets, key, sizeof(mark->key), mark);
	}
	mark->reading = intervals->readings;
	if (growth.bucket.count == mark->bucket.count)
		return false;
	add_bucket(&growth.bucket, &mark->bucket, -1);
	mark->bucket = *(const struct bucket *)value;
	*vec_push(&reading->growths) = growth;
	return false;
}

static int by_source(const struct bucket_key *a, const struct bucket_key *b)
{
	return ASCENDING(a->process_id, b->process_id) ?: ASCENDING(a->endpoint, b->endpoint);
}

static int by_source_then_time(const void *left, const void *right)
{
	const struct growth *a = left, *b = right;

	return by_source(&a->key, &b->key) ?: ASCENDING(a->key.bucket, b->key.bucket);
}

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

static void forget_buckets(struct intervals *intervals, uint64_t before_reading)
{
	struct bucket_mark *mark, *next;

	HASH_ITER(hh, intervals->buckets, mark, next) {
		if (mark->reading < before_reading) {
			HASH_DEL(intervals->buckets, mark); // NOLINT(clang-analyzer-unix.Malloc)
			free(mark);
		}
	}
}

void intervals_take_requests(struct intervals *intervals, const struct perfbpf_bpf *bpf)
{
	struct reading reading = { .intervals = intervals };

	intervals->readings++;
	map_walk(bpf->maps.buckets, read_bucket, &reading);
	forget_buckets(intervals, intervals->readings);
	vec_sort(&reading.growths, by_source_then_time);
	for (size_t i = 0; i < reading.growths.len; i++) {
		struct growth *growth = &reading.growths.items[i];

		/* A later write moves a request that an earlier interval counted to a slower
		 * bucket. */
		if ((__s64)growth->bucket.count < 0 && i + 1 < reading.growths.len &&
		    !by_source(&growth->key, &growth[1].key))
			add_bucket(&growth[1].bucket, &growth->bucket, 1);
		drop_negative_sums(&growth->bucket);
		request_table_add(&intervals->requests, &intervals->table, &growth->key,
				  &growth->bucket);
	}
	vec_free(&reading.growths);
	if (intervals->table.exited_since_fold >= EXITS_PER_FOLD)
		thread_table_fold(&intervals->table);
}

static void clear_present(struct intervals *intervals)
{
	thread_table_free(&intervals->table);
	request_table_free(&intervals->requests);
	intervals->table = (struct thread_table){ 0 };
	intervals->requests = (struct request_table){ 0 };
}

void intervals_cut(struct intervals *intervals, const struct perfbpf_bpf *bpf,
		   enum request_source source, double end_s, struct profile *profile)
{
	intervals_take_requests(intervals, bpf);
	thread_table_fold(&intervals->table);
	profile->window.seconds = end_s - intervals->start_s;
	request_table_report(&intervals->requests, bpf, source, profile);

	bool seen = profile->requests.seen;

	/* A server's waits are judged as a server's, also while no request comes. */
	profile->requests.seen = intervals->saw_requests |= seen;
	processes_report(&intervals->table, profile);
	profile->requests.seen = seen;
	intervals->start_s = end_s;
	clear_present(intervals);
}

void intervals_free(struct intervals *intervals)
{
	struct thread_mark *mark = intervals->threads, *next;

	HASH_CLEAR(hh, intervals->threads);
	for (; mark; mark = next) {
		next = mark->hh.next;
		free(mark);
	}
	forget_buckets(intervals, UINT64_MAX);
	clear_present(intervals);
}
