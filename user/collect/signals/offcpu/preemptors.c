#include "collect/signals/offcpu/preemptors.h"

#include "collect/kernel/map_walk.h"

#define MAX_PREEMPTORS 10

static bool add_preemptor(const void *key, const void *value, void *context)
{
	const struct preemptor_counts *counts = value;
	struct profile *profile = context;

	(void)key;
	if (counts->ns)
		*vec_push(&profile->preemptors) =
			(struct preemptor){ counts->pid,
					    profile_textf(profile, "%.*s", NAME_SIZE, counts->name),
					    counts->in_target, (double)counts->ns };
	return false;
}

COMPARISON(by_share, struct preemptor, DESCENDING(a->share, b->share))

void preemptors_report(const struct perfbpf_bpf *bpf, struct profile *profile)
{
	map_walk(bpf->maps.preemptors, add_preemptor, profile);
	vec_sort(&profile->preemptors, by_share);

	double total = vec_sum(preemptor, &profile->preemptors, preemptor->share);

	vec_for_each(preemptor, &profile->preemptors)
		preemptor->share /= total;
	if (profile->preemptors.len > MAX_PREEMPTORS)
		profile->preemptors.len = MAX_PREEMPTORS;
}
