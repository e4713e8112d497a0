#include "cli/top/detail.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyze/analyze.h"
#include "binary/debuginfo/server.h"
#include "render/render.h"
#include "render/text/figure.h"
#include "util/alloc.h"

static void add_pid(struct collect_options *options, const struct process *process)
{
	if (process->pid > 0 && options->pids.len < MAX_TARGET_PIDS)
		*vec_push(&options->pids) = (pid_t)process->pid;
}

/* Names no target if nothing of the row is left. */
static struct collect_options options_for(const struct top_view *view,
					  const struct collect_options *watching)
{
	const struct top_row *row = top_selected(view);
	struct collect_options options = { .sample_hz = watching->sample_hz,
					   .timing = watching->timing,
					   .request = watching->request,
					   .heap = HEAP_MODE_OFF,
					   .pauses = "off" };

	/* Any other group leaves out some of what is in its cgroup, or below it. */
	if (row->group && watching->all &&
	    (row->group->kind == GROUP_CONTAINER || row->group->kind == GROUP_UNIT)) {
		options.cgroup = row->group->cgroup;
		return options;
	}
	options.no_children = true;
	vec_for_each(process, &view->interval.processes)
		if (row->group ? text_is(process->group, row->name) : process == row->process)
			add_pid(&options, process);
	return options;
}

static int measure(const struct collect_options *options, struct profile *profile,
		   struct error *err)
{
	struct collector *collector = collector_open(options, profile, err);
	int result = collector ? collector_start(collector, err) : -1;
	bool alive = true;

	if (result == 0) {
		while (alive && collector_elapsed_s(collector) < TOP_DETAIL_S)
			alive = collector_run(collector, 0.1);
		profile->window.ended_by = alive ? ENDED_BY_DURATION : ENDED_BY_EXIT;
		result = collector_finish(collector, err);
	}
	collector_close(collector);
	return result;
}

static void write_report(FILE *out, const struct collect_options *options)
{
	static const char *const views[] = { "summary", "cpu", "offcpu" };
	struct profile profile = { 0 };
	struct error err;

	if (measure(options, &profile, &err) == 0) {
		AUTO_FREE char *download_note = debug_file_download_note();

		if (download_note)
			profile_note(&profile, "%s", download_note);
		analyze_profile(&profile);
		for (size_t i = 0; i < ARRAY_LEN(views); i++) {
			render_profile(out, &profile, &(struct render_options){ .view = views[i] },
				       &err);
			fputc('\n', out);
		}
	} else {
		fprintf(out, "No profile: %s\n", err.text);
	}
	profile_free(&profile);
}

static _Noreturn void run_child(int report, const struct collect_options *options, pid_t parent)
{
	FILE *out = must(fdopen(report, "w"));

	/* Out of reach of Ctrl-C and Ctrl-Z, which are for the screen's process. */
	setsid();
	signal(SIGTERM, SIG_DFL);
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
		_exit(EXIT_FAILURE);
	write_report(out, options);
	_exit(fclose(out) ? EXIT_FAILURE : EXIT_SUCCESS);
}

static bool start_child(struct top_detail *detail, const struct collect_options *options)
{
	pid_t parent = getpid();
	int report = memfd_create("report", MFD_CLOEXEC);
	pid_t child = report < 0 ? -1 : fork();

	if (child == 0)
		run_child(report, options, parent);
	if (child > 0)
		*detail = (struct top_detail){ child, report };
	else if (report >= 0)
		close(report);
	return child > 0;
}

void top_detail_start(struct top_detail *detail, struct top_view *view,
		      const struct collect_options *watching)
{
	struct collect_options options = options_for(view, watching);
	AUTO_FREE char *text = NULL;

	if (!options.cgroup && !options.pids.len)
		text = xstrdup("No profile: these processes have exited.");
	else if (start_child(detail, &options))
		text = xasprintf("Profiling %s for %d s. Esc cancels.",
				 figure_name(top_selected(view)->name).text, TOP_DETAIL_S);
	else
		text = xasprintf("No profile: cannot start a process: %m.");
	top_show_text(view, text);
	vec_free(&options.pids);
}

bool top_detail_poll(struct top_detail *detail, struct top_view *view)
{
	int status = -1;

	if (!detail->child || waitpid(detail->child, &status, WNOHANG) == 0)
		return false;

	AUTO_CLOSE int report = detail->report;
	off_t size = status == 0 ? lseek(report, 0, SEEK_END) : -1;
	AUTO_FREE char *text = size > 0 ? xcalloc(size + 1, 1) : NULL;
	bool whole = text && pread(report, text, size, 0) == size;

	top_show_text(view, whole ? text : "No profile: the process that took it was ended.");
	detail->child = 0;
	return true;
}

void top_detail_cancel(struct top_detail *detail)
{
	if (!detail->child)
		return;
	kill(detail->child, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(detail->child, NULL, 0));
	close(detail->report);
	detail->child = 0;
}
