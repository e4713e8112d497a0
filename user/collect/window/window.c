#include "collect/window/window.h"

#include <string.h>
#include <sys/param.h>

#include "collect/kernel/clock.h"
#include "util/clock.h"

double window_elapsed_s(const struct window *window)
{
	return (double)(monotonic_ns() - window->opened_ns) / NS_PER_S;
}

uint64_t window_period_ns(const struct window *window, unsigned int periods_so_far,
			  uint64_t least_ns, uint64_t most_ns)
{
	return MIN(MAX((monotonic_ns() - window->opened_ns) / periods_so_far, least_ns), most_ns);
}

uint64_t window_next_reading_ns(const struct window *window, uint64_t now_ns)
{
	return now_ns + window_period_ns(window, FEW_PERIODS, 50 * NS_PER_MS, 200 * NS_PER_MS);
}

int window_lease_probes(struct window *window, const char *uprobe_option, struct error *err)
{
	int result =
		window->keeper.leased ? 0 : keeper_lease_standing(&window->keeper, window->bpf);

	window->uprobe_option = window->uprobe_option ?: uprobe_option;
	if (result)
		return fail(
			err, ERROR_CANNOT_PROFILE,
			"cannot start a process to hold the probes: %s. Raise perfbpf's limits.",
			strerror(-result));
	return 0;
}

void window_check_probes(struct window *window)
{
	outage_begin(&window->outage, keeper_loss(&window->keeper));
}

int window_probe_markers(const struct window *window, const struct marker_spec *spec,
			 marker_attacher attach, void *context, struct error *err)
{
	struct marker_search search = { .spec = spec };
	struct marker_scope scope = { .program = window->target.program,
				      .no_children = window->target.no_children };

	thread_table_for_each(member, &window->threads)
		*vec_push(&scope.pids) = member->pid;

	int result = marker_search_attach(&search, &scope, attach, context, err);

	marker_search_free(&search);
	vec_free(&scope.pids);
	return result;
}

pid_list window_living_pids(const struct window *window)
{
	pid_list pids = { 0 };

	spaces_for_each_living(process, &window->stacks.spaces)
		*vec_push(&pids) = process->pid;
	return pids;
}

size_t window_poll(struct window *window, int fd)
{
	*vec_push(&window->polled) = (struct pollfd){ .fd = fd, .events = POLLIN };
	return window->polled.len - 1;
}

void window_listen(struct window *window, void (*take)(void *, const struct stack_record *),
		   void *context)
{
	*vec_push(&window->listeners) = (struct snapshot_listener){ take, context };
}

uint32_t window_mark_task(struct window *window, pid_t pid, uint64_t task, uint64_t parent)
{
	struct perfbpf_bpf__bss *bss = window->bpf->bss;
	struct trace_event event = { kernel_clock_ns(), .task = task, .parent = parent,
				     .flags = TRACE_ENDS_SEGMENT | TRACE_HAS_TASKS,
				     .kind = TRACE_MARK };

	if (!bss->trace_control.serves)
		return 0;
	thread_table_for_each(member, &window->threads)
		if (member->pid == pid && !member->exited)
			event.process_id = member->id;
	bss->followed_ids[FOLLOWED_SLOT(task)] = FOLLOWED_TAG(task);
	event.mark = __atomic_add_fetch(&bss->trace_control.marks, 1, __ATOMIC_RELAXED);
	*vec_push(&window->marks.own) = event;
	return event.mark;
}

uint32_t window_label(const struct window *window, uint32_t mark)
{
	return marks_label(&window->marks, mark, window->bpf->bss->trace_control.marks);
}
