#include "analyze/compare/diff_table.h"

#include <math.h>
#include <string.h>

#include "profile/stacks.h"

/* The chance of any false change in a whole diff, which its sections share equally. */
#define RISK 0.01
#define SECTIONS 11
#define EXACT_TOLERANCE 0.01
/* What the edges of a window can cut off. */
#define LEAST_EVENTS 5

struct pair {
	const struct entry *largest; /* it gives the row its words */
	struct reading readings[SIDES];
	struct tolerance tolerance;
	double least;
};

typedef VEC(struct pair) pair_list;

COMPARISON(by_name, struct entry, strcmp(a->name, b->name) ?: ASCENDING(a->side, b->side))

COMPARISON(by_change, struct diff_row,
	   DESCENDING(a->real, b->real) ?:
	   DESCENDING(fmax(fabs(a->change), -1), fmax(fabs(b->change), -1)) ?:
	   DESCENDING(fmax(fmax(a->before, a->after), -1), fmax(fmax(b->before, b->after), -1)) ?:
	   strcmp(a->name, b->name))

/* Errors add up in full, as the sites of one function are seen in the same bursts. */
static void pair_add(struct pair *pair, const struct entry *entry)
{
	struct reading *sum = &pair->readings[entry->side];

	sum->value += entry->reading.value;
	sum->error += entry->reading.error;
	sum->freedom = entry->reading.freedom;
	sum->weight = fmax(sum->weight, entry->reading.weight);
	pair->tolerance.least = fmax(pair->tolerance.least, entry->tolerance.least);
	pair->tolerance.blind = fmax(pair->tolerance.blind, entry->tolerance.blind);
	pair->least = fmax(pair->least, entry->least);
	if (entry->reading.value > pair->largest->reading.value)
		pair->largest = entry;
}

static pair_list pair_up(struct table *table)
{
	pair_list pairs = { 0 };
	struct pair *pair = NULL;

	if (!table->fixed)
		vec_sort(&table->entries, by_name);
	vec_for_each(entry, &table->entries) {
		if (!pair || strcmp(entry->name, pair->largest->name) != 0) {
			pair = vec_push(&pairs);
			pair->largest = entry;
			for (int side = 0; side < SIDES; side++) {
				pair->readings[side] = table->absent[side];
				pair->readings[side].value = table->missing[side] ? NAN : 0;
			}
		}
		pair_add(pair, entry);
	}
	return pairs;
}

static double larger_total(const struct table *table)
{
	double totals[SIDES] = { 0 };

	vec_for_each(entry, &table->entries)
		totals[entry->side] += fmax(entry->reading.value, 0);
	return fmax(totals[BEFORE], totals[AFTER]);
}

static double noise_of(const struct pair *pair, double limit)
{
	const struct reading *before = &pair->readings[BEFORE], *after = &pair->readings[AFTER];
	double larger = fmax(fabs(before->value), fabs(after->value));
	double chance = noise_between(before, after, limit);

	if (isnan(chance) && !(pair->tolerance.blind > 0))
		return NAN;
	if (isnan(chance))
		chance = pair->tolerance.blind * larger;
	return fmax(hypot(chance, pair->tolerance.least * larger), pair->least);
}

static enum change verdict_of(const struct diff_row *row)
{
	if (isnan(row->change))
		return CHANGE_UNMEASURED;
	if (row->real)
		return row->change > 0 ? CHANGE_UP : CHANGE_DOWN;
	return isfinite(row->noise) || row->change == 0 ? CHANGE_SAME : CHANGE_UNSURE;
}

static double finite_or_nan(double value)
{
	return isfinite(value) ? value : NAN;
}

static struct diff_row judge(const struct pair *pair, double limit)
{
	struct diff_row row = {
		.name = pair->largest->name,
		.where = text_or_empty(pair->largest->where),
		.unit = pair->largest->unit,
		.before = finite_or_nan(pair->readings[BEFORE].value),
		.after = finite_or_nan(pair->readings[AFTER].value),
	};

	row.change = finite_or_nan(row.after - row.before);
	row.relative = finite_or_nan(row.change / row.before);
	row.noise = isnan(row.change) ? NAN : finite_or_nan(noise_of(pair, limit));
	row.real = fabs(row.change) > row.noise;
	row.verdict = verdict_of(&row);
	return row;
}

static const char *note_of(const struct comparison *comparison, const struct table *table)
{
	const char *before = table->missing[BEFORE], *after = table->missing[AFTER];

	if (!before && !after)
		return table->note;
	if (before && after && strcmp(before, after) != 0)
		return profile_textf(comparison->texts, "Not measured before (%s) or after (%s).",
				     before, after);
	return profile_textf(comparison->texts, "Not measured %s: %s.",
			     before && after ? "on either side"
			     : before	     ? "before"
					     : "after",
			     before ?: after);
}

const struct diff_section *table_finish(const struct comparison *comparison, struct table *table)
{
	struct diff_section *section = vec_push(&comparison->diff->sections);
	AUTO_VEC pair_list pairs = pair_up(table);
	double limit = noise_limit(RISK / SECTIONS, pairs.len);
	double least = table->least_of_total * larger_total(table);

	*section = (struct diff_section){ .id = table->id,
					  .title = table->title,
					  .note = note_of(comparison, table) };
	vec_for_each(pair, &pairs) {
		pair->least = fmax(pair->least, least);

		struct diff_row row = judge(pair, limit);

		if (table->fixed || row.before > 0 || row.after > 0)
			*vec_push(&section->rows) = row;
	}
	if (!table->fixed)
		vec_sort(&section->rows, by_change);
	vec_free(&table->entries);
	return section;
}

double row_noise_share(const struct diff_row *row)
{
	return fmax(finite_or_nan(row->noise / fmax(row->before, row->after)), 0);
}

const char *table_title(const struct comparison *comparison, const char *what)
{
	if (comparison->basis == PER_RUN)
		return profile_textf(comparison->texts, "%s, in total", what);
	return profile_textf(comparison->texts, "%s, per %s", what, basis_names[comparison->basis]);
}

struct entry counted_entry(const struct comparison *comparison, enum side side, double amount,
			   double each)
{
	double divisor = comparison->divisors[side];

	return (struct entry){
		.unit = DIFF_COUNT,
		.side = side,
		.reading.value = amount / divisor,
		/* A rate follows the pace of the work. */
		.tolerance.least = comparison->basis == PER_SECOND
					   ? fmax(comparison->cpu_noise, EXACT_TOLERANCE)
					   : EXACT_TOLERANCE,
		.least = LEAST_EVENTS * each / divisor,
	};
}
