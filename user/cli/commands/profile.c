/* perfbpf -p PID, and perfbpf -- COMMAND. */
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "analyze/analyze.h"
#include "analyze/derive/memory.h"
#include "binary/debuginfo/server.h"
#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/gate.h"
#include "cli/profile/progress.h"
#include "cli/profile/saving.h"
#include "cli/profile/ticker.h"
#include "cli/signals.h"
#include "cli/target_options.h"
#include "util/alloc.h"
#include "util/descriptors.h"
#include "util/output.h"

#define DEFAULT_DURATION_S 10
#define SPARE_DESCRIPTORS 48 /* what probes and symbols can take for a moment */
#define TICK_S 0.2	     /* between redraws; also the longest that SIGUSR1 can go unnoticed */

static int choose_target(struct options *options, struct error *err)
{
	struct collect_options *collect = &options->collect;

	if (target_options_check(options, err) < 0)
		return -1;

	if ((options->narrowing.endpoint || options->narrowing.slow) &&
	    (collect->requests.endpoints == ENDPOINTS_OFF || collect->requests.marker))
		return fail(err, ERROR_USAGE, "%s needs the names of requests. Leave out %s.",
			    options->narrowing.slow ? "--slow" : "--endpoint",
			    collect->requests.marker ? "--request" : "--endpoints off");
	collect->target.command = options->rest;
	collect->own_intervals = options->interval_s > 0;
	collect->target.command_stdout_to_stderr = render_is_for_programs(&options->render);
	if (collect->target.command && collect->syscalls == SYSCALLS_AUTO)
		collect->syscalls = SYSCALLS_EXACT;
	if (collect->target.all && !options->heap_given)
		collect->heap.mode = HEAP_MODE_OFF;
	if (collect->target.all && !collect->pauses)
		collect->pauses = "off";
	if (!options->heap_given && !collect->target.all && options->render.view &&
	    strcmp(options->render.view, "live") == 0)
		collect->heap.mode = HEAP_MODE_LIVE;
	if (isnan(options->duration_s))
		options->duration_s = collect->target.command ? 0 : DEFAULT_DURATION_S;
	return 0;
}

static char *describe_members(const struct profile *profile)
{
	size_t pids = profile->target.pids.len;

	if (!pids)
		return xstrdup(*profile->target.cgroup ? "a cgroup" : "every process");
	return pids == 1 ? xasprintf("pid %ld", (long)profile->target.pids.items[0])
			 : xasprintf("%zu processes", pids);
}

static void announce(const struct profile *profile, double duration_s)
{
	const char *name = profile->target.name;
	AUTO_FREE char *which = describe_members(profile);

	if (duration_s > 0)
		console_say("profiling %s (%s) for %g s", name, which, duration_s);
	else if (profile->target.kind == TARGET_SYSTEM)
		console_say("profiling %s (%s) until Ctrl-C", name, which);
	else
		console_say("profiling %s (%s) until it exits, or Ctrl-C", name, which);
}

static void state_cost(enum heap_mode mode)
{
	if (mode == HEAP_MODE_LIVE)
		console_say("--heap live traps into the kernel at every allocation and free, for "
			    "some 10 microseconds each: a target that allocates often will run "
			    "several times slower");
	else if (mode == HEAP_MODE_EXACT)
		console_say("--heap exact traps into the kernel at every allocation, which slows "
			    "the target");
}

static void print_census(struct collector *collector, enum heap_mode mode)
{
	AUTO_PROFILE struct profile census = { 0 };
	struct error ignored; /* stderr has failed, so there is nowhere to say it */

	if (mode != HEAP_MODE_LIVE) {
		console_say("SIGUSR1 prints a census only with --heap live; the profile goes on");
		return;
	}
	collector_census(collector, &census);
	derive_heap(&census);
	render_profile(stderr, &census,
		       &(struct render_options){ .view = "live",
						 .screen = console_columns(STDERR_FILENO) },
		       &ignored);
}

static enum window_end run_window(struct collector *collector, double duration_s,
				  enum heap_mode heap, struct ticker *ticker, bool show_progress)
{
	while (!signals_caught() && !ticker->write_errno) {
		double elapsed_s = collector_elapsed_s(collector);
		double left_s = duration_s > 0 ? duration_s - elapsed_s : INFINITY;

		if (left_s <= 0)
			return ENDED_BY_DURATION;
		if (ticker_left_s(ticker, elapsed_s) <= 0) {
			if (show_progress)
				progress_erase();
			ticker_print(ticker, collector);
			continue;
		}
		left_s = fmin(left_s, ticker_left_s(ticker, elapsed_s));
		if (signals_take_census()) {
			if (show_progress)
				progress_erase();
			print_census(collector, heap);
			left_s = fmax(left_s - (collector_elapsed_s(collector) - elapsed_s), 0);
		}
		if (show_progress)
			progress_draw(elapsed_s, duration_s);
		if (!collector_run(collector, fmin(left_s, TICK_S)) && !signals_caught())
			return collector_lost_probes(collector) ? ENDED_BY_SIGNAL : ENDED_BY_EXIT;
	}
	return ENDED_BY_SIGNAL;
}

/* What could not be opened for want of one is passed over like a file that is not there. */
static void note_descriptors(struct profile *profile)
{
	AUTO_FREE char *advice = descriptors_advice();

	profile_note(profile,
		     "Few descriptors were left, so names, probes or counters may be missing. %s",
		     advice);
	console_say("few descriptors were left, so the profile may have gaps. %s", advice);
}

/* Sets `command` once there is one to wait for. */
static int measure(const struct collect_options *options, double duration_s, struct ticker *ticker,
		   struct profile *profile, pid_t *command, struct error *err)
{
	struct collector *collector = collector_open(options, profile, err);
	bool show_progress = !options->target.command; /* which would share the terminal */
	int result;

	if (!collector)
		return -1;
	/* Only now, so that the command starts with the dispositions that perfbpf was given. */
	signals_catch(collector_command_pid(collector));
	console_survive_write_errors();

	state_cost(options->heap.mode);
	if (options->requests.tls)
		console_say(
			"--tls traps into the kernel at every read and write of OpenSSL, for 10 to "
			"30 microseconds a request");
	result = collector_start(collector, err);
	if (result == 0) {
		bool was_short = descriptors_fewer_than(SPARE_DESCRIPTORS);

		*command = collector_command_pid(collector);
		announce(profile, duration_s);
		profile->window.ended_by = run_window(collector, duration_s, options->heap.mode,
						      ticker, show_progress);
		if (show_progress)
			progress_erase();
		was_short |= descriptors_fewer_than(SPARE_DESCRIPTORS);
		result = collector_finish(collector, err);
		if (was_short)
			note_descriptors(profile);
		if (result == 0)
			ticker_print(ticker, collector);
	} else {
		signals_stop_forwarding();
	}
	collector_close(collector);
	return result;
}

static int report(const struct ticker *ticker, const struct profile *profile,
		  struct render_options render, const struct narrowing *narrowing,
		  struct error *err)
{
	struct error ignored;

	if (ticker_holds_stdout(ticker))
		return ticker_check(ticker, err);
	if (ticker->lines)
		putchar('\n');
	if (console_report(profile, render, narrowing, err) == 0)
		return 0;
	/* A mistyped name must not cost the window. */
	if (!ferror(stdout) && !render_is_for_programs(&render)) {
		render.view = "endpoints";
		console_report(profile, render, &(struct narrowing){ 0 }, &ignored);
	}
	return -1;
}

/* The window cannot be had again, so a failure of one output does not stop the other. */
static int publish(const struct options *options, const struct saving *saving,
		   const struct ticker *ticker, const struct profile *profile, struct error *err)
{
	struct render_options render = options->render;
	struct error report_err;
	int result = saving_write(saving, profile, err), reported;

	if (result == 0 && saving->path && output_can_be_reread(saving->path))
		render.file = saving->path;
	reported = report(ticker, profile, render, &options->narrowing, &report_err);
	if (result == 0)
		saving_explain_name(saving);
	if (reported == 0)
		return result;
	if (result < 0)
		console_say("%s", err->text);
	*err = report_err;
	return -1;
}

/* After the report; on stderr if stdout is for a program. */
static int apply_gate(bool on_stderr, const struct gate *gate, const struct profile *profile,
		      struct error *err)
{
	FILE *out = on_stderr ? stderr : stdout;

	if (gate_is_empty(gate))
		return 0;
	fputc('\n', out);
	return gate_apply(gate, profile, out, false, err);
}

int command_profile(struct options *options, struct error *err)
{
	struct profile profile = { 0 };
	int result, own_status, status;
	struct saving saving;
	struct ticker ticker;
	struct gate gate;
	pid_t command = 0;

	signals_catch_early();
	if (choose_target(options, err) < 0 ||
	    ticker_open(&ticker, options->interval_s, &options->render, err) < 0 ||
	    render_check(&options->render, err) < 0 || gate_open(&options->gate, &gate, err) < 0)
		return -1;
	if (saving_open(&saving, options->output, &options->render,
			!options->interval_s && !options->narrowing.endpoint &&
				!options->narrowing.slow,
			err) < 0) {
		gate_free(&gate);
		return -1;
	}
	if (options->note)
		profile_note(&profile, "%s", options->note);
	options->collect.wake_fd = signals_open_fd();
	result = measure(&options->collect, options->duration_s, &ticker, &profile, &command, err);
	if (result == 0) {
		AUTO_FREE char *download_note = debug_file_download_note();

		if (download_note)
			profile_note(&profile, "%s", download_note);
		analyze_profile(&profile);
		result = publish(options, &saving, &ticker, &profile, err);
	}
	if (result == 0)
		result = apply_gate(render_is_for_programs(&options->render) || ticker.write_errno,
				    &gate, &profile, err);
	saving_close(&saving);
	gate_free(&gate);
	profile_free(&profile);
	if (!command)
		return result;

	/* The command may run for long yet, so an error is told first. */
	own_status = result < 0 ? (int)err->kind : result;
	if (result < 0)
		console_say("%s", err->text);
	status = child_wait(command, err);
	return status ? status : own_status;
}
