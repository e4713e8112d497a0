/* The summary: the answer first, then the figures behind it. */
#include "render/views/views.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "util/alloc.h"
#include "util/escape.h"

#define VERDICT_LINES 6
#define REMARK_COLUMNS 59
#define MAX_NEXT_PIDS 4

static void print_law(const struct page *page, const char *name, struct figure value,
		      const char *unit, struct figure remark)
{
	AUTO_FREE char *amount =
		xasprintf("%s%s", value.text, text_is(value.text, "unavailable") ? "" : unit);
	AUTO_FREE char *shown = escaped_clip(remark.text, REMARK_COLUMNS);

	fputs("  ", page->out);
	page_cell(page, name, -22);
	page_cell(page, amount, 14);
	fprintf(page->out, "%s%s\n", *shown ? "   " : "", shown);
}

static struct figure describe_count(const struct page *page)
{
	const struct requests *requests = &page->profile->requests;
	const struct port *port = requests->ports.len == 1 ? requests->ports.items : NULL;
	struct figure seen =
		figure_format("%s %s%s seen", figure_count(requests->count).text,
			      unit_name(page->profile), requests->count == 1 ? "" : "s");

	if (!port)
		return seen;
	if (port->port > 0)
		return figure_format("%s on port %" PRId64, seen.text, port->port);
	return figure_format("%s on %s", seen.text,
			     port->path && *port->path ? port->path : "a Unix socket");
}

static struct figure describe_ceiling(const struct profile *profile)
{
	const struct capacity *capacity = &profile->capacity;

	if (!isfinite(capacity->ceiling))
		return (struct figure){ "" };
	if (capacity->limited_by == CEILING_WAIT)
		return figure_format("CPU alone would allow %s/s; this wait allows %s/s",
				     figure_number(capacity->xmax).text,
				     figure_number(capacity->ceiling).text);
	if (profile->verdict.kind == VERDICT_THROTTLED && capacity->limited_by == CEILING_QUOTA)
		return figure_format("set by the quota of %s cores",
				     figure_number(profile->cpu.cores).text);
	if (profile->verdict.kind != VERDICT_BUSY && profile->verdict.kind != VERDICT_IDLE)
		return (struct figure){ "a CPU bound only: the wait may stop it far sooner" };
	if (capacity->limited_by == CEILING_THREAD)
		return figure_format("one core per serving thread; all cores allow %s/s",
				     figure_number(capacity->xmax).text);
	return figure_format("projected from this load; set by the %s",
			     capacity->limited_by == CEILING_QUOTA ? "CPU quota" : "cores");
}

static void print_utilization(const struct page *page)
{
	const struct cpu_use *cpu = &page->profile->cpu;

	print_law(
		page, "U  utilization", figure_share(cpu->utilization), "",
		figure_format("of the cores it may use; CPU time %s", figure_s(cpu->seconds).text));
}

static void print_laws(const struct page *page)
{
	const struct profile *profile = page->profile;
	const struct requests *requests = &profile->requests;
	const struct distribution *response = &requests->response_ms;
	struct figure demand = figure_format("D  CPU per %s", unit_name(page->profile));

	if (!requests->seen) {
		print_utilization(page);
		fputs("  No requests were seen: throughput, response time and CPU per request are "
		      "unavailable.\n",
		      page->out);
		return;
	}
	print_law(page, "X  throughput", figure_number(requests->per_second), "/s",
		  describe_count(page));
	print_law(page, "R  response time", figure_ms(response->mean), "",
		  figure_format("p50 %s   p95 %s   p99 %s   max %s", figure_ms(response->p50).text,
				figure_ms(response->p95).text, figure_ms(response->p99).text,
				figure_ms(response->max).text));
	print_law(page, demand.text, figure_ms(requests->demand_ms), "", (struct figure){ "" });
	print_law(page, "N  in flight", figure_number(requests->in_flight), "",
		  figure_format("%ss inside the server at once, on average",
				unit_name(page->profile)));
	print_utilization(page);
	print_law(page,
		  profile->capacity.limited_by == CEILING_WAIT ? "   ceiling" : "   CPU ceiling",
		  figure_number(profile->capacity.ceiling), "/s", describe_ceiling(profile));
}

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

/* Never wrapped, so that it can be pasted. */
static void print_next(const struct page *page)
{
	const struct profile *profile = page->profile;
	size_t pids = profile->target.pids.len;
	bool saved;
	const char *view = next_view(profile, &saved), *ending = "";

	page_label(page, "Next", STYLE_BOLD);
	if (page->file && saved) {
		fputs("perfbpf report ", page->out);
		print_shell_path(page->out, page->file);
	} else if (profile->target.kind == TARGET_COMMAND) {
		fputs("sudo perfbpf", page->out);
		ending = " -- COMMAND";
	} else if (page_is_machine(page)) {
		fputs("sudo perfbpf -a", page->out);
	} else if (profile->target.kind == TARGET_CGROUP) {
		fputs("sudo perfbpf --cgroup ", page->out);
		print_shell_path(page->out, profile->target.cgroup);
	} else {
		fputs("sudo perfbpf -p ", page->out);
		if (!pids || pids > MAX_NEXT_PIDS)
			fputs("PIDS", page->out);
		for (size_t i = 0; pids <= MAX_NEXT_PIDS && i < pids; i++)
			fprintf(page->out, "%s%" PRId64, i ? "," : "",
				profile->target.pids.items[i]);
	}
	fprintf(page->out, " --view %s%s\n", view, ending);
}

/* Doctor reads a saved profile. */
static void print_doctor_step(const struct page *page)
{
	if (!page->profile->findings.len)
		return;
	page_label(page, "", STYLE_BOLD);
	if (page->file) {
		fputs("perfbpf doctor ", page->out);
		print_shell_path(page->out, page->file);
		fputc('\n', page->out);
	} else {
		fputs("For advice on the findings, add -o FILE, then run perfbpf doctor FILE.\n",
		      page->out);
	}
}

void view_summary(const struct page *page)
{
	const char *verdict = page->profile->verdict.text;

	page_title(page);
	page_verdict(page, VERDICT_LINES, verdict ? verdict : "unavailable");

	size_t finding_lines = section_findings(page);

	fputc('\n', page->out);
	if (page_is_machine(page)) {
		section_ranking(page);
	} else {
		print_laws(page);
		fputc('\n', page->out);
		section_breakdown(page, finding_lines);
	}
	section_counters(page);
	section_limits(page);
	fputc('\n', page->out);
	section_reliability(page);
	print_next(page);
	print_doctor_step(page);
}
