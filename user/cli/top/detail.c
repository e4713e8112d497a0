#include "cli/top/detail.h"

#include "profile/file/load.h"
#include "render/render.h"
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

static void write_report(FILE *out, const struct job *job)
{
	static const char *const views[] = { "summary", "cpu", "offcpu" };
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", job->output);
	AUTO_PROFILE struct profile profile = { 0 };
	struct error err;

	if (!job_succeeded(job, &err) || profile_load(path, &profile, &err) < 0) {
		fprintf(out, "No profile: %s\n", err.text);
		return;
	}
	for (size_t i = 0; i < ARRAY_LEN(views); i++) {
		render_profile(out, &profile, &(struct render_options){ .view = views[i] }, &err);
		fputc('\n', out);
	}
}

bool top_detail_poll(struct job *job, struct top_view *view)
{
	AUTO_FREE char *text = NULL;
	size_t size;

	if (!job->open || !job_has_ended(job))
		return false;
	FILE *out = must(open_memstream(&text, &size));

	write_report(out, job);
	fclose(out);
	top_show_text(view, must(text));
	job_close(job);
	return true;
}
