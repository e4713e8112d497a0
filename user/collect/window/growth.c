#include "collect/window/growth.h"

#include <sys/param.h>

#include "util/alloc.h"

#define MOST_LISTED_EXITS 1024

struct thread_mark {
	struct thread_id {
		__u64 process_id, tid;
	} id;
	struct thread_totals totals;
	struct kernel_counts kernel;
	UT_hash_handle hh;
};

/* Turns a total into its growth. One that was read in mid-update can seem to shrink. */
static void advance(__u64 *total, __u64 *mark)
{
	*total = *total > *mark ? *total - *mark : 0;
	*mark += *total;
}

/* A wait's end can give it another reason, and so move time that an earlier interval has had. */
static void advance_waits(struct thread_totals *totals, struct thread_totals *mark)
{
	__u64 moved_ns = 0, *longest_ns = &totals->wait_ns[0][0];

	for (int role = 0; role < WAIT_ROLES; role++) {
		for (int reason = 0; reason < WAIT_REASONS; reason++) {
			__u64 *ns = &totals->wait_ns[role][reason];
			__u64 before_ns = mark->wait_ns[role][reason];

			mark->wait_ns[role][reason] = *ns;
			moved_ns += before_ns - MIN(before_ns, *ns);
			*ns -= MIN(before_ns, *ns);
			if (*ns > *longest_ns)
				longest_ns = ns;
		}
	}
	*longest_ns -= MIN(*longest_ns, moved_ns);
}

static void advance_thread(struct thread_report *report, struct thread_mark *mark)
{
	struct thread_totals *totals = &report->totals;
	struct kernel_counts *kernel = &report->kernel;

	advance(&totals->running_ns, &mark->totals.running_ns);
	advance(&totals->runnable_ns, &mark->totals.runnable_ns);
	advance(&totals->throttled_ns, &mark->totals.throttled_ns);
	advance(&totals->switches, &mark->totals.switches);
	advance_waits(totals, &mark->totals);
	/* The kernel's count lags by up to a tick; what does not fit here waits for the next. */
	kernel->cpu_ns =
		MIN(kernel->cpu_ns, mark->kernel.cpu_ns + totals->running_ns + totals->runnable_ns);
	advance(&kernel->cpu_ns, &mark->kernel.cpu_ns);
	advance(&kernel->minor_faults, &mark->kernel.minor_faults);
	advance(&kernel->major_faults, &mark->kernel.major_faults);
	advance(&kernel->migrations, &mark->kernel.migrations);
}

void thread_growth_take(struct thread_growth *growth, const struct thread_report *report,
			const struct thread_table *known, bool last)
{
	const struct thread_id id = { report->totals.process_id, report->totals.tid };
	const struct member *member = thread_table_find(known, id.process_id);
	struct thread_report gained = *report;
	struct thread_mark *mark;

	// NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it hashes bytewise
	HASH_FIND(hh, growth->marks, &id, sizeof(id), mark);
	if (!mark) {
		mark = xcalloc(1, sizeof(*mark));
		mark->id = id;
		HASH_ADD(hh, growth->marks, id, sizeof(id), mark);
	}
	advance_thread(&gained, mark);
	thread_table_add(&growth->threads, &gained, last);
	thread_table_member(&growth->threads, id.process_id)->place = member ? member->place : NULL;
	if (last) {
		HASH_DEL(growth->marks, mark); // NOLINT(clang-analyzer-unix.Malloc)
		free(mark);
	}
}

void thread_growth_fold(struct thread_growth *growth)
{
	if (growth->threads.exited_since_fold >= MOST_LISTED_EXITS)
		thread_table_fold(&growth->threads);
}

void thread_growth_restart(struct thread_growth *growth)
{
	thread_table_free(&growth->threads);
	growth->threads = (struct thread_table){ 0 };
}

void thread_growth_free(struct thread_growth *growth)
{
	struct thread_mark *mark = growth->marks, *next;

	HASH_CLEAR(hh, growth->marks);
	for (; mark; mark = next) {
		next = mark->hh.next;
		free(mark);
	}
	thread_table_free(&growth->threads);
}
