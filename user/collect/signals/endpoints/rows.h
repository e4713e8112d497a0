/* Turns the ledger into the profile's endpoints. */
#pragma once

#include "collect/signals/endpoints/ledger.h"
#include "collect/window/signal.h"

/* The requests and the processes must be reported already. Returns each account's row; free it. */
int64_t *rows_report(const struct ledger *ledger, const struct perfbpf_bpf *bpf,
		     struct reading *reading);
