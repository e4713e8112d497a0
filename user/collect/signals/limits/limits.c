#include "collect/signals/limits/limits.h"

#include <sys/param.h>

#include "collect/kernel/privileges.h"
#include "collect/kernel/resident.h"
#include "profile/stacks.h"
#include "util/clock.h"

#define REST_FACTOR 200 /* samples take 0.5% of a core at most */
#define HEAD_START_NS (5 * NS_PER_MS)
#define SLICE 128 /* processes, at 0.1 ms each; meanwhile nothing empties the ring buffers */
#define TOO_BRIEF "the target exited before it was read"

static void read_slice(struct budget_watch *watch, const struct pid_list *living, size_t most)
{
	size_t all = living->pids.len, first = all > most && watch->next < all ? watch->next : 0;
	size_t count = MIN(all - first, most);

	limits_read(&watch->reader, count ? living->pids.items + first : NULL, count,
		    &watch->closest);
	watch->next = first + count;
}

void budgets_sample(struct budget_watch *watch, const struct pid_list *living, pid_t command,
		    struct deep_stacks *stacks, bool last)
{
	uint64_t now_ns = monotonic_ns(), began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	if (!watch->first_ns)
		watch->first_ns = now_ns;
	if (!last && watch->spent_ns > HEAD_START_NS + (now_ns - watch->first_ns) / REST_FACTOR)
		return;
	/* Until its exec, the command has perfbpf's descriptors. */
	if (!watch->met_target && (!living->pids.len || (command && memory_is_forked(command))))
		return;
	watch->met_target = true;
	read_slice(watch, living, last ? SIZE_MAX : SLICE);
	deep_stacks_find_limits(stacks);
	watch->spent_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
}

static struct usage cpu_usage(const struct profile *profile)
{
	bool of_machine = profile->target.kind == TARGET_SYSTEM;
	double window_s = profile->window.seconds;
	struct usage usage = { 0 };

	if (!(window_s > 0))
		return usage;
	usage_offer(&usage, profile->cpu.seconds / window_s, profile->cpu.cores, "%s",
		    of_machine ? "the machine" : text_or_empty(profile->target.name));
	vec_for_each(group, &profile->groups)
		if (group->cpu.cores < profile->cpu.cores)
			usage_offer(&usage, group->cpu.seconds / window_s, group->cpu.cores, "%s",
				    text_or_empty(group->name));
	return usage;
}

static struct usage memory_usage(const struct limits *closest, const struct profile *profile)
{
	const struct memory *memory = &profile->memory;
	const struct usage *machine = &closest->machine_memory;
	struct usage usage = closest->cgroup_memory;
	double peak = (double)memory->peak_bytes, limit = (double)memory->limit_bytes;

	if (memory->limit_source == LIMIT_FROM_OPTION)
		usage_offer(&usage, peak, limit, "--memory-limit");
	else if (profile->target.kind == TARGET_SYSTEM)
		usage_offer(&usage, machine->used, machine->limit, "%s", machine->owner);
	else if (!usage.limit)
		usage_offer(&usage, peak, limit, "%s",
			    memory->limit_source == LIMIT_FROM_CGROUP ? "its cgroup"
								      : "the machine");
	return usage;
}

static struct usage task_usage(const struct limits *closest)
{
	struct usage usage = closest->tasks;
	const struct usage *machine = &closest->machine_tasks;

	if (!usage.limit || usage_share(machine) >= ALERT_UTILIZATION)
		usage_offer(&usage, machine->used, machine->limit, "%s", machine->owner);
	return usage;
}

static void add_budget(struct profile *profile, enum resource resource, struct usage usage,
		       const char *otherwise)
{
	if (usage.limit > 0)
		*vec_push(&profile->limits) = (struct resource_limit){
			.resource = resource,
			.owner = profile_text(profile, usage.owner),
			.used = usage.used,
			.limit = usage.limit,
		};
	else
		profile_unavailable(profile,
				    profile_textf(profile, "budgets.%s", resource_names[resource]),
				    otherwise);
}

void budgets_report(const struct budget_watch *watch, struct deep_stacks *stacks,
		    const struct thread_table *threads, struct profile *profile)
{
	const char *unread = watch->met_target ? "its files in /proc could not be read" : TOO_BRIEF;
	struct usage stack = { 0 };

	deep_stacks_find_limits(stacks);

	const char *why_no_stack = deep_stacks_offer(stacks, threads, &stack);

	add_budget(profile, RESOURCE_CPU, cpu_usage(profile),
		   "the CPU time or the cores are unknown");
	add_budget(profile, RESOURCE_MEMORY, memory_usage(&watch->closest, profile), unread);
	add_budget(profile, RESOURCE_FDS, watch->closest.fds,
		   watch->met_target && !privileges_held(CAPABILITY(DAC_READ_SEARCH))
			   ? "before Linux 6.2, counting another user's needs CAP_DAC_READ_SEARCH"
			   : unread);
	add_budget(profile, RESOURCE_PIDS, task_usage(&watch->closest), unread);
	add_budget(profile, RESOURCE_STACK, stack, why_no_stack);
}

void budgets_close(struct budget_watch *watch)
{
	limits_reader_free(&watch->reader);
}
