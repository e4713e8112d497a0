#include "collect/signals/syscalls/samples.h"

#include <math.h>
#include <string.h>

#include "collect/kernel/clock.h"
#include "collect/kernel/loader.h"
#include "collect/kernel/syscalls.h"
#include "util/alloc.h"
#include "util/units.h"

/* What a call adds to a task's syscr and syscw. An exec reads the headers of two files. */
static const struct io_call {
	const char *name;
	int reads, writes;
} io_calls[] = {
	{ "read", 1, 0 },     { "readv", 1, 0 },	   { "pread64", 1, 0 },
	{ "preadv", 1, 0 },   { "preadv2", 1, 0 },	   { "write", 0, 1 },
	{ "writev", 0, 1 },   { "pwrite64", 0, 1 },	   { "pwritev", 0, 1 },
	{ "pwritev2", 0, 1 }, { "sendfile", 1, 1 },	   { "sendfile64", 1, 1 },
	{ "execve", 5, 0 },   { "copy_file_range", 1, 1 },
};

static struct io_call io_of(unsigned int slot)
{
	char buffer[64];
	const char *name = slot_name(slot, buffer, sizeof(buffer));
	const struct io_call *found = array_find(call, io_calls, !strcmp(call->name, name));

	return found ? *found : (struct io_call){ 0 };
}

static enum work work_of(unsigned int slot)
{
	struct io_call io = io_of(slot);

	return io.writes ? WORK_WRITES : io.reads == 1 ? WORK_READS : WORK_ALL;
}

static void add_io(double work[WORKS], double reads, double writes)
{
	work[WORK_READS] += reads;
	work[WORK_WRITES] += writes;
	work[WORK_ALL] += reads + writes;
}

double syscall_hooks_ns(const struct syscall_samples *samples)
{
	/* For the target they also read the clock twice, and count, which is worth a third time. */
	return call_times_added_ns(&samples->call_times) + 3 * clock_reading_ns();
}

/* Fills in what is new since the last reading. */
static void read_new(struct syscall_samples *samples, const struct perfbpf_bpf *bpf,
		     double calls[SYSCALL_SLOTS], double work[WORKS])
{
	struct cpu_counts counts = programs_read_counts(bpf);

	for (__u32 slot = 0; slot < SYSCALL_SLOTS; slot++) {
		if (!bpf->bss->syscall_was_made[slot])
			continue;

		struct io_call io = io_of(slot);
		__u64 total = syscall_slot_read(bpf, slot).calls;

		calls[slot] = (double)(total - samples->calls[slot]);
		samples->calls[slot] = total;
		add_io(work, io.reads * calls[slot], io.writes * calls[slot]);
	}
	work[WORK_ALL] += (double)(counts.tallies[TALLY_BURST_REQUESTS] - samples->requests);
	samples->requests = counts.tallies[TALLY_BURST_REQUESTS];
}

void syscall_samples_begin(struct syscall_samples *samples, const struct perfbpf_bpf *bpf)
{
	double calls[SYSCALL_SLOTS] = { 0 };

	samples->began_ns = kernel_clock_ns();
	read_new(samples, bpf, calls, samples->exact_work);
	for (__u32 slot = 0; slot < SYSCALL_SLOTS; slot++)
		if (calls[slot] > 0)
			samples->exact[slot] = syscall_slot_read(bpf, slot);
}

void syscall_samples_add(struct syscall_samples *samples, const struct perfbpf_bpf *bpf,
			 __u64 length_ns)
{
	double calls[SYSCALL_SLOTS] = { 0 }, work[WORKS] = { 0 };
	double weight = bpf->bss->syscall_burst.weight;
	struct burst_sample burst = { weight, weight * (double)length_ns / NS_PER_S, 0, 0 };
	struct burst_sample all = burst;

	read_new(samples, bpf, calls, work);
	for (__u32 slot = 0; slot < SYSCALL_SLOTS; slot++) {
		struct call_sums *sums = &samples->sums[slot];

		if (!sums->bursts && !(calls[slot] > 0))
			continue;
		if (!sums->bursts)
			*sums = samples->unseen[work_of(slot)];
		call_sums_add(sums, (struct burst_sample){ weight, burst.seconds,
							   work[work_of(slot)], calls[slot] });
		all.calls += calls[slot];
	}
	call_sums_add(&samples->all, all);
	for (int kind = 0; kind < WORKS; kind++) {
		burst.work = work[kind];
		call_sums_add(&samples->unseen[kind], burst);
	}
}

/* Fills in the work since sampling began, and returns the rest of what describes that time. */
static struct sampled_time read_whole(const struct syscall_samples *samples,
				      const struct perfbpf_bpf *bpf,
				      const struct thread_table *threads, double work[WORKS])
{
	const struct window_times *window = &bpf->bss->window;
	double window_ns = (double)(window->end_ns - window->start_ns), cpu_ns = 0;

	thread_table_for_each(member, threads) {
		vec_for_each(row, &member->threads) {
			add_io(work, (double)row->kernel.reads, (double)row->kernel.writes);
			work[WORK_ALL] += (double)row->totals.requests_read;
			cpu_ns += (double)row->kernel.cpu_ns;
		}
	}
	for (int kind = 0; kind < WORKS; kind++)
		work[kind] = fmax(work[kind] - samples->exact_work[kind], 0);

	/* The hooks matter in the bursts that saw most calls, which a bursty load makes few. */
	const struct call_sums *all = &samples->all;
	double peak_per_s = all->calls > 0 ? all->calls_calls / all->seconds_calls : 0;
	double cores =
		all->calls > 0 ? cpu_ns / window_ns * peak_per_s * all->seconds / all->calls : 0;

	return (struct sampled_time){
		.seconds = fmin(fmax((double)window->end_ns - (double)samples->began_ns, 0),
				window_ns) /
			   NS_PER_S,
		.hooks_share = syscall_hooks_ns(samples) * peak_per_s / NS_PER_S / fmax(cores, 1),
		.busy_share = fmin(cores, 1),
	};
}

static void scale_count(__u64 *count, __u64 exact, double factor)
{
	*count = exact + (__u64)llround((double)(*count - exact) * factor);
}

static void scale_slot(struct syscall_counts *counts, const struct syscall_counts *exact,
		       double factor)
{
	scale_count(&counts->calls, exact->calls, factor);
	scale_count(&counts->errors, exact->errors, factor);
	scale_count(&counts->would_block, exact->would_block, factor);
	scale_count(&counts->zeroes, exact->zeroes, factor);
	scale_count(&counts->result_sum, exact->result_sum, factor);
}

void syscall_samples_scale(const struct syscall_samples *samples, const struct perfbpf_bpf *bpf,
			   const struct thread_table *threads, struct syscall_slots *slots)
{
	double work[WORKS] = { 0 };
	struct sampled_time whole = read_whole(samples, bpf, threads, work);
	const __u8 *classes = bpf->rodata->task_settings.call_classes;

	for (__u32 slot = 0; slot < SYSCALL_SLOTS; slot++) {
		enum work kind = work_of(slot);
		const struct call_sums *sums =
			samples->sums[slot].bursts ? &samples->sums[slot] : &samples->unseen[kind];

		if (!sums->bursts) {
			slots->errors[slot] = NAN;
			continue;
		}
		whole.work = work[kind];
		whole.is_part_of_work = kind != WORK_ALL;
		whole.is_poll = classes[slot] == CALL_EPOLL || classes[slot] == CALL_POLL ||
				classes[slot] == CALL_SELECT;

		struct call_estimate estimate = estimate_calls(sums, &whole);

		slots->errors[slot] = estimate.error;
		if (sums->calls > 0)
			scale_slot(&slots->counts[slot], &samples->exact[slot],
				   estimate.calls / sums->calls);
	}
}
