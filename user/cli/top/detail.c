#include "cli/top/detail.h"

#include <string.h>
#include <sys/param.h>

#include "profile/file/load.h"
#include "render/render.h"
#include "render/sections/sections.h"
#include "render/text/figure.h"
#include "serve/job/arguments.h"
#include "util/alloc.h"

static int add_row(const struct top_view *view, bool of_machine, string_list *arguments,
		   struct error *err)
{
	const struct top_row *row = top_selected(view);
	AUTO_VEC pid_list pids = { 0 };

	/* Any other group leaves out some of what is in its cgroup, or below it. */
	if (row->group && of_machine &&
	    (row->group->kind == GROUP_CONTAINER || row->group->kind == GROUP_UNIT)) {
		arguments_add(arguments, "--cgroup=%s", row->group->cgroup);
		return 0;
	}
	vec_for_each(process, &view->interval.processes)
		if (row->group ? text_is(process->group, row->name) : process == row->process)
			*vec_push(&pids) = (pid_t)process->pid;
	return arguments_add_pids(&pids, true, arguments, err);
}

void top_detail_start(struct job *job, struct top_view *view, const struct collect_options *options)
{
	AUTO_STRINGS string_list arguments = { 0 };
	AUTO_FREE char *text = NULL;
	struct error err;

	arguments_add(&arguments, "--json");
	arguments_add(&arguments, "--duration=%d", TOP_DETAIL_S);
	arguments_add(&arguments, "--heap=off");
	arguments_add(&arguments, "--pauses=off");
	if (options->requests.timing == TIMING_MODE_EXACT)
		arguments_add(&arguments, "--timing=exact");
	arguments_add_settings(options, &arguments);
	if (add_row(view, options->target.all, &arguments, &err) < 0)
		text = xstrdup("No profile: these processes have exited.");
	else if (job_start(job, &arguments, JOB_NO_INPUT, TOP_DETAIL_S, &err) < 0)
		text = xasprintf("No profile: %s", err.text);
	else
		text = xasprintf("Profiling %s for %d s. Esc cancels.",
				 figure_name(top_selected(view)->name).text, TOP_DETAIL_S);
	top_show_text(view, text);
}

static void write_report(FILE *out, const struct job *job, size_t screen)
{
	static const char *const views[] = { "summary", "endpoints", "cpu", "offcpu" };
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", job->output);
	AUTO_PROFILE struct profile profile = { 0 };
	struct error err;

	if (!job_succeeded(job, &err) || profile_load(path, &profile, &err) < 0) {
		page_text(&(struct page){ .out = out, .screen = screen }, "No profile: %s",
			  err.text);
		return;
	}
	for (size_t i = 0; i < ARRAY_LEN(views); i++) {
		if (!strcmp(views[i], "endpoints") && !profile.requests.endpoints.len)
			continue;
		render_profile(out, &profile,
			       &(struct render_options){ .view = views[i], .screen = screen },
			       &err);
		fputc('\n', out);
	}
}

void top_update_endpoints(struct top_view *view)
{
	long line = view->text_line, column = view->text_column;
	AUTO_FREE char *text = NULL;
	size_t size;

	if (view->mode != TOP_ENDPOINTS)
		return;
	const struct page page = { .out = must(open_memstream(&text, &size)),
				   .profile = &view->interval,
				   .columns = MAX(view->columns, PAGE_COLUMNS),
				   .screen = view->columns };

	if (view->interval.requests.seen && view->interval.requests.endpoints.len)
		section_endpoints(&page, SIZE_MAX, true);
	else
		fputs("No request had a name in the last interval.\n", page.out);
	fclose(page.out);
	top_show_text(view, must(text));
	view->text_line = line;
	view->text_column = column;
	top_resize(view, view->columns, view->lines);
}

bool top_detail_poll(struct job *job, struct top_view *view)
{
	AUTO_FREE char *text = NULL;
	size_t size;

	if (!job->open || !job_has_ended(job))
		return false;
	FILE *out = must(open_memstream(&text, &size));

	write_report(out, job, view->columns);
	fclose(out);
	top_show_text(view, must(text));
	job_close(job);
	return true;
}
