#include "collect/signals/endpoints/upstreams.h"

#include <math.h>
#include <sys/param.h>

#include "collect/kernel/buckets.h"
#include "collect/kernel/peers.h"
#include "profile/stacks.h"
#include "util/units.h"

#define MOST_CALL_STACKS 8192
#define LISTED_UPSTREAMS 32 /* of one endpoint */
#define VOTES 32
#define OWN_CALLERS 4

/* The requests that a figure is of. */
enum cohort {
	COHORT_ALL,
	COHORT_SLOW,
	COHORT_SLOW_FOR_ENDPOINT,
	COHORTS
};

/* Texts are interned. The requests themselves have an entry without any. */
struct draft_key {
	int64_t row;
	const char *peer, *protocol, *name;
};

struct draft {
	struct call_total sums[COHORTS];
	VEC(uint32_t) marks;
	bool is_named;
};

void call_stacks_init(struct call_stacks *stacks)
{
	stacks->marks = KEY_TABLE(uint32_t, MOST_CALL_STACKS);
}

void call_stacks_add(struct call_stacks *stacks, struct stack_store *store,
		     const struct stack_record *record)
{
	if (key_table_add(&stacks->marks, &record->subject.mark) == stacks->nodes.len)
		*vec_push(&stacks->nodes) = stack_store_add(store, record);
}

void call_stacks_free(struct call_stacks *stacks)
{
	key_table_free(&stacks->marks);
	vec_free(&stacks->nodes);
}

/* The program's own frames in the stack of one call, from the inside out. */
struct callers {
	const struct frame *frames[OWN_CALLERS];
	size_t draft;
	const char *name;
};

typedef VEC(struct callers) callers_list;

static void add_callers(callers_list *all, const struct call_stacks *stacks, uint32_t mark,
			struct callers callers, const struct reading *reading)
{
	uint32_t index = key_table_find(&stacks->marks, &mark);
	const struct frame *frame;
	size_t count = 0;

	if (index == NO_INDEX || stacks->nodes.items[index] == NO_INDEX)
		return;
	struct stack stack = stack_names_read(reading->names, stacks->nodes.items[index]);

	for (size_t depth = stack_own_depth(reading->profile, &stack);
	     count < OWN_CALLERS && (frame = stack_frame(reading->profile, &stack, depth)); depth++)
		if (frame_is_own_caller(frame, callers.frames[0]) && frame_is_named(frame) &&
		    !frame->in_runtime)
			callers.frames[count++] = frame;
	vec_free(&stack.frames);
	if (count)
		*vec_push(all) = callers;
}

static bool passes_through(const struct callers *callers, const struct frame *frame)
{
	return array_find(each, callers->frames, *each == frame);
}

static bool is_shared(const callers_list *all, const struct frame *frame, const char *name)
{
	return vec_find(other, all, other->name != name && passes_through(other, frame));
}

/* A line that other statements pass through too is a helper's, and its caller tells more. */
static const struct frame *calling_frame(const callers_list *all, const struct callers *callers)
{
	const struct frame *const *frame =
		array_find(each, callers->frames, *each && !is_shared(all, *each, callers->name));

	return frame ? *frame : callers->frames[0];
}

/* At the line that most of its stacks have. */
static void place_upstream(struct upstream *upstream, size_t draft, const callers_list *all,
			   struct profile *profile)
{
	const struct frame *frames[VOTES], *best = NULL;
	size_t count = 0, most = 0;

	vec_for_each(callers, all)
		if (callers->draft == draft && count < VOTES)
			frames[count++] = calling_frame(all, callers);
	for (size_t i = 0; i < count; i++) {
		size_t votes = 0;

		for (size_t j = 0; j < count; j++)
			votes += frames[j] == frames[i];
		if (votes > most) {
			most = votes;
			best = frames[i];
		}
	}
	upstream->function = profile_text(profile, best ? best->function : "");
	upstream->file = profile_text(profile, best ? best->file : "");
	upstream->line = best ? best->line : 0;
}

static void add_total(struct draft *draft, const struct call_total_key *key,
		      const struct call_total *total, const struct requests *requests, int64_t row)
{
	double from_ms = bucket_floor(key->bucket, BUCKET_STEP_BITS) / NS_PER_MS;
	const bool belongs[COHORTS] = { true, from_ms >= requests->slow_from_ms,
					from_ms >= requests->endpoints.items[row].slow_from_ms };

	for (int cohort = 0; cohort < COHORTS; cohort++) {
		struct call_total *sum = &draft->sums[cohort];

		if (!belongs[cohort])
			continue;
		sum->calls += total->calls;
		sum->round_trips += total->round_trips;
		sum->errors += total->errors;
		sum->ms += total->ms;
		sum->most_calls = MAX(sum->most_calls, total->most_calls);
	}
	for (size_t i = 0; i < KEPT_CALL_STACKS && total->marks[i] && draft->marks.len < VOTES; i++)
		*vec_push(&draft->marks) = total->marks[i];
}

static struct upstream_use use_of(const struct call_total *sum, double requests)
{
	return requests > 0 ? (struct upstream_use){ sum->calls / requests, sum->ms / requests }
			    : (struct upstream_use){ NAN, NAN };
}

/* `all` is NULL for work that is no endpoint's, which is then spread over every request. */
static struct upstream upstream_of(const struct draft_key *key, const struct draft *draft,
				   const struct draft *all, const struct profile *profile)
{
	const struct call_total *sums = draft->sums;
	double requests = all ? all->sums[COHORT_ALL].calls : (double)profile->requests.count;

	return (struct upstream){
		.peer = key->peer,
		.protocol = key->protocol,
		.name = key->name,
		.named = draft->is_named,
		.calls_per_request = sums->calls / requests,
		.round_trips_per_request = sums->round_trips / requests,
		.errors_per_request = sums->errors / requests,
		.ms_per_request = sums->ms / requests,
		.most_calls = sums->most_calls,
		.slow = use_of(&sums[COHORT_SLOW], all ? all->sums[COHORT_SLOW].calls : 0),
		.slow_for_endpoint = use_of(&sums[COHORT_SLOW_FOR_ENDPOINT],
					    all ? all->sums[COHORT_SLOW_FOR_ENDPOINT].calls : 0),
	};
}

COMPARISON(longest_first, struct upstream,
	   DESCENDING(a->ms_per_request, b->ms_per_request)
		   ?: DESCENDING(a->calls_per_request, b->calls_per_request))

void upstreams_report(const struct ledger *ledger, const int64_t *rows,
		      const struct call_stacks *stacks, const struct perfbpf_bpf *bpf,
		      const struct reading *reading)
{
	struct profile *profile = reading->profile;
	struct key_table keys = KEY_TABLE(struct draft_key, NO_INDEX);
	AUTO_FREE struct draft_key *named = xcalloc(ledger->titles.all.len + 1, sizeof(*named));
	AUTO_VEC VEC(struct draft) drafts = { 0 };
	AUTO_VEC callers_list callers = { 0 };

	for (size_t i = 0; i < ledger->calls.len; i++) {
		const struct call_total_key *call = key_table_at(&ledger->call_keys, i);
		const struct title *title =
			call->title == ALL_REQUESTS ? NULL : ledger->titles.all.items[call->title];

		if (title && !named[call->title].name)
			named[call->title] = (struct draft_key){
				0, peer_object_text(bpf, title->book->key, profile),
				profile_text(profile, title->protocol), title_name(title, profile)
			};
		struct draft_key key = title ? named[call->title] : (struct draft_key){ 0 };

		key.row = rows[call->account];
		uint32_t index = key_table_add(&keys, &key);

		if (index == drafts.len)
			vec_push(&drafts)->is_named = title && !title->nameless;
		add_total(must(&drafts.items[index]), call, &ledger->calls.items[i],
			  &profile->requests, key.row);
	}
	for (size_t i = 0; i < drafts.len; i++) {
		const struct draft_key *key = key_table_at(&keys, i);

		vec_for_each(mark, &drafts.items[i].marks)
			add_callers(&callers, stacks, *mark,
				    (struct callers){ .draft = i, .name = key->name }, reading);
	}
	vec_for_each(draft, &drafts) {
		const struct draft_key *key = key_table_at(&keys, draft - drafts.items);
		uint32_t all = key_table_find(&keys, &(struct draft_key){ .row = key->row });

		if (key->name) {
			struct upstream *upstream =
				vec_push(&profile->requests.endpoints.items[key->row].upstreams);

			*upstream = upstream_of(
				key, draft, all == NO_INDEX ? NULL : &drafts.items[all], profile);
			place_upstream(upstream, draft - drafts.items, &callers, profile);
		}
		vec_free(&draft->marks);
	}
	vec_for_each(row, &profile->requests.endpoints) {
		vec_sort(&row->upstreams, longest_first);
		row->upstreams.len = MIN(row->upstreams.len, LISTED_UPSTREAMS);
	}
	key_table_free(&keys);
}
