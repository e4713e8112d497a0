#include "render/trace/lanes.h"

#define MOST_LANES 4096

static const struct open_slice *innermost(struct lane *lane, int64_t at_us)
{
	while (lane->open.len && lane->open.items[lane->open.len - 1].end_us <= at_us)
		lane->open.len--;
	return lane->open.len ? &lane->open.items[lane->open.len - 1] : NULL;
}

static bool fits_inside(const struct open_slice *open, int64_t parent, int64_t end_us)
{
	return open && open->id == parent && end_us <= open->end_us;
}

bool lanes_place(struct lanes *lanes, int64_t id, int64_t parent, double from_s, double to_s,
		 struct track *track)
{
	int64_t from_us = trace_us(from_s), to_us = trace_us(to_s);
	struct lane *lane =
		vec_find(each, &lanes->all, fits_inside(innermost(each, from_us), parent, to_us));

	lane = lane ?: vec_find(each, &lanes->all, !innermost(each, from_us));
	if (!lane && lanes->all.len == MOST_LANES)
		return false;
	if (!lane) {
		AUTO_FREE char *name = xasprintf("%s %zu", lanes->name, lanes->all.len + 1);

		lane = vec_push(&lanes->all);
		lane->track = trace_track(lanes->trace, lanes->group, name);
	}
	*vec_push(&lane->open) = (struct open_slice){ id, to_us };
	*track = lane->track;
	return true;
}

void lanes_free(struct lanes *lanes)
{
	vec_for_each(lane, &lanes->all)
		vec_free(&lane->open);
	vec_free(&lanes->all);
}
