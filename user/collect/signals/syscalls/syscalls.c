#include "collect/signals/syscalls/syscalls.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "collect/kernel/call_classes.h"
#include "collect/kernel/clock.h"
#include "collect/kernel/loader.h"
#include "profile/syscall_bursts.h"
#include "util/alloc.h"
#include "util/clock.h"
#include "util/random.h"
#include "util/units.h"

#define BURST_NS (SYSCALL_BURST_MS * NS_PER_MS)
#define RATE_CHECK_NS (50 * NS_PER_MS)
/* For the whole machine, two for each call: about 0.3% of one core. */
#define AFFORDABLE_HOOKS_PER_S 50000
#define FLURRY_S 0.25
#define MOST_UNCOUNTED_SHARE 0.01 /* of the window */

void syscall_table_configure(struct syscall_table *table, struct perfbpf_bpf *bpf,
			     enum syscalls_mode mode)
{
	table->bpf = bpf;
	table->mode = mode;
	table->weight = SYSCALL_BURST_WEIGHT;
	table->next_step_ns = NEVER_NS;
	bpf->rodata->time_syscalls = mode != SYSCALLS_OFF;
	bpf_program__set_autoload(bpf->progs.on_syscall_enter, mode != SYSCALLS_OFF);
	bpf_program__set_autoload(bpf->progs.on_syscall_exit, mode != SYSCALLS_OFF);
}

static void detach_hooks(struct syscall_table *table)
{
	table->bpf->bss->syscall_burst.end_ns = 0;
	outage_end(&table->outage, monotonic_ns());
	keeper_release(&table->keeper);
}

/* The kernel side ends the burst on time, however late perfbpf comes to detach the hooks. */
static int attach_hooks(struct syscall_table *table, __u32 weight, __u64 length_ns)
{
	struct perfbpf_bpf *bpf = table->bpf;
	volatile struct syscall_burst *burst = &bpf->bss->syscall_burst;
	int result = length_ns == NEVER_NS ? keeper_lease_standing(&table->keeper, bpf)
					   : keeper_lease(&table->keeper, bpf, KEEPER_STANDING_NS);

	result = result
			 ?: keeper_attach_tracepoints(&table->keeper, bpf->progs.on_syscall_exit,
						      bpf->progs.on_syscall_enter);
	if (result) {
		keeper_release(&table->keeper);
		return result;
	}
	burst->weight = weight;
	burst->start_ns = kernel_clock_ns();
	burst->end_ns = length_ns == NEVER_NS ? NEVER_NS : burst->start_ns + length_ns;
	return 0;
}

static bool is_exact(const struct syscall_table *table)
{
	return table->mode == SYSCALLS_AUTO || table->mode == SYSCALLS_EXACT;
}

/* One burst in each period, at a random moment, so that no rhythm of the target's can hide. */
static void plan_burst(struct syscall_table *table, __u64 period_start_ns)
{
	table->period_start_ns = period_start_ns;
	table->period_weight = table->weight;
	table->next_step_ns = period_start_ns + random_below(BURST_NS * (table->period_weight - 1));
}

static __u64 period_end_ns(const struct syscall_table *table)
{
	return table->period_start_ns + BURST_NS * table->period_weight;
}

int syscall_table_start(struct syscall_table *table, struct error *err)
{
	if (table->mode == SYSCALLS_SAMPLED)
		plan_burst(table, monotonic_ns());
	if (!is_exact(table))
		return 0;

	int result = attach_hooks(table, 1, NEVER_NS);

	if (result)
		return fail(
			err, ERROR_CANNOT_PROFILE,
			"cannot attach to the syscall tracepoints: %s. Run with --syscalls off.",
			strerror(-result));
	if (table->mode == SYSCALLS_AUTO) {
		table->period_start_ns = monotonic_ns();
		table->next_step_ns = table->period_start_ns + BURST_NS;
	}
	return 0;
}

/* Spends from an allowance, so that one short flurry of calls does not end exact counting. */
static void check_rate(struct syscall_table *table, __u64 now_ns)
{
	__s64 hooks = programs_read_counts(table->bpf).tallies[TALLY_SYSCALL_HOOKS];
	double elapsed_s = (double)(now_ns - table->period_start_ns) / NS_PER_S;

	table->next_step_ns = now_ns + MIN(RATE_CHECK_NS, now_ns - table->period_start_ns);
	if ((double)hooks <= AFFORDABLE_HOOKS_PER_S * (elapsed_s + FLURRY_S))
		return;
	detach_hooks(table);
	table->mode = SYSCALLS_SAMPLED;
	plan_burst(table, now_ns);
}

static void restore_exact_counting(struct syscall_table *table)
{
	outage_begin(&table->outage, keeper_loss(&table->keeper));
	if (!table->outage.since_ns)
		return;
	keeper_release(&table->keeper);
	if (keeper_is_free(&table->keeper) && !attach_hooks(table, 1, NEVER_NS))
		outage_end(&table->outage, monotonic_ns());
}

__u64 syscall_table_step(struct syscall_table *table, __u64 now_ns)
{
	if (is_exact(table))
		restore_exact_counting(table);
	if (now_ns < table->next_step_ns)
		return table->next_step_ns;
	if (table->mode == SYSCALLS_AUTO) {
		check_rate(table, now_ns);
	} else if (table->keeper.leased) {
		detach_hooks(table);
		plan_burst(table, period_end_ns(table));
	} else if (!keeper_is_free(&table->keeper)) {
		table->next_step_ns = now_ns + NS_PER_MS;
	} else if (!attach_hooks(table, table->period_weight, BURST_NS)) {
		table->next_step_ns = monotonic_ns() + BURST_NS;
	} else {
		table->missed_bursts++;
		plan_burst(table, period_end_ns(table));
	}
	return table->next_step_ns;
}

void syscall_table_thin(struct syscall_table *table, unsigned int halvings, __u64 now_ns)
{
	bool exact = is_exact(table);
	unsigned int more = halvings - table->halvings;

	if (!more)
		return;
	table->halvings = halvings;
	table->weight = MAX(SYSCALL_BURST_WEIGHT, (exact ? 1 : table->weight) << more);
	if (!exact)
		return;
	detach_hooks(table);
	table->mode = SYSCALLS_SAMPLED;
	plan_burst(table, now_ns);
}

void syscall_table_stop(struct syscall_table *table, __u64 now_ns)
{
	if (is_exact(table))
		outage_begin(&table->outage, keeper_loss(&table->keeper));
	/* Late bursts are made up for one after another, unless the window ends first. */
	if (table->mode == SYSCALLS_SAMPLED && now_ns > period_end_ns(table) + KEEPER_STANDING_NS)
		outage_begin(&table->outage, (struct lease_loss){ period_end_ns(table), false });
	outage_end(&table->outage, now_ns);
	keeper_release(&table->keeper);
}

void syscall_table_add_unfinished(struct syscall_table *table, const struct thread_report *report)
{
	if (report->unfinished_call_slot < SYSCALL_SLOTS)
		table->unfinished_ns[report->unfinished_call_slot] += report->unfinished_call_ns;
}

/* The 32-bit and 64-bit calls of one name share a row. */
static struct syscall_total *row_for(struct profile *profile, unsigned int slot)
{
	char buffer[64];
	const char *name = profile_text(profile, slot_name(slot, buffer, sizeof(buffer)));

	vec_for_each(row, &profile->syscalls)
		if (row->name == name)
			return row;

	struct syscall_total *row = vec_push(&profile->syscalls);

	row->name = name;
	return row;
}

static bool returns_bytes(const char *name)
{
	static const char *const names[] = {
		"read",	 "readv",  "pread64",  "preadv",  "preadv2",  "recvfrom", "recvmsg",
		"write", "writev", "pwrite64", "pwritev", "pwritev2", "sendto",	  "sendmsg",
	};

	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		if (strcmp(name, names[i]) == 0)
			return true;
	return false;
}

static void add_results(struct profile *profile, struct syscall_total *row,
			const struct syscall_counts *sum)
{
	row->would_block += (int64_t)sum->would_block;
	row->returned_zero += (int64_t)sum->zeroes;
	row->bytes =
		returns_bytes(row->name) ? row->bytes + (int64_t)sum->result_sum : UNKNOWN_COUNT;
	if (sum->last_errno)
		row->last_error = profile_text(profile, strerror((int)sum->last_errno));
}

static int syscalls_by_count(const void *left, const void *right)
{
	const struct syscall_total *a = left, *b = right;

	return DESCENDING(a->count, b->count) ?: DESCENDING(a->total_s, b->total_s);
}

void syscall_table_report(const struct syscall_table *table, struct profile *profile)
{
	size_t cpus = table->bpf->rodata->settings.cpu_count;
	AUTO_FREE struct syscall_counts *each = xcalloc(cpus, sizeof(*each));
	/* The only call that a command is in when the window opens is perfbpf's own, at the gate.
	 */
	bool sees_every_entry =
		table->mode == SYSCALLS_EXACT && profile->target.kind == TARGET_COMMAND;
	bool cut_short = outage_exceeds(&table->outage, MOST_UNCOUNTED_SHARE, profile);

	outage_note(&table->outage, "Syscalls were not counted", profile);
	if (cut_short)
		profile_unavailable(profile, "syscalls", outage_cause(&table->outage));
	if (table->mode == SYSCALLS_OFF || cut_short) {
		profile->syscalls_mode = SYSCALLS_OFF;
		return;
	}
	profile->syscalls_mode =
		table->mode == SYSCALLS_SAMPLED ? SYSCALLS_SAMPLED : SYSCALLS_EXACT;
	profile_lost(profile, "syscall_bursts", table->missed_bursts);
	for (__u32 slot = 0; slot < SYSCALL_SLOTS; slot++) {
		struct syscall_counts sum = { .ns = table->unfinished_ns[slot] };

		bpf_map_lookup_elem(bpf_map__fd(table->bpf->maps.syscall_counts), &slot, each);
		for (size_t cpu = 0; cpu < cpus; cpu++) {
			sum.calls += each[cpu].calls;
			sum.errors += each[cpu].errors;
			sum.ns += each[cpu].ns;
			sum.would_block += each[cpu].would_block;
			sum.zeroes += each[cpu].zeroes;
			sum.result_sum += each[cpu].result_sum;
			sum.last_errno = each[cpu].last_errno ?: sum.last_errno;
		}
		if (!sum.calls && !sum.errors && (sees_every_entry || sum.ns < NS_PER_MS))
			continue;

		struct syscall_total *row = row_for(profile, slot);

		row->count += (int64_t)sum.calls;
		row->errors += (int64_t)sum.errors;
		row->total_s += (double)sum.ns / NS_PER_S;
		add_results(profile, row, &sum);
	}
	vec_sort(&profile->syscalls, syscalls_by_count);
}

void syscall_table_close(struct syscall_table *table)
{
	keeper_close(&table->keeper);
}
