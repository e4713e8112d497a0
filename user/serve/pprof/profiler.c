#include "serve/pprof/profiler.h"

#include "serve/pprof/schedule.h"

#define RETURN_S 5 /* within which a scraper of the CPU asks again */

void profiler_observe(struct profiler *profiler, const struct profile *interval)
{
	profiler->members.len = 0;
	if (!profiler->options->target.pids.len)
		return;
	vec_for_each(process, &interval->processes)
		*vec_push(&profiler->members) = (pid_t)process->pid;
}

void profiler_place(struct profiler *profiler, struct order *order)
{
	order->state = ORDER_WAITING;
	order->pprof = -1;
	/* A scraper's timeout runs from now, however long the window takes to open. */
	order->from_s = order->repeats ? job_clock_s() : 0;
	*vec_push(&profiler->orders) = order;
}

void profiler_withdraw(struct profiler *profiler, const struct order *order)
{
	vec_keep(placed, &profiler->orders, *placed != order);
}

static bool any_waits(const struct profiler *profiler)
{
	return vec_find(order, &profiler->orders, (*order)->state == ORDER_WAITING);
}

static void fail_waiting(struct profiler *profiler, const struct error *why)
{
	vec_for_each(order, &profiler->orders)
		if ((*order)->state == ORDER_WAITING)
			order_fail(*order, why);
}

static struct job take(struct job *job)
{
	struct job taken = *job;

	*job = (struct job){ 0 };
	return taken;
}

/* Its programs take a while to unload, so it is not waited for. */
static void abandon(struct profiler *profiler, struct job *job)
{
	if (!job->open)
		return;
	job_kill(job);
	*vec_push(&profiler->killed) = take(job);
}

static int start_collection(struct profiler *profiler, struct job *job, struct error *err)
{
	AUTO_STRINGS string_list arguments = { 0 };

	arguments_add(&arguments, "--json");
	arguments_add(&arguments, "--duration=%d", PROFILER_MAX_S);
	arguments_add(&arguments, "--syscalls=off");
	arguments_add(&arguments, "--pauses=off");
	arguments_add_settings(profiler->options, &arguments);
	profiler->collections++;
	profiler->started_s = job_clock_s();
	if (arguments_add_target(&profiler->options->target, &profiler->members, &arguments, err))
		return -1;
	return job_start(job, &arguments, JOB_NO_INPUT, PROFILER_MAX_S, err);
}

/* `for_all` also concludes the orders that have not had their seconds. */
static void end_window(struct profiler *profiler, double now_s, bool for_all)
{
	vec_for_each(placed, &profiler->orders) {
		struct order *order = *placed;

		if (order->state != ORDER_WAITING)
			continue;
		order->has_ended_window = true;
		if (!order_stands(order) && (for_all || now_s >= order->from_s + order->seconds))
			order->state = ORDER_COLLECTED;
	}
	job_end_window(&profiler->current);
	profiler->ended = take(&profiler->current);
	profiler->current = take(&profiler->next);
	profiler->opened_s = 0;
	profiler->next_failed = false;
}

/* If the next collection fails, this window still counts. A fresh start then meets the cause. */
static bool next_is_open(struct profiler *profiler)
{
	struct error ignored;

	if (!profiler->next.open && !profiler->next_failed)
		profiler->next_failed = start_collection(profiler, &profiler->next, &ignored) < 0;
	if (profiler->next.open && job_has_ended(&profiler->next)) {
		job_close(&profiler->next);
		profiler->next_failed = true;
	}
	return profiler->next.open && job_window_is_open(&profiler->next);
}

static void step_window(struct profiler *profiler, double now_s)
{
	bool has_ended = job_has_ended(&profiler->current); /* the target may have exited */

	if (!has_ended && !profiler->opened_s && !job_window_is_open(&profiler->current))
		return;
	if (!profiler->opened_s) {
		profiler->opened_s = now_s;
		profiler->startup_s = now_s - profiler->started_s;
	}
	vec_for_each(order, &profiler->orders)
		(*order)->from_s = (*order)->from_s ?: now_s;
	if (profiler->ended.open) /* each holds a whole profile in memory */
		return;

	struct schedule schedule =
		schedule_window(&profiler->orders, profiler->opened_s, profiler->startup_s,
				now_s < profiler->expects_until_s);
	bool needs_next = profiler->next.open || now_s >= schedule.next_s;

	if (has_ended || (needs_next && next_is_open(profiler)) || now_s >= schedule.end_s ||
	    profiler->next_failed)
		end_window(profiler, now_s, has_ended);
}

/* With a view, only those that want it. */
static bool awaits(const struct order *order, const char *view)
{
	return order->has_ended_window && (!view || text_is(order->view, view));
}

static void fail_awaiting(struct profiler *profiler, const char *view, const struct error *why)
{
	vec_for_each(order, &profiler->orders)
		if (awaits(*order, view))
			order_fail(*order, why);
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
	if (job_start(&profiler->rendering, &arguments, profiler->ended.output, 0, &why) < 0)
		fail_awaiting(profiler, view, &why);
}

static void finish_rendering(struct profiler *profiler)
{
	struct error remark;

	if (!job_succeeded(&profiler->rendering, &remark))
		fail_awaiting(profiler, profiler->view, &remark);
	vec_for_each(order, &profiler->orders)
		if (awaits(*order, profiler->view))
			order_add_window(*order, profiler->rendering.output, &remark);
	job_close(&profiler->rendering);
}

/* One view at a time, since each holds the whole profile in memory. */
static void step_ended(struct profiler *profiler)
{
	struct error why;

	if (!job_has_ended(&profiler->ended) ||
	    (profiler->rendering.open && !job_has_ended(&profiler->rendering)))
		return;
	if (profiler->rendering.open)
		finish_rendering(profiler);
	else if (!job_succeeded(&profiler->ended, &why))
		fail_awaiting(profiler, NULL, &why);

	/* A client that is about to have its answer goes first. */
	struct order **next = vec_find(order, &profiler->orders, (*order)->state == ORDER_COLLECTED)
				      ?: vec_find(order, &profiler->orders, awaits(*order, NULL));

	if (next)
		start_rendering(profiler, (*next)->view);
	else
		job_close(&profiler->ended);
}

static bool still_runs(struct job *job)
{
	if (job_has_ended(job))
		job_close(job);
	return job->open;
}

void profiler_step(struct profiler *profiler)
{
	double now_s = job_clock_s();
	struct error why;

	if (vec_find(order, &profiler->orders, (*order)->repeats))
		profiler->expects_until_s = now_s + RETURN_S;
	if (!any_waits(profiler) && now_s >= profiler->expects_until_s) {
		abandon(profiler, &profiler->next);
		abandon(profiler, &profiler->current);
		profiler->opened_s = 0;
		profiler->next_failed = false;
	}
	vec_keep(job, &profiler->killed, still_runs(job));
	if (profiler->current.open)
		step_window(profiler, now_s);
	if (profiler->ended.open)
		step_ended(profiler);
	if (!profiler_has_children(profiler) && any_waits(profiler) &&
	    start_collection(profiler, &profiler->current, &why) < 0)
		fail_waiting(profiler, &why);
}

bool profiler_has_children(const struct profiler *profiler)
{
	return profiler->current.open || profiler->ended.open || profiler->killed.len;
}

void profiler_close(struct profiler *profiler)
{
	job_close(&profiler->next);
	job_close(&profiler->current);
	job_close(&profiler->ended);
	job_close(&profiler->rendering);
	vec_for_each(job, &profiler->killed)
		job_close(job);
	vec_free(&profiler->killed);
	vec_free(&profiler->orders);
	vec_free(&profiler->members);
}
