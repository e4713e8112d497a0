#include "analyze/derive/frame_keys.h"

#include "profile/stacks.h"
#include "util/alloc.h"

static int compare_sites(const void *left, const void *right, void *frames)
{
	const struct frame *a = (struct frame *)frames + *(const size_t *)left;
	const struct frame *b = (struct frame *)frames + *(const size_t *)right;

	return frame_compare_lines(a, b);
}

struct frame_key *frame_keys_of(const struct profile *profile)
{
	struct frame *frames = profile->frames.items;
	size_t len = profile->frames.len, function = 0, site = 0;
	struct frame_key *keys = xcalloc(len + 1, sizeof(*keys));
	AUTO_FREE size_t *order = xcalloc(len + 1, sizeof(*order));

	for (size_t i = 0; i < len; i++)
		order[i] = i;
	qsort_r(order, len, sizeof(*order), compare_sites, frames);
	for (size_t i = 0; i < len; i++) {
		const struct frame *frame = &frames[order[i]];

		if (!i || frame_compare_functions(frame, &frames[function]) != 0)
			function = order[i];
		if (!i || compare_sites(&order[i], &site, frames) != 0)
			site = order[i];
		keys[order[i]] =
			(struct frame_key){ function, site, module_is_kernel(frame->module) };
	}
	return keys;
}
