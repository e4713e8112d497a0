#include "collect/signals/offcpu/times.h"

#include <bpf/bpf.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "collect/kernel/buckets.h"
#include "collect/kernel/clock.h"
#include "profile/waits.h"
#include "util/clock.h"

#define LOOKS_SHARE 0.001 /* of a core */
/* Or one look that took a millisecond would leave a second of the timeline without any. */
#define HEAD_START_NS (5 * NS_PER_MS)
#define LEAST_GAP_NS ((int64_t)(25 * NS_PER_MS))
#define CAUSES_AT_ONCE 64
#define LONG_NS (20.0 * NS_PER_MS)
#define PLACED_AFTER_NS ((int64_t)NS_PER_S)
#define LATE_NS ((int64_t)(20 * NS_PER_MS)) /* a reply after the wait that held it up */
#define ALIKE 0.7			    /* one length, as a share of another */

struct seen_cause {
	uint64_t total_ns;
	uint32_t buckets[WAIT_BUCKETS];
	/* Its last two stacks, or NO_INDEX. The later stands for the waits from a total on. */
	uint32_t earlier_node, node;
	uint64_t node_from_ns;
};

/* Waits of one cause and one length, which ended between two looks. */
struct ended_waits {
	struct timed_log *log;
	uint32_t cause, node, count;
	int64_t after_ns, before_ns;
	double each_ns;
};

struct known_end {
	uint32_t cause;
	int64_t at_ns;
	double length_ns;
	bool of_queue; /* a lock's release, after which all its waiters follow */
};

void wait_times_init(struct wait_times *times, const struct window *window)
{
	times->window = window;
	times->allowance = CPU_ALLOWANCE(LOOKS_SHARE, HEAD_START_NS);
	times->on_path.stalls = times->off_path.stalls = &window->stacks.stalls;
}

static int64_t in_window_ns(const struct wait_times *times, uint64_t kernel_ns)
{
	return (int64_t)(kernel_ns - times->window->bpf->bss->window.start_ns);
}

static struct seen_cause *seen_cause(struct wait_times *times, uint32_t index)
{
	while (times->causes.len <= index)
		*vec_push(&times->causes) =
			(struct seen_cause){ .earlier_node = NO_INDEX, .node = NO_INDEX };
	return &times->causes.items[index];
}

void wait_times_take(struct wait_times *times, const struct stack_record *record, uint32_t node)
{
	const struct snapshot_subject *subject = &record->subject;

	if (subject->kind == SNAPSHOT_WAKE) {
		if ((double)subject->hold_ns >= ALIKE * LONG_NS)
			*vec_push(&times->wakes) =
				(struct known_end){ subject->cause,
						    in_window_ns(times, record->time_ns),
						    (double)subject->hold_ns, subject->queued };
	} else if (node != NO_INDEX) {
		struct seen_cause *seen = seen_cause(times, subject->cause);

		seen->earlier_node = seen->node == NO_INDEX ? node : seen->node;
		seen->node = node;
		seen->node_from_ns = subject->weight;
	}
}

static void log_waits(struct ended_waits *waits, uint32_t count, int64_t from_ns, int64_t to_ns)
{
	timed_log_add(waits->log, (struct timed_row){ from_ns, to_ns, waits->node, waits->cause,
						      waits->each_ns * count });
	waits->count -= count;
}

static bool can_end_at(const struct ended_waits *waits, uint32_t cause, int64_t at_ns)
{
	return waits->count && cause == waits->cause && at_ns > waits->after_ns &&
	       at_ns <= waits->before_ns + LATE_NS;
}

/* A sampled wake or a stall tells when they ended. Otherwise only the two looks do. */
static void place(struct wait_times *times, struct ended_waits *waits)
{
	int64_t each_ns = llround(waits->each_ns);

	vec_for_each(wake, &times->wakes) {
		if (!can_end_at(waits, wake->cause, wake->at_ns) ||
		    waits->each_ns < ALIKE * wake->length_ns ||
		    wake->length_ns < ALIKE * waits->each_ns)
			continue;
		log_waits(waits, wake->of_queue ? waits->count : 1, wake->at_ns - each_ns,
			  wake->at_ns);
		wake->cause = wake->of_queue ? wake->cause : 0;
	}
	vec_for_each(stall, waits->log->stalls)
		if (can_end_at(waits, stall->cause, stall->to_ns) &&
		    waits->each_ns >= ALIKE * (double)(stall->to_ns - stall->from_ns))
			log_waits(waits, waits->count, MIN(stall->from_ns, stall->to_ns - each_ns),
				  stall->to_ns);
	log_waits(waits, waits->count, waits->after_ns - each_ns, waits->before_ns);
}

static void place_all(struct wait_times *times, int64_t until_ns)
{
	vec_for_each(waits, &times->unplaced)
		if (waits->before_ns <= until_ns)
			place(times, waits);
	vec_keep(each, &times->unplaced, each->count);
	vec_keep(each, &times->wakes,
		 each->at_ns > (times->unplaced.len ? times->unplaced.items->after_ns
						    : times->looked_ns - LATE_NS));
}

static double middle_ns(int bucket)
{
	return ldexp(bucket_floor(bucket, WAIT_STEP_BITS) +
			     bucket_floor(bucket + 1, WAIT_STEP_BITS),
		     WAIT_UNIT_BITS - 1);
}

/* The lengths that the buckets give are scaled to the growth of the total, which is exact. */
static void take_growth(struct wait_times *times, uint32_t index, const struct cause *cause,
			int64_t now_ns)
{
	struct seen_cause *seen = seen_cause(times, index);
	double grown_ns = (double)(cause->total_ns - seen->total_ns), rough_ns = 0, brief_ns = 0;
	const int last = WAIT_BUCKETS - 1;

	for (int i = 0; i <= last && grown_ns > 0; i++)
		rough_ns += (cause->buckets[i] - seen->buckets[i]) * middle_ns(i);
	if (!(rough_ns > 0))
		return;

	/* The last bucket has no upper edge, so it takes whatever the others do not explain. */
	uint32_t endless = cause->buckets[last] - seen->buckets[last];
	double scale = endless ? fmin(grown_ns / rough_ns, 1) : grown_ns / rough_ns;
	struct ended_waits waits = {
		.log = cause->role == ROLE_ON_PATH ? &times->on_path : &times->off_path,
		.cause = index,
		.node = 2 * seen->node_from_ns <= seen->total_ns + cause->total_ns
				? seen->node
				: seen->earlier_node,
		.after_ns = times->looked_ns,
		.before_ns = now_ns,
	};

	for (int i = 0; i <= last; i++) {
		waits.count = cause->buckets[i] - seen->buckets[i];
		waits.each_ns = scale * middle_ns(i);
		if (i == last && endless)
			waits.each_ns += (grown_ns - scale * rough_ns) / endless;
		if (waits.each_ns < LONG_NS)
			brief_ns += waits.count * waits.each_ns;
		else if (waits.count)
			*vec_push(&times->unplaced) = waits;
	}
	timed_log_add(waits.log,
		      (struct timed_row){ times->looked_ns, now_ns, waits.node, index, brief_ns });
	seen->total_ns = cause->total_ns;
	memcpy(seen->buckets, cause->buckets, sizeof(seen->buckets));
}

void wait_times_look(struct wait_times *times)
{
	const struct perfbpf_bpf *bpf = times->window->bpf;
	uint32_t end = MIN(FIRST_CAUSE + bpf->bss->cause_control.taken, CAUSES);
	int64_t now_ns = in_window_ns(times, MIN(kernel_clock_ns(), bpf->bss->window.end_ns));
	struct cause causes[CAUSES_AT_ONCE];
	uint32_t keys[CAUSES_AT_ONCE];

	/* A batch begins after the key that it is given. No cause has the index 0. */
	for (uint32_t read = 0, count = 1; count && read + 1 < end; read += count) {
		uint32_t next;

		count = MIN(end - read - 1, CAUSES_AT_ONCE);
		if (bpf_map_lookup_batch(bpf_map__fd(bpf->maps.causes), &read, &next, keys, causes,
					 &count, NULL) &&
		    errno != ENOENT)
			return;
		for (uint32_t i = 0; i < count; i++)
			take_growth(times, keys[i], &causes[i], now_ns);
	}
	times->looked_ns = now_ns;
	place_all(times, now_ns - PLACED_AFTER_NS);
}

void wait_times_step(struct wait_times *times, uint64_t now_ns)
{
	if (in_window_ns(times, kernel_clock_ns()) < times->looked_ns + LEAST_GAP_NS ||
	    allowance_wait_ns(&times->allowance, now_ns))
		return;

	uint64_t began_ns = thread_cpu_ns();

	wait_times_look(times);
	allowance_spend_cpu(&times->allowance, began_ns);
}

struct naming {
	const struct wait_indexes *indexes;
	struct stack_names *names;
	const struct profile *profile;
};

static bool name_row(void *context, const struct timed_row *row, struct timed_stack *named)
{
	const struct naming *naming = context;
	const struct wait *wait = wait_at(naming->profile, naming->indexes->of_cause[row->source]);

	if (!wait || wait->idle || !wait->stacks.len)
		return false;
	named->wait = naming->indexes->of_cause[row->source];
	named->seconds = row->amount / NS_PER_S;
	named->stack =
		row->node == NO_INDEX
			? wait->stacks.items->stack
			: stack_names_index(naming->names,
					    stack_names_past_hooks(naming->names, row->node));
	return true;
}

void wait_times_report(struct wait_times *times, const struct wait_indexes *indexes,
		       struct stack_names *names, struct profile *profile)
{
	struct naming naming = { indexes, names, profile };

	place_all(times, INT64_MAX);
	timed_log_report(&times->on_path, name_row, &naming, profile);
	timed_log_report(&times->off_path, name_row, &naming, profile);
}

void wait_times_free(struct wait_times *times)
{
	vec_free(&times->causes);
	vec_free(&times->unplaced);
	vec_free(&times->wakes);
	vec_free(&times->on_path.rows);
	vec_free(&times->off_path.rows);
}
