/* Which waits the requests' time went to, and the slowest requests one by one. */
#pragma once

#include "collect/signals/offcpu/table.h"
#include "collect/traces/times.h"

/* The requests and the waits must be reported already. `shares` has the endpoints'. */
void request_paths_report(const struct perfbpf_bpf *bpf, const struct wait_indexes *indexes,
			  bucket_share_list *shares, struct profile *profile);
