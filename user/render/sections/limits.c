/* Each resource beside its limit. */
#include "render/views/views.h"

#include "render/text/figure.h"
#include "util/alloc.h"

#define OWNER_COLUMNS 40

static const struct resource {
	const char *name, *label, *unit;
	struct figure (*figure)(double amount);
} resources[] = {
	{ "cpu", "CPU", " cores", figure_number },   { "memory", "memory", "", figure_bytes },
	{ "fds", "descriptors", "", figure_number }, { "pids", "tasks", "", figure_number },
	{ "stack", "stack", "", figure_bytes },
};

static const struct budget *budget_of(const struct page *page, const struct resource *resource)
{
	vec_for_each(budget, &page->profile->budgets)
		if (text_is(budget->name, resource->name))
			return budget;
	return NULL;
}

static void print_budget(const struct page *page, const struct resource *resource,
			 const struct budget *budget)
{
	AUTO_FREE char *owner = page_tail(budget->owner, OWNER_COLUMNS);

	page_paragraph(page, budget->alert ? "ALERT" : "Limit",
		       budget->alert ? STYLE_WARNING : STYLE_BOLD, 1, "%s at %s: %s of %s%s, in %s",
		       resource->label, figure_share(budget->utilization).text,
		       resource->figure(budget->used).text, resource->figure(budget->limit).text,
		       resource->unit, owner);
}

void summary_budgets(const struct page *page)
{
	struct list list = { 0 };
	bool alerted = false;

	for (size_t i = 0; i < ARRAY_LEN(resources); i++) {
		const struct budget *budget = budget_of(page, &resources[i]);

		if (!budget)
			continue;
		if (budget->alert)
			print_budget(page, &resources[i], budget);
		alerted |= budget->alert;
		list_add(&list, "%s %s%s", resources[i].label,
			 figure_share(budget->utilization).text, list.shown ? "" : " used");
	}
	if (!alerted)
		page_list(page, "Limits", &list);
}

void budgets_table(const struct page *page)
{
	for (size_t i = 0; i < ARRAY_LEN(resources); i++) {
		const struct budget *budget = budget_of(page, &resources[i]);
		AUTO_FREE char *path = xasprintf("budgets.%s", resources[i].name);
		const char *reason = page_reason(page, path);

		if (budget)
			print_budget(page, &resources[i], budget);
		else if (reason)
			page_paragraph(page, "Limit", STYLE_BOLD, 2, "%s unavailable: %s",
				       resources[i].label, reason);
	}
}
