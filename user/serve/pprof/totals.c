#include "serve/pprof/totals.h"

#include <math.h>

#define LEASE_S 130 /* outlasts a scrape interval of two minutes */
#define RETRY_S 5
#define MAX_SUM_BYTES ((size_t)4 << 20)

bool totals_ask(struct totals *totals, struct profiler *profiler, const char *view,
		const struct stack_source *types)
{
	struct order *order = &totals->order;

	if (!totals->until_s) {
		*order = (struct order){ view, types, INFINITY, .sum = pprof_sum_new(types, true) };
		profiler_place(profiler, order);
	}
	totals->until_s = job_clock_s() + LEASE_S;
	return !order->is_broken && !order_is_uncounted(order);
}

void totals_trim(struct totals *totals)
{
	struct order *order = &totals->order;

	if (pprof_sum_bytes(order->sum) <= MAX_SUM_BYTES)
		return;
	pprof_sum_free(order->sum);
	order->sum = pprof_sum_new(order->types, true);
}

void totals_step(struct totals *totals, struct profiler *profiler)
{
	double now_s = job_clock_s();

	if (now_s >= totals->until_s)
		totals_forget(totals, profiler);
	if (totals->order.state != ORDER_FAILED) {
		totals->retry_s = now_s + RETRY_S;
	} else if (now_s >= totals->retry_s) {
		profiler_withdraw(profiler, &totals->order);
		profiler_place(profiler, &totals->order);
	}
}

void totals_forget(struct totals *totals, struct profiler *profiler)
{
	if (!totals->until_s)
		return;
	profiler_withdraw(profiler, &totals->order);
	order_free(&totals->order);
	*totals = (struct totals){ 0 };
}
