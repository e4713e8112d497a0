#include "analyze/findings/growth.h"

#include <math.h>

#include "analyze/derive/memory.h"
#include "util/units.h"

/* Growth takes no time, so it ranks by the share of the free memory that it fills in a day. */
#define HORIZON_HOURS 24.0
#define MIN_GROWTH_COST 0.1

static const char *say_gain(struct profile *profile, double mb_per_hour, double hours)
{
	const char *gain = profile_textf(profile,
					 mb_per_hour < 10 ? "%.2g MB of memory an hour"
							  : "%.0f MB of memory an hour",
					 mb_per_hour);

	if (!(hours > 0))
		return profile_textf(profile, "At most %s.", gain);
	return profile_textf(profile, "At most %s: at this pace the limit is %.*f %s away.", gain,
			     hours >= 1 && hours < 10, hours < 1 ? ceil(hours * 60) : hours,
			     hours < 1 ? "min" : "h");
}

struct finding *growth_finding_add(struct profile *profile, const char *id, double bytes_per_s,
				   double max_cost, const char *text, const char *advice)
{
	double mb_per_hour = bytes_per_s * S_PER_HOUR / BYTES_PER_MB;
	double hours = hours_to_limit(profile, mb_per_hour);
	double cost = hours == 0 ? 1 : fmax(HORIZON_HOURS / hours, MIN_GROWTH_COST);
	struct finding *finding = finding_add(profile, id, fmin(cost, max_cost), text, advice);

	finding->gain = say_gain(profile, mb_per_hour, hours);
	return finding;
}
