#include "collect/target/thread_table.h"

#include <string.h>
#include <sys/param.h>

#include "collect/kernel/counter_sums.h"
#include "runtimes/runtimes.h"
#include "util/alloc.h"

#define MAX_LISTED_THREADS 128 /* of a process; later exits are summed by name */
#define MAX_LISTED_PROCESSES 512
#define MAX_SUMS 32 /* names; the rest share one row */
#define MAX_PLACE_SUMS 512
#define OTHERS "(others)"

struct member *thread_table_find(const struct thread_table *threads, __u64 process_id)
{
	struct member *member;

	HASH_FIND(hh, threads->members, &process_id, sizeof(process_id), member);
	return member;
}

struct member *thread_table_member(struct thread_table *threads, __u64 process_id)
{
	struct member *member = thread_table_find(threads, process_id);

	if (member)
		return member;
	member = xcalloc(1, sizeof(*member));
	member->id = process_id;
	member->pid = PID_OF(process_id);
	member->count = member->pid != 0;
	HASH_ADD(hh, threads->members, id, sizeof(member->id), member);
	return member;
}

struct process *member_row(const struct member *member, struct profile *profile)
{
	return member->threads.len && member->row < profile->processes.len
		       ? &profile->processes.items[member->row]
		       : NULL;
}

const struct thread_row *thread_table_thread(const struct thread_table *threads, __u64 process_id,
					     __u32 tid)
{
	const struct member *member = thread_table_find(threads, process_id);

	return member ? vec_find(row, &member->threads, row->totals.tid == tid) : NULL;
}

struct listed_ids thread_table_listed_ids(const struct thread_table *threads, __u64 process_id,
					  __u32 tid)
{
	const struct member *member = thread_table_find(threads, process_id);

	return (struct listed_ids){ member ? member->pid : 0,
				    thread_table_thread(threads, process_id, tid) ? tid : 0 };
}

static void copy_name(char name[NAME_SIZE + 1], const char *from)
{
	snprintf(name, NAME_SIZE + 1, "%.*s", NAME_SIZE, from);
}

void thread_table_meet(struct thread_table *threads, const struct thread_report *report)
{
	struct member *member = thread_table_member(threads, report->totals.process_id);

	if (!report->left_target && (!member->place || report->totals.tid == report->totals.pid))
		member->place = places_find(&threads->places, report->cgroups_key, member->pid)
					?: member->place;
}

static struct thread_row *sum_row(struct member *member, const char *name)
{
	size_t sums = 0;

	vec_for_each(row, &member->threads) {
		if (row->totals.tid)
			continue;
		if (!strcmp(row->name, name) || !strcmp(row->name, OTHERS))
			return row;
		sums++;
	}

	struct thread_row *row = vec_push(&member->threads);

	copy_name(row->name, sums < MAX_SUMS ? name : OTHERS);
	return row;
}

static void add_row(struct thread_row *sum, const struct thread_row *row)
{
	sum->count += row->count;
	sum->kernel.cpu_ns += row->kernel.cpu_ns;
	sum->kernel.minor_faults += row->kernel.minor_faults;
	sum->kernel.major_faults += row->kernel.major_faults;
	sum->kernel.migrations += row->kernel.migrations;
	sum->kernel.reads += row->kernel.reads;
	sum->kernel.writes += row->kernel.writes;
	sum->totals.throttled_ns += row->totals.throttled_ns;
	sum->totals.running_ns += row->totals.running_ns;
	sum->totals.runnable_ns += row->totals.runnable_ns;
	sum->totals.edge_ns += row->totals.edge_ns;
	sum->totals.switches += row->totals.switches;
	sum->totals.requests_read += row->totals.requests_read;
	sum->totals.cpu_samples += row->totals.cpu_samples;
	sum->totals.allocations += row->totals.allocations;
	sum->totals.allocated_bytes += row->totals.allocated_bytes;
	sum->totals.replied_jiffy = MAX(sum->totals.replied_jiffy, row->totals.replied_jiffy);
	sum->totals.serves |= row->totals.serves;
	for (int role = 0; role < WAIT_ROLES; role++)
		for (int reason = 0; reason < WAIT_REASONS; reason++)
			sum->totals.wait_ns[role][reason] += row->totals.wait_ns[role][reason];
}

static void add_cpus(struct member *member, const __u64 cpu_mask[CPU_MASK_WORDS])
{
	for (int word = 0; word < CPU_MASK_WORDS; word++)
		member->cpu_mask[word] |= cpu_mask[word];
}

void thread_table_add(struct thread_table *threads, const struct thread_report *report, bool exited)
{
	struct member *member = thread_table_member(threads, report->totals.process_id);
	struct thread_row row = { report->totals, report->kernel, 1, "" };

	copy_name(row.name, report->name);
	copy_name(member->name, report->process_name);
	add_cpus(member, report->cpu_mask);
	member->runtime = member->runtime ?: runtime_of_thread(&report->totals);
	member->in_kernel |= report->in_kernel;
	if (exited && !report->left_target)
		member->place =
			places_find(&threads->places, report->cgroups_key, 0) ?: member->place;
	if (exited && member->threads.len >= MAX_LISTED_THREADS)
		add_row(sum_row(member, row.name), &row);
	else
		*vec_push(&member->threads) = row;
	if (report->process_exited && !member->exited) {
		member->exited = true;
		threads->exited_since_fold++;
	}
}

/* Past MAX_SUMS rows, each place still gets one for its others, so that groups stay right. */
static struct member *sum_member(struct thread_table *threads, const struct member *member)
{
	const struct place *place = threads->sums < MAX_PLACE_SUMS ? member->place : NULL;

	for (__u64 id = 1; id <= threads->sums; id++) {
		struct member *sum = thread_table_member(threads, id);

		if (sum->place == place && sum->in_kernel == member->in_kernel &&
		    (!strcmp(sum->name, member->name) || id > MAX_SUMS))
			return sum;
	}

	struct member *sum = thread_table_member(threads, ++threads->sums);

	copy_name(sum->name, threads->sums > MAX_SUMS ? OTHERS : member->name);
	sum->place = place;
	sum->in_kernel = member->in_kernel;
	return sum;
}

static void remove_member(struct thread_table *threads, struct member *member)
{
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow uthash's list */
	HASH_DEL(threads->members, member);
	vec_free(&member->threads);
	vec_free(&member->histogram.buckets);
	free(member);
}

struct exited {
	struct member *member;
	__u64 life_ns;
};

COMPARISON(longest_first, struct exited,
	   DESCENDING(a->life_ns, b->life_ns) ?: ASCENDING(a->member->id, b->member->id))

/* That of its longest thread. */
static __u64 life_ns(const struct member *member)
{
	__u64 longest_ns = 0;

	vec_for_each(row, &member->threads) {
		__u64 ns = row->totals.running_ns + row->totals.runnable_ns;

		for (int role = 0; role < WAIT_ROLES; role++)
			for (int reason = 0; reason < WAIT_REASONS; reason++)
				ns += row->totals.wait_ns[role][reason];
		longest_ns = MAX(longest_ns, ns / MAX(row->count, 1));
	}
	return longest_ns;
}

void thread_table_fold(struct thread_table *threads)
{
	AUTO_VEC VEC(struct exited) exited = { 0 };

	threads->exited_since_fold = 0;
	thread_table_for_each(member, threads)
		if (member->exited)
			*vec_push(&exited) = (struct exited){ member, life_ns(member) };
	vec_sort(&exited, longest_first);
	for (size_t i = MAX_LISTED_PROCESSES; i < exited.len; i++) {
		struct member *member = exited.items[i].member;
		struct member *sum = sum_member(threads, member);

		vec_for_each(row, &member->threads)
			add_row(sum_row(sum, row->name), row);
		vec_for_each(bucket, &member->histogram.buckets)
			histogram_add(&sum->histogram, bucket);
		add_cpus(sum, member->cpu_mask);
		sum->count += member->count;
		counter_sums_add(&sum->counter_sums, &member->counter_sums);
		remove_member(threads, member);
	}
}

void thread_table_forget_exited(struct thread_table *threads)
{
	struct member *member, *next;

	threads->exited_since_fold = 0;
	HASH_ITER(hh, threads->members, member, next)
		if (member->exited)
			remove_member(threads, member);
}

void thread_table_free(struct thread_table *threads)
{
	struct member *member, *next;

	HASH_ITER(hh, threads->members, member, next)
		remove_member(threads, member);
	places_free(&threads->places);
}
