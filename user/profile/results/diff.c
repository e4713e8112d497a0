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

const struct shape diff_shape = OBJECT(struct diff,
	SCALARS(summary),
	ROW(outcome, ENUM(diff_outcome)),
	ROW(basis, ENUM(basis)),
	ROW(before, side),
	ROW(after, side),
	ROW(warnings, LIST(text)),
	ROW(sections, LIST(section)),
);
