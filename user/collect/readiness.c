#include "collect/readiness.h"

#include "collect/kernel/loader.h"

int collector_check_readiness(struct error *err)
{
	struct kernel_features features;

	return kernel_features_probe(&features, err);
}
