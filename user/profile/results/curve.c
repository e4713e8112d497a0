#include "profile/results/curve.h"

#include "profile/shape_table.h"

/* clang-format off */

static const struct shape point = OBJECT(struct curve_point,
	SCALARS(label, count, per_second, response_ms, p99_ms),
	SCALARS(demand_ms, utilization, in_flight, ceiling),
	ROW(limited_by, ENUM(ceiling_cause)),
	SCALARS(saturated),
);

static const struct shape knee = OBJECT(__typeof__(((struct curve *)NULL)->knee),
	SCALARS(per_second, response_ms, measured, text),
);

static const struct shape ceiling = OBJECT(__typeof__(((struct curve *)NULL)->ceiling),
	SCALARS(projected, from_per_second, measured),
	ROW(limited_by, ENUM(ceiling_cause)),
	SCALARS(text),
);

const struct shape curve_shape = OBJECT(struct curve,
	SCALARS(summary, target, source, unit, base_ms),
	ROW(knee, knee),
	ROW(ceiling, ceiling),
	ROW(points, LIST(point)),
	ROW(warnings, LIST(text)),
);
