#include "profile/results/diff.h"

#include "profile/fields.h"
#include "profile/shape_table.h"

/* clang-format off */

static const struct shape side = OBJECT(struct diff_side,
	SCALARS(file, target, seconds, cores, requests),
	ROW(verdict, verdict_shape),
);

static const struct shape row = OBJECT(struct diff_row,
	SCALARS(name, where),
	ROW(unit, ENUM(diff_unit)),
	SCALARS(before, after, change, relative, noise),
	ROW(verdict, ENUM(change)),
	SCALARS(real),
);

static const struct shape section = OBJECT(struct diff_section,
	ROW(id, ENUM(section_id)),
	SCALARS(title, note),
	ROW(rows, LIST(row)),
);

static const struct shape demand_change = OBJECT_OR_NULL(struct demand_change,
	SCALARS(by_cost_ms, by_mix_ms),
);

const struct shape diff_shape = OBJECT(struct diff,
	SCALARS(summary),
	ROW(outcome, ENUM(diff_outcome)),
	ROW(basis, ENUM(basis)),
	ROW(before, side),
	ROW(after, side),
	ROW(demand_change, demand_change),
	ROW(warnings, LIST(text)),
	ROW(sections, LIST(section)),
);
