#include "tests/unit/bpf/detect.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;

	struct detection detection = detect(data, size);

	if (detection.protocol >= PROTOCOLS || (detection.pipelined && detection.at >= size))
		abort();
	return 0;
}
