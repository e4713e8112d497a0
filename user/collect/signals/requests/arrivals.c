#include "collect/signals/requests/arrivals.h"

#include "collect/kernel/loader.h"
#include "util/units.h"

#define CHECK_NS (40 * NS_PER_MS)
/* Of timed requests, which are fewer than all from 10,000 a second on. */
#define DETACH_ABOVE_PER_S 8000
#define ATTACH_BELOW_PER_S 2000
#define FEWEST_COMPARED 20
#define LEAST_AGREEMENT 0.9

static bool clocks_agree(const struct cpu_counts *counts)
{
	double compared = (double)counts->tallies[TALLY_ARRIVALS_COMPARED];

	return !feature_is_disabled("tcp_clocks") && compared >= FEWEST_COMPARED &&
	       (double)counts->tallies[TALLY_ARRIVALS_AGREED] >= LEAST_AGREEMENT * compared;
}

void arrivals_step(struct arrivals *arrivals, struct perfbpf_bpf *bpf, __u64 now_ns)
{
	if (!bpf_program__autoload(bpf->progs.on_data_ready) ||
	    now_ns < arrivals->checked_ns + CHECK_NS)
		return;

	struct cpu_counts counts = programs_read_counts(bpf);
	__s64 sampled = counts.tallies[TALLY_ARRIVALS_SAMPLED];
	double per_s = (double)(sampled - arrivals->sampled) * ARRIVAL_SAMPLE_EVERY * NS_PER_S /
		       (double)(now_ns - arrivals->checked_ns);
	bool agree = clocks_agree(&counts);

	*arrivals = (struct arrivals){ now_ns, sampled };
	if (agree && per_s > DETACH_ABOVE_PER_S)
		hook_detach(&bpf->links.on_data_ready);
	else if (!agree || per_s < ATTACH_BELOW_PER_S)
		hook_attach(&bpf->links.on_data_ready, bpf->progs.on_data_ready);
}
