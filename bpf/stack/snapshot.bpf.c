/* Chooses the pages of a stack to copy. One that was never touched cannot be read, nor matters. */
#include "bpf/stack/snapshot.h"

static __always_inline bool is_readable(const struct copy_plan *plan, __u64 page)
{
	__u8 byte;

	return !bpf_probe_read_user(&byte, 1, (const void *)(plan->base + page * STACK_PAGE_BYTES));
}

/* Returns whether to go on. A hole too long to probe is skipped: its end is found from the top. */
__global int plan_next_page(struct copy_plan *plan)
{
	if (!plan)
		return false;
	if (plan->descending) {
		plan->descending = plan->page - 1 > plan->hole_page &&
				   plan->last_page + 1 - plan->page < plan->most - plan->count &&
				   is_readable(plan, plan->page - 1);
		plan->page -= plan->descending;
		plan->far_page = plan->page;
		plan->near_count = plan->count;
		return true;
	}
	if (plan->page > plan->last_page || plan->count >= plan->most)
		return false;
	if (is_readable(plan, plan->page)) {
		plan->pages[bounded(plan->count, STACK_PAGES)] = plan->page++ - plan->far_page;
		plan->count++;
		return true;
	}
	if (++plan->unreadable < MAX_UNREADABLE_PAGES) {
		plan->page++;
		return true;
	}
	plan->cut = plan->descending = true;
	plan->hole_page = plan->page;
	plan->page = plan->last_page + 1;
	return plan->knows_top && !plan->far_page;
}

static long take_plan_step(__u32 index, struct copy_plan **plan)
{
	return stop_if(!plan_next_page(*plan));
}

/* How far it was in use is not known, only how far it has ever been. */
__global int plan_own_stack(struct copy_plan *plan)
{
	__u8 byte;

	if (!plan)
		return 0;
	plan->own_base = (plan->own_base | (STACK_PAGE_BYTES - 1)) + 1;
	for (int i = 0;
	     i < OWN_STACK_PAGES &&
	     !bpf_probe_read_user(&byte, 1, (const void *)(plan->own_base - STACK_PAGE_BYTES));
	     i++) {
		plan->own_base -= STACK_PAGE_BYTES;
		plan->own_count++;
	}
	return 0;
}

int plan_copy(struct copy_plan *plan)
{
	if (!plan)
		return 0;
	if (plan->own_base)
		plan_own_stack(plan);
	plan->most = STACK_PAGES - plan->own_count;
	bpf_loop(MAX_PLAN_STEPS, take_plan_step, &(struct copy_plan *){ plan }, 0);
	plan->cut |= !plan->knows_top || plan->page <= plan->last_page;
	return 0;
}
