#include <stdint.h>
#include <stdlib.h>

#include "binary/source/line_markers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct source_text text = source_text_parse((const char *)data, size);
	line_marker_list markers = line_markers_of(&text, "CLR");

	vec_for_each(marker, &markers)
		if (marker->original < 0 || !source_text_line(&text, marker->line) ||
		    line_markers_original(&markers, marker->line) != marker->original)
			abort();
	vec_free(&markers);
	source_text_free(&text);
	return 0;
}
