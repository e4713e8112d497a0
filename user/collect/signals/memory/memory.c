#include "collect/signals/memory/memory.h"

#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uthash.h>

#include "collect/cgroups/quota.h"
#include "collect/kernel/resident.h"
#include "collect/signals/memory/series.h"
#include "util/alloc.h"
#include "util/clock.h"

#define FIRST_INTERVAL_NS (200 * NS_PER_MS)
#define INTERVAL_PER_PROCESS_NS (10 * NS_PER_MS) /* a reading takes about 20 us */
#define WALK_INTERVAL_NS (2 * NS_PER_S)
#define WALK_REST_FACTOR 1000	     /* page tables are walked a thousandth of the time at most */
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

struct memory_watch {
	const struct collect_options *options;
	struct resident *residents;
	VEC(struct resident *) living;
	struct memory_series series;
	uint64_t round, first_ns, interval_ns, next_ns, next_walk_ns;
	bool too_large_to_walk;
	double cgroup_limit_bytes;
	pid_t command;
	int64_t before_exec_bytes; /* the command's peak while it was a copy of perfbpf */
};

struct memory_watch *memory_watch_open(const struct collect_options *options)
{
	struct memory_watch *watch = xcalloc(1, sizeof(*watch));
	struct memory_reading own = { 0 };

	memory_read(getpid(), &own);
	watch->options = options;
	watch->interval_ns = FIRST_INTERVAL_NS;
	watch->before_exec_bytes = own.high_water_bytes;
	return watch;
}

bool memory_watch_due(const struct memory_watch *watch, uint64_t now_ns)
{
	return now_ns >= watch->next_ns;
}

static struct resident *find_resident(const struct memory_watch *watch, pid_t pid)
{
	struct resident *resident;

	HASH_FIND_INT(watch->residents, &pid, resident);
	return resident;
}

static bool awaits_exec(struct memory_watch *watch, pid_t pid, const struct memory_reading *reading)
{
	if (!watch->options->command || reading->parent != getpid())
		return false;
	watch->command = pid;
	if (find_resident(watch, pid) || !memory_is_forked(pid))
		return false;
	watch->before_exec_bytes = reading->high_water_bytes;
	return true;
}

static void read_process(struct memory_watch *watch, pid_t pid)
{
	struct resident *resident = find_resident(watch, pid);
	struct memory_reading reading;

	if ((resident && resident->round == watch->round) || !memory_read(pid, &reading) ||
	    awaits_exec(watch, pid, &reading))
		return;
	if (!resident) {
		resident = xcalloc(1, sizeof(*resident));
		resident->pid = pid;
		HASH_ADD_INT(watch->residents, pid, resident);
	}
	/* A pid that was absent for a round is another process's by now. */
	resident->is_new = !resident->round || resident->round + 1 < watch->round;
	if (resident->is_new) {
		bool is_older = watch->round == 1 && !watch->options->command;

		resident->peak_bytes = resident->inherited_bytes = 0;
		resident->old_high_water_bytes = is_older ? reading.high_water_bytes : 0;
	}
	resident->round = watch->round;
	resident->reading = reading;
	resident->peak_bytes = MAX(resident->peak_bytes, memory_resident_bytes(&reading));
	if (reading.high_water_bytes > resident->old_high_water_bytes)
		resident->peak_bytes = MAX(resident->peak_bytes, reading.high_water_bytes);
	*vec_push(&watch->living) = resident;
}

static void note_inheritance(const struct memory_watch *watch, struct resident *resident)
{
	const struct resident *parent = find_resident(watch, resident->reading.parent);

	if (resident->is_new && parent && parent->round == watch->round &&
	    memory_is_forked(resident->pid))
		resident->inherited_bytes = parent->reading.bytes[PAGES_ANONYMOUS];
	resident->inherited_bytes =
		MIN(resident->inherited_bytes, resident->reading.bytes[PAGES_ANONYMOUS]);
}

/* Of each kind of page, the target has no fewer than any one of its processes. */
static int64_t total_bytes(const struct memory_watch *watch, const int64_t counted[PAGE_KINDS])
{
	int64_t total = 0;

	for (int kind = 0; kind < PAGE_KINDS; kind++) {
		int64_t most = counted[kind];

		vec_for_each(resident, &watch->living)
			most = MAX(most, (*resident)->reading.bytes[kind]);
		total += most;
	}
	return total;
}

/* Takes files and shared memory to be common to all processes. */
static int64_t estimate_bytes(const struct memory_watch *watch)
{
	int64_t counted[PAGE_KINDS] = { 0 };

	vec_for_each(resident, &watch->living)
		counted[PAGES_ANONYMOUS] +=
			(*resident)->reading.bytes[PAGES_ANONYMOUS] - (*resident)->inherited_bytes;
	return total_bytes(watch, counted);
}

static double window_s(const struct memory_watch *watch, uint64_t now_ns)
{
	return (double)(now_ns - watch->first_ns) / NS_PER_S;
}

/* Corrects the last estimate, unless a process has exited since. */
static void walk_page_tables(struct memory_watch *watch)
{
	const struct memory_estimate *last =
		&watch->series.estimates.items[watch->series.estimates.len - 1];
	int64_t counted[PAGE_KINDS] = { 0 }, mapped_bytes = 0;

	vec_for_each(resident, &watch->living)
		mapped_bytes += memory_resident_bytes(&(*resident)->reading);
	watch->too_large_to_walk =
		mapped_bytes > WALK_LIMIT_BYTES || watch->living.len > WALK_LIMIT_PROCESSES;
	if (watch->too_large_to_walk)
		return;
	vec_for_each(resident, &watch->living)
		if (!memory_add_proportional((*resident)->pid, counted))
			return;
	memory_series_correct(&watch->series, last->at_s,
			      total_bytes(watch, counted) - last->bytes);
}

static void walk_if_due(struct memory_watch *watch, uint64_t now_ns)
{
	if (watch->living.len < 2 || now_ns < watch->next_walk_ns)
		return;

	uint64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	walk_page_tables(watch);

	uint64_t rest_ns = (clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns) * WALK_REST_FACTOR;
	uint64_t interval_ns = MAX(WALK_INTERVAL_NS, (now_ns - watch->first_ns) / 2);

	watch->next_walk_ns = now_ns + MAX(interval_ns, rest_ns);
}

/* That of the largest process. */
static void read_cgroup_limit(struct memory_watch *watch)
{
	const struct resident *largest = NULL;

	vec_for_each(resident, &watch->living)
		if (!largest || (*resident)->peak_bytes > largest->peak_bytes)
			largest = *resident;

	double bytes = largest ? cgroup_memory_limit_bytes(largest->pid) : -1;

	if (bytes >= 0)
		watch->cgroup_limit_bytes = bytes;
}

/* Forgets the oldest of those last read before `round`, until `kept` processes are left. */
static void forget_residents(struct memory_watch *watch, uint64_t round, size_t kept)
{
	struct resident *resident, *next;
	size_t count = HASH_COUNT(watch->residents);

	HASH_ITER(hh, watch->residents, resident, next) {
		if (count <= kept)
			return;
		if (resident->round < round) {
			HASH_DEL(watch->residents, resident); // NOLINT(clang-analyzer-unix.Malloc)
			free(resident);
			count--;
		}
	}
}

void memory_watch_sample(struct memory_watch *watch, const struct pid_list *living, uint64_t now_ns)
{
	if (!watch->round++)
		watch->first_ns = now_ns;
	watch->living.len = 0;
	vec_for_each(pid, &living->pids)
		read_process(watch, *pid);
	forget_residents(watch, watch->round, watch->living.len + REMEMBERED_EXITS);
	/* A command that has yet to start is looked at again soon. */
	watch->next_ns = now_ns + (watch->residents ? watch->interval_ns : FIRST_INTERVAL_NS / 10);
	if (!watch->living.len)
		return;
	vec_for_each(resident, &watch->living)
		note_inheritance(watch, *resident);

	struct memory_estimate estimate = { window_s(watch, now_ns), estimate_bytes(watch),
					    .is_exact = watch->living.len == 1 };

	if (memory_series_add(&watch->series, estimate))
		watch->interval_ns *= 2;
	watch->next_ns =
		now_ns + MAX(watch->interval_ns, watch->living.len * INTERVAL_PER_PROCESS_NS);
	walk_if_due(watch, now_ns);
	if (powerof2(watch->series.estimates.len))
		read_cgroup_limit(watch);
}

/* The most that the exited command or any one of its children had; 0 if that is not known. */
static int64_t peak_at_exit_bytes(const struct memory_watch *watch)
{
	const int64_t slack_bytes = 1 << 20; /* for what it touched on its way to the exec */
	struct rusage usage = { 0 };
	siginfo_t info = { 0 };

	/* Only the raw call gives the usage and yet leaves the command to be waited for. */
	if (!watch->command ||
	    syscall(SYS_waitid, P_PID, watch->command, &info, WEXITED | WNOHANG | WNOWAIT, &usage))
		return 0;

	int64_t bytes = usage.ru_maxrss * 1024;

	return bytes > watch->before_exec_bytes + slack_bytes ? bytes : 0;
}

static void report_limit(const struct memory_watch *watch, struct profile *profile)
{
	struct memory *memory = &profile->memory;

	memory->limit_source = LIMIT_FROM_MACHINE;
	memory->limit_bytes = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
	if (watch->options->memory_limit_bytes) {
		memory->limit_bytes = watch->options->memory_limit_bytes;
		memory->limit_source = LIMIT_FROM_OPTION;
	} else if (watch->cgroup_limit_bytes > 0 &&
		   watch->cgroup_limit_bytes < (double)memory->limit_bytes) {
		memory->limit_bytes = (int64_t)watch->cgroup_limit_bytes;
		memory->limit_source = LIMIT_FROM_CGROUP;
	}
}

static void report_processes(const struct memory_watch *watch, struct profile *profile)
{
	vec_for_each(process, &profile->processes) {
		const struct resident *resident = find_resident(watch, (pid_t)process->pid);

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

void memory_watch_report(struct memory_watch *watch, struct profile *profile)
{
	const char *too_brief = "the target exited before its memory was read";
	struct memory *memory = &profile->memory;
	int64_t peak_bytes = peak_at_exit_bytes(watch);

	memory->rss_bytes = memory->peak_bytes = UNKNOWN_COUNT;
	if (watch->living.len > 1)
		walk_page_tables(watch);
	if (watch->series.estimates.len)
		memory_series_report(&watch->series, memory);
	else
		profile_unavailable(profile, "memory.rss_bytes", too_brief);
	for (const struct resident *each = watch->residents; each; each = each->hh.next)
		peak_bytes = MAX(peak_bytes, each->peak_bytes);
	if (peak_bytes)
		memory->peak_bytes = MAX(memory->peak_bytes, peak_bytes);
	else
		profile_unavailable(profile, "memory.peak_bytes", too_brief);
	if (watch->too_large_to_walk)
		profile_note(profile,
			     "Memory is an estimate: the target is too large to check which "
			     "pages its processes share.");
	read_cgroup_limit(watch);
	report_limit(watch, profile);
	report_processes(watch, profile);
}

void memory_watch_close(struct memory_watch *watch)
{
	if (!watch)
		return;
	forget_residents(watch, UINT64_MAX, 0);
	vec_free(&watch->living);
	memory_series_free(&watch->series);
	free(watch);
}

void memory_read_now(struct profile *profile)
{
	struct memory_reading sum = { 0 }, reading;

	vec_for_each(process, &profile->processes) {
		process->memory.rss_bytes = process->memory.peak_bytes = UNKNOWN_COUNT;
		if (!process->pid || !memory_read((pid_t)process->pid, &reading))
			continue;
		process->memory.rss_bytes = memory_resident_bytes(&reading);
		process->memory.peak_bytes = reading.high_water_bytes;
		for (int kind = 0; kind < PAGE_KINDS; kind++)
			sum.bytes[kind] = kind == PAGES_ANONYMOUS
						  ? sum.bytes[kind] + reading.bytes[kind]
						  : MAX(sum.bytes[kind], reading.bytes[kind]);
	}
	profile->memory.rss_bytes = memory_resident_bytes(&sum) ?: UNKNOWN_COUNT;
	profile->memory.peak_bytes = profile->memory.limit_bytes = UNKNOWN_COUNT;
}
