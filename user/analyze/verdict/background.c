#include "analyze/verdict/judge.h"

#include "analyze/words.h"
#include "analyze/derive/tally.h"

#define MAX_NAMES 3
#define MIN_CPU_SHARE 0.02
/* The threads that serve nothing are the explanation if they used this share of D - R. */
#define LEAST_EXCESS_SHARE 0.03
#define EXPLAINS_SHARE 0.5

struct workers {
	named_sums by_name;
	double cpu_s;
};

static void add_worker(struct workers *workers, const char *name, double cpu_s)
{
	workers->cpu_s += cpu_s;
	*vec_push(&workers->by_name) = (struct named_sum){ name, cpu_s };
}

static const char *list_workers(struct profile *profile, struct workers *workers)
{
	const char *list = "";

	named_sums_rank(&workers->by_name);
	for (size_t i = 0; i < workers->by_name.len && i < MAX_NAMES; i++) {
		const struct named_sum *worker = &workers->by_name.items[i];
		double share = worker->sum / profile->cpu.seconds;

		if (i && share < MIN_CPU_SHARE)
			break;
		list = profile_textf(profile, "%s%s%s (%s%s)", list, i ? ", " : "", worker->name,
				     words_share(profile, share), i ? "" : " of the CPU time");
	}
	return list;
}

void note_background_work(struct profile *profile)
{
	const struct requests *requests = &profile->requests;
	double excess_share = 1 - requests->response_ms.mean / requests->demand_ms;
	struct workers serving = { 0 }, others = { 0 };

	if (!requests->seen || !(excess_share > LEAST_EXCESS_SHARE))
		return;
	vec_for_each(process, &profile->processes)
		vec_for_each(thread, &process->threads)
			if (thread->time.on_cpu_s > 0)
				add_worker(thread->serves ? &serving : &others,
					   words_thread(thread), thread->time.on_cpu_s);

	if (others.cpu_s >= EXPLAINS_SHARE * excess_share * profile->cpu.seconds)
		profile_note(profile,
			     "CPU per %s exceeds the response time (D > R) because other threads "
			     "computed beside the requests: %s.",
			     unit_name(profile), list_workers(profile, &others));
	else if (serving.by_name.len)
		profile_note(profile,
			     "CPU per %s exceeds the response time (D > R) because the serving "
			     "threads also computed between requests, or in parallel: %s.",
			     unit_name(profile), list_workers(profile, &serving));
	vec_free(&serving.by_name);
	vec_free(&others.by_name);
}
