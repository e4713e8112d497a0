#include "profile/results/diff.h"

#include "profile/fields.h"
#include "profile/shape_table.h"

/* clang-format off */

#define SELF struct diff_side
static const struct shape side = OBJECT(
	SCALARS(file, target, seconds, cores, requests),
	ROW(verdict, verdict_shape),
);
#undef SELF

#define SELF struct diff_row
static const struct shape row = OBJECT(
	SCALARS(name, where),
	ROW(unit, ENUM(diff_unit)),
	SCALARS(before, after, change, relative, noise),
	ROW(verdict, ENUM(change)),
	SCALARS(real),
);
#undef SELF

#define SELF struct diff_section
static const struct shape section = OBJECT(
	ROW(id, ENUM(section_id)),
	SCALARS(title, note),
	ROW(rows, LIST(row)),
);
#undef SELF

#define SELF struct diff
const struct shape diff_shape = OBJECT(
	SCALARS(summary),
	ROW(outcome, ENUM(diff_outcome)),
	ROW(basis, ENUM(basis)),
	ROW(before, side),
	ROW(after, side),
	ROW(warnings, LIST(text)),
	ROW(sections, LIST(section)),
);
#undef SELF
