/* Which waits the requests' time went to, and the slowest requests one by one. */
#pragma once

#include "collect/signals/offcpu/table.h"

/* The requests and the waits must be reported already. */
void request_paths_report(const struct perfbpf_bpf *bpf, const struct wait_indexes *indexes,
			  struct profile *profile);
