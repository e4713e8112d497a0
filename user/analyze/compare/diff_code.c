/* The parts of a diff that name code: functions, waits and allocation sites. */
#include "analyze/compare/diff_sections.h"

#include <math.h>
#include <string.h>

#include "profile/stacks.h"
#include "profile/waits.h"
#include "util/alloc.h"
#include "util/units.h"

#define NORMAL_95 1.96
#define LEAST_WAIT_SHARE 0.02
#define LEAST_WAIT_MS 10.0
/* Assumed for a sampled heap that saw no call, and so does not show its own. */
#define UNSEEN_SCALE 100
#define RUST_HASH_DIGITS 16

/* Without the marks that a compiler puts on its copies of a function, which change by build. */
static size_t stable_length(const char *name)
{
	static const char *const marks[] = { ".isra.", ".constprop.", ".part.",	 ".lto_priv.",
					     ".llvm.", ".cold.",      " [clone " };
	size_t length = strlen(name), hash = strlen("::h") + RUST_HASH_DIGITS;

	if (length > hash && strncmp(name + length - hash, "::h", 3) == 0 &&
	    strspn(name + length - RUST_HASH_DIGITS, "0123456789abcdef") == RUST_HASH_DIGITS)
		length -= hash;
	if (length > strlen(".cold") && strcmp(name + length - strlen(".cold"), ".cold") == 0)
		length -= strlen(".cold");
	for (size_t i = 0; i < ARRAY_LEN(marks); i++) {
		const char *mark = memmem(name, length, marks[i], strlen(marks[i]));

		if (mark && mark > name)
			length = mark - name;
	}
	return length;
}

/* Code without a symbol is named by its offset, so all of one file's is taken together. */
static const char *stable_name(const struct comparison *comparison, const char *function)
{
	const char *name = text_or_empty(function), *offset = strstr(name, "+0x");

	if (!*name || strncmp(name, "0x", 2) == 0)
		return "[unnamed]";
	if (offset)
		return profile_textf(comparison->texts, "[unnamed in %.*s]", (int)(offset - name),
				     name);
	return profile_textf(comparison->texts, "%.*s", (int)stable_length(name), name);
}

/* From the samples, since the profile's table of functions keeps only the largest. */
static int64_t *samples_by_frame(const struct profile *profile, double *total)
{
	int64_t *counts = xcalloc(profile->frames.len + 1, sizeof(*counts));

	vec_for_each(sample, &profile->cpu_profile.samples) {
		const struct stack *stack = &profile->stacks.items[sample->stack];
		const struct frame *frame =
			stack_frame(profile, stack, stack_running_depth(profile, stack));

		*total += (double)sample->count;
		if (frame)
			counts[frame - profile->frames.items] += sample->count;
	}
	return counts;
}

static void add_functions(const struct comparison *comparison, enum side side, bool timed,
			  struct table *table)
{
	const struct profile *profile = comparison->sides[side];
	double total = 0;
	AUTO_FREE int64_t *counts = samples_by_frame(profile, &total);
	double whole = timed ? profile->cpu.seconds * MS_PER_S / comparison->divisors[side] : 1;
	double weight = whole / total;

	if (!(total > 0))
		table->missing[side] = "no stack was sampled";
	table->absent[side].weight = weight;
	for (size_t i = 0; i < profile->frames.len; i++) {
		if (!counts[i])
			continue;
		*vec_push(&table->entries) = (struct entry){
			.name = stable_name(comparison, profile->frames.items[i].function),
			.where = path_tail(profile->frames.items[i].module),
			.unit = timed ? DIFF_MS : DIFF_SHARE,
			.side = side,
			.reading = { .value = (double)counts[i] * weight, .weight = weight },
			.tolerance.least = timed ? comparison->cpu_noise : 0,
		};
	}
}

void diff_functions(struct comparison *comparison)
{
	const char *events[SIDES] = { text_or_empty(comparison->sides[BEFORE]->cpu_profile.event),
				      text_or_empty(comparison->sides[AFTER]->cpu_profile.event) };
	const char *event = *events[BEFORE] ? events[AFTER] : "";
	struct table table = {
		.id = SECTION_FUNCTIONS,
		.title = *event ? profile_textf(comparison->texts, "Share of %.32s by function",
						event)
				: table_title(comparison, "CPU by function"),
		.note = "Sampled; a function includes the kernel's work beneath it. The noise is "
			"from the sample counts.",
	};

	for (enum side side = 0; side < SIDES; side++) {
		if (strcmp(events[side], event) == 0)
			add_functions(comparison, side, !*event, &table);
		else
			table.missing[side] = profile_textf(
				comparison->texts, "its samples follow %.32s", events[side]);
	}
	table_finish(comparison, &table);
}

/* Its object is no part of its name: addresses, ports and temporary files change by run. */
static const char *wait_name(const struct comparison *comparison, const struct wait *wait)
{
	const char *syscall = text_or_empty(wait->syscall);
	bool placed = *text_or_empty(wait->function);

	return profile_textf(comparison->texts, "%s%s%s%s%s", phase_name(wait_reason_of(wait)),
			     *syscall ? ": " : "", syscall, placed ? " in " : "",
			     placed ? stable_name(comparison, wait->function) : "");
}

static struct entry wait_entry(const struct comparison *comparison, enum side side,
			       const struct wait *wait)
{
	double divisor = comparison->divisors[side];
	double ms = comparison->basis == PER_REQUEST ? wait->ms_per_request
						     : wait->seconds * MS_PER_S / divisor;
	bool windowed = comparison->basis != PER_RUN && wait->count > 0;

	return (struct entry){
		.name = wait_name(comparison, wait),
		.where = wait->object,
		.unit = DIFF_MS,
		.side = side,
		.reading = { .value = ms, .weight = windowed ? ms / (double)wait->count : 0 },
		.tolerance.least =
			fmax(comparison->state_noise[wait_reason_of(wait)], WAIT_TOLERANCE.least),
		.least = LEAST_WAIT_MS / divisor,
	};
}

/* What a wait is compared with: the response time, or all the time that threads are not idle. */
static double active_ms(const struct comparison *comparison, enum side side)
{
	const struct profile *profile = comparison->sides[side];
	const struct time_split *time = &profile->time;

	if (comparison->basis == PER_REQUEST)
		return profile->requests.response_ms.mean;
	return (time->on_cpu_s + time->runnable_s + time->throttled_s + time->blocked_s) *
	       MS_PER_S / comparison->divisors[side];
}

void diff_waits(struct comparison *comparison)
{
	struct table table = {
		.id = SECTION_WAITS,
		.title = table_title(comparison, "Waits"),
		.note = "Idle waits are left out. The noise is that of the wait's state, and of "
			"its count.",
	};

	for (enum side side = 0; side < SIDES; side++) {
		const struct profile *profile = comparison->sides[side];

		if (!profile->waits.len && !(profile->time.blocked_s * MS_PER_S < LEAST_WAIT_MS))
			table.missing[side] = "the profile lists no waits";
		vec_for_each(wait, &profile->waits) {
			if (wait->idle)
				continue;

			struct entry entry = wait_entry(comparison, side, wait);

			entry.least =
				fmax(entry.least, LEAST_WAIT_SHARE * active_ms(comparison, side));
			*vec_push(&table.entries) = entry;
		}
	}
	table_finish(comparison, &table);
}

static const char *why_no_heap(const struct profile *profile)
{
	if (profile->heap.mode > HEAP_MODE_OFF && profile->heap.count != UNKNOWN_COUNT)
		return NULL;
	return profile_why_unavailable(profile, "heap.count") ?: "the heap was not probed";
}

static struct entry heap_entry(const struct comparison *comparison, enum side side,
			       const struct heap_site *site, bool bytes)
{
	const struct heap *heap = &comparison->sides[side]->heap;
	double divisor = comparison->divisors[side];
	double amount = count_value(bytes ? site->bytes : site->count);
	double each = bytes ? amount / fmax(count_value(site->count), 1) : 1;
	struct entry entry = counted_entry(comparison, side, amount, each);

	entry.name = stable_name(comparison, site->function);
	entry.where = path_tail(site->file);
	entry.unit = bytes ? DIFF_BYTES : DIFF_COUNT;
	if (heap->mode == HEAP_MODE_SAMPLED) {
		double error = count_value(bytes ? site->bytes_error : site->count_error);
		double scale = heap->observed > 0
				       ? fmax(count_value(heap->count) / (double)heap->observed, 1)
				       : UNSEEN_SCALE;

		entry.reading.error = error / NORMAL_95 / divisor;
		entry.reading.weight = each * scale / divisor;
		entry.tolerance.least = fmax(entry.tolerance.least, CPU_TOLERANCE.least);
	}
	return entry;
}

static void add_heap(const struct comparison *comparison, enum side side, bool bytes,
		     struct table *table)
{
	const struct heap *heap = &comparison->sides[side]->heap;
	const struct heap_site all = { .function = "[all sites]",
				       .count = heap->count,
				       .bytes = heap->bytes,
				       .count_error = heap->count_error,
				       .bytes_error = heap->bytes_error };
	struct entry total = heap_entry(comparison, side, &all, bytes);

	*vec_push(&table->entries) = total;
	table->absent[side].weight = total.reading.weight;
	vec_for_each(site, &heap->sites)
		*vec_push(&table->entries) = heap_entry(comparison, side, site, bytes);
	if (heap->mode == HEAP_MODE_SAMPLED)
		table->note = "Sampled. The noise is from the estimates' error bars.";
}

void diff_heap(struct comparison *comparison)
{
	for (int bytes = 0; bytes <= 1; bytes++) {
		struct table table = {
			.id = bytes ? SECTION_ALLOCATED_BYTES : SECTION_ALLOCATIONS,
			.title = table_title(comparison, bytes ? "Bytes allocated" : "Allocations"),
			.note = COUNTED_NOTE,
			.least_of_total = LEAST_COUNT_SHARE / 2, /* the sum has each site twice */
		};

		for (enum side side = 0; side < SIDES; side++) {
			table.missing[side] = why_no_heap(comparison->sides[side]);
			if (!table.missing[side])
				add_heap(comparison, side, bytes, &table);
		}
		table_finish(comparison, &table);
	}
}
