/* perfbpf top. */
#include <math.h>
#include <unistd.h>

#include "analyze/analyze.h"
#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/profile/ticker.h"
#include "cli/signals.h"
#include "cli/target_options.h"
#include "cli/top/detail.h"
#include "cli/top/screen.h"

#define DEFAULT_REFRESH_S 2
#define FIRST_REFRESH_S 0.5
#define KEY_POLL_S 0.05

struct top {
	const struct collect_options *options;
	double refresh_s, due_s;
	struct collector *collector;
	struct profile window; /* the collector's */
	bool target_exited;
	struct screen *screen;
	struct top_view view;
	struct job detail;
};

static void stop_collector(struct top *top)
{
	collector_close(top->collector);
	profile_free(&top->window);
	top->collector = NULL;
	top->window = (struct profile){ 0 };
}

static int start_collector(struct top *top, struct error *err)
{
	top->due_s = fmin(top->refresh_s, FIRST_REFRESH_S);
	top->collector = collector_open(top->options, &top->window, err);
	return top->collector ? collector_start(top->collector, err) : -1;
}

static int take_interval(struct top *top, struct error *err)
{
	AUTO_PROFILE struct profile interval = { 0 };

	top->due_s = next_tick_s(collector_elapsed_s(top->collector), top->refresh_s);
	if (collector_interval(top->collector, &interval, err) < 0)
		return -1;
	analyze_profile(&interval);
	top_show_interval(&top->view, &interval);
	top_update_endpoints(&top->view);
	if (!collector_needs_restart(top->collector))
		return 0;
	stop_collector(top);
	return start_collector(top, err);
}

/* False to quit. */
static bool take_keys(struct top *top)
{
	for (int key = top_screen_key(top->screen); key != TOP_KEY_NONE;
	     key = top_screen_key(top->screen)) {
		enum top_action action = top_press(&top->view, key);

		if (action == TOP_QUIT)
			return false;
		if (action == TOP_OPEN_DETAIL)
			top_detail_start(&top->detail, &top->view, top->options);
		top_update_endpoints(&top->view);
		top_screen_draw(top->screen, &top->view);
		if (action == TOP_CLOSE_DETAIL)
			job_close(&top->detail);
	}
	return true;
}

static int show(struct top *top, struct error *err)
{
	top_screen_draw(top->screen, &top->view);
	/* A terminal that has hung up is none any more, also where SIGHUP is ignored. */
	while (!signals_caught() && isatty(STDIN_FILENO) && take_keys(top)) {
		double left_s = top->due_s - collector_elapsed_s(top->collector);

		if (left_s <= 0 && take_interval(top, err) < 0)
			return -1;
		if (top_detail_poll(&top->detail, &top->view) || left_s <= 0)
			top_screen_draw(top->screen, &top->view);
		if (left_s > 0 && !collector_run(top->collector, fmin(left_s, KEY_POLL_S))) {
			top->target_exited = true;
			break;
		}
	}
	return 0;
}

static int show_on_screen(struct top *top, struct error *err)
{
	int result;

	signals_catch(0);
	top->screen = top_screen_open(err);
	if (!top->screen)
		return -1;
	result = show(top, err);
	top_screen_close(top->screen);
	if (top->target_exited)
		console_say("the target has exited");
	return result;
}

int command_top(struct options *options, struct error *err)
{
	struct top top = { .options = &options->collect,
			   .refresh_s = options->interval_s ?: DEFAULT_REFRESH_S };
	int result;

	if (target_options_or_all(options, err) < 0 || top_screen_check(err) < 0)
		return -1;
	options->collect.totals_only = options->collect.own_intervals = true;
	result = start_collector(&top, err);
	if (result == 0)
		result = show_on_screen(&top, err);
	job_close(&top.detail);
	top_view_free(&top.view);
	stop_collector(&top);
	return result;
}
