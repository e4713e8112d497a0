#include "collect/signals/offcpu/table.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "collect/kernel/buckets.h"
#include "collect/kernel/syscalls.h"
#include "collect/signals/offcpu/objects.h"
#include "collect/signals/offcpu/wakers.h"
#include "collect/target/wait_rules.h"
#include "profile/stacks.h"
#include "profile/waits.h"
#include "runtimes/constructs.h"
#include "runtimes/hidden_locks.h"
#include "util/alloc.h"
#include "util/prefix.h"
#include "util/units.h"

/* Without an object to go by, callers tell apart the users of one wrapper, such as a sleep. */
#define CALLERS_IN_KEY 2

/* Texts are interned, so equal ones have equal addresses. */
struct wait_key {
	const char *syscall, *object;
	const char *functions[1 + CALLERS_IN_KEY], *files[1 + CALLERS_IN_KEY];
	int64_t lines[1 + CALLERS_IN_KEY];
	uint16_t reason, construct;
	bool idle, has_gil, of_goroutines, lasts;
};

struct draft {
	struct wait wait;
	struct cause sum;
	VEC(uint32_t) causes;
};

struct merge {
	const struct perfbpf_bpf *bpf;
	const struct wait_samples *samples;
	const struct thread_table *threads;
	struct stack_names *names;
	struct wait_indexes *indexes;
	struct profile *profile;
	struct wait_rules rules;
	struct hidden_locks hidden_locks;
	struct key_table keys;
	VEC(struct draft) drafts; /* by index in `keys` */
	double seconds_of_cause[CAUSES];
};

static void add_stack(struct wait *wait, const struct wait_stack *stack)
{
	vec_for_each(known, &wait->stacks) {
		if (known->stack == stack->stack && known->pid == stack->pid &&
		    known->tid == stack->tid &&
		    stack_requests_equal(known->request, stack->request)) {
			known->seconds += stack->seconds;
			known->count += stack->count == UNKNOWN_COUNT ? 0 : stack->count;
			return;
		}
	}
	*vec_push(&wait->stacks) = *stack;
}

/* A sampled stack stands for the waits from it to the next one. */
static void add_stacks(struct merge *merge, struct wait *wait, const struct cause *cause,
		       struct wait_sample_run run)
{
	double total_ns = (double)cause->total_ns, from_ns = 0;

	for (size_t i = 0; i < run.len; i++) {
		const struct snapshot_subject *subject = &run.items[i].subject;
		double to_ns = i + 1 < run.len
				       ? fmin((double)run.items[i + 1].subject.weight, total_ns)
				       : total_ns;
		uint32_t stack = stack_names_index(
			merge->names, stack_names_past_hooks(merge->names, run.items[i].node));
		struct listed_ids ids =
			thread_table_listed_ids(merge->threads, subject->process_id, subject->tid);
		double per_ns = (double)cause->count / total_ns;

		if (stack == NO_INDEX || to_ns <= from_ns)
			continue;
		add_stack(wait,
			  &(struct wait_stack){
				  ids.pid, ids.tid, stack,
				  llround(to_ns * per_ns) - llround(from_ns * per_ns),
				  (to_ns - from_ns) / NS_PER_S,
				  marks_describe(merge->samples->marks, run.items[i].label) });
		from_ns = to_ns;
	}
}

static int stacks_by_seconds(const void *left, const void *right)
{
	return DESCENDING(((const struct wait_stack *)left)->seconds,
			  ((const struct wait_stack *)right)->seconds);
}

/* A runtime stops a thread at any line, and its loop awaits an upstream for many. */
static bool has_no_line(const struct profile *profile, const struct wait *wait,
			const struct stack *stack)
{
	const struct frame *own = stack_own_frame(profile, stack);

	if (wait_is_runtimes_own(wait))
		return true;
	return wait_is_poll_of_loop(wait) && !wait->idle && own &&
	       (own->in_runtime || after_prefix(own->function, "uv__") ||
		(frame_is_hosted(own) && !frame_is_own(own)));
}

static struct wait_key key_of(const struct profile *profile, const struct wait *wait,
			      const struct stack *stack)
{
	/* One of Ruby's threads sleeps in ppoll where the others use a futex. */
	struct wait_key key = { wait->construct ? NULL : wait->syscall,
				wait->object,
				.reason = wait->reason,
				.idle = wait->idle,
				.construct = wait->construct,
				.has_gil = wait->has_gil,
				.of_goroutines = wait->of_goroutines,
				.lasts = wait->max_ms > 0 };
	size_t wanted = *wait->object ? 1 : 1 + CALLERS_IN_KEY, found = 0;
	const struct frame *frame, *own = NULL;

	if (stack && has_no_line(profile, wait, stack))
		return key;
	for (size_t depth = stack ? stack_own_depth(profile, stack) : 0;
	     stack && found < wanted && (frame = stack_frame(profile, stack, depth)); depth++)
		if (!found || frame_is_own_caller(frame, own)) {
			own = own ?: frame;
			key.functions[found] = frame->function;
			key.files[found] = frame->file;
			key.lines[found++] = frame->line;
		}
	return key;
}

static void add_totals(struct cause *sum, const struct cause *cause)
{
	sum->min_ns = sum->count && sum->min_ns < cause->min_ns ? sum->min_ns : cause->min_ns;
	sum->count += cause->count;
	sum->total_ns += cause->total_ns;
	sum->max_ns = MAX(sum->max_ns, cause->max_ns);
	sum->holds += cause->holds;
	sum->hold_ns += cause->hold_ns;
	for (int i = 0; i < WAIT_BUCKETS; i++)
		sum->buckets[i] += cause->buckets[i];
}

static struct draft *draft_for(struct merge *merge, const struct wait *wait,
			       const struct stack *stack)
{
	struct wait_key key = key_of(merge->profile, wait, stack);
	uint32_t index = key_table_add(&merge->keys, &key);

	if (index < merge->drafts.len)
		return &merge->drafts.items[index];

	struct draft *draft = vec_push(&merge->drafts);

	draft->wait = *wait;
	draft->wait.stacks = (__typeof__(wait->stacks)){ 0 };
	draft->wait.function = key.functions[0];
	draft->wait.file = key.files[0];
	draft->wait.line = key.lines[0];
	return draft;
}

static void note_lock_waiters(struct merge *merge, uint32_t cause)
{
	struct wait_sample_run waits = wait_samples_of(merge->samples, cause, false);
	struct wait_sample_run wakes = wait_samples_of(merge->samples, cause, true);

	vec_for_each(sample, &waits)
		*vec_push(&merge->hidden_locks.tids) = sample->subject.tid;
	vec_for_each(sample, &wakes)
		*vec_push(&merge->hidden_locks.tids) = sample->subject.waiter_tid;
}

static struct wait_sample_run stack_samples(const struct merge *merge, uint32_t index,
					    const struct cause *cause)
{
	struct wait_sample_run run = wait_samples_of(merge->samples, cause->origin ?: index, false);

	/* Those of another cause are weighed by its time, so only one can stand for this. */
	if (cause->origin)
		run.len = MIN(run.len, 1);
	return run;
}

static void add_cause(struct merge *merge, uint32_t index, const struct cause *cause)
{
	struct profile *profile = merge->profile;
	struct wait_sample_run waits = stack_samples(merge, index, cause);
	bool revised = 2 * cause->revised_ns > cause->total_ns;
	enum wait_role role = revised ? cause->revised_role : cause->role;
	enum wait_reason reason = revised ? cause->revised_reason : cause->reason;
	bool in_call = index >= FIRST_CAUSE && cause->slot != SLOT_NONE;
	char buffer[64];
	struct wait wait = {
		.reason = reason < WAIT_REASONS ? reason : WAIT_OTHER,
		.construct = cause->construct < CONSTRUCTS ? cause->construct : CONSTRUCT_NONE,
		.has_gil = cause->holds_interpreter_lock,
		.syscall = profile_text(
			profile, in_call ? slot_name(cause->slot, buffer, sizeof(buffer)) : ""),
		.object = object_text(merge->bpf, cause, waits.items, profile),
		.thread = profile_text(profile, waits.len ? waits.items[0].name : ""),
	};
	const struct thread_row *waiter =
		waits.len ? thread_table_thread(merge->threads, waits.items[0].subject.process_id,
						waits.items[0].subject.tid)
			  : NULL;

	merge->seconds_of_cause[index] = (double)cause->total_ns / NS_PER_S;
	add_stacks(merge, &wait, cause, waits);
	vec_sort(&wait.stacks, stacks_by_seconds);

	const struct stack *stack =
		wait.stacks.len ? &profile->stacks.items[wait.stacks.items[0].stack] : NULL;

	if (stack && reason == WAIT_LOCK && !construct_holds_up(wait.construct)) {
		enum construct named = stack_construct(profile, stack);

		/* Until its site was known, a lock or a sleep passed for a wait for work. */
		wait.construct = construct_holds_up(named) ? wait.construct : named ?: wait.construct;
	}
	if (wait_is_runtimes_own(&wait))
		wait.object = profile_text(profile, "");
	wait.on_condition = reason == WAIT_LOCK && !*wait.object && stack &&
			    (wait.construct ? wait.construct == CONSTRUCT_CONDITION
					    : stack_awaits_condition(profile, stack));
	wait.idle = !wait_is_blocked(&merge->rules, waiter, role, reason);
	if (role == ROLE_FOR_WORK && reason == WAIT_LOCK && stack && !wait.construct &&
	    stack_takes_lock(profile, stack) &&
	    (!merge->rules.is_server || (waiter && waiter->totals.serves))) {
		wait.idle = false;
		merge->hidden_locks.seconds += merge->seconds_of_cause[index];
		note_lock_waiters(merge, index);
	}

	struct draft *draft = draft_for(merge, &wait, stack);

	*vec_push(&draft->causes) = index;
	add_totals(&draft->sum, cause);
	vec_for_each(each, &wait.stacks)
		add_stack(&draft->wait, each);
	vec_free(&wait.stacks);
}

/* A goroutine's socket is not known, but its thread's upstream is, if there is only one. */
static const char *lone_upstream(const struct merge *merge)
{
	const char *peer = NULL;

	vec_for_each(draft, &merge->drafts) {
		const struct wait *wait = &draft->wait;

		if (wait->reason != WAIT_NETWORK || wait->idle || !*wait->object ||
		    !wait_is_poll_of_loop(wait))
			continue;
		if (peer && peer != wait->object)
			return NULL;
		peer = wait->object;
	}
	return peer;
}

static void add_parked(struct merge *merge, struct parked_tasks *parked)
{
	struct profile *profile = merge->profile;
	AUTO_VEC wait_list waits = parked_tasks_report(parked, merge->names, profile);
	const char *none = profile_text(profile, ""), *upstream = lone_upstream(merge) ?: none;

	vec_for_each(wait, &waits) {
		wait->syscall = none;
		wait->thread = profile_text(profile, "a goroutine");
		wait->object = wait->construct == CONSTRUCT_UPSTREAM ? upstream : none;

		struct draft *draft =
			draft_for(merge, wait, &profile->stacks.items[wait->stacks.items->stack]);

		draft->sum.total_ns += (uint64_t)(wait->seconds * NS_PER_S);
		draft->sum.count += wait->max_ms > 0 ? wait->count : 0;
		draft->wait.max_ms = fmax(draft->wait.max_ms, wait->max_ms);
		vec_for_each(stack, &wait->stacks)
			add_stack(&draft->wait, stack);
		vec_free(&wait->stacks);
	}
	if (waits.len)
		profile_unavailable(profile, "waits.count", "goroutines are sampled, not followed");
}

static double percentile_ms(const struct cause *sum, double share)
{
	double max_ms = (double)sum->max_ns / NS_PER_MS, rank = ceil(share * (double)sum->count);
	int bucket = 0;

	for (; bucket < WAIT_BUCKETS - 1 && rank > sum->buckets[bucket]; bucket++)
		rank -= sum->buckets[bucket];
	if (sum->count == 1 || bucket == WAIT_BUCKETS - 1)
		return max_ms;

	double middle =
		(bucket_floor(bucket, WAIT_STEP_BITS) + bucket_floor(bucket + 1, WAIT_STEP_BITS)) /
		2;

	return fmin(fmax(ldexp(middle, WAIT_UNIT_BITS), (double)sum->min_ns) / NS_PER_MS, max_ms);
}

/* `by_wait` gathers, for each other wait, the seconds that the wakers spent in it. */
static void add_waker_time(struct wait *wait, const struct waker_time *time, double seconds,
			   const struct wait_indexes *indexes, double *by_wait)
{
	double seen_ns = (double)(time->running_ns + time->runnable_ns + time->waiting_ns);
	int64_t other = time->cause < CAUSES ? indexes->of_cause[time->cause] : NO_WAIT;

	if (seen_ns <= 0)
		return;
	wait->behind.running += seconds * (double)time->running_ns / seen_ns;
	wait->behind.runnable += seconds * (double)time->runnable_ns / seen_ns;
	if (other != NO_WAIT)
		by_wait[other] += seconds * (double)time->cause_ns / seen_ns;
}

static void add_wakes(const struct merge *merge, struct draft *draft)
{
	AUTO_FREE double *by_wait = xcalloc(merge->drafts.len, sizeof(*by_wait));
	struct wait *wait = &draft->wait;

	vec_for_each(cause, &draft->causes) {
		struct wait_sample_run wakes = wait_samples_of(merge->samples, *cause, true);
		double sampled_ns = 0;

		vec_for_each(wake, &wakes)
			sampled_ns += (double)wake->subject.weight;
		vec_for_each(wake, &wakes) {
			if (!wake->subject.weight)
				continue; /* it was taken only as a sample of a lock's holders */

			double seconds = merge->seconds_of_cause[*cause] *
					 (double)wake->subject.weight / sampled_ns;

			if (wakers_add(wait, wake, seconds, merge->names, merge->profile))
				add_waker_time(wait, &wake->subject.waker_time, seconds,
					       merge->indexes, by_wait);
		}
	}
	wakers_finish(wait);
	wait->behind.running /= wait->seconds;
	wait->behind.runnable /= wait->seconds;
	wait->behind.wait = NO_WAIT;
	for (size_t i = 0; i < merge->drafts.len; i++) {
		if (&merge->drafts.items[i] != draft &&
		    by_wait[i] / wait->seconds > wait->behind.waiting) {
			wait->behind.waiting = by_wait[i] / wait->seconds;
			wait->behind.wait = (int64_t)i;
		}
	}
}

static void finish(const struct merge *merge, struct draft *draft)
{
	const struct cause *sum = &draft->sum;
	struct wait *wait = &draft->wait;

	wait->seconds = (double)sum->total_ns / NS_PER_S;
	if (wait->of_goroutines) {
		wait->count = (int64_t)sum->count ?: UNKNOWN_COUNT;
		wait->p50_ms = wait->p99_ms = NAN;
	} else {
		wait->count = (int64_t)sum->count;
		wait->p50_ms = percentile_ms(sum, 0.5);
		wait->p99_ms = percentile_ms(sum, 0.99);
		wait->max_ms = (double)sum->max_ns / NS_PER_MS;
	}
	wait->hold_ms = sum->holds ? (double)sum->hold_ns / (double)sum->holds / NS_PER_MS : NAN;
	vec_sort(&wait->stacks, stacks_by_seconds);
	add_wakes(merge, draft);
	*vec_push(&merge->profile->waits) = *wait;
	vec_free(&draft->causes);
}

COMPARISON(blocked_then_largest, struct draft,
	   ASCENDING(a->wait.idle, b->wait.idle) ?: DESCENDING(a->sum.total_ns, b->sum.total_ns))

void wait_table_report(const struct perfbpf_bpf *bpf, struct wait_samples *samples,
		       struct parked_tasks *parked, const struct thread_table *threads,
		       struct stack_names *names, struct wait_indexes *indexes,
		       struct profile *profile)
{
	AUTO_FREE struct merge *merge = xcalloc(1, sizeof(*merge));
	struct cause cause;

	*merge = (struct merge){ bpf,
				 samples,
				 threads,
				 names,
				 indexes,
				 profile,
				 wait_rules_of(threads, profile),
				 .keys = KEY_TABLE(struct wait_key, NO_INDEX) };
	wait_samples_sort(samples);
	for (uint32_t index = 0; index < CAUSES; index++) {
		indexes->of_cause[index] = NO_WAIT;
		if (index < FIRST_CAUSE + bpf->bss->cause_control.taken &&
		    !bpf_map_lookup_elem(bpf_map__fd(bpf->maps.causes), &index, &cause) &&
		    cause.total_ns)
			add_cause(merge, index, &cause);
	}
	add_parked(merge, parked);
	vec_sort(&merge->drafts, blocked_then_largest);
	vec_for_each(draft, &merge->drafts)
		vec_for_each(index, &draft->causes)
			indexes->of_cause[*index] = draft - merge->drafts.items;
	vec_for_each(draft, &merge->drafts)
		finish(merge, draft);
	hidden_locks_apply(&merge->hidden_locks, profile);
	profile_lost(profile, "wait_stacks", samples->dropped);
	vec_free(&merge->drafts);
	key_table_free(&merge->keys);
}
