#include "profile/results/diff.h"

#include "profile/shape_table.h"

/* clang-format off */

#define SELF struct verdict
static const struct shape verdict = OBJECT(
	ROW(kind, ENUM(verdict_kind)),
	ROW(text, text),
);
#undef SELF

#define SELF struct diff_side
static const struct shape side = OBJECT(
	ROW(file, text),
	ROW(target, text),
	ROW(seconds, real),
	ROW(cores, real),
	ROW(requests, count),
	ROW(verdict, verdict),
);
#undef SELF

#define SELF struct diff_row
static const struct shape row = OBJECT(
	ROW(name, text),
	ROW(where, text),
	ROW(unit, ENUM(diff_unit)),
	ROW(before, real),
	ROW(after, real),
	ROW(change, real),
	ROW(relative, real),
	ROW(noise, real),
	ROW(verdict, ENUM(change)),
	ROW(real, flag),
);
#undef SELF

#define SELF struct diff_section
static const struct shape section = OBJECT(
	ROW(id, ENUM(section_id)),
	ROW(title, text),
	ROW(note, text),
	ROW(rows, LIST(row)),
);
#undef SELF

#define SELF struct diff
const struct shape diff_shape = OBJECT(
	ROW(summary, text),
	ROW(outcome, ENUM(diff_outcome)),
	ROW(basis, ENUM(basis)),
	ROW(before, side),
	ROW(after, side),
	ROW(warnings, LIST(text)),
	ROW(sections, LIST(section)),
);
#undef SELF
