/* The command that is worth running next. */
#include "render/sections/sections.h"

#include <inttypes.h>
#include <string.h>

#include "profile/endpoints.h"
#include "profile/job.h"
#include "profile/stacks.h"
#include "util/alloc.h"
#include "util/escape.h"
#include "util/shell.h"

#define MAX_NEXT_PIDS 4
#define MAX_NEXT_NAME 20

/* Sets `saved` if the profile already has what that view shows. */
static const char *next_view(const struct profile *profile, bool *saved)
{
	enum verdict_kind kind = profile->verdict.kind;
	const char *finding = profile->findings.len ? profile->findings.items->id : "";

	if (profile->target.kind == TARGET_SYSTEM) {
		*saved = true;
		return "processes";
	}
	if (profile->hang.seen || text_is(finding, "stall")) {
		*saved = true;
		return "stalls";
	}
	if (job_is_batch(profile)) {
		*saved = true;
		return "timeline";
	}
	if (text_is(finding, "leak") && profile->heap.count > 0) {
		*saved = profile->heap.mode == HEAP_MODE_LIVE;
		return "live";
	}
	if (endpoints_differ(profile) && !profile->narrowed.seen && kind != VERDICT_STARVED &&
	    !endpoints_are_mostly_unknown(profile)) {
		*saved = true;
		return "endpoints";
	}
	if (kind == VERDICT_BUSY || kind == VERDICT_THROTTLED) {
		*saved = profile->cpu_profile.count > 0;
		return "cpu";
	}
	if (kind == VERDICT_BLOCKED || kind == VERDICT_STARVED) {
		*saved = profile->waits.len || profile->preemptors.len;
		return "offcpu";
	}
	*saved = profile->syscalls_mode != SYSCALLS_OFF;
	return "syscalls";
}

/* A command is never wrapped, so that it can be pasted. */
static void print_command(const struct page *page, const char *label, const char *before,
			  const char *operand, const char *after)
{
	page_label(page, label, STYLE_BOLD);
	fprintf(page->out, "%s%s%s\n", before, operand, after);
}

/* The user knows a path that does not fit. */
static void print_with_path(const struct page *page, const char *label, const char *before,
			    const char *path, const char *name, const char *after)
{
	AUTO_FREE char *quoted = shell_path(path);
	bool fits = LABEL_COLUMNS + strlen(before) + escaped_width(quoted) + strlen(after) <=
		    page_columns(page);

	print_command(page, label, before, fits || !page->columns ? quoted : name, after);
}

static struct figure pids_of(const struct profile *profile)
{
	size_t count = profile->target.pids.len;
	struct figure list = { "" };

	if (!count || count > MAX_NEXT_PIDS)
		return (struct figure){ "PIDS" };
	for (size_t i = 0; i < count; i++)
		list = figure_format("%s%s%" PRId64, list.text, i ? "," : "",
				     profile->target.pids.items[i]);
	return list;
}

static bool can_be_pasted(const char *name)
{
	return strlen(name) <= MAX_NEXT_NAME &&
	       !find_among(c, name, strlen(name), *c == '\'' || *c < ' ' || *c > '~');
}

/* It keeps to the requests that the profile is narrowed to, or goes on to the first endpoint. */
static struct figure options_for(const struct profile *profile, const char *view)
{
	const struct endpoint *first = profile->requests.endpoints.items;
	const char *name = profile->narrowed.seen ? text_or_empty(profile->narrowed.endpoint) : "";

	if (text_is(view, "endpoints") && first->kind == ENDPOINT_NAMED &&
	    can_be_pasted(first->name))
		return figure_format(" --endpoint '%s' --view wall", first->name);
	return figure_format(
		"%s%s --view %s",
		*name ? figure_format(" --endpoint '%s'", can_be_pasted(name) ? name : "NAME").text
		      : "",
		profile->narrowed.seen && profile->narrowed.slow ? " --slow" : "", view);
}

void section_next(const struct page *page)
{
	const struct profile *profile = page->profile;
	bool saved;
	struct figure view = options_for(profile, next_view(profile, &saved));

	if (page->file && saved)
		print_with_path(page, "Next", "perfbpf report ", page->file, "FILE", view.text);
	else if (profile->target.kind == TARGET_COMMAND)
		print_command(page, "Next", "sudo perfbpf", view.text, " -- COMMAND");
	else if (page_is_machine(page))
		print_command(page, "Next", "sudo perfbpf -a", "", view.text);
	else if (profile->target.kind == TARGET_CGROUP)
		print_with_path(page, "Next", "sudo perfbpf --cgroup ", profile->target.cgroup,
				"PATH", view.text);
	else
		print_command(page, "Next", "sudo perfbpf -p ", pids_of(profile).text, view.text);
}

/* Doctor reads a saved profile. */
void section_doctor_step(const struct page *page)
{
	if (page->profile->findings.len && page->file)
		print_with_path(page, "", "perfbpf doctor ", page->file, "FILE", "");
	else if (page->profile->findings.len)
		page_line(page, "", "For advice, add -o FILE, then run perfbpf doctor FILE.");
}
