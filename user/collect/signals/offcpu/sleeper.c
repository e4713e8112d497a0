#include "collect/signals/offcpu/sleeper.h"

#include <sys/uio.h>

#include "util/alloc.h"

#define PAGES_WITHOUT_TOP 4

struct stack_record *sleeper_complete(const struct stack_record *record)
{
	size_t used = record->top ? (record->top - record->base) / STACK_PAGE_BYTES + 1
				  : PAGES_WITHOUT_TOP;
	size_t pages = used < STACK_PAGES ? used : STACK_PAGES;
	struct stack_record *copy = xcalloc(1, sizeof(*copy) + pages * STACK_PAGE_BYTES);
	struct iovec to = { copy + 1, pages * STACK_PAGE_BYTES };
	struct iovec from = { (void *)record->base, to.iov_len };
	ssize_t bytes = process_vm_readv((pid_t)record->subject.tid, &to, 1, &from, 1, 0);

	*copy = *record;
	copy->page_count = bytes > 0 ? bytes / STACK_PAGE_BYTES : 0;
	copy->cut = !record->top || copy->page_count < used;
	for (size_t i = 0; i < pages; i++)
		copy->pages[i] = i;
	return copy;
}
