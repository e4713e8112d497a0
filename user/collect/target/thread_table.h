/* The target's processes and threads, living and exited, in memory that stays bounded. */
#pragma once

#include <uthash.h>

#include "bpf/counters/types.h"
#include "bpf/task/types.h"
#include "collect/cgroups/places.h"
#include "profile/profile.h"

/* One thread, or the sum of exited ones, whose tid is then 0. */
struct thread_row {
	struct thread_totals totals;
	struct kernel_counts kernel;
	int64_t count;
	char name[NAME_SIZE + 1];
};

/* One process, or the sum of exited ones, whose pid is then 0. */
struct member {
	__u64 id;
	pid_t pid;
	char name[NAME_SIZE + 1];
	int64_t count; /* processes in this row */
	bool exited, in_kernel;
	const struct runtime *runtime; /* if the kernel side recognized one */
	const struct place *place;     /* NULL if it was gone before that could be read */
	__u64 cpu_mask[CPU_MASK_WORDS];
	VEC(struct thread_row) threads;
	struct response_histogram histogram;
	struct counter_sums counter_sums;
	struct counters counters; /* the hardware's */
	size_t row;		  /* see member_row() */
	UT_hash_handle hh;
};

struct thread_table {
	struct member *members; /* by id, in order of arrival */
	size_t exited_since_fold;
	struct places places;
	__u64 sums; /* members that sum others; their ids are 1 to this */
};

#define thread_table_for_each(member, threads)                                                     \
	for (struct member *member = (threads)->members; member; (member) = (member)->hh.next)

struct member *thread_table_find(const struct thread_table *threads, __u64 process_id);
struct member *thread_table_member(struct thread_table *threads, __u64 process_id);
/* Its row, once the signal of threads has filled that profile; NULL if it has none. */
struct process *member_row(const struct member *member, struct profile *profile);
/* NULL if the thread is not listed by itself. */
const struct thread_row *thread_table_thread(const struct thread_table *threads, __u64 process_id,
					     __u32 tid);

struct listed_ids {
	int64_t pid, tid;
};

/* The ids under which the profile lists a thread: 0 for one in a row that sums several. */
struct listed_ids thread_table_listed_ids(const struct thread_table *threads, __u64 process_id,
					  __u32 tid);
/* Notes a process while it is alive, with the facts that /proc has of it. */
void thread_table_meet(struct thread_table *threads, const struct thread_report *report);
/* Takes a thread's final report. */
void thread_table_add(struct thread_table *threads, const struct thread_report *report,
		      bool exited);
/* Sums the briefest exited processes by name, once there are too many to list. */
void thread_table_fold(struct thread_table *threads);
void thread_table_forget_exited(struct thread_table *threads);
void thread_table_free(struct thread_table *threads);
