/* Folded stacks, as flame graph tools read them: process;outer;...;inner WEIGHT. */
#include <inttypes.h>
#include <string.h>

#include "profile/stacks.h"
#include "render/stacks/weighted.h"
#include "util/alloc.h"

/* Equal labels share one copy, so most comparisons are of pointers. */
struct labels {
	struct profile pool;
	const char **of_frame;
};

static const char *label(struct labels *labels, const char *name, const char *suffix)
{
	AUTO_FREE char *shown = weighted_name(name && *name ? name : "[unknown]");

	for (char *at = shown; (at = strchr(at, ';'));)
		*at = ':';
	return profile_textf(&labels->pool, "%s%s", shown, suffix);
}

/* The label at `at`, from the left; NULL past the last. */
static const char *part(const struct labels *labels, const struct weighted_stack *row,
			const char *root, size_t at)
{
	size_t head = root ? 2 : 1, frames = row->stack->frames.len;

	if (at < head)
		return at ? root : row->process;
	at -= head;
	if (at < frames)
		return labels->of_frame[row->stack->frames.items[frames - 1 - at]];
	return at == frames ? row->leaf : NULL;
}

static int compare_lines(const void *left, const void *right, void *labels)
{
	const char *left_root = weighted_root(left), *right_root = weighted_root(right);

	for (size_t at = 0;; at++) {
		const char *a = part(labels, left, left_root, at);
		const char *b = part(labels, right, right_root, at);
		int order;

		if (!a || !b)
			return ASCENDING(a != NULL, b != NULL);
		order = a == b ? 0 : strcmp(a, b);
		if (order)
			return order;
	}
}

static void write_line(FILE *out, const struct labels *labels, const struct weighted_stack *row,
		       int64_t weight)
{
	const char *root = weighted_root(row), *text;

	for (size_t at = 0; (text = part(labels, row, root, at)); at++) {
		if (at)
			fputc(';', out);
		fputs(text, out);
	}
	fprintf(out, " %" PRId64 "\n", weight);
}

/* Rounding the running sum keeps the total exact. */
static void write_lines(FILE *out, struct labels *labels, const struct weighted_stacks *stacks,
			int64_t unit)
{
	const struct weighted_stack *rows = stacks->rows.items;
	int64_t sum = 0, written = 0;

	for (size_t i = 0; i < stacks->rows.len && !ferror(out); i++) {
		int64_t due;

		sum += rows[i].weight;
		if (i + 1 < stacks->rows.len && compare_lines(&rows[i], &rows[i + 1], labels) == 0)
			continue;
		due = (sum + unit / 2) / unit;
		if (due > written)
			write_line(out, labels, &rows[i], due - written);
		written = due;
	}
}

void write_folded(FILE *out, const struct profile *profile, const struct stack_source *source)
{
	struct weighted_stacks stacks = weighted_collect(profile, source);
	AUTO_FREE const char **of_frame = xcalloc(profile->frames.len + 1, sizeof(*of_frame));
	struct labels labels = { .of_frame = of_frame };

	for (size_t i = 0; i < profile->frames.len; i++) {
		const struct frame *frame = &profile->frames.items[i];

		of_frame[i] = label(&labels, frame->function,
				    module_is_kernel(frame->module) ? "_[k]" : "");
	}
	vec_for_each(row, &stacks.rows) {
		row->process =
			label(&labels, !row->pid && !*row->process ? "[exited]" : row->process, "");
		row->leaf = row->leaf ? label(&labels, row->leaf, "") : NULL;
	}
	if (stacks.rows.len)
		qsort_r(stacks.rows.items, stacks.rows.len, sizeof(*stacks.rows.items),
			compare_lines, &labels);
	write_lines(out, &labels, &stacks, source->folded_unit);
	profile_free(&labels.pool);
	weighted_free(&stacks);
}
