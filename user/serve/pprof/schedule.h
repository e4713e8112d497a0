/* When the window that all orders share should end. Times are those of job_clock_s(). */
#pragma once

#include "serve/pprof/order.h"

struct schedule {
	/*
	 * When to start the next collection, so that this window can end as that one opens.
	 * INFINITY if nobody needs one.
	 */
	double next_s;
	double end_s; /* at the latest */
};

/*
 * `startup_s` is what this collection took to open its window. `goes_on` if a client is expected
 * that has no order now.
 */
struct schedule schedule_window(const order_list *orders, double opened_s, double startup_s,
				bool goes_on);
