#include "serve/pprof/schedule.h"

#include <math.h>

#define START_S 1 /* the least that a collection is given to open its window */
/* No window is so short that it could pass between a scraper's answer and its next request. */
#define SHORTEST_SCRAPED_S 2
#define STANDING_S 14 /* so that totals have grown at each of Alloy's scrapes */
#define STANDING_AT_MOST_S 20

struct schedule schedule_window(const order_list *orders, double opened_s, double startup_s,
				bool goes_on)
{
	double wanted_s = -INFINITY, latest_s = INFINITY;

	vec_for_each(placed, orders) {
		const struct order *order = *placed;

		if (order->state != ORDER_WAITING)
			continue;
		goes_on |= order->repeats || order_stands(order);
		if (order_stands(order)) {
			latest_s = fmin(latest_s, opened_s + STANDING_AT_MOST_S);
			continue;
		}
		wanted_s = fmax(wanted_s, order->from_s + order->seconds);
		latest_s = fmin(latest_s, order->from_s + order->at_most_s);
	}
	if (isinf(wanted_s))
		wanted_s = opened_s + STANDING_S;
	if (!goes_on && wanted_s <= latest_s)
		return (struct schedule){ INFINITY, wanted_s };

	double next_s = fmax(fmin(wanted_s, latest_s - fmax(startup_s, START_S)),
			     opened_s + (goes_on ? SHORTEST_SCRAPED_S : 0));

	return (struct schedule){ next_s, fmax(latest_s, next_s + START_S) };
}
