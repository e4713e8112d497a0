/* The closest that the target comes to each of its limits during the window. */
#include <sys/param.h>

#include "collect/kernel/privileges.h"
#include "collect/kernel/resident.h"
#include "collect/signals/limits/stack.h"
#include "collect/window/signal.h"
#include "profile/stacks.h"
#include "util/clock.h"

#define SAMPLE_EVERY_NS (200 * NS_PER_MS)
#define EVERY_NS_PER_PROCESS (10 * NS_PER_MS)
#define SAMPLES_SHARE 0.005 /* of a core */
#define HEAD_START_NS (5 * NS_PER_MS)
#define SLICE 128 /* processes, at 0.1 ms each; meanwhile nothing empties the ring buffers */
#define TOO_BRIEF "the target exited before it was read"

struct limits_state {
	struct limits_reader reader;
	struct limits closest;
	struct deep_stacks stacks;
	struct allowance allowance;
	uint64_t next_ns;
	size_t next; /* where the next sample starts in the list of processes */
	bool met_target;
};

static void take_snapshot(void *context, const struct stack_record *record)
{
	const struct signal_instance *self = context;
	struct limits_state *state = self->state;
	/* A command is found asleep before its exec, on a copy of perfbpf's stack. */
	bool is_own = self->window->target.program && record->subject.kind == SNAPSHOT_SLEEPER;

	if (record->has_user_stack && !is_own)
		deep_stacks_add(&state->stacks, record);
}

static void configure(struct signal_instance *self)
{
	struct limits_state *state = self->state;

	state->allowance = CPU_ALLOWANCE(SAMPLES_SHARE, HEAD_START_NS);
	window_listen(self->window, take_snapshot, self);
}

/* Of at most `most` processes, from where the last one ended. */
static void sample(struct signal_instance *self, size_t most)
{
	struct limits_state *state = self->state;
	pid_t command = target_command_pid(&self->window->target);
	AUTO_VEC pid_list living = window_living_pids(self->window);
	size_t first = living.len > most && state->next < living.len ? state->next : 0;
	size_t count = MIN(living.len - first, most);

	/* Until its exec, the command has perfbpf's descriptors. */
	if (!state->met_target && (!living.len || (command && memory_is_forked(command))))
		return;
	state->met_target = true;
	state->next = first + count;
	state->next_ns = monotonic_ns() +
			 MAX(window_period_ns(self->window, FEW_PERIODS, SAMPLE_EVERY_NS, NS_PER_S),
			     living.len * EVERY_NS_PER_PROCESS);
	limits_read(&state->reader, count ? living.items + first : NULL, count, &state->closest);
	deep_stacks_find_limits(&state->stacks);
}

static uint64_t step(struct signal_instance *self, uint64_t now_ns)
{
	struct limits_state *state = self->state;

	if (now_ns < state->next_ns || allowance_wait_ns(&state->allowance, now_ns))
		return NEVER_NS;

	uint64_t began_ns = thread_cpu_ns();

	sample(self, SLICE);
	allowance_spend_cpu(&state->allowance, began_ns);
	return NEVER_NS;
}

static void stop(struct signal_instance *self)
{
	sample(self, SIZE_MAX);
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

static void add_limit(struct profile *profile, enum resource resource, struct usage usage,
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

static void read_limits(struct signal_instance *self, struct reading *reading)
{
	struct limits_state *state = self->state;
	struct profile *profile = reading->profile;
	const char *unread = state->met_target ? "its files in /proc could not be read" : TOO_BRIEF;
	struct usage stack = { 0 };

	deep_stacks_find_limits(&state->stacks);

	const char *why_no_stack = deep_stacks_offer(&state->stacks, reading->threads, &stack);

	add_limit(profile, RESOURCE_CPU, cpu_usage(profile),
		  "the CPU time or the cores are unknown");
	add_limit(profile, RESOURCE_MEMORY, memory_usage(&state->closest, profile), unread);
	add_limit(profile, RESOURCE_FDS, state->closest.fds,
		  state->met_target && !privileges_held(CAPABILITY(DAC_READ_SEARCH))
			  ? "before Linux 6.2, counting another user's needs CAP_DAC_READ_SEARCH"
			  : unread);
	add_limit(profile, RESOURCE_PIDS, task_usage(&state->closest), unread);
	add_limit(profile, RESOURCE_STACK, stack, why_no_stack);
}

static void close_limits(struct signal_instance *self)
{
	struct limits_state *state = self->state;

	limits_reader_free(&state->reader);
}

const struct signal limits_signal = {
	.state_size = sizeof(struct limits_state),
	.configure = configure,
	.step = step,
	.stop = stop,
	.read = read_limits,
	.close = close_limits,
};
