/* Which requests a narrowed profile is of, and how the slow ones differ from the rest. */
#include <math.h>
#include <string.h>

#include "profile/endpoints.h"
#include "profile/stacks.h"
#include "render/sections/sections.h"
#include "render/text/figure.h"

#define FIGURE_COLUMNS 9

static struct figure figure_of(const struct contrast *contrast, double value)
{
	if (contrast->kind == CONTRAST_ENDPOINT)
		return figure_share(value);
	return contrast->kind == CONTRAST_CALLS ? figure_number(value) : figure_ms(value);
}

static struct figure label_of(const struct contrast *contrast)
{
	static const char *const prefixes[CONTRAST_KINDS] = {
		[CONTRAST_ENDPOINT] = "are ",
		[CONTRAST_TIME] = "",
		[CONTRAST_CALLS] = "calls to ",
		[CONTRAST_FUNCTION] = "CPU in or beneath ",
	};

	return figure_format("%s%.250s",
			     contrast->kind < CONTRAST_KINDS ? prefixes[contrast->kind] : "",
			     text_or_empty(contrast->name));
}

void section_contrasts(const struct page *page)
{
	const struct narrowed *narrowed = &page->profile->narrowed;
	const char *title = "What they do that the others do not, per request";
	const int widths[] = { FIGURE_COLUMNS, FIGURE_COLUMNS };
	int columns = (int)page_columns(page) - 2 * (FIGURE_COLUMNS + 1);

	if (!narrowed->seen || !narrowed->slow || !(narrowed->others > 0))
		return;
	if (columns < (int)strlen(title)) {
		page_text(page, "%s", title);
		title = "";
	}
	page_row(page, title, columns, widths, CELLS("slow", "others"));
	fputc('\n', page->out);
	page_row(page, "  response time", columns, widths,
		 CELLS(figure_ms(page->profile->requests.response_ms.mean).text,
		       figure_ms(narrowed->others_ms).text));
	fputc('\n', page->out);
	vec_for_each(contrast, &narrowed->contrasts) {
		page_row(page, figure_format("  %.300s", label_of(contrast).text).text, columns,
			 widths,
			 CELLS(figure_of(contrast, contrast->slow).text,
			       figure_of(contrast, contrast->others).text));
		fputc('\n', page->out);
	}
	fputc('\n', page->out);
}

/* "PostgreSQL", with its address only if the endpoint calls another. */
static struct figure label_of_peer(const struct endpoint *endpoint, const struct upstream *upstream)
{
	const char *title = upstream_title(upstream);
	bool is_plain = !text_is(title, upstream->peer) &&
			!vec_find(each, &endpoint->upstreams,
				  text_is(upstream_title(each), title) &&
					  !text_is(each->peer, upstream->peer));

	return figure_name(is_plain ? title : path_tail(text_or_empty(upstream->peer)));
}

void section_upstreams(const struct page *page, const struct endpoint *endpoint, size_t most)
{
	for (size_t i = 0; i < endpoint->upstreams.len && i < most; i++) {
		const struct upstream *upstream = &endpoint->upstreams.items[i];
		bool placed = *text_or_empty(upstream->function);

		page_paragraph(page, i ? "" : "Calls", 3, "%s x %s",
			       figure_number(upstream->calls_per_request).text,
			       text_or_empty(upstream->name));
		page_paragraph(page, "", 2, "%s a request%s, to %s%s%s%s%s",
			       figure_ms(upstream->ms_per_request).text,
			       upstream_calls_overlap(endpoint, upstream) ? " in all, side by side"
									  : "",
			       label_of_peer(endpoint, upstream).text, placed ? ", from " : "",
			       placed ? figure_function(upstream->function).text : "",
			       figure_place(upstream->file, upstream->line).text,
			       upstream->errors_per_request > 0
				       ? figure_format("; %s fail",
						       figure_share(upstream->errors_per_request /
								    upstream->calls_per_request)
							       .text)
						 .text
				       : "");
	}
}
