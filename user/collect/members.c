#include "collect/members.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "util/alloc.h"
#include "util/clock.h"

#define EXITS_PER_FOLD 128
#define SCAN_SHARE 0.02 /* of a core, however often tasks move between cgroups */

static void take_report(struct collector *collector, const struct thread_report *report,
			enum pass pass)
{
	struct window *window = &collector->window;

	thread_table_meet(&window->threads, report);
	if (pass != PASS_FIND || report->left_target)
		thread_growth_take(&window->growth, report, &window->threads, report->left_target);
	if (pass == PASS_CLOSE || report->left_target)
		thread_table_add(&window->threads, report, report->left_target);
	for_each_signal(each, collector, take_thread)
		each->signal->take_thread(each, report, pass);
}

static int on_thread_exit(void *context, void *data, size_t size)
{
	struct collector *collector = context;
	struct window *window = &collector->window;
	const struct thread_report *report = data;

	if (size < sizeof(*report))
		return 0;
	if (report->left_target) {
		take_report(collector, report, PASS_FIND);
		return 0;
	}
	thread_table_add(&window->threads, report, true);
	thread_growth_take(&window->growth, report, &window->threads, true);
	return 0;
}

int members_visit(struct collector *collector, enum pass pass, struct error *err)
{
	struct perfbpf_bpf *bpf = collector->window.bpf;

	bpf->bss->task_control.pass = pass;

	int fd = bpf_iter_create(bpf_link__fd(bpf->links.visit_tasks));
	AUTO_FCLOSE FILE *stream = fd < 0 ? NULL : must(fdopen(fd, "r"));
	AUTO_VEC VEC(struct thread_report) reports = { 0 };
	struct thread_report report;

	/* Read first and looked at later, so that the pass is over as soon as can be. */
	while (stream && fread(&report, sizeof(report), 1, stream) == 1)
		*vec_push(&reports) = report;

	int failure = !stream || ferror(stream) ? errno : 0;

	vec_for_each(each, &reports)
		take_report(collector, each, pass);
	if (failure)
		return fail(err, ERROR_CANNOT_PROFILE,
			    "cannot list the kernel's tasks: %s. Run with -v for libbpf's reason.",
			    strerror(failure));
	return 0;
}

int members_find(struct collector *collector, struct error *err)
{
	struct window *window = &collector->window;
	const __u8 present = 1;

	collector->scans = CPU_ALLOWANCE(SCAN_SHARE, 0);
	collector->exits = ring_open(window->bpf->maps.exits, on_thread_exit, collector, err);
	if (!collector->exits)
		return -1;
	window_poll(window, ring_buffer__epoll_fd(collector->exits));
	vec_for_each(root, &window->target.roots)
		bpf_map_update_elem(bpf_map__fd(window->bpf->maps.roots), &root->pid, &present,
				    BPF_ANY);
	/* Twice: a task that is not adopted yet can fork a child behind the iterator. */
	for (int round = 0; round < 2; round++)
		if (members_visit(collector, PASS_FIND, err))
			return -1;
	return target_check_alive(&window->target, err);
}

static uint64_t follow_moves(struct collector *collector, uint64_t now_ns)
{
	volatile bool *moved = &collector->window.bpf->bss->task_control.tasks_moved;
	struct error ignored; /* the window's last pass reports a lasting failure */

	if (!*moved)
		return NEVER_NS;

	uint64_t wait_ns = allowance_wait_ns(&collector->scans, now_ns), began_ns = thread_cpu_ns();

	if (wait_ns)
		return now_ns + wait_ns;
	*moved = false;
	ring_buffer__consume(collector->exits); /* a task that left may be back */
	members_visit(collector, PASS_FIND, &ignored);
	allowance_spend_cpu(&collector->scans, began_ns);
	return NEVER_NS;
}

void members_fold(struct collector *collector)
{
	struct window *window = &collector->window;

	for_each_signal(each, collector, take_exits)
		each->signal->take_exits(each);
	thread_growth_fold(&window->growth);
	if (window->endless)
		thread_table_forget_exited(&window->threads); /* the intervals have had them */
	else
		thread_table_fold(&window->threads);
}

uint64_t members_step(struct collector *collector, uint64_t now_ns)
{
	uint64_t next_ns = follow_moves(collector, now_ns);

	ring_buffer__consume(collector->exits);
	if (collector->window.threads.exited_since_fold >= EXITS_PER_FOLD)
		members_fold(collector);
	return next_ns;
}

/* A thread that is exiting is hidden from the iterator, and reports only at its last switch. */
int64_t members_await_exits(struct collector *collector)
{
	const volatile struct task_control *control = &collector->window.bpf->bss->task_control;
	const int patience_ms = 200;

	for (int ms = 0; ms < patience_ms && control->live_threads > 0; ms++)
		usleep(US_PER_S / MS_PER_S);
	ring_buffer__consume(collector->exits);
	return MAX(control->live_threads, 0);
}
