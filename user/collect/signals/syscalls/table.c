#include "collect/signals/syscalls/table.h"

#include <math.h>
#include <string.h>

#include "collect/kernel/syscalls.h"
#include "util/alloc.h"
#include "util/units.h"

/* The 32-bit and 64-bit calls of one name share a row. */
static struct syscall_total *row_for(struct profile *profile, unsigned int slot)
{
	char buffer[64];
	const char *name = profile_text(profile, slot_name(slot, buffer, sizeof(buffer)));

	vec_for_each(row, &profile->syscalls)
		if (row->name == name)
			return row;

	struct syscall_total *row = vec_push(&profile->syscalls);

	row->name = name;
	return row;
}

static bool returns_bytes(const char *name)
{
	static const char *const names[] = {
		"read",	 "readv",  "pread64",  "preadv",  "preadv2",  "recvfrom", "recvmsg",
		"write", "writev", "pwrite64", "pwritev", "pwritev2", "sendto",	  "sendmsg",
	};

	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		if (strcmp(name, names[i]) == 0)
			return true;
	return false;
}

static void add_results(struct profile *profile, struct syscall_total *row,
			const struct syscall_counts *sum)
{
	row->would_block += (int64_t)sum->would_block;
	row->returned_zero += (int64_t)sum->zeroes;
	row->bytes =
		returns_bytes(row->name) ? row->bytes + (int64_t)sum->result_sum : UNKNOWN_COUNT;
	if (sum->last_errno)
		row->last_error = profile_text(profile, strerror((int)sum->last_errno));
}

COMPARISON(syscalls_by_count, struct syscall_total,
	   DESCENDING(a->count, b->count) ?: DESCENDING(a->total_s, b->total_s))

struct syscall_counts syscall_slot_read(const struct perfbpf_bpf *bpf, __u32 slot)
{
	size_t cpus = bpf->rodata->settings.cpu_count;
	AUTO_FREE struct syscall_counts *each = xcalloc(cpus, sizeof(*each));
	struct syscall_counts sum = { 0 };

	bpf_map_lookup_elem(bpf_map__fd(bpf->maps.syscall_counts), &slot, each);
	for (size_t cpu = 0; cpu < cpus; cpu++) {
		sum.calls += each[cpu].calls;
		sum.errors += each[cpu].errors;
		sum.ns += each[cpu].ns + each[cpu].switch_ns;
		sum.would_block += each[cpu].would_block;
		sum.zeroes += each[cpu].zeroes;
		sum.result_sum += each[cpu].result_sum;
		sum.last_errno = each[cpu].last_errno ?: sum.last_errno;
	}
	return sum;
}

void syscall_table_report(const struct syscall_slots *slots, bool sees_every_entry,
			  struct profile *profile)
{
	for (__u32 slot = 0; slot < SYSCALL_SLOTS; slot++) {
		const struct syscall_counts *sum = &slots->counts[slot];

		if (!sum->calls && !sum->errors && (sees_every_entry || sum->ns < NS_PER_MS))
			continue;

		struct syscall_total *row = row_for(profile, slot);
		double error = ceil(count_value(row->count_error) + slots->errors[slot]);

		row->count += (int64_t)sum->calls;
		row->count_error = isfinite(error) ? (int64_t)error : UNKNOWN_COUNT;
		row->errors += (int64_t)sum->errors;
		row->total_s += (double)sum->ns / NS_PER_S;
		add_results(profile, row, sum);
		if (row->count_error == UNKNOWN_COUNT)
			profile_unavailable(profile, "syscalls.count_error",
					    "the window ended before the first burst");
	}
	vec_sort(&profile->syscalls, syscalls_by_count);
}
