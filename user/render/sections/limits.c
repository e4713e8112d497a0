/* Each resource beside its limit. */
#include "render/sections/sections.h"

#include "profile/job.h"
#include "util/alloc.h"

#define OWNER_COLUMNS 40

static const struct resource_words {
	const char *label, *unit;
	struct figure (*figure)(double amount);
} resources[] = {
	[RESOURCE_CPU] = { "CPU", " cores", figure_number },
	[RESOURCE_MEMORY] = { "memory", "", figure_bytes },
	[RESOURCE_FDS] = { "descriptors", "", figure_number },
	[RESOURCE_PIDS] = { "tasks", "", figure_number },
	[RESOURCE_STACK] = { "stack", "", figure_bytes },
};

static const struct resource_limit *limit_of(const struct page *page, enum resource resource)
{
	return vec_find(use, &page->profile->limits, use->resource == resource);
}

/* A batch job is meant to fill its cores. */
static bool is_alarming(const struct page *page, const struct resource_limit *use)
{
	return use && use->alert && !(use->resource == RESOURCE_CPU && job_is_batch(page->profile));
}

static void print_limit(const struct page *page, const struct resource_limit *use)
{
	const struct resource_words *resource = &resources[use->resource];
	AUTO_FREE char *owner =
		page_tail(use->owner, OWNER_COLUMNS - (PAGE_COLUMNS - page_columns(page)) / 2);
	bool alarming = is_alarming(page, use);

	page_styled(page, alarming ? "ALERT" : "Limit", alarming ? STYLE_WARNING : STYLE_BOLD, 1,
		    "%s at %s: %s of %s%s, in %s", resource->label,
		    figure_share(use->utilization).text, resource->figure(use->used).text,
		    resource->figure(use->limit).text, resource->unit, owner);
}

void section_alerts(const struct page *page)
{
	for (enum resource i = 0; i < RESOURCES; i++)
		if (is_alarming(page, limit_of(page, i)))
			print_limit(page, limit_of(page, i));
}

void section_limits(const struct page *page)
{
	struct list list = { 0 };
	bool alerted = false;

	for (enum resource i = 0; i < RESOURCES; i++) {
		const struct resource_limit *use = limit_of(page, i);

		if (!use)
			continue;
		alerted |= is_alarming(page, use);
		list_add(&list, "%s %s%s", resources[i].label, figure_share(use->utilization).text,
			 list.shown ? "" : " used");
	}
	if (alerted)
		section_alerts(page);
	else
		page_list(page, "Limits", &list);
}

void section_limit_table(const struct page *page)
{
	for (enum resource i = 0; i < RESOURCES; i++) {
		const struct resource_limit *use = limit_of(page, i);
		AUTO_FREE char *path = xasprintf("budgets.%s", resource_names[i]);
		const char *reason = profile_why_unavailable(page->profile, path);

		if (use)
			print_limit(page, use);
		else if (reason)
			page_paragraph(page, "Limit", 2, "%s unavailable: %s", resources[i].label,
				       reason);
	}
}
