/* Finds the target, and loads and attaches everything before the window opens. */
#include "collect/members.h"
#include "collect/signals/table.h"
#include "util/alloc.h"
#include "util/clock.h"
#include "util/descriptors.h"

static int open_signals(struct collector *collector, const struct collect_options *options,
			struct error *err)
{
	for (const struct signal_row *row = signal_table; row->signal; row++) {
		const struct signal *signal = row->signal;

		if (options->totals_only && !row->in_totals)
			continue;

		struct signal_instance *self = vec_push(&collector->signals);

		*self = (struct signal_instance){
			.signal = signal,
			.window = &collector->window,
			.settings = row->has_settings ? (const char *)options + row->settings_offset
						      : NULL,
			.state = signal->state_size ? xcalloc(1, signal->state_size) : NULL,
			.in_census = row->in_census,
		};
		vec_push(&collector->window.pacer.rates)->names = signal->rate_names;
		if (signal->open && signal->open(self, err))
			return -1;
	}
	return 0;
}

static void configure_scope(struct perfbpf_bpf *bpf, const struct target *target)
{
	struct task_settings *settings = &bpf->rodata->task_settings;

	settings->scope = target->scope;
	settings->cgroup_hierarchy = target->cgroup.hierarchy;
	settings->cgroup_id = target->cgroup.id;
	settings->follow_children = !target->no_children;
}

static int load_programs(struct collector *collector, bool verbose, struct error *err)
{
	struct window *window = &collector->window;

	if (kernel_features_probe(&window->features, err))
		return -1;
	window->bpf = programs_open(verbose, err);
	if (!window->bpf)
		return -1;
	configure_scope(window->bpf, &window->target);
	for_each_signal(each, collector, configure)
		each->signal->configure(each);

	struct call_times times = { 0 };

	if (programs_load(window->bpf, err))
		return -1;
	call_times_add_reads(&times, false);
	if (programs_attach(window->bpf, err))
		return -1;
	call_times_add_reads(&times, true);
	window->dispatch_ns = call_times_added_ns(&times);
	return tracers_open(&collector->tracers, window->bpf, err);
}

static int attach_signals(struct collector *collector, struct error *err)
{
	const struct window *window = &collector->window;
	int result = 0;

	for_each_signal(each, collector, attach)
		result = result ?: each->signal->attach(each, err);
	/* The keeper has then placed none. */
	if (window->uprobe_option && tracers_present(&collector->tracers))
		return fail(
			err, ERROR_CANNOT_PROFILE,
			"a debugger or tracer is attached to pid %u, and the probes of %s could "
			"kill it beside a breakpoint. Detach that first, or leave out %s.",
			window->bpf->bss->task_control.traced_pid, window->uprobe_option,
			window->uprobe_option);
	return result;
}

static int set_up(struct collector *collector, const struct collect_options *options,
		  struct error *err)
{
	struct window *window = &collector->window;

	if (open_signals(collector, options, err) ||
	    target_open(&window->target, &options->target, collector->profile, err))
		return -1;
	descriptors_raise_limit(); /* only now, so that a command does not inherit it */
	if (window->target.program)
		window_poll(window, window->target.roots.items[0].pidfd);
	collector->alarms_index = window_poll(window, -1);
	collector->wake_index = window_poll(window, options->wake_fd ?: -1);
	if (load_programs(collector, options->verbose, err) || members_find(collector, err))
		return -1;
	return attach_signals(collector, err);
}

struct collector *collector_open(const struct collect_options *options, struct profile *profile,
				 struct error *err)
{
	struct collector *collector = xcalloc(1, sizeof(*collector));

	collector->profile = profile;
	collector->window.shows_intervals = options->own_intervals;
	collector->created_ns = monotonic_ns();
	collector->window.endless = options->totals_only;
	collector->window.pacer.max_overhead = options->max_overhead;
	collector->window.target.gate = -1;
	if (!set_up(collector, options, err))
		return collector;
	collector_close(collector);
	return NULL;
}

void collector_close(struct collector *collector)
{
	if (!collector)
		return;

	struct window *window = &collector->window;

	keeper_close(&window->keeper);
	/* Backwards, since a signal may point into what an earlier one keeps. */
	for (size_t i = collector->signals.len; i--;) {
		struct signal_instance *self = &collector->signals.items[i];

		if (self->signal->close)
			self->signal->close(self);
		free(self->state);
	}
	vec_free(&collector->signals);
	tracers_close(&collector->tracers);
	ring_buffer__free(collector->exits);
	perfbpf_bpf__destroy(window->bpf);
	target_close(&window->target);
	thread_growth_free(&window->growth);
	thread_table_free(&window->threads);
	vec_free(&window->pacer.rates);
	vec_free(&window->polled);
	vec_free(&window->listeners);
	profile_free(&collector->last_interval);
	free(collector);
}
