#include "tests/unit/bpf/glance_run.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;

	struct glance glance = glance_run(data, size);

	if (glance.protocol >= PROTOCOLS || (glance.pipelined && glance.at >= size))
		abort();
	return 0;
}
