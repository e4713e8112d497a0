#include "profile/hot_spots.h"

#include <string.h>

#include "profile/stacks.h"
#include "util/alloc.h"
#include "util/prefix.h"

/* Samples that have one function and one place. */
struct part {
	const char *name;
	const struct frame *function, *place;
	double samples, in_kernel, nameless;
};

typedef VEC(struct part) part_list;

static int compare_names(const struct part *a, const struct part *b)
{
	struct frame first = *a->function, second = *b->function;

	first.function = a->name;
	second.function = b->name;
	return frame_compare_functions(&first, &second);
}

/* glibc jumps straight to a variant for the CPU, such as __strlen_avx2, or to an inner half. */
static const char *public_name(const struct frame *frame)
{
	static const char *const names[] = {
		"memchr",    "memcmp",	  "memcpy",   "memmove",    "mempcpy", "memrchr",
		"memset",    "rawmemchr", "stpcpy",   "strcasecmp", "strcat",  "strchr",
		"strchrnul", "strcmp",	  "strcpy",   "strcspn",    "strlen",  "strncasecmp",
		"strncmp",   "strncpy",	  "strnlen",  "strrchr",    "strspn",  "strstr",
		"vfprintf",  "vsnprintf", "vsprintf", "vfscanf",
	};
	const char *name = text_or_empty(frame->function), *stem = after_prefix(name, "__");

	for (size_t i = 0; stem && i < ARRAY_LEN(names); i++) {
		const char *variant = after_prefix(stem, names[i]);

		if (variant && *variant == '_')
			return names[i];
	}
	return name;
}

COMPARISON(by_function_then_place, struct part,
	   compare_names(a, b) ?: frame_compare_lines(a->place, b->place))

/* Only the kernel has been seen if no sample has a user frame. */
static part_list list_parts(const struct profile *profile, bool only_kernel)
{
	part_list parts = { 0 };

	vec_for_each(sample, &profile->cpu_profile.samples) {
		const struct stack *stack = &profile->stacks.items[sample->stack];
		const struct frame *innermost = stack_frame(profile, stack, 0);
		const struct frame *user = stack_user_frame(profile, stack);
		struct part part = { .function = innermost,
				     .place = innermost,
				     .samples = (double)sample->count };

		if (sample->count <= 0 || !(only_kernel ? innermost : user))
			continue;
		if (user) {
			part.place = stack_own_frame(profile, stack);
			part.function = stack_library_call(profile, stack) ?: part.place;
			part.in_kernel = user == innermost ? 0 : part.samples;
			part.nameless = part.function == part.place && user != part.place &&
							!frame_is_hosted(part.place)
						? part.samples
						: 0;
		}
		part.name = public_name(part.function);
		*vec_push(&parts) = part;
	}
	vec_sort(&parts, by_function_then_place);
	return parts;
}

/* Sums the parts of one function, from `*next` on, and moves that past them. */
static struct hot_spot take_spot(const part_list *parts, size_t *next, double all)
{
	const struct part *first = &parts->items[*next], *run = first;
	struct hot_spot spot = { .function = first->name, .place = first->place };
	double run_share = 0;

	for (; *next < parts->len; ++*next) {
		const struct part *part = &parts->items[*next];

		if (compare_names(part, first))
			break;
		if (frame_compare_lines(part->place, run->place)) {
			run = part;
			run_share = 0;
		}
		run_share += part->samples / all;
		if (run_share > spot.place_share) {
			spot.place = part->place;
			spot.place_share = run_share;
		}
		spot.share += part->samples / all;
		spot.kernel_share += part->in_kernel / all;
		spot.nameless_share += part->nameless / all;
	}
	spot.is_called_from_place = frame_compare_functions(spot.place, first->function) != 0;
	return spot;
}

COMPARISON(largest_first, struct hot_spot,
	   DESCENDING(a->share, b->share) ?: strcmp(a->function, b->function))

size_t hot_spots(const struct profile *profile, struct hot_spot *top, size_t max)
{
	AUTO_VEC part_list parts = list_parts(profile, false);
	AUTO_VEC VEC(struct hot_spot) spots = { 0 };
	double all = vec_sum(sample, &profile->cpu_profile.samples,
			     sample->count > 0 ? (double)sample->count : 0);
	size_t count = 0;

	if (!parts.len)
		parts = list_parts(profile, true);
	for (size_t next = 0; next < parts.len;)
		*vec_push(&spots) = take_spot(&parts, &next, all);
	vec_sort(&spots, largest_first);
	for (; count < max && count < spots.len; count++)
		top[count] = spots.items[count];
	return count;
}
