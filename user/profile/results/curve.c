#include "profile/results/curve.h"

#include "profile/shape_table.h"

/* clang-format off */

#define SELF struct curve_point
static const struct shape point = OBJECT(
	ROW(label, text),
	ROW(count, count),
	ROW(per_second, real),
	ROW(response_ms, real),
	ROW(p99_ms, real),
	ROW(demand_ms, real),
	ROW(utilization, real),
	ROW(in_flight, real),
	ROW(ceiling, real),
	ROW(limited_by, ENUM(ceiling_cause)),
	ROW(saturated, flag),
);
#undef SELF

#define SELF __typeof__(((struct curve *)NULL)->knee)
static const struct shape knee = OBJECT(
	ROW(per_second, real),
	ROW(response_ms, real),
	ROW(measured, flag),
	ROW(text, text),
);
#undef SELF

#define SELF __typeof__(((struct curve *)NULL)->ceiling)
static const struct shape ceiling = OBJECT(
	ROW(projected, real),
	ROW(from_per_second, real),
	ROW(measured, real),
	ROW(limited_by, ENUM(ceiling_cause)),
	ROW(text, text),
);
#undef SELF

#define SELF struct curve
const struct shape curve_shape = OBJECT(
	ROW(summary, text),
	ROW(target, text),
	ROW(source, text),
	ROW(unit, text),
	ROW(base_ms, real),
	ROW(knee, knee),
	ROW(ceiling, ceiling),
	ROW(points, LIST(point)),
	ROW(warnings, LIST(text)),
);
#undef SELF
