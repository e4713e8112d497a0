#include <string.h>

#include "bpf/markers/types.h"
#include "runtimes/go/pclntab.h"
#include "runtimes/runtime.h"
#include "util/units.h"

#define LEAST_EXCESS 2

static bool has_own_heap(const struct elf_file *file)
{
	return elf_file_section_named(file, ".go.buildinfo", NULL) ||
	       elf_file_section_named(file, ".note.go.buildid", NULL);
}

static const char *check_probe(const function_vec *functions, const struct function *function,
			       uint64_t *roles)
{
	/* The C parts of a Go program lie outside these bounds. */
	const struct function *first = function_named(functions, "runtime.text");
	const struct function *end = function_named(functions, "runtime.etext");

	if (!first || !end || function->address < first->address ||
	    function->address >= end->address)
		return NULL;
	/* Since 1.17 a register holds the goroutine, but not in assembly, which ends in .abi0. */
	if (!function_named(functions, "runtime.goexit.abi0") || strstr(function->name, ".abi0"))
		return "it is Go assembly, or from a Go older than 1.17";
	*roles |= MARK_GOROUTINE;
	return NULL;
}

static bool runs_thread(const struct thread_totals *thread)
{
	return thread->runs_go;
}

static void keep_share(double *phase_ms, double share)
{
	phase_ms[PHASE_RUNTIME] += (1 - share) * phase_ms[PHASE_RUNNING];
	phase_ms[PHASE_RUNNING] *= share;
}

/*
 * Goroutines that wait for a Go mutex leave no trace in the scheduler, so their time is first taken
 * for the running of the one that holds it. With cores to spare, a request that "runs" far longer
 * than the CPU time that it costs is waiting inside the runtime.
 */
static void correct_requests(struct profile *profile)
{
	double cpu_ms = profile->cpu.seconds * MS_PER_S;
	double running_ms = vec_sum(bucket, &profile->requests.histogram.buckets,
				    bucket->served_ms[PHASE_RUNNING]);

	if (running_ms <= LEAST_EXCESS * cpu_ms ||
	    profile->cpu.seconds >= FULL_UTILIZATION * profile->cpu.cores * profile->window.seconds)
		return;
	vec_for_each(bucket, &profile->requests.histogram.buckets)
		keep_share(bucket->served_ms, cpu_ms / running_ms);
	vec_for_each(request, &profile->requests.slowest)
		keep_share(request->served_ms, cpu_ms / running_ms);
}

const struct runtime go_runtime = {
	.name = "Go",
	.read_code_table = go_table_read,
	.has_own_heap = has_own_heap,
	.check_probe = check_probe,
	.runs_thread = runs_thread,
	.grows_stacks = true,
	.correct_requests = correct_requests,
};
