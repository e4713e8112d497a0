#include "profile/members.h"

#include <string.h>

#include "profile/stacks.h"
#include "util/bisect.h"

static int compare_groups(const struct process *process, const char *group)
{
	return strcmp(text_or_empty(process->group), text_or_empty(group));
}

static int by_group(const void *left, const void *right)
{
	const struct process *const *a = left, *const *b = right;

	return compare_groups(*a, (*b)->group) ?: ASCENDING(*a, *b);
}

member_list members_of(const struct profile *profile)
{
	member_list members = { 0 };

	vec_for_each(process, &profile->processes)
		*vec_push(&members) = process;
	vec_sort(&members, by_group);
	return members;
}

struct member_run members_in(const member_list *members, const struct group *group)
{
	const struct process *const *rows = members->items;
	size_t first = bisect(i, members->len, compare_groups(rows[i], group->name) < 0);
	size_t end = bisect(i, members->len, compare_groups(rows[i], group->name) <= 0);

	return (struct member_run){ first < end ? rows + first : NULL, end - first };
}
