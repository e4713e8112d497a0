#include "collect/signals/heap/unprobed.h"

#include <math.h>

#include "util/units.h"

static struct probed_process *find(const struct unprobed *unprobed, pid_t pid)
{
	struct probed_process *process;

	HASH_FIND_INT(unprobed->processes, &pid, process);
	return process;
}

void unprobed_add(struct unprobed *unprobed, pid_t pid, uint64_t late_ns)
{
	struct probed_process *process = find(unprobed, pid);

	if (!process) {
		process = xcalloc(1, sizeof(*process));
		process->pid = pid;
		HASH_ADD_INT(unprobed->processes, pid, process);
	}
	process->late_ns += late_ns;
}

void unprobed_add_attached(struct unprobed *unprobed, pid_t pid, uint64_t late_ns)
{
	unprobed_add(unprobed, pid, late_ns);
	find(unprobed, pid)->has_probes = true;
}

double unprobed_share_of(const struct unprobed *unprobed, const struct member *member)
{
	const struct probed_process *known = find(unprobed, member->pid);

	if (!known || !known->has_probes)
		return 1;
	return (double)known->late_ns /
	       fmax(vec_sum(row, &member->threads, (double)row->kernel.cpu_ns), 1);
}

bool unprobed_knows(const struct unprobed *unprobed, pid_t pid)
{
	return find(unprobed, pid);
}

double unprobed_s(const struct unprobed *unprobed, const struct thread_table *threads,
		  double newcomer_ns)
{
	double ns = 0;

	thread_table_for_each(member, threads) {
		const struct probed_process *known = find(unprobed, member->pid);

		ns += fmin(vec_sum(row, &member->threads, (double)row->kernel.cpu_ns),
			   known ? (double)known->late_ns : newcomer_ns * (double)member->count);
	}
	return ns / NS_PER_S;
}

void unprobed_free(struct unprobed *unprobed)
{
	struct probed_process *process, *next;

	HASH_ITER(hh, unprobed->processes, process, next) {
		HASH_DEL(unprobed->processes, process); // NOLINT(clang-analyzer-unix.Malloc)
		free(process);
	}
}
