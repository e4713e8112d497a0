#include "collect/signals/endpoints/rows.h"

#include <math.h>
#include <sys/param.h>

#include "util/units.h"

#define NAMES_OF_A_PROCESS 200
#define UNSEEN_SHARE 0.01 /* of a port's requests; less is what the window's edges cut */

/* Texts are interned, so equal ones have equal addresses. */
struct row_key {
	const char *process, *group, *protocol, *name;
	uint64_t nameless;
};

struct draft {
	struct row_key key;
	uint32_t number; /* in `keys` */
	double busy_ms;
	int64_t row;
};

struct report {
	const struct ledger *ledger;
	const struct perfbpf_bpf *bpf;
	struct profile *profile;
	struct key_table keys;
	VEC(struct draft) drafts;
};

static const struct account_key *key_at(const struct ledger *ledger, size_t account)
{
	return key_table_at(&ledger->account_keys, account);
}

static const char *service_name(const struct report *report, struct title_book *service)
{
	uint32_t key = (uint32_t)service->key;

	if (!service->name[0])
		bpf_map_lookup_elem(bpf_map__fd(report->bpf->maps.service_names), &key,
				    service->name);
	return profile_text(report->profile, service->name);
}

static struct row_key nameless_key(struct profile *profile, enum nameless why)
{
	const char *none = profile_text(profile, "");

	return (struct row_key){ none, none, none, profile_text(profile, nameless_rows[why].name),
				 why };
}

static struct row_key key_of_title(const struct report *report, const struct title *title)
{
	struct profile *profile = report->profile;

	if (title->nameless >= NAMELESS_UNKNOWN_REQUEST)
		return nameless_key(profile, title->nameless);
	const char *name = service_name(report, title->book);
	const struct process *process =
		vec_find(each, &profile->processes, each->pid == PID_OF(title->book->process_id))
			?: vec_find(each, &profile->processes, each->name == name);

	return (struct row_key){ name, profile_text(profile, process ? process->group : ""),
				 profile_text(profile, title->protocol), title_name(title, profile),
				 title->nameless };
}

static uint32_t draft_for(struct report *report, struct row_key key)
{
	uint32_t index = key_table_add(&report->keys, &key);

	if (index == report->drafts.len)
		*vec_push(&report->drafts) = (struct draft){ key, index, .row = NO_ENDPOINT };
	return index;
}

static int64_t port_number(uint32_t port)
{
	return port & PORT_UNIX ? 0 : port;
}

/* What the accounts of one port lack of the kernel side's count, and what they have by a sample. */
struct balance {
	int64_t port;
	double counted, exact, sampled;
	double draws, tick_ms;
};

typedef VEC(struct balance) balance_list;

static struct balance *balance_of(balance_list *balances, int64_t port)
{
	struct balance *balance =
		vec_find(each, balances, each->port == port) ?: vec_push(balances);

	balance->port = port;
	return balance;
}

static balance_list balance_ports(const struct report *report)
{
	const struct ledger *ledger = report->ledger;
	balance_list balances = { 0 };

	vec_for_each(port, &report->profile->requests.ports)
		balance_of(&balances, port->port)->counted += (double)port->count;
	for (size_t i = 0; i < ledger->accounts.len; i++) {
		struct balance *balance =
			balance_of(&balances, port_number(key_at(ledger, i)->port));

		*(key_at(ledger, i)->sampled ? &balance->sampled : &balance->exact) +=
			(double)histogram_count(&ledger->accounts.items[i].histogram);
		balance->tick_ms = (double)report->bpf->rodata->settings.jiffy_ns / NS_PER_MS;
		balance->draws +=
			key_at(ledger, i)->sampled ? (double)ledger->accounts.items[i].draws : 0;
	}
	return balances;
}

static double scale_of(const struct balance *balance, bool sampled)
{
	return sampled && balance->sampled > 0
		       ? fmax(balance->counted - balance->exact, 0) / balance->sampled
		       : 1;
}

static double busy_ms(const struct response_histogram *histogram)
{
	double ms = 0;

	vec_for_each(bucket, &histogram->buckets) {
		ms += bucket->total_ms;
		for (int phase = 0; phase < PHASES; phase++)
			ms -= bucket->queued_ms[phase];
	}
	return ms;
}

static int rank_of(const struct draft *draft)
{
	return draft->key.nameless >= NAMELESS_TOO_MANY ? (int)draft->key.nameless : 0;
}

COMPARISON(busiest_first, struct draft,
	   ASCENDING(rank_of(a), rank_of(b)) ?: DESCENDING(a->busy_ms, b->busy_ms)
						   ?: ASCENDING(a->number, b->number))

static int64_t add_row(struct profile *profile, const struct row_key *key)
{
	const struct nameless_row *nameless = &nameless_rows[key->nameless];

	*vec_push(&profile->requests.endpoints) = (struct endpoint){
		.name = key->name,
		.protocol = key->protocol,
		.kind = key->nameless ? nameless->kind : ENDPOINT_NAMED,
		.why = profile_text(profile, nameless->why),
		.process = key->process,
		.group = key->group,
	};
	return (int64_t)profile->requests.endpoints.len - 1;
}

/* Returns the row of each draft, by its number. */
static int64_t *lay_out_rows(struct report *report)
{
	struct profile *profile = report->profile;
	int64_t *row_of = xcalloc(report->drafts.len + 1, sizeof(*row_of));
	struct key_table processes = KEY_TABLE(struct row_key, NO_INDEX);
	AUTO_VEC VEC(struct {
		size_t names;
		int64_t other;
	}) listed = { 0 };

	vec_sort(&report->drafts, busiest_first);
	for (int pass = 0; pass < 2; pass++) {
		vec_for_each(draft, &report->drafts) {
			struct row_key other = nameless_key(profile, NAMELESS_TOO_MANY);

			other.process = draft->key.process;
			other.group = draft->key.group;
			uint32_t index = key_table_add(&processes, &other);

			if (index == listed.len)
				vec_push(&listed)->other = NO_ENDPOINT;
			__typeof__(listed.items) process = must(&listed.items[index]);

			if (!pass && !rank_of(draft) && process->names++ < NAMES_OF_A_PROCESS)
				draft->row = add_row(profile, &draft->key);
			if (pass && draft->key.nameless > NAMELESS_TOO_MANY)
				draft->row = add_row(profile, &draft->key);
			if (pass && draft->row == NO_ENDPOINT && process->other == NO_ENDPOINT)
				process->other = add_row(profile, &other);
			row_of[draft->number] =
				draft->row == NO_ENDPOINT ? process->other : draft->row;
		}
	}
	key_table_free(&processes);
	return row_of;
}

/* Beside those that were sure to be counted, there may be quick ones that no draw has hit. */
static double variance_of_unseen(const struct response_histogram *seen,
				 const struct balance *balance)
{
	double unseen = balance->counted - balance->exact, count = (double)histogram_count(seen);
	double per_draw = fmax(unseen, 0) / (balance->draws + 1);

	if (!count || (!balance->draws && unseen <= UNSEEN_SHARE * balance->counted + 1))
		return 0;
	double quick = count * fmax(balance->tick_ms / histogram_distribution(seen).mean - 1, 0);

	return per_draw * fmin(per_draw, quick);
}

static void add_account(struct endpoint *row, struct account *sum, const struct account *account,
			const struct balance *balance, bool sampled)
{
	double scale = scale_of(balance, sampled);
	/* The sum of a port's accounts is known, so one that has nearly all of it errs little. */
	double rest = sampled ? 1 - (double)histogram_count(&account->histogram) /
						fmax(balance->sampled, 1)
			      : 0;

	histogram_add_scaled(&row->histogram, &account->histogram, scale);
	sum->judged += scale * account->judged;
	sum->errors += scale * account->errors;
	sum->variance += rest * scale * scale * account->variance;
	if (!sampled)
		sum->variance += variance_of_unseen(&account->histogram, balance);
	sum->traced += account->traced;
	sum->whole += account->whole;
	sum->with_tasks += account->with_tasks;
	sum->cpu_s += account->cpu_s;
	sum->cpu_squares += account->cpu_squares;
	sum->unsure_s += account->unsure_s;
	sum->unanswered_cpu_s += account->unanswered_cpu_s;
}

static void finish_row(struct endpoint *row, const struct account *sum)
{
	double count = (double)(row->count += histogram_count(&row->histogram));
	double mean_s = sum->cpu_s / sum->whole, traced = (double)sum->traced;
	double spread_s = sqrt(fmax(sum->cpu_squares / sum->whole - mean_s * mean_s, 0));

	row->count_error = (int64_t)ceil(SIGMAS_95 * sqrt(sum->variance));
	row->errors = sum->judged > 0 ? llround(count * sum->errors / sum->judged) : UNKNOWN_COUNT;
	row->response_ms = histogram_distribution(&row->histogram);
	row->slow_from_ms = histogram_slow_from_ms(&row->histogram);
	row->traced = (struct traced_work){
		.count = sum->traced,
		.share = count > 0 ? fmin(sum->whole / count, 1) : 0,
		.in_tasks = 2 * sum->with_tasks > sum->whole,
		.demand_ms = mean_s * MS_PER_S,
		.demand_ms_error = SIGMAS_95 * spread_s * MS_PER_S *
				   sqrt(fmax(1 - traced / count, 0) / traced),
		.unsure_share = sum->cpu_s > 0 ? sum->unsure_s / sum->cpu_s : 0,
		.unanswered_cpu_s = sum->unanswered_cpu_s,
	};
}

static void lend_waits(const struct report *report, const int64_t *rows, struct reading *reading)
{
	const struct ledger *ledger = report->ledger;

	for (size_t i = 0; i < ledger->waits.len; i++) {
		const struct wait_key *key = key_table_at(&ledger->wait_keys, i);
		const __u64 *ns = ledger->waits.items[i].ns;

		*vec_push(&reading->endpoint_waits) = (struct bucket_share){
			rows[key->account],
			key->share.bucket,
			{ { ns[STAGE_QUEUED], ns[STAGE_SERVED] },
			  key->share.cause,
			  key->share.phase },
		};
	}
}

int64_t *rows_report(const struct ledger *ledger, const struct perfbpf_bpf *bpf,
		     struct reading *reading)
{
	struct profile *profile = reading->profile;
	struct report report = { ledger, bpf, profile, KEY_TABLE(struct row_key, NO_INDEX), { 0 } };
	AUTO_VEC balance_list balances = balance_ports(&report);
	int64_t *rows = xcalloc(ledger->accounts.len + 1, sizeof(*rows));
	double unseen =
		vec_sum(each, &balances,
			!each->sampled && each->exact < (1 - UNSEEN_SHARE) * each->counted - 1
				? each->counted - each->exact
				: 0);

	for (size_t i = 0; i < ledger->accounts.len; i++) {
		const struct account_key *key = key_at(ledger, i);

		rows[i] = draft_for(&report,
				    key_of_title(&report, ledger->titles.all.items[key->title]));
		report.drafts.items[rows[i]].busy_ms +=
			scale_of(balance_of(&balances, port_number(key->port)), key->sampled) *
			busy_ms(&ledger->accounts.items[i].histogram);
	}
	uint32_t untraced = unseen > 0 && !reading->for_caller
				    ? draft_for(&report, nameless_key(profile, NAMELESS_NOT_TRACED))
				    : NO_INDEX;

	draft_for(&report, nameless_key(profile, NAMELESS_UNKNOWN_REQUEST));
	draft_for(&report, nameless_key(profile, NAMELESS_NO_REQUEST));
	AUTO_FREE int64_t *row_of = lay_out_rows(&report);
	struct endpoint *endpoints = profile->requests.endpoints.items;
	AUTO_FREE struct account *sums = xcalloc(profile->requests.endpoints.len, sizeof(*sums));

	for (size_t i = 0; i < ledger->accounts.len; i++) {
		rows[i] = row_of[rows[i]];
		add_account(&endpoints[rows[i]], &sums[rows[i]], &ledger->accounts.items[i],
			    balance_of(&balances, port_number(key_at(ledger, i)->port)),
			    key_at(ledger, i)->sampled);
	}
	if (untraced != NO_INDEX)
		endpoints[row_of[untraced]].count = llround(unseen);
	vec_for_each(row, &profile->requests.endpoints)
		finish_row(row, &sums[row - endpoints]);
	lend_waits(&report, rows, reading);
	key_table_free(&report.keys);
	vec_free(&report.drafts);
	return rows;
}
