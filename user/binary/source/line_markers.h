/* Comments such as `// CLR:42`, by which generated code names the line that it came from. */
#pragma once

#include <stdbool.h>

#include "binary/source/text.h"

struct line_marker {
	int32_t line, original;
};

typedef VEC(struct line_marker) line_marker_list; /* ascending by line */

/* Letters, digits, '_', '-', '.' and '@', then at most a colon. */
bool line_marker_prefix_is_valid(const char *prefix);
/* Free it with vec_free(). */
line_marker_list line_markers_of(const struct source_text *text, const char *prefix);
/* By the nearest marker at or above `line`. 0 if there is none, or if that one says 0. */
int64_t line_markers_original(const line_marker_list *markers, int64_t line);
