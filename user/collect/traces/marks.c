#include "collect/traces/marks.h"

#include "bpf/request/types.h"
#include "collect/kernel/buckets.h"
#include "util/units.h"

#define KEPT_MARKS (1U << 18) /* 40 s of CPU samples on 64 cores */

#define LEAST_SLOW_MS 0.15

struct mark_slot {
	uint32_t mark, label;
};

void marks_set(struct marks *marks, uint32_t mark, uint32_t label)
{
	marks->slots = marks->slots ?: xcalloc(KEPT_MARKS, sizeof(*marks->slots));
	struct mark_slot *slot = &marks->slots[mark % KEPT_MARKS];

	if (mark > slot->mark)
		*slot = (struct mark_slot){ mark, label };
}

uint32_t marks_label(const struct marks *marks, uint32_t mark, uint32_t newest)
{
	if (!mark)
		return LABEL_NO_REQUEST;
	if (marks->slots && marks->slots[mark % KEPT_MARKS].mark == mark)
		return marks->slots[mark % KEPT_MARKS].label;
	return marks->closed || newest - mark > KEPT_MARKS / 2 ? LABEL_UNKNOWN_REQUEST
							       : LABEL_PENDING;
}

/* Taking the stack is enough to put a quick request among the slowest. */
static bool is_slow(double ms, double slow_from_ms)
{
	return ms >= slow_from_ms && ms >= LEAST_SLOW_MS;
}

struct stack_request marks_describe(const struct marks *marks, uint32_t label)
{
	uint32_t account = label & (UINT32_MAX >> LABEL_BUCKET_BITS);
	double from_ms =
		bucket_floor(label >> (32 - LABEL_BUCKET_BITS), BUCKET_STEP_BITS) / NS_PER_MS;

	if (account >= marks->rows.len)
		return (struct stack_request){ .endpoint = NO_ENDPOINT };
	return (struct stack_request){ marks->rows.items[account].endpoint,
				       is_slow(from_ms, marks->slow_from_ms),
				       is_slow(from_ms, marks->rows.items[account].slow_from_ms) };
}

void marks_free(struct marks *marks)
{
	free(marks->slots);
	vec_free(&marks->rows);
	vec_free(&marks->own);
}
