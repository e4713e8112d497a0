#include "serve/recorder/recorder.h"

#include <math.h>
#include <unistd.h>

#include "serve/recorder/folder.h"
#include "util/alloc.h"

#define STRETCH_S 5  /* services are judged on this much, however often they are scraped */
#define FAREWELL_S 5 /* for a recording to be written, when serve stops */
#define POLL_US 10000

static const struct record_options defaults = {
	.duration_s = 10, .after_s = 30, .every_s = 900, .gap_s = 60, .max_bytes = 256 << 20
};

int recorder_open(struct recorder *recorder, const struct record_options *given,
		  const struct collect_options *collect, struct error *err)
{
	struct record_options *options = &recorder->options;
	bool tuned = given->duration_s || given->after_s || given->every_s || given->gap_s ||
		     given->max_bytes;

	*options = *given;
	recorder->collect = collect;
	if (!options->folder && (tuned || recorder->options.rules->len))
		return fail(err, ERROR_USAGE,
			    "budgets and --record-* apply only to the flight recorder. Add "
			    "--record DIR, or leave them out.");
	if (!options->folder)
		return 0;
	options->duration_s = options->duration_s ?: defaults.duration_s;
	options->after_s = options->after_s ?: defaults.after_s;
	options->every_s = options->every_s ?: defaults.every_s;
	options->gap_s = options->gap_s ?: defaults.gap_s;
	options->max_bytes = options->max_bytes ?: defaults.max_bytes;
	if (trigger_check_rules(recorder->options.rules, err) < 0 ||
	    folder_prepare(options->folder, err) < 0)
		return -1;
	return folder_trim(options->folder, options->max_bytes, NULL, err);
}

/* `failure` is NULL if it was saved. */
static void conclude(struct recorder *recorder, const struct error *failure)
{
	if (failure) {
		recorder->failed++;
		recorder->options.say("a recording failed: %s %s", failure->text, recorder->note);
	} else {
		recorder->saved++;
		recorder->options.say("saved %s. %s", recorder->path, recorder->note);
	}
	job_close(&recorder->job);
	free(recorder->path);
	free(recorder->note);
	recorder->path = recorder->note = NULL;
	recorder->quiet_until_s = job_clock_s() + recorder->options.gap_s;
}

static void start(struct recorder *recorder, const struct service *suspect, const char *reason)
{
	const struct record_options *options = &recorder->options;
	const pid_list pids = { suspect->pids.items, suspect->pids.len, 0 };
	AUTO_STRINGS string_list arguments = { 0 };
	struct error why;

	recorder->path = folder_new_path(options->folder, suspect->name);
	recorder->note = xasprintf("Recorded because %s %s.", suspect->name, reason);
	arguments_add(&arguments, "--output=%s", recorder->path);
	arguments_add(&arguments, "--note=%s", recorder->note);
	arguments_add(&arguments, "--duration=%.3f", options->duration_s);
	arguments_add_settings(recorder->collect, &arguments);
	if (arguments_add_pids(&pids, recorder->collect->target.no_children, &arguments, &why) <
		    0 ||
	    job_start(&recorder->job, &arguments, JOB_NO_INPUT, options->duration_s, &why) < 0)
		conclude(recorder, &why);
}

static struct monitored *find_service(struct recorder *recorder, const char *name)
{
	struct monitored *service = vec_find(each, &recorder->services, text_is(each->name, name));

	if (!service) {
		service = vec_push(&recorder->services);
		service->name = xstrdup(name);
	}
	return service;
}

static void consider(struct recorder *recorder, const struct service *suspect, double seconds)
{
	struct monitored *service = find_service(recorder, suspect->name);
	AUTO_FREE char *reason = trigger_judge(&service->trigger, recorder->options.rules, suspect,
					       seconds, recorder->options.after_s);
	double now_s = job_clock_s();

	service->present = true;
	if (!reason || recorder->job.open || now_s < recorder->quiet_until_s ||
	    now_s < service->quiet_until_s)
		return;
	service->quiet_until_s = now_s + recorder->options.every_s;
	start(recorder, suspect, reason);
}

/* A service that has gone is remembered while it is rate-limited, as it may be restarting. */
static void forget_absent(struct recorder *recorder)
{
	double now_s = job_clock_s();
	size_t kept = 0;

	vec_for_each(service, &recorder->services) {
		if (!service->present)
			vec_free(&service->trigger.close_s);
		if (!service->present && now_s >= service->quiet_until_s) {
			free(service->name);
			continue;
		}
		service->present = false;
		recorder->services.items[kept++] = *service;
	}
	recorder->services.len = kept;
}

double recorder_observe(struct recorder *recorder, struct services *services)
{
	double stretch_s = fmin(STRETCH_S, recorder->options.after_s);
	double seconds = services->seconds - recorder->judged_s;

	if (!recorder->options.folder)
		return INFINITY;
	if (seconds < stretch_s)
		return stretch_s - seconds;
	vec_for_each(service, &services->all) {
		if (service->pids.len)
			consider(recorder, service, seconds);
		service->recent.time = (struct time_split){ 0 };
		service->recent.responses.buckets.len = 0;
	}
	forget_absent(recorder);
	recorder->judged_s = services->seconds;
	return stretch_s;
}

void recorder_step(struct recorder *recorder)
{
	const struct record_options *options = &recorder->options;
	struct error why;
	bool saved;

	if (!recorder->job.open || !job_has_ended(&recorder->job))
		return;
	saved = job_succeeded(&recorder->job, &why);
	if (!saved)
		unlink(recorder->path); /* it may have died after writing */
	saved = saved &&
		folder_trim(options->folder, options->max_bytes, recorder->path, &why) == 0;
	conclude(recorder, saved ? NULL : &why);
}

void recorder_close(struct recorder *recorder)
{
	if (recorder->job.open && job_window_is_open(&recorder->job))
		job_end_window(&recorder->job);
	else
		job_kill(&recorder->job);
	recorder->job.deadline_s = job_clock_s() + FAREWELL_S;
	for (recorder_step(recorder); recorder->job.open; recorder_step(recorder))
		usleep(POLL_US);
	vec_for_each(service, &recorder->services) {
		vec_free(&service->trigger.close_s);
		free(service->name);
	}
	vec_free(&recorder->services);
}
