/* Which endpoint has got dearer or slower, apart from how much of the traffic each one has. */
#include "analyze/compare/diff_sections.h"

#include <math.h>

#include "analyze/words.h"
#include "profile/endpoints.h"
#include "profile/stacks.h"
#include "util/units.h"

#define FEWEST_REQUESTS 5 /* for a mean */
#define LEAST_MIX_CHANGE 0.02
#define LEAST_TOTAL_MS 10.0

static const struct endpoint *counterpart(const struct profile *profile, const struct endpoint *of)
{
	return vec_find(each, &profile->requests.endpoints,
			text_is(each->name, of->name) && text_is(each->process, of->process) &&
				text_is(each->protocol, of->protocol) &&
				text_is(each->group, of->group));
}

static double mix_share(const struct profile *profile, const struct endpoint *endpoint)
{
	return endpoint ? fmax(count_value(endpoint->count), 0) / (double)profile->requests.count
			: 0;
}

static bool has_mean(const struct endpoint *endpoint)
{
	return endpoint && endpoint->count >= FEWEST_REQUESTS;
}

/* With its program's name, if another has an endpoint of the same name. */
static struct entry entry_of(const struct comparison *comparison, enum side side,
			     const struct endpoint *endpoint)
{
	bool is_shared = false;

	for (enum side other = 0; other < SIDES; other++)
		is_shared |= vec_find(each, &comparison->sides[other]->requests.endpoints,
				      text_is(each->name, endpoint->name) &&
					      !text_is(each->process, endpoint->process)) != NULL;
	return (struct entry){
		.name = profile_textf(comparison->texts, "%s%s%s",
				      is_shared ? text_or_empty(endpoint->process) : "",
				      is_shared ? ": " : "", text_or_empty(endpoint->name)),
		.unit = DIFF_MS,
		.side = side,
		.least = LEAST_TOTAL_MS / count_value(endpoint->count),
	};
}

static struct entry demand_entry(const struct comparison *comparison, enum side side,
				 const struct endpoint *endpoint)
{
	struct entry entry = entry_of(comparison, side, endpoint);

	entry.reading.value = endpoint->demand_ms;
	entry.reading.error = endpoint->demand_ms_error / SIGMAS_95;
	entry.tolerance.least =
		fmax(CPU_TOLERANCE.least, fmin(comparison->cpu_noise, CPU_TOLERANCE.blind));
	return entry;
}

static double standard_error_ms(const struct endpoint *endpoint)
{
	double squares = 0, count = (double)endpoint->count;

	vec_for_each(bucket, &endpoint->histogram.buckets)
		if (bucket->count > 0)
			squares += (double)bucket->count *
				   pow(bucket->total_ms / (double)bucket->count -
					       endpoint->response_ms.mean,
				       2);
	return sqrt(squares / count) *
	       hypot(1 / sqrt(count), count_value(endpoint->count_error) / SIGMAS_95 / count);
}

static struct entry response_entry(const struct comparison *comparison, enum side side,
				   const struct endpoint *endpoint)
{
	struct entry entry = entry_of(comparison, side, endpoint);

	entry.reading.value = endpoint->response_ms.mean;
	entry.reading.error = standard_error_ms(endpoint);
	entry.tolerance = TAIL_TOLERANCE;
	return entry;
}

static struct entry mix_entry(const struct comparison *comparison, enum side side,
			      const struct endpoint *endpoint)
{
	struct entry entry = entry_of(comparison, side, endpoint);
	double all = (double)comparison->sides[side]->requests.count;
	double share = mix_share(comparison->sides[side], endpoint);

	entry.unit = DIFF_SHARE;
	entry.reading.value = share;
	entry.reading.error = hypot(sqrt(share * fmax(1 - share, 0) / all),
				    count_value(endpoint->count_error) / SIGMAS_95 / all);
	entry.least = LEAST_MIX_CHANGE;
	return entry;
}

/* Each is weighed by the mean of the other's two sides. A new or vanished endpoint is all mix. */
static struct demand_change split_demand(const struct profile *before, const struct profile *after)
{
	double change_ms = after->requests.demand_ms - before->requests.demand_ms;
	double by_mix_ms = 0;

	vec_for_each(old, &before->requests.endpoints) {
		const struct endpoint *new = counterpart(after, old);
		double old_ms = fmax(old->demand_ms, 0);
		double new_ms = new &&isfinite(new->demand_ms) ? new->demand_ms : old_ms;

		by_mix_ms += (mix_share(after, new) - mix_share(before, old)) *
			     (isfinite(old->demand_ms) ? (old_ms + new_ms) / 2 : new_ms);
	}
	vec_for_each(new, &after->requests.endpoints)
		if (!counterpart(before, new))
			by_mix_ms += mix_share(after, new) * fmax(new->demand_ms, 0);
	return (struct demand_change){ true, change_ms - by_mix_ms, by_mix_ms };
}

void diff_endpoints(struct comparison *comparison)
{
	const struct profile *before = comparison->sides[BEFORE], *after = comparison->sides[AFTER];
	struct table demand = { SECTION_ENDPOINT_DEMAND, "D by endpoint",
				.note = "Only endpoints that both sides have. A change in the mix "
					"does not move these." };
	struct table response = {
		SECTION_ENDPOINT_RESPONSE, "R by endpoint",
		.note = "It includes queueing, so a change in the mix or the load can move it."
	};
	struct table mix = { SECTION_ENDPOINT_MIX, "The mix: each endpoint's share of the requests",
			     .note = "The noise is that of counting." };

	if (comparison->basis != PER_REQUEST || !before->requests.endpoints.len ||
	    !after->requests.endpoints.len ||
	    !(endpoints_differ(before) || endpoints_differ(after)))
		return;
	for (enum side side = 0; side < SIDES; side++) {
		vec_for_each(endpoint, &comparison->sides[side]->requests.endpoints) {
			const struct endpoint *other =
				counterpart(comparison->sides[!side], endpoint);

			if (endpoint->count > 0)
				*vec_push(&mix.entries) = mix_entry(comparison, side, endpoint);
			if (!has_mean(endpoint) || !has_mean(other))
				continue;
			*vec_push(&demand.entries) = demand_entry(comparison, side, endpoint);
			*vec_push(&response.entries) = response_entry(comparison, side, endpoint);
		}
	}
	table_finish(comparison, &demand);
	table_finish(comparison, &response);
	table_finish(comparison, &mix);
	comparison->diff->demand_change = split_demand(before, after);
}

/* Real changes come first, and the largest of those. */
static const struct diff_row *largest_change(const struct diff *diff, enum section_id id)
{
	const struct diff_section *section = vec_find(each, &diff->sections, each->id == id);

	return section ? vec_find(row, &section->rows, row->real) : NULL;
}

bool is_only_the_mix(const struct diff *diff)
{
	return largest_change(diff, SECTION_ENDPOINT_MIX) &&
	       !largest_change(diff, SECTION_ENDPOINT_DEMAND) &&
	       !largest_change(diff, SECTION_ENDPOINT_RESPONSE);
}

const char *say_endpoint_changes(const struct comparison *comparison)
{
	struct profile *texts = comparison->texts;
	const struct diff_row *demand = largest_change(comparison->diff, SECTION_ENDPOINT_DEMAND);
	const struct diff_row *response =
		largest_change(comparison->diff, SECTION_ENDPOINT_RESPONSE);
	const struct diff_row *mix = largest_change(comparison->diff, SECTION_ENDPOINT_MIX);
	const struct diff_row *row = demand ?: response;
	const char *text = mix && !demand ? " No endpoint got dearer or cheaper." : "";

	if (row)
		text = profile_textf(texts, "%s %s got %s: %s to %s%s.", text,
				     words_name(texts, row->name, "An endpoint"),
				     demand ? (row->change > 0 ? "dearer" : "cheaper")
					    : (row->change > 0 ? "slower" : "faster"),
				     words_ms(texts, row->before), words_ms(texts, row->after),
				     demand ? " of CPU" : "");
	if (mix)
		text = profile_textf(
			texts, "%s The mix changed: %s went from %.0f%% to %.0f%% of the requests.",
			text, words_name(texts, mix->name, "an endpoint"), 100 * mix->before,
			100 * mix->after);
	return text;
}
