/* What a launched command runs: each process's command line, start, end and use of the CPUs. */
#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "collect/kernel/clock.h"
#include "collect/signals/job/tree.h"
#include "collect/window/signal.h"

#define RING_BYTES (4U << 20)
#define RING_CPUS 8
/* A running process's clock moves with the kernel's tick, so quicker readings would be noise. */
#define LEAST_PERIOD_NS (20 * NS_PER_MS)
#define MOST_PERIOD_NS (10 * NS_PER_S)
#define READINGS_SO_FAR 50
#define PERIOD_NS_PER_PROCESS (500 * NS_PER_US) /* a reading takes about 1 us */

struct job_state {
	const struct window *window;
	struct ring_buffer *events; /* NULL unless the target is a command */
	struct tree tree;
	uint64_t next_reading_ns;
};

static void configure(struct signal_instance *self)
{
	struct perfbpf_bpf *bpf = self->window->bpf;

	if (!self->window->target.program)
		return;
	bpf->rodata->follows_job = true;
	bpf_program__set_autoload(bpf->progs.on_job_exec, true);
	bpf_program__set_autoload(bpf->progs.on_job_exit, true);
	ring_size_for_machine(bpf, bpf->maps.job_events, RING_BYTES, RING_CPUS);
}

static int take_event(void *context, void *data, size_t size)
{
	struct job_state *job = context;

	job->tree.start_ns = job->window->bpf->bss->window.start_ns;
	if (size >= sizeof(struct job_event))
		tree_take(&job->tree, data, size);
	return 0;
}

static int attach(struct signal_instance *self, struct error *err)
{
	struct job_state *job = self->state;
	struct perfbpf_bpf *bpf = self->window->bpf;

	if (!self->window->target.program)
		return 0;
	if (!hook_attach(&bpf->links.on_job_exit, bpf->progs.on_job_exit) ||
	    !hook_attach(&bpf->links.on_job_exec, bpf->progs.on_job_exec))
		return fail(err, ERROR_CANNOT_PROFILE,
			    "cannot follow the command's processes: %s. Run with -v for libbpf's "
			    "reason.",
			    strerror(errno));
	job->window = self->window;
	job->events = ring_open(bpf->maps.job_events, take_event, job, err);
	if (!job->events)
		return -1;
	window_poll(self->window, ring_buffer__epoll_fd(job->events));
	thread_table_for_each(member, &self->window->threads)
		if (member->pid == target_command_pid(&self->window->target))
			tree_plant(&job->tree, member->id);
	return 0;
}

/* Returns how many processes are alive. */
static uint64_t read_clocks(struct job_state *job)
{
	__u64 start_ns = job->window->bpf->bss->window.start_ns;
	uint64_t living = 0;

	for (struct run *run = job->tree.by_id; run; run = run->hh.next) {
		uint64_t cpu_ns = run->exited ? 0 : process_cpu_ns((pid_t)run->row.pid);

		if (!cpu_ns)
			continue;
		living++;
		run_note_cpu(run, (double)(kernel_clock_ns() - start_ns) / NS_PER_S,
			     (double)cpu_ns / NS_PER_S);
	}
	return living;
}

static uint64_t step(struct signal_instance *self, uint64_t now_ns)
{
	struct job_state *job = self->state;

	if (!job->events)
		return NEVER_NS;
	ring_buffer__consume(job->events);
	if (now_ns < job->next_reading_ns)
		return job->next_reading_ns;

	uint64_t affordable_ns = read_clocks(job) * PERIOD_NS_PER_PROCESS;
	uint64_t period_ns =
		window_period_ns(self->window, READINGS_SO_FAR, LEAST_PERIOD_NS, MOST_PERIOD_NS);

	return job->next_reading_ns = now_ns + MAX(period_ns, affordable_ns);
}

static void explain_rows(struct profile *profile, const char *reason)
{
	profile_unavailable(profile, "processes.start_s", reason);
	profile_unavailable(profile, "processes.end_s", reason);
}

/* A tree with a missing branch would put the time on the wrong process. */
static const char *why_no_job(const struct signal_instance *self, const struct reading *reading)
{
	const __u64 *losses = reading->counts.losses;

	if (!self->window->target.program)
		return "only a launched command's processes are followed; use perfbpf -- COMMAND";
	if (losses[LOSS_JOB_EVENTS] || losses[LOSS_THREADS] || losses[LOSS_THREAD_EXITS])
		return "processes came and went faster than perfbpf could read, and some were lost";
	return NULL;
}

static void read_job(struct signal_instance *self, struct reading *reading)
{
	struct job_state *job = self->state;
	struct profile *profile = reading->profile;
	const char *why_not = why_no_job(self, reading);

	if (why_not) {
		profile_unavailable(profile, "job", why_not);
		explain_rows(profile, why_not);
		return;
	}
	ring_buffer__consume(job->events);
	tree_report(&job->tree, profile);
	if (vec_find(process, &profile->job.processes, isnan(process->end_s))) {
		profile_unavailable(profile, "job.processes.end_s", "it outlived the window");
		profile_unavailable(profile, "processes.end_s", "it outlived the window");
	}
	thread_table_for_each(member, reading->threads) {
		struct process *process = member_row(member, profile);

		if (process && !tree_describe(&job->tree, member->id, &profile->job, process))
			explain_rows(profile, "the row sums brief processes, which job.processes "
					      "lists; or, for an end, it outlived the window");
	}
}

static void close_job(struct signal_instance *self)
{
	struct job_state *job = self->state;

	ring_buffer__free(job->events);
	tree_free(&job->tree);
}

const struct signal job_signal = {
	.state_size = sizeof(struct job_state),
	.configure = configure,
	.attach = attach,
	.step = step,
	.read = read_job,
	.close = close_job,
};
