#include "serve/pprof/order.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>

#include "util/input.h"

#define MAX_PPROF_MB 256

bool order_stands(const struct order *order)
{
	return isinf(order->seconds);
}

bool order_is_uncounted(const struct order *order)
{
	return strstr(order->remark.text, HEAP_NOT_COUNTED) ||
	       strstr(order->remark.text, HEAP_ONLY_SHARES);
}

static int add_to_sum(struct order *order, int pprof, struct error *err)
{
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", pprof);
	size_t size;
	AUTO_FREE char *unpacked = input_read(path, MAX_PPROF_MB, &size, err);

	if (!unpacked)
		return -1;
	order->sum = order->sum ?: pprof_sum_new(order->types, order_stands(order));
	if (!pprof_sum_add(order->sum, unpacked, size))
		return fail(err, ERROR_CANNOT_PROFILE,
			    "a window's profile is malformed. Try again.");
	return 0;
}

void order_add_window(struct order *order, int pprof, const struct error *remark)
{
	bool is_last = order->state == ORDER_COLLECTED;
	struct error why;
	int result = 0;

	order->has_ended_window = order->is_broken = false;
	order->remark = *remark;
	if (is_last && !order->sum) {
		order->pprof = fcntl(pprof, F_DUPFD_CLOEXEC, 0);
		if (order->pprof < 0)
			result = fail(&why, ERROR_CANNOT_PROFILE,
				      "cannot send the profile: %m. Raise perfbpf's limits.");
	} else if (!order_is_uncounted(order)) { /* whose duration would lower the rate */
		result = add_to_sum(order, pprof, &why);
	}
	if (result < 0)
		order_fail(order, &why);
	else if (is_last)
		order->state = ORDER_READY;
}

void order_fail(struct order *order, const struct error *why)
{
	order->state = ORDER_FAILED;
	order->has_ended_window = false;
	order->is_broken = true;
	order->remark = *why;
}

void order_free(struct order *order)
{
	release_fd(&order->pprof);
	pprof_sum_free(order->sum);
	order->pprof = -1;
	order->sum = NULL;
}
