/* The target's resident memory over the window. */
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uthash.h>

#include "collect/cgroups/quota.h"
#include "collect/kernel/resident.h"
#include "collect/signals/memory/series.h"
#include "collect/window/signal.h"
#include "util/alloc.h"
#include "util/clock.h"

#define FIRST_INTERVAL_NS (200 * NS_PER_MS)
#define INTERVAL_PER_PROCESS_NS (10 * NS_PER_MS) /* a reading takes about 20 us */
#define WALK_INTERVAL_NS (2 * NS_PER_S)
#define WALK_SHARE 0.001	     /* of a core, for walking page tables */
#define WALK_LIMIT_BYTES (8LL << 30) /* at about 10 ms for each GB */
#define WALK_LIMIT_PROCESSES 256
#define REMEMBERED_EXITS 4096

struct resident {
	pid_t pid;
	uint64_t round; /* in which it was last read */
	bool is_new;
	struct memory_reading reading;
	int64_t inherited_bytes; /* anonymous pages that are taken to be its parent's too */
	int64_t old_high_water_bytes, peak_bytes;
	UT_hash_handle hh;
};

struct memory_state {
	const struct window *window;
	struct resident *residents;
	VEC(struct resident *) living;
	struct memory_series series;
	uint64_t round, first_ns, interval_ns, next_ns, next_walk_ns;
	struct allowance walks;
	bool too_large_to_walk;
	double cgroup_limit_bytes;
	int64_t before_exec_bytes; /* the command's peak while it was a copy of perfbpf */
};

static int open_memory(struct signal_instance *self, struct error *err)
{
	struct memory_state *state = self->state;
	struct memory_reading own = { 0 };

	(void)err;
	memory_read(getpid(), &own);
	state->window = self->window;
	state->interval_ns = FIRST_INTERVAL_NS;
	state->walks = CPU_ALLOWANCE(WALK_SHARE, 0);
	state->before_exec_bytes = own.high_water_bytes;
	return 0;
}

static struct resident *find_resident(const struct memory_state *state, pid_t pid)
{
	struct resident *resident;

	HASH_FIND_INT(state->residents, &pid, resident);
	return resident;
}

static bool awaits_exec(struct memory_state *state, pid_t pid, const struct memory_reading *reading)
{
	if (pid != target_command_pid(&state->window->target) || find_resident(state, pid) ||
	    !memory_is_forked(pid))
		return false;
	state->before_exec_bytes = reading->high_water_bytes;
	return true;
}

static void read_process(struct memory_state *state, pid_t pid)
{
	struct resident *resident = find_resident(state, pid);
	struct memory_reading reading;

	if ((resident && resident->round == state->round) || !memory_read(pid, &reading) ||
	    awaits_exec(state, pid, &reading))
		return;
	if (!resident) {
		resident = xcalloc(1, sizeof(*resident));
		resident->pid = pid;
		HASH_ADD_INT(state->residents, pid, resident);
	}
	/* A pid that was absent for a round is another process's by now. */
	resident->is_new = !resident->round || resident->round + 1 < state->round;
	if (resident->is_new) {
		bool is_older = state->round == 1 && !state->window->target.program;

		resident->peak_bytes = resident->inherited_bytes = 0;
		resident->old_high_water_bytes = is_older ? reading.high_water_bytes : 0;
	}
	resident->round = state->round;
	resident->reading = reading;
	resident->peak_bytes = MAX(resident->peak_bytes, memory_resident_bytes(&reading));
	if (reading.high_water_bytes > resident->old_high_water_bytes)
		resident->peak_bytes = MAX(resident->peak_bytes, reading.high_water_bytes);
	*vec_push(&state->living) = resident;
}

static void note_inheritance(const struct memory_state *state, struct resident *resident)
{
	const struct resident *parent = find_resident(state, resident->reading.parent);

	if (resident->is_new && parent && parent->round == state->round &&
	    memory_is_forked(resident->pid))
		resident->inherited_bytes = parent->reading.bytes[PAGES_ANONYMOUS];
	resident->inherited_bytes =
		MIN(resident->inherited_bytes, resident->reading.bytes[PAGES_ANONYMOUS]);
}

/* Of each kind of page, the target has no fewer than any one of its processes. */
static int64_t total_bytes(const struct memory_state *state, const int64_t counted[PAGE_KINDS])
{
	int64_t total = 0;

	for (int kind = 0; kind < PAGE_KINDS; kind++) {
		int64_t most = counted[kind];

		vec_for_each(resident, &state->living)
			most = MAX(most, (*resident)->reading.bytes[kind]);
		total += most;
	}
	return total;
}

/* Takes files and shared memory to be common to all processes. */
static int64_t estimate_bytes(const struct memory_state *state)
{
	int64_t counted[PAGE_KINDS] = { 0 };

	vec_for_each(resident, &state->living)
		counted[PAGES_ANONYMOUS] +=
			(*resident)->reading.bytes[PAGES_ANONYMOUS] - (*resident)->inherited_bytes;
	return total_bytes(state, counted);
}

static double window_s(const struct memory_state *state, uint64_t now_ns)
{
	return (double)(now_ns - state->first_ns) / NS_PER_S;
}

/* Corrects the last estimate, unless a process has exited since. */
static void walk_page_tables(struct memory_state *state)
{
	const struct memory_estimate *last =
		&state->series.estimates.items[state->series.estimates.len - 1];
	int64_t counted[PAGE_KINDS] = { 0 }, mapped_bytes = 0;

	vec_for_each(resident, &state->living)
		mapped_bytes += memory_resident_bytes(&(*resident)->reading);
	state->too_large_to_walk =
		mapped_bytes > WALK_LIMIT_BYTES || state->living.len > WALK_LIMIT_PROCESSES;
	if (state->too_large_to_walk)
		return;
	vec_for_each(resident, &state->living)
		if (!memory_add_proportional((*resident)->pid, counted))
			return;
	memory_series_correct(&state->series, last->at_s,
			      total_bytes(state, counted) - last->bytes);
}

static void walk_if_due(struct memory_state *state, uint64_t now_ns)
{
	if (state->living.len < 2 || now_ns < state->next_walk_ns ||
	    allowance_wait_ns(&state->walks, now_ns))
		return;

	uint64_t began_ns = thread_cpu_ns();

	walk_page_tables(state);
	allowance_spend_cpu(&state->walks, began_ns);
	state->next_walk_ns = now_ns + MAX(WALK_INTERVAL_NS, (now_ns - state->first_ns) / 2);
}

/* That of the largest process. */
static void read_cgroup_limit(struct memory_state *state)
{
	const struct resident *largest = NULL;

	vec_for_each(resident, &state->living)
		if (!largest || (*resident)->peak_bytes > largest->peak_bytes)
			largest = *resident;

	double bytes = largest ? cgroup_memory_limit_bytes(largest->pid) : -1;

	if (bytes >= 0)
		state->cgroup_limit_bytes = bytes;
}

/* Forgets the oldest of those last read before `round`, until `kept` processes are left. */
static void forget_residents(struct memory_state *state, uint64_t round, size_t kept)
{
	struct resident *resident, *next;
	size_t count = HASH_COUNT(state->residents);

	HASH_ITER(hh, state->residents, resident, next) {
		if (count <= kept)
			return;
		if (resident->round < round) {
			HASH_DEL(state->residents, resident); // NOLINT(clang-analyzer-unix.Malloc)
			free(resident);
			count--;
		}
	}
}

static void sample(struct memory_state *state, uint64_t now_ns)
{
	AUTO_VEC pid_list living = window_living_pids(state->window);

	if (!state->round++)
		state->first_ns = now_ns;
	state->living.len = 0;
	vec_for_each(pid, &living)
		read_process(state, *pid);
	forget_residents(state, state->round, state->living.len + REMEMBERED_EXITS);
	/* A command that has yet to start is looked at again soon. */
	state->next_ns = now_ns + (state->residents ? state->interval_ns : FIRST_INTERVAL_NS / 10);
	if (!state->living.len)
		return;
	vec_for_each(resident, &state->living)
		note_inheritance(state, *resident);

	struct memory_estimate estimate = { window_s(state, now_ns), estimate_bytes(state),
					    .is_exact = state->living.len == 1 };

	vec_for_each(resident, &state->living)
		estimate.file_bytes =
			MAX(estimate.file_bytes, (*resident)->reading.bytes[PAGES_FILE]);
	if (memory_series_add(&state->series, estimate))
		state->interval_ns *= 2;
	state->next_ns =
		now_ns + MAX(state->interval_ns, state->living.len * INTERVAL_PER_PROCESS_NS);
	walk_if_due(state, now_ns);
	if (powerof2(state->series.estimates.len))
		read_cgroup_limit(state);
}

/* It needs no wake-up of its own: the next turn of the loop is soon enough. */
static uint64_t step(struct signal_instance *self, uint64_t now_ns)
{
	struct memory_state *state = self->state;

	if (now_ns >= state->next_ns)
		sample(state, now_ns);
	return NEVER_NS;
}

static void stop(struct signal_instance *self)
{
	sample(self->state, monotonic_ns());
}

/* The most that the exited command or any one of its children had; 0 if that is not known. */
static int64_t peak_at_exit_bytes(const struct memory_state *state)
{
	const int64_t slack_bytes = 1 << 20; /* for what it touched on its way to the exec */
	pid_t command = target_command_pid(&state->window->target);
	struct rusage usage = { 0 };
	siginfo_t info = { 0 };

	/* Only the raw call gives the usage and yet leaves the command to be waited for. */
	if (!command ||
	    syscall(SYS_waitid, P_PID, command, &info, WEXITED | WNOHANG | WNOWAIT, &usage))
		return 0;

	int64_t bytes = usage.ru_maxrss * 1024;

	return bytes > state->before_exec_bytes + slack_bytes ? bytes : 0;
}

static void report_limit(const struct memory_state *state, int64_t given_bytes,
			 struct profile *profile)
{
	struct memory *memory = &profile->memory;

	memory->limit_source = LIMIT_FROM_MACHINE;
	memory->limit_bytes = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
	if (given_bytes) {
		memory->limit_bytes = given_bytes;
		memory->limit_source = LIMIT_FROM_OPTION;
	} else if (state->cgroup_limit_bytes > 0 &&
		   state->cgroup_limit_bytes < (double)memory->limit_bytes) {
		memory->limit_bytes = (int64_t)state->cgroup_limit_bytes;
		memory->limit_source = LIMIT_FROM_CGROUP;
	}
}

static void report_processes(const struct memory_state *state, struct profile *profile)
{
	vec_for_each(process, &profile->processes) {
		const struct resident *resident = find_resident(state, (pid_t)process->pid);

		if (!resident) {
			process->memory.rss_bytes = process->memory.peak_bytes = UNKNOWN_COUNT;
			profile_unavailable(profile, "processes.memory",
					    "the process exited before its memory was read, or the "
					    "row sums several");
			continue;
		}
		process->memory.rss_bytes = memory_resident_bytes(&resident->reading);
		process->memory.peak_bytes = resident->peak_bytes;
		if (profile->processes.len == 1)
			process->memory.peak_bytes = profile->memory.peak_bytes;
	}
}

static void read_memory(struct signal_instance *self, struct reading *reading)
{
	struct memory_state *state = self->state;
	struct profile *profile = reading->profile;
	const char *too_brief = "the target exited before its memory was read";
	struct memory *memory = &profile->memory;
	int64_t peak_bytes = peak_at_exit_bytes(state);

	memory->rss_bytes = memory->peak_bytes = UNKNOWN_COUNT;
	if (state->living.len > 1)
		walk_page_tables(state);
	if (state->series.estimates.len)
		memory_series_report(&state->series, memory);
	else
		profile_unavailable(profile, "memory.rss_bytes", too_brief);
	for (const struct resident *each = state->residents; each; each = each->hh.next)
		peak_bytes = MAX(peak_bytes, each->peak_bytes);
	if (peak_bytes)
		memory->peak_bytes = MAX(memory->peak_bytes, peak_bytes);
	else
		profile_unavailable(profile, "memory.peak_bytes", too_brief);
	if (state->too_large_to_walk)
		profile_note(profile,
			     "Memory is an estimate: the target is too large to check which "
			     "pages its processes share.");
	read_cgroup_limit(state);
	report_limit(state, *(const int64_t *)self->settings, profile);
	report_processes(state, profile);
}

static void close_memory(struct signal_instance *self)
{
	struct memory_state *state = self->state;

	forget_residents(state, UINT64_MAX, 0);
	vec_free(&state->living);
	memory_series_free(&state->series);
}

const struct signal memory_signal = {
	.state_size = sizeof(struct memory_state),
	.open = open_memory,
	.step = step,
	.stop = stop,
	.read = read_memory,
	.close = close_memory,
};
