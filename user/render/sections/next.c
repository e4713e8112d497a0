/* The command that is worth running next. */
#include "render/sections/sections.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "profile/endpoints.h"
#include "util/alloc.h"
#include "util/escape.h"

#define MAX_NEXT_PIDS 4
#define MAX_NEXT_NAME 20

static void print_shell_path(FILE *out, const char *path)
{
	AUTO_FREE char *shown = escaped_clip(path, SIZE_MAX);
	bool plain = true;

	for (const char *c = shown; *c; c++)
		plain &= isalnum((unsigned char)*c) || strchr("/._-+", *c);
	fprintf(out, "%s%s", plain ? "" : "'", *shown == '-' ? "./" : "");
	for (const char *c = shown; *c; c++) {
		if (*c == '\'')
			fputs("'\\'", out);
		fputc(*c, out);
	}
	fputs(plain ? "" : "'", out);
}

/* Sets `saved` if the profile already has what that view shows. */
static const char *next_view(const struct profile *profile, bool *saved)
{
	enum verdict_kind kind = profile->verdict.kind;

	if (profile->target.kind == TARGET_SYSTEM) {
		*saved = true;
		return "processes";
	}
	if (profile->hang.seen ||
	    (profile->findings.len && text_is(profile->findings.items->id, "stall"))) {
		*saved = true;
		return "stalls";
	}
	if (endpoints_differ(profile) && !profile->narrowed.seen && kind != VERDICT_STARVED) {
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

/* A command is never wrapped, so that it can be pasted. The user knows a path that does not fit. */
static void print_command(const struct page *page, const char *label, const char *before,
			  const char *path, const char *name, const char *after)
{
	AUTO_FREE char *quoted = NULL;
	size_t size;
	FILE *out = must(open_memstream(&quoted, &size));

	print_shell_path(out, path);
	fclose(out);

	bool fits = LABEL_COLUMNS + strlen(before) + escaped_width(quoted) + strlen(after) <=
		    page_columns(page);

	page_label(page, label, STYLE_BOLD);
	fprintf(page->out, "%s%s%s\n", before, fits || !page->columns ? quoted : name, after);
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

/* The one that holds the server longest, if its name can be pasted as it is. Else NULL. */
static const struct endpoint *next_endpoint(const struct profile *profile)
{
	const struct endpoint *first = profile->requests.endpoints.items;

	if (first->kind != ENDPOINT_NAMED)
		return NULL;
	for (const char *c = first->name; *c; c++)
		if (*c == '\'' || *c < ' ' || *c > '~' || c - first->name > MAX_NEXT_NAME)
			return NULL;
	return first;
}

void section_next(const struct page *page)
{
	const struct profile *profile = page->profile;
	bool saved;
	const char *name = next_view(profile, &saved);
	const struct endpoint *endpoint =
		text_is(name, "endpoints") ? next_endpoint(profile) : NULL;
	struct figure view = endpoint
				     ? figure_format(" --endpoint '%s' --view wall", endpoint->name)
				     : figure_format(" --view %s", name);

	if (page->file && saved)
		print_command(page, "Next", "perfbpf report ", page->file, "FILE", view.text);
	else if (profile->target.kind == TARGET_COMMAND)
		page_line(page, "Next", "sudo perfbpf%s -- COMMAND", view.text);
	else if (page_is_machine(page))
		page_line(page, "Next", "sudo perfbpf -a%s", view.text);
	else if (profile->target.kind == TARGET_CGROUP)
		print_command(page, "Next", "sudo perfbpf --cgroup ", profile->target.cgroup,
			      "PATH", view.text);
	else
		page_line(page, "Next", "sudo perfbpf -p %s%s", pids_of(profile).text, view.text);
}

/* Doctor reads a saved profile. */
void section_doctor_step(const struct page *page)
{
	if (page->profile->findings.len && page->file)
		print_command(page, "", "perfbpf doctor ", page->file, "FILE", "");
	else if (page->profile->findings.len)
		page_line(page, "", "For advice, add -o FILE, then run perfbpf doctor FILE.");
}
