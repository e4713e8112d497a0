#include "profile/results/curve.h"

#include "profile/shape_table.h"

/* clang-format off */

#define SELF struct curve_point
static const struct shape point = OBJECT(
	SCALARS(label, count, per_second, response_ms, p99_ms),
	SCALARS(demand_ms, utilization, in_flight, ceiling),
	ROW(limited_by, ENUM(ceiling_cause)),
	SCALARS(saturated),
);
#undef SELF

#define SELF __typeof__(((struct curve *)NULL)->knee)
static const struct shape knee = OBJECT(
	SCALARS(per_second, response_ms, measured, text),
);
#undef SELF

#define SELF __typeof__(((struct curve *)NULL)->ceiling)
static const struct shape ceiling = OBJECT(
	SCALARS(projected, from_per_second, measured),
	ROW(limited_by, ENUM(ceiling_cause)),
	SCALARS(text),
);
#undef SELF

#define SELF struct curve
const struct shape curve_shape = OBJECT(
	SCALARS(summary, target, source, unit, base_ms),
	ROW(knee, knee),
	ROW(ceiling, ceiling),
	ROW(points, LIST(point)),
	ROW(warnings, LIST(text)),
);
#undef SELF
