/* What ran when: the phases and the chain of a batch job, the intervals and stalls of a server. */
#include "render/views/views.h"

#include "profile/job.h"

#define OLDER "the release that saved this profile did not record them; take it again"

static void print_job(const struct page *page)
{
	section_phases(page);
	if (page->profile->job.processes.len < 2)
		return;
	fputc('\n', page->out);
	section_chain(page);
	fputc('\n', page->out);
	section_costliest(page);
	fputc('\n', page->out);
	section_program_table(page);
}

static void print_hang(const struct page *page)
{
	const struct hang *hang = &page->profile->hang;

	if (hang->seen && hang->since_s >= 0)
		page_styled(page, "Hung", STYLE_BAD, 1, "from %.1f s on; see --view stalls",
			    hang->since_s);
	else if (hang->seen)
		page_styled(page, "Hung", STYLE_BAD, 1, "from before the start; see --view stalls");
}

static void print_window(const struct page *page)
{
	const struct profile *profile = page->profile;

	if (!profile->intervals.len) {
		page_paragraph(page, "Intervals", 2, "unavailable: %s.",
			       profile->narrowed.seen
				       ? "a narrowed profile has none; use the whole one"
				       : OLDER);
		return;
	}
	section_intervals(page);
	print_hang(page);
	if (!profile->requests.seen || profile->stalls.len)
		return;
	if (*health_name(profile, &profile->verdict))
		page_line(page, "Stalls", "None of 50 ms or more stood out.");
	else
		page_paragraph(page, "Stalls", 2, "unavailable: " OLDER ".");
}

void view_timeline(const struct page *page)
{
	const struct profile *profile = page->profile;
	bool serves = profile->requests.seen || profile->backlog.seen;
	bool shows_job = profile->job.seen && (!serves || job_has_steps(&profile->job));

	page_title(page);
	if (serves || !shows_job)
		print_window(page);
	if (serves && shows_job)
		fputc('\n', page->out);
	if (shows_job)
		print_job(page);
	else if (!serves)
		page_paragraph(page, "Phases", 3, "unavailable, like the chain of processes: %s.",
			       profile_why_unavailable(profile, "job") ?: OLDER);
	if (!profile->intervals.len && !shows_job)
		return;
	fputc('\n', page->out);
	page_paragraph(page, "Trace", 2, "--format trace > FILE writes this for ui.perfetto.dev.");
}
