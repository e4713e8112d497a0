/* Processes, ranked by CPU time within their containers and units. */
#include "render/sections/sections.h"

#include <string.h>
#include <sys/param.h>

#include "profile/members.h"
#include "render/text/table.h"
#include "util/alloc.h"
#include "util/escape.h"

#define NAME_COLUMNS 30
#define RANKED_ROWS 14
#define SUMMARY_ROWS 8
#define LEAST_PER_GROUP 2

static struct table new_table(const struct page *page)
{
	bool brief = page->columns, unserved = !page->profile->requests.seen;

	return (struct table){ .columns = { { .title = page->profile->groups.len
							       ? "group, and its processes"
							       : "process",
					      NAME_COLUMNS,
					      .kind = COLUMN_TEXT },
					    { .title = "pid", .width = 7 },
					    { .title = "inside", brief ? 0 : 6, .spare = true },
					    { .title = "CPU time", brief ? 0 : 9, .spare = true },
					    { .title = "U", .width = 5 },
					    { .title = "X/s", brief ? 7 : 8, .spare = unserved },
					    { .title = "D", brief ? 7 : 8, .spare = true },
					    { .title = "R", brief ? 7 : 8, .spare = unserved },
					    { .title = "verdict",
					      (int)strlen("overloaded"),
					      .kind = COLUMN_TEXT } } };
}

static void add_row(struct table *table, const char *name, const struct figure ids[2],
		    const struct cpu_use *cpu, const struct process_requests *requests,
		    const char *verdict)
{
	bool seen = requests->seen;

	table_add(table, CELLS(name, ids[0].text, ids[1].text, figure_s(cpu->seconds).text,
			       figure_share(cpu->utilization).text,
			       seen ? figure_number(requests->per_second).text : "-",
			       seen ? figure_ms(requests->demand_ms).text : "-",
			       seen ? figure_ms(requests->response_ms.mean).text : "-",
			       *verdict ? verdict : "-"));
}

static void add_process(const struct page *page, struct table *table, const struct process *process)
{
	struct figure ids[2] = { figure_id(process->pid, UNKNOWN_COUNT) };
	AUTO_FREE char *name = xasprintf("%s%s", page->profile->groups.len ? "  " : "",
					 figure_name(process->name).text);

	if (process->inner_pid > 0)
		ids[1] = figure_id(process->inner_pid, UNKNOWN_COUNT);
	add_row(table, name, ids, &process->cpu, &process->requests,
		verdict_word(page->profile, &process->verdict));
}

static void add_group(const struct page *page, struct table *table, const struct group *group)
{
	const struct figure no_ids[2] = { 0 };
	AUTO_FREE char *count = xasprintf(" (%s)", figure_count(group->processes).text);
	AUTO_FREE char *tail = page_tail(group->name, NAME_COLUMNS - escaped_width(count));
	AUTO_FREE char *name = xasprintf("%s%s", tail, count);

	add_row(table, name, no_ids, &group->cpu, &group->requests,
		verdict_word(page->profile, &group->verdict));
}

static bool is_idle(const struct verdict *verdict)
{
	return verdict->kind == VERDICT_IDLE;
}

/* Up to `max`, and of the idle ones only a group's first. Returns how many. */
static size_t add_active(const struct page *page, struct table *table, struct member_run run,
			 size_t max)
{
	size_t shown = 0;

	for (size_t i = 0; i < run.len && shown < max; i++) {
		if (is_idle(&run.items[i]->verdict))
			continue;
		add_process(page, table, run.items[i]);
		shown++;
	}
	if (shown || !run.len)
		return shown;
	add_process(page, table, run.items[0]);
	return 1;
}

enum tier {
	TIER_ILL,
	TIER_ACTIVE,
	TIER_IDLE,
	TIERS
};

static enum tier tier_of(const struct verdict *verdict)
{
	if (verdict->health >= HEALTH_OVERLOADED)
		return TIER_ILL;
	return is_idle(verdict) ? TIER_IDLE : TIER_ACTIVE;
}

/* The groups of one tier, as far as `rows` reach. Where they are many, without their processes. */
static void add_top_groups(const struct page *page, struct table *table, const member_list *members,
			   enum tier tier, size_t *rows, size_t *processes)
{
	size_t left =
		(size_t)vec_sum(group, &page->profile->groups, tier_of(&group->verdict) == tier);

	vec_for_each(group, &page->profile->groups) {
		if (tier_of(&group->verdict) != tier || !*rows)
			continue;

		size_t share = MAX(*rows / left, tier == TIER_IDLE ? LEAST_PER_GROUP : 1);

		add_group(page, table, group);
		--*rows;
		left--;
		if (share < LEAST_PER_GROUP || !*rows)
			continue;

		size_t shown = add_active(page, table, members_in(members, group), share - 1);

		*rows -= shown;
		*processes += shown;
	}
}

void section_ranking(const struct page *page)
{
	const struct profile *profile = page->profile;
	AUTO_VEC member_list members = members_of(profile);
	size_t rows = page->columns ? SUMMARY_ROWS : RANKED_ROWS, shown = 0;
	struct table table = new_table(page);

	/* A blocked group may use less CPU than an idle one, and must not lose its place to it. */
	for (enum tier tier = 0; tier < TIERS; tier++)
		add_top_groups(page, &table, &members, tier, &rows, &shown);
	table_print(page, &table);
	if (shown < profile->processes.len)
		page_text(page, "Processes not shown: %zu. Groups in all: %zu.",
			  profile->processes.len - shown, profile->groups.len);
	fputc('\n', page->out);
}

void section_processes(const struct page *page)
{
	const struct profile *profile = page->profile;
	AUTO_VEC member_list members = members_of(profile);
	AUTO_FREE bool *listed = xcalloc(profile->processes.len + 1, sizeof(*listed));
	struct table table = new_table(page);

	vec_for_each(group, &profile->groups) {
		struct member_run run = members_in(&members, group);

		add_group(page, &table, group);
		for (size_t i = 0; i < run.len && !listed[run.items[i] - profile->processes.items];
		     i++) {
			add_process(page, &table, run.items[i]);
			listed[run.items[i] - profile->processes.items] = true;
		}
	}
	for (size_t i = 0; i < profile->processes.len; i++)
		if (!listed[i])
			add_process(page, &table, &profile->processes.items[i]);
	table_print(page, &table);
}
