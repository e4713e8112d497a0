#include "profile/owners.h"

COMPARISON(compare_ids, struct owner, ASCENDING(a->pid, b->pid) ?: ASCENDING(a->tid, b->tid))

owner_list owners_of(const struct profile *profile)
{
	owner_list owners = { 0 };

	vec_for_each(process, &profile->processes) {
		*vec_push(&owners) =
			(struct owner){ process->pid, WHOLE_PROCESS, process, NULL, false };
		vec_for_each(thread, &process->threads)
			*vec_push(&owners) =
				(struct owner){ process->pid, thread->tid, process, thread, false };
	}
	vec_sort(&owners, compare_ids);
	vec_for_each(row, &owners)
		if (row > owners.items && compare_ids(row - 1, row) == 0)
			row[-1].ambiguous = row->ambiguous = true;
	return owners;
}

const struct owner *owners_find(const owner_list *owners, int64_t pid, int64_t tid)
{
	const struct owner key = { .pid = pid, .tid = tid }, *found;

	if (!owners->len)
		return NULL;
	found = bsearch(&key, owners->items, owners->len, sizeof(key), compare_ids);
	return found && !found->ambiguous ? found : NULL;
}
