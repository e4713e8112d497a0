#include "serve/pprof/profiler.h"

#include <fcntl.h>
#include <math.h>

#define START_S 1 /* about what a new collection loses before its window opens */

void profiler_observe(struct profiler *profiler, const struct profile *interval)
{
	profiler->members.len = 0;
	if (!profiler->options->target.pids.len)
		return;
	vec_for_each(process, &interval->processes)
		*vec_push(&profiler->members) = (pid_t)process->pid;
}

bool profiler_place(struct profiler *profiler, struct order *order)
{
	if (profiler->orders.len >= PROFILER_MAX_ORDERS)
		return false;
	*vec_push(&profiler->orders) = order;
	return true;
}

void profiler_withdraw(struct profiler *profiler, const struct order *order)
{
	vec_for_each(placed, &profiler->orders)
		if (*placed == order)
			*placed = profiler->orders.items[--profiler->orders.len];
}

static bool any_waits(const struct profiler *profiler)
{
	return vec_find(order, &profiler->orders, (*order)->state == ORDER_WAITING);
}

static void fail_orders(struct profiler *profiler, enum order_state state, const struct error *why)
{
	vec_for_each(order, &profiler->orders) {
		if ((*order)->state == state) {
			(*order)->state = ORDER_FAILED;
			(*order)->remark = *why;
		}
	}
}

static void become_idle(struct profiler *profiler)
{
	job_close(&profiler->rendering);
	job_close(&profiler->collection);
	profiler->state = PROFILER_IDLE;
}

static void start_collection(struct profiler *profiler)
{
	AUTO_STRINGS string_list arguments = { 0 };
	struct error why;

	arguments_add(&arguments, "--json");
	arguments_add(&arguments, "--duration=%d", PROFILER_MAX_S);
	arguments_add(&arguments, "--syscalls=off");
	arguments_add(&arguments, "--pauses=off");
	arguments_add_settings(profiler->options, &arguments);
	profiler->collections++;
	if (arguments_add_target(&profiler->options->target, &profiler->members, &arguments,
				 &why) == 0 &&
	    job_start(&profiler->collection, &arguments, JOB_NO_INPUT, PROFILER_MAX_S, &why) == 0)
		profiler->state = PROFILER_STARTING;
	else
		fail_orders(profiler, ORDER_WAITING, &why);
}

/* The window lasts until all have had what they asked for, or one can wait no longer. */
static double window_end_s(const struct profiler *profiler, double now_s)
{
	double wanted_s = 0, latest_s = INFINITY;

	vec_for_each(placed, &profiler->orders) {
		struct order *order = *placed;

		if (order->state != ORDER_WAITING)
			continue;
		if (!order->from_s)
			order->from_s = now_s;
		wanted_s = fmax(wanted_s, order->from_s + order->seconds);
		latest_s = fmin(latest_s, order->from_s + order->at_most_s);
	}
	return fmin(wanted_s, latest_s);
}

/* One whose window was cut short by another's stays for the next, if that would be longer. */
static bool is_served(const struct profiler *profiler, const struct order *order, double now_s)
{
	double next_s = order->from_s + order->seconds - now_s - START_S;

	return order->from_s && next_s <= profiler->ended_s - profiler->opened_s;
}

static void end_collection(struct profiler *profiler, double now_s)
{
	bool on_its_own = profiler->state != PROFILER_ENDING; /* the target has exited */
	struct error why;

	if (!job_succeeded(&profiler->collection, &why)) {
		fail_orders(profiler, ORDER_WAITING, &why);
		become_idle(profiler);
		return;
	}
	vec_for_each(order, &profiler->orders)
		if ((*order)->state == ORDER_WAITING &&
		    (on_its_own || is_served(profiler, *order, now_s)))
			(*order)->state = ORDER_COLLECTED;
	profiler->state = PROFILER_RENDERING;
}

static void poll_collection(struct profiler *profiler)
{
	double now_s = job_clock_s();

	if (job_has_ended(&profiler->collection)) {
		end_collection(profiler, now_s);
		return;
	}
	if (!any_waits(profiler)) {
		job_kill(&profiler->collection);
		profiler->state = PROFILER_ABANDONING;
	}
	if (profiler->state == PROFILER_STARTING && job_window_is_open(&profiler->collection)) {
		profiler->opened_s = now_s;
		profiler->state = PROFILER_COLLECTING;
	}
	if (profiler->state == PROFILER_COLLECTING && now_s >= window_end_s(profiler, now_s)) {
		job_end_window(&profiler->collection);
		profiler->ended_s = now_s;
		profiler->state = PROFILER_ENDING;
	}
}

static void start_rendering(struct profiler *profiler, const char *view)
{
	AUTO_STRINGS string_list arguments = { 0 };
	struct error why;

	arguments_add(&arguments, "report");
	arguments_add(&arguments, "-");
	arguments_add(&arguments, "--format=pprof");
	arguments_add(&arguments, "--view=%s", view);
	profiler->view = view;
	if (job_start(&profiler->rendering, &arguments, profiler->collection.output, 0, &why) < 0)
		fail_orders(profiler, ORDER_COLLECTED, &why);
}

static void deliver(const struct job *rendering, struct order *order)
{
	order->state = ORDER_FAILED;
	if (!job_succeeded(rendering, &order->remark))
		return;
	order->pprof = fcntl(rendering->output, F_DUPFD_CLOEXEC, 0);
	if (order->pprof >= 0)
		order->state = ORDER_READY;
	else
		fail(&order->remark, ERROR_CANNOT_PROFILE,
		     "cannot send the profile: %m. Raise perfbpf's limits.");
}

/* One view at a time, since each holds the whole profile in memory. */
static void render_views(struct profiler *profiler)
{
	struct order **next;

	if (profiler->rendering.open) {
		if (!job_has_ended(&profiler->rendering))
			return;
		vec_for_each(order, &profiler->orders)
			if ((*order)->state == ORDER_COLLECTED &&
			    text_is((*order)->view, profiler->view))
				deliver(&profiler->rendering, *order);
		job_close(&profiler->rendering);
	}
	next = vec_find(order, &profiler->orders, (*order)->state == ORDER_COLLECTED);
	if (next)
		start_rendering(profiler, (*next)->view);
	else
		become_idle(profiler);
}

void profiler_step(struct profiler *profiler)
{
	if (profiler->state == PROFILER_ABANDONING) {
		if (job_has_ended(&profiler->collection))
			become_idle(profiler);
	} else if (profiler->state != PROFILER_IDLE && profiler->state != PROFILER_RENDERING) {
		poll_collection(profiler);
	}
	if (profiler->state == PROFILER_RENDERING)
		render_views(profiler);
	if (profiler->state == PROFILER_IDLE && any_waits(profiler))
		start_collection(profiler);
}

void profiler_close(struct profiler *profiler)
{
	become_idle(profiler);
	vec_free(&profiler->orders);
	vec_free(&profiler->members);
}
