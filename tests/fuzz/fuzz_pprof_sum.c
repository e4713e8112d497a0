/* Whatever can be added to a sum can be added again, and then needs no more memory. */
#include <stdint.h>

#include "render/stacks/pprof_sum.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FCLOSE FILE *out = must(fopen("/dev/null", "w"));
	struct pprof_sum *sum = pprof_sum_new(&cpu_source, size % 2);

	if (pprof_sum_add(sum, data, size)) {
		size_t bytes = pprof_sum_bytes(sum);

		if (!pprof_sum_add(sum, data, size) || pprof_sum_bytes(sum) != bytes)
			abort();
	}
	pprof_sum_write(out, sum);
	pprof_sum_free(sum);
	return 0;
}
