#include "collect/signals/endpoints/ledger.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "collect/kernel/buckets.h"
#include "collect/traces/times.h"
#include "util/units.h"

#define MOST_ACCOUNTS 20000
#define MOST_TOTALS 200000

void ledger_init(struct ledger *ledger, struct marks *marks, struct batches *batches)
{
	ledger->marks = marks;
	ledger->batches = batches;
	ledger->account_keys = KEY_TABLE(struct account_key, MOST_ACCOUNTS);
	ledger->call_keys = KEY_TABLE(struct call_total_key, MOST_TOTALS);
	ledger->wait_keys = KEY_TABLE(struct wait_key, MOST_TOTALS);
}

/* The entry of `values` that goes with the key, or NULL if there is no room. */
#define entry_for(keys, values, key)                                                               \
	({                                                                                         \
		uint32_t index_ = key_table_add(keys, key);                                        \
		if (index_ == (values)->len)                                                       \
			vec_push(values);                                                          \
		index_ == NO_INDEX ? NULL : &(values)->items[index_];                              \
	})

static struct account *account_for(struct ledger *ledger, const struct title *title, uint32_t port,
				   bool sampled)
{
	return entry_for(&ledger->account_keys, &ledger->accounts,
			 (&(struct account_key){ title->number, port, sampled }));
}

static uint32_t index_of(const struct ledger *ledger, const struct account *account)
{
	return (uint32_t)(account - ledger->accounts.items);
}

/* A reply that is its round trip's only one lasts until the last write. */
static uint64_t end_of(const struct span *span, const struct span_member *member)
{
	return member->replied_ns && (span->members.len > 1 || span->key.by_streams)
		       ? member->replied_ns
		       : span->answered_ns;
}

/* Requests that were read together are taken to have come at even steps. */
static uint64_t start_of(const struct span *span, const struct span_member *member)
{
	uint64_t spread_ns = span->last_arrived_ns - MIN(span->arrived_ns, span->last_arrived_ns);

	if (span->members.len < 2)
		return span->arrived_ns;
	return span->arrived_ns +
	       spread_ns * (uint64_t)(member - span->members.items) / (span->members.len - 1);
}

static uint32_t bucket_of_member(const struct span *span, const struct span_member *member)
{
	uint64_t end_ns = end_of(span, member);

	return end_ns ? bucket_index(end_ns - MIN(start_of(span, member), end_ns), BUCKET_STEP_BITS)
		      : 0;
}

/* A stream has the phases of its connection's round trip, stretched to its own time. */
static struct response_bucket times_of(const struct span *span, const struct span_member *member,
				       int64_t weight)
{
	uint64_t end_ns = end_of(span, member), read_ns = MIN(span->read_ns, end_ns);
	uint64_t arrived_ns = MIN(start_of(span, member), read_ns);
	struct bucket_key key = { .bucket = bucket_of_member(span, member) };
	struct bucket raw = { .count = weight, .max_ns = end_ns - arrived_ns };
	__u64 *stage_ns = span->straight ? raw.straight_ns : raw.stage_ns;

	stage_ns[STAGE_QUEUED] = (read_ns - arrived_ns) * weight;
	stage_ns[STAGE_SERVED] = (end_ns - read_ns) * weight;
	if (span->has_path)
		memcpy(raw.phase_ns, span->path.phase_ns, sizeof(raw.phase_ns));
	return request_bucket_convert(&key, &raw);
}

static void add_waits(struct ledger *ledger, const struct account *account, const struct span *span,
		      uint32_t bucket, int64_t weight)
{
	for (int i = 0; span->has_path && !span->straight && i < REQUEST_CAUSES; i++) {
		const struct cause_share *share = &span->path.causes[i];
		const struct wait_key key = { index_of(ledger, account),
					      { bucket, share->cause, share->phase } };
		struct wait_total *total =
			share->cause && share->phase < WAIT_REASONS
				? entry_for(&ledger->wait_keys, &ledger->waits, &key)
				: NULL;

		for (int stage = 0; total && stage < STAGES; stage++)
			total->ns[stage] += share->ns[stage] * weight;
	}
}

static void count_request(struct ledger *ledger, const struct span *span,
			  const struct span_member *member, int64_t copies, int64_t one_in)
{
	struct account *account = account_for(ledger, member->title, span->key.port, one_in > 1);
	int64_t weight = copies * one_in;
	const struct response_bucket times = times_of(span, member, weight);
	double share = (double)weight;

	if (!account) {
		ledger->dropped += weight;
		return;
	}
	histogram_add(&account->histogram, &times);
	add_waits(ledger, account, span, bucket_of_member(span, member), weight);
	account->judged += member->outcome ? share : 0;
	account->errors += member->outcome == OUTCOME_ERROR ? share : 0;
	/* The requests of one round trip are drawn together. */
	double earlier = account->last_draw == ledger->draws ? account->in_last_draw : 0;

	account->variance += (1 - 1.0 / (double)one_in) * share * (share + 2 * earlier);
	account->draws += !earlier;
	account->last_draw = ledger->draws;
	account->in_last_draw = earlier + share;
}

void ledger_add_stream(struct ledger *ledger, const struct span *span,
		       const struct span_member *member)
{
	const struct response_bucket times = times_of(span, member, 1);

	count_request(ledger, span, member, 1, 1);
	batches_add_requests(ledger->batches, span->key, &times);
}

static struct call_total *call_total_for(struct ledger *ledger, const struct account *account,
					 uint32_t title, uint32_t bucket)
{
	return entry_for(&ledger->call_keys, &ledger->calls,
			 (&(struct call_total_key){ index_of(ledger, account), title, bucket }));
}

static void add_calls(struct ledger *ledger, const struct account *account, const struct work *work,
		      uint32_t bucket, double weight)
{
	vec_for_each(sum, &work->calls) {
		struct call_total *total =
			call_total_for(ledger, account, sum->title->number, bucket);

		if (!total)
			return;
		total->calls += weight * sum->calls;
		total->round_trips += weight * sum->round_trips;
		total->errors += weight * sum->errors;
		total->ms += weight * (double)sum->ns / NS_PER_MS;
		total->most_calls = MAX(total->most_calls, sum->calls);
		uint32_t *place = array_find(each, total->marks, !*each);

		if (place)
			*place = sum->mark;
	}
}

static bool is_mixed(const struct span_member *members, size_t count)
{
	return find_among(each, members, count, each->title != members->title);
}

/* The requests of one round trip share its work equally. */
static void add_work(struct ledger *ledger, const struct span *span,
		     const struct span_member *members, size_t count)
{
	const struct work *work = &span->work;
	double weight = work->weight, cpu_s = (double)work->cpu_ns / NS_PER_S / (double)count;
	double unsure_s = is_mixed(members, count)
				  ? cpu_s
				  : (double)work->unsure_ns / NS_PER_S / (double)count;

	for (size_t i = 0; i < count && weight > 0; i++) {
		struct account *account = account_for(ledger, members[i].title, span->key.port,
						      weight > 1 && !span->key.by_streams);
		bool answered = span->key.by_streams ? members[i].replied_ns : span->answered_ns;
		uint32_t bucket = bucket_of_member(span, &members[i]);

		if (account && !answered)
			account->unanswered_cpu_s += weight * cpu_s;
		if (!account || !answered || !span->whole)
			continue;
		struct call_total *all = call_total_for(ledger, account, ALL_REQUESTS, bucket);

		account->traced++;
		account->whole += weight;
		account->with_tasks += span->has_tasks ? weight : 0;
		account->cpu_s += weight * cpu_s;
		account->cpu_squares += weight * cpu_s * cpu_s;
		account->unsure_s += weight * unsure_s;
		if (all) {
			all->calls += weight;
			add_calls(ledger, account, work, bucket, weight / (double)count);
		}
	}
}

static void label_stacks(struct ledger *ledger, const struct span *span,
			 const struct span_member *members, size_t count)
{
	bool may_be_mixed = span->late && (span->pipelined || count > 1 || !span->members.len) &&
			    span->work.service->mixes;
	uint32_t label = LABEL_UNKNOWN_REQUEST;

	if (!span->work.stacks.len)
		return;
	const struct account *account = account_for(ledger, members->title, span->key.port, false);

	/* A task that has a stream to itself is told only by when it runs. */
	if (account && !(span->has_tasks && span->key.by_streams && (span->crowded || count > 1)))
		label = may_be_mixed || is_mixed(members, count)
				? LABEL_SHARED
				: LABEL_OF(FIRST_ACCOUNT + index_of(ledger, account),
					   bucket_of_member(span, &members[count - 1]));
	vec_for_each(stack, &span->work.stacks)
		marks_set(ledger->marks, stack->mark, label);
}

/* A draw at the answer sees only the start of a pipeline, and would favour its first requests. */
static int64_t weight_of_whole(const struct span *span)
{
	return span->late ? 0 : span->drawn == NO_EARLY_DRAW ? span->work.weight : span->drawn;
}

static void count_round_trip(struct ledger *ledger, const struct span *span,
			     const struct span_member *members, size_t count)
{
	struct title_book *service = span->work.service;
	/* Requests that lie beyond the copied bytes are taken to be like those within. */
	double stretch = span->decoded_bytes && (span->pipelined || count > 1) && !span->late
				 ? (double)span->bytes / (double)span->decoded_bytes
				 : 1;
	int64_t whole = weight_of_whole(span), weight = span->pipelined ? whole : span->stands_for;
	int64_t given = 0, extra = llround(stretch * (double)count) - 1;

	ledger->draws++;
	if (count > 1) {
		service->mixes = is_mixed(members, count) ||
				 (service->mixes && members->title == service->pipelined);
		service->pipelined = members->title;
	}
	if (whole)
		batches_add_round_trip(ledger->batches, span->key, whole, extra + 1, span->bytes);
	for (size_t i = 0; i < count; i++) {
		int64_t copies = (extra + 1) * (int64_t)(i + 1) / (int64_t)count - given;

		given += copies;
		if (weight)
			count_request(ledger, span, &members[i], copies, weight);
		copies -= i + 1 == count; /* the kernel side has counted the last */
		if (copies && whole) {
			const struct response_bucket times =
				times_of(span, &members[i], copies * whole);

			batches_add_requests(ledger->batches, span->key, &times);
		}
	}
}

void ledger_add_span(struct ledger *ledger, const struct span *span)
{
	const struct span_member nameless = { .title = span->nameless };
	const struct span_member *members = span->members.len ? span->members.items : &nameless;
	size_t count = span->members.len ?: 1;

	/* The last may be a goodbye. */
	if (!members->title || (!span->answered_ns && members->title->nameless &&
				!span->members.len && !span->work.stacks.len)) {
		vec_for_each(stack, &span->work.stacks)
			marks_set(ledger->marks, stack->mark, LABEL_UNKNOWN_REQUEST);
		return;
	}
	if (span->answered_ns && !span->key.by_streams)
		count_round_trip(ledger, span, members, count);
	if (!span->late)
		add_work(ledger, span, members, count);
	label_stacks(ledger, span, members, count);
}

void ledger_add_unowned(struct ledger *ledger, const struct work *work)
{
	bool for_requests = work->for_requests || work->calls.len;

	vec_for_each(stack, &work->stacks)
		marks_set(ledger->marks, stack->mark,
			  work->for_requests ? LABEL_UNKNOWN_REQUEST : LABEL_NO_REQUEST);
	if (!for_requests || !work->weight)
		return;
	const struct title *title = title_of_nameless(&ledger->titles, work->service, "",
						      work->for_requests ? NAMELESS_UNKNOWN_REQUEST
									 : NAMELESS_NO_REQUEST);
	struct account *account = account_for(ledger, title, 0, false);

	if (!account)
		return;
	account->unanswered_cpu_s += work->weight * (double)work->cpu_ns / NS_PER_S;
	add_calls(ledger, account, work, 0, work->weight);
}

void ledger_clear(struct ledger *ledger)
{
	vec_for_each(account, &ledger->accounts)
		vec_free(&account->histogram.buckets);
	vec_free(&ledger->accounts);
	vec_free(&ledger->calls);
	vec_free(&ledger->waits);
	key_table_free(&ledger->account_keys);
	key_table_free(&ledger->call_keys);
	key_table_free(&ledger->wait_keys);
	ledger->dropped = 0;
	ledger_init(ledger, ledger->marks, ledger->batches);
}

void ledger_free(struct ledger *ledger)
{
	ledger_clear(ledger);
	titles_free(&ledger->titles);
}
