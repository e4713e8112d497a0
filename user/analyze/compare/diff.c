#include "analyze/compare/diff.h"

#include <ctype.h>
#include <math.h>

#include "analyze/compare/diff_sections.h"
#include "analyze/words.h"
#include "profile/stacks.h"
#include "util/alloc.h"

#define LOAD_RATIO 1.25
#define LEAST_PART 0.1 /* of a run's change, to be named beside it */

static bool has_requests(const struct profile *profile)
{
	return profile->requests.seen && profile->requests.count > 0;
}

/* The whole machine's CPU time is not spent on its requests. */
static enum basis basis_of(const struct profile *before, const struct profile *after)
{
	if (before->target.kind == TARGET_SYSTEM || after->target.kind == TARGET_SYSTEM)
		return PER_SECOND;
	if (has_requests(before) && has_requests(after))
		return PER_REQUEST;
	if (before->target.kind == TARGET_COMMAND && after->target.kind == TARGET_COMMAND)
		return PER_RUN;
	return PER_SECOND;
}

static double divisor_of(const struct profile *profile, enum basis basis)
{
	if (basis == PER_REQUEST)
		return (double)profile->requests.count;
	return basis == PER_SECOND ? profile->window.seconds : 1;
}

static struct diff_side side_of(const struct profile *profile)
{
	return (struct diff_side){
		.file = "",
		.target = text_or_empty(profile->target.name),
		.seconds = profile->window.seconds,
		.cores = profile->cpu.cores,
		.requests = has_requests(profile) ? profile->requests.count : UNKNOWN_COUNT,
		.verdict = { profile->verdict.kind, text_or_empty(profile->verdict.text),
			     profile->verdict.health },
	};
}

#define warn(comparison, ...)                                                                      \
	(*vec_push(&(comparison)->diff->warnings) = profile_textf((comparison)->texts, __VA_ARGS__))

static void warn_if_unequal(const struct comparison *comparison, const char *what,
			    const char *before, const char *after)
{
	if (!text_is(before, after))
		warn(comparison, "The %s differs: %s before, %s after.", what,
		     words_name(comparison->texts, before, "none"),
		     words_name(comparison->texts, after, "none"));
}

static void warn_of_load(const struct comparison *comparison)
{
	const struct requests *before = &comparison->sides[BEFORE]->requests;
	const struct requests *after = &comparison->sides[AFTER]->requests;

	if (before->seen != after->seen)
		warn(comparison, "There were no requests %s, so nothing is compared per request.",
		     before->seen ? "after" : "before");
	if (!before->seen || !after->seen)
		return;
	warn_if_unequal(comparison, "source of requests",
			enum_name(request_source_names, before->source),
			enum_name(request_source_names, after->source));
	warn_if_unequal(comparison, "unit of work", enum_name(request_unit_names, before->unit),
			enum_name(request_unit_names, after->unit));
	if (fmax(before->per_second, after->per_second) >
	    LOAD_RATIO * fmin(before->per_second, after->per_second))
		warn(comparison,
		     "The load differs: %.0f a second before, %.0f after. Unless the clients only "
		     "kept pace with the server, that alone can move R, D and the waits.",
		     before->per_second, after->per_second);
}

static void warn_of_setup(const struct comparison *comparison)
{
	const struct profile *before = comparison->sides[BEFORE], *after = comparison->sides[AFTER];

	warn_if_unequal(comparison, "target", before->target.name, after->target.name);
	warn_if_unequal(comparison, "kind of target",
			enum_name(target_kind_names, before->target.kind),
			enum_name(target_kind_names, after->target.kind));
	if (fabs(before->cpu.cores - after->cpu.cores) > 0.01)
		warn(comparison, "The cores differ: %.3g before, %.3g after. U is a share of them.",
		     before->cpu.cores, after->cpu.cores);
	warn_if_unequal(comparison, "--heap mode", enum_name(heap_mode_names, before->heap.mode),
			enum_name(heap_mode_names, after->heap.mode));
	warn_if_unequal(comparison, "--syscalls mode",
			enum_name(syscalls_mode_names, before->syscalls_mode),
			enum_name(syscalls_mode_names, after->syscalls_mode));
	warn_if_unequal(comparison, "--event", before->cpu_profile.event, after->cpu_profile.event);
	for (enum side side = 0; side < SIDES; side++) {
		const struct profile *profile = comparison->sides[side];
		const char *when = side == BEFORE ? "before" : "after";

		if (profile->verdict.kind == VERDICT_STARVED)
			warn(comparison,
			     "The target was short of CPUs %s, which stretches its times.", when);
		if (comparison->basis == PER_RUN && profile->window.ended_by != ENDED_BY_NONE &&
		    profile->window.ended_by != ENDED_BY_EXIT)
			warn(comparison, "The profile %s ended early, so its totals are partial.",
			     when);
	}
}

/* "fell 48%". */
static const char *say_change(struct profile *texts, const struct diff_row *row)
{
	if (isnan(row->relative))
		return "rose from nothing";
	if (row->relative >= 1)
		return profile_textf(texts, "rose to %.3g times what it was", row->relative + 1);
	return profile_textf(texts, "%s %.0f%%", row->change > 0 ? "rose" : "fell",
			     fabs(row->relative) * 100);
}

/* The function or wait that moved most in the direction of `lead`; both are in milliseconds. */
static const char *say_cause(const struct comparison *comparison, const struct diff_row *lead)
{
	const struct diff_row *largest = NULL;

	vec_for_each(section, &comparison->diff->sections) {
		if (section->id != SECTION_FUNCTIONS && section->id != SECTION_WAITS)
			continue;
		vec_for_each(row, &section->rows)
			if (row->real && row->unit == DIFF_MS && row->verdict == lead->verdict &&
			    (!largest || fabs(row->change) > fabs(largest->change)))
				largest = row;
	}
	/* No queue magnifies a run's small change, as one can a request's. */
	if (!largest || (comparison->basis == PER_RUN &&
			 fabs(largest->change) < LEAST_PART * fabs(lead->change)))
		return "";
	return profile_textf(comparison->texts, "; the largest %s is in %s (%s to %s)",
			     lead->change > 0 ? "rise" : "fall",
			     words_name(comparison->texts, largest->name, "unnamed"),
			     words_ms(comparison->texts, largest->before),
			     words_ms(comparison->texts, largest->after));
}

/* The figures that decide the outcome. X and U do not: they follow the load. */
static const struct {
	const char *row, *words;
} costs[] = {
	{ "elapsed time", "elapsed time" },
	{ "CPU time", "CPU time" },
	{ "CPU time per second", "CPU time per second" },
	{ "D CPU per request", "CPU per request" },
	{ "R response time", "response time" },
	{ "R p99", "p99" },
};

static bool conclude_from_costs(const struct comparison *comparison)
{
	struct diff *diff = comparison->diff;
	const struct diff_row *lead = NULL;
	const char *clauses = "";
	int rose = 0, fell = 0;

	for (size_t i = 0; i < ARRAY_LEN(costs); i++) {
		const struct diff_row *row = vec_find(each, &diff->sections.items->rows,
						      text_is(each->name, costs[i].row));

		/* A third clause is worth its words only if it points the other way. */
		if (!row || !row->real || (row->change > 0 ? rose : fell) >= 2)
			continue;
		clauses = profile_textf(comparison->texts, "%s%s%s %s", clauses,
					*clauses ? " and " : "", costs[i].words,
					say_change(comparison->texts, row));
		lead = lead ?: row;
		rose += row->change > 0;
		fell += row->change < 0;
	}
	if (!lead)
		return false;
	diff->outcome = rose && fell ? DIFF_MIXED : rose ? DIFF_WORSE : DIFF_BETTER;
	/* More CPU may be more work done, or other work. */
	if (comparison->basis == PER_SECOND || is_only_the_mix(diff))
		diff->outcome = DIFF_CHANGED;
	diff->summary =
		profile_textf(comparison->texts, "%c%s%s.", toupper((unsigned char)*clauses),
			      clauses + 1, say_cause(comparison, lead));
	return true;
}

static bool conclude_from_details(const struct comparison *comparison)
{
	const struct diff_section *home = NULL;
	const struct diff_row *first = NULL;
	size_t count = 0;

	vec_for_each(section, &comparison->diff->sections) {
		vec_for_each(row, &section->rows) {
			if (row->real && !count++) {
				home = section;
				first = row;
			}
		}
	}
	if (!first || !home)
		return false;
	comparison->diff->outcome = DIFF_CHANGED;
	comparison->diff->summary = profile_textf(
		comparison->texts,
		"No change in overall cost stands out from the noise, but %s%s %s%s.",
		words_name(comparison->texts, first->name, "unnamed"),
		home == comparison->diff->sections.items
			? ""
			: profile_textf(comparison->texts, " (%s)", section_id_names[home->id]),
		say_change(comparison->texts, first),
		count > 1 ? profile_textf(comparison->texts, ", among %zu changes", count) : "");
	return true;
}

static void conclude(const struct comparison *comparison)
{
	struct diff *diff = comparison->diff;

	if (conclude_from_costs(comparison) || conclude_from_details(comparison))
		return;
	if (comparison->cpu_noise > 0 && comparison->cpu_noise < 1) {
		diff->outcome = DIFF_SAME;
		diff->summary = profile_textf(comparison->texts,
					      "No change stands out from the noise, which could "
					      "hide %.0f%% of the CPU time.",
					      comparison->cpu_noise * 100);
	} else {
		diff->outcome = DIFF_UNSURE;
		diff->summary = "No change stands out, but these profiles are too short, idle or "
				"uneven to show one in CPU time.";
	}
}

struct diff diff_profiles(struct profile *before, struct profile *after)
{
	static void (*const parts[])(struct comparison *) = {
		diff_headline, diff_states,   diff_functions, diff_waits,
		diff_heap,     diff_syscalls, diff_counters,  diff_endpoints,
	};
	enum basis basis = basis_of(before, after);
	struct diff diff = { .basis = basis, .before = side_of(before), .after = side_of(after) };
	struct comparison comparison = {
		.sides = { before, after },
		.texts = after,
		.basis = basis,
		.divisors = { divisor_of(before, basis), divisor_of(after, basis) },
		.diff = &diff,
	};

	for (size_t i = 0; i < ARRAY_LEN(parts); i++)
		parts[i](&comparison);
	warn_of_setup(&comparison);
	warn_of_load(&comparison);
	conclude(&comparison);
	diff.summary =
		profile_textf(after, "%s%s", diff.summary, say_endpoint_changes(&comparison));
	return diff;
}
