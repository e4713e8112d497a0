#include "collect/signals/heap/choice.h"

#include "collect/kernel/clock.h"
#include "util/random.h"

#define EVEN_SHARE 0.2 /* of the chances, so that a process that wakes up can be chosen too */

COMPARISON(by_pid, struct process_cpu, ASCENDING(a->pid, b->pid))

static double used_since(const process_cpu_vec *last, const struct process_cpu *now)
{
	const struct process_cpu *before =
		last->len ? bsearch(now, last->items, last->len, sizeof(*now), by_pid) : NULL;

	return (double)(before && before->cpu_ns <= now->cpu_ns ? now->cpu_ns - before->cpu_ns
								: now->cpu_ns);
}

struct choice choose_process(const struct spaces *spaces, process_cpu_vec *last)
{
	process_cpu_vec now = { 0 };
	struct choice choice = { 0 };
	double left = (double)random_below(UINT32_MAX) / UINT32_MAX;
	size_t index = 0;

	spaces_for_each_living(process, spaces)
		*vec_push(&now) =
			(struct process_cpu){ process->pid, process_cpu_ns(process->pid) };

	double used = vec_sum(each, &now, used_since(last, each));
	double even = used > 0 ? EVEN_SHARE : 1;

	spaces_for_each_living(process, spaces) {
		double share = used > 0 ? used_since(last, &now.items[index++]) / used : 0;

		choice = (struct choice){ process, even / (double)now.len + (1 - even) * share };
		left -= choice.chance;
		if (left < 0)
			break;
	}
	vec_sort(&now, by_pid);
	vec_free(last);
	*last = now;
	return choice;
}
