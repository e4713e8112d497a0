#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "collect/probes/marker_spec.h"
#include "util/alloc.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = must(strndup((const char *)data, size));
	struct marker_spec spec;
	struct error err;

	if (marker_spec_parse(text, &spec, &err) == 0)
		marker_spec_free(&spec);
	else if (strchr(err.text, '\n'))
		abort();
	return 0;
}
