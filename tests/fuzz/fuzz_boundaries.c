#include <stdlib.h>

#include "protocols/resp/boundary.h"
#include "tests/unit/bpf/bodies.h"
#include "util/alloc.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE bool *is_body = xcalloc(size + 1, sizeof(*is_body));
	size_t start = resp_find_command(data, size);

	find_bodies(data, size, is_body);
	for (size_t i = 0; i < size && i < FRAME_PREFIX_BYTES + FRAME_REST_BYTES; i++)
		if (is_body[i])
			abort();
	if (start && (start >= size || data[start] != '*' || data[start - 1] != '\n'))
		abort();
	return 0;
}
