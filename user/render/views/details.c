/* All that the summary has room for only in part. */
#include "render/views/views.h"
#include "profile/endpoints.h"

#define VERDICT_LINES 12
#define DETAILED_ENDPOINTS 8

void view_details(const struct page *page)
{
	page_title(page);
	page_verdict(page, VERDICT_LINES, page->profile->verdict.text ?: "unavailable");
	section_findings(page);
	fputc('\n', page->out);
	if (page_is_machine(page)) {
		section_ranking(page);
	} else {
		section_laws(page);
		fputc('\n', page->out);
		if (endpoints_differ(page->profile)) {
			section_endpoints(page, DETAILED_ENDPOINTS, true);
			fputc('\n', page->out);
		}
		section_longest_steps(page);
		section_programs(page);
		section_contrasts(page);
		section_backlog(page);
		section_stalls(page);
		section_request_time(page);
		section_top_wait(page);
		section_threads(page);
		section_ports(page);
		section_busiest(page);
		section_functions(page, SUMMARY_FUNCTIONS);
		section_stacks(page);
		section_syscalls(page);
		section_memory(page);
		section_allocations(page);
		section_pauses(page);
	}
	section_counters(page);
	section_limits(page);
	fputc('\n', page->out);
	section_reliability(page);
	section_next(page);
	section_doctor_step(page);
}
