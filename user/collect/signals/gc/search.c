#include "collect/signals/gc/search.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "collect/kernel/procfs.h"
#include "runtimes/runtimes.h"
#include "util/alloc.h"
#include "util/clock.h"

#define PROCESS_LIMIT 64
#define PERF_PROCESS_LIMIT 2 /* a perf uprobe takes 100 ms to close, one at a time */
#define CANDIDATE_LIMIT 1024
#define RUNTIME_PROBE_LIMIT 16
#define FIRST_DELAY_NS (20 * NS_PER_MS)
#define LONGEST_DELAY_NS NS_PER_S
#define SEARCHING_LOOKS 10 /* which span a process's first five seconds */
#define SEARCH_SHARE 0.002 /* of a core */
#define HEAD_START_NS (20 * NS_PER_MS)

static bool uses_perf_events(const struct pause_search *search)
{
	/* Only uprobe_multi has an attach type. */
	return !bpf_program__expected_attach_type(search->window->bpf->progs.pause_marker);
}

static int attach(struct pause_search *search, const struct probed_process *process)
{
	struct keeper *keeper = &search->keeper;
	int result = keeper->leased ? 0 : keeper_lease_standing(keeper, search->window->bpf);
	uprobe_vec probes = { 0 };

	pause_probes_plan(process->spec, process->file, &probes);
	result = result
			 ?: keeper_attach_uprobes(keeper, search->window->bpf->progs.pause_marker,
						  process->file->fd, &probes, process->pid);
	vec_free(&probes);
	if (!result || result == KEEPER_DECLINED)
		return 0; /* they come when the search resumes */
	if (result != -ESRCH) {
		search->passed_over++;
		search->refusal = -result;
	}
	return -1;
}

static void probe(struct pause_search *search, struct candidate *candidate,
		  const struct marker_spec *spec, const struct elf_file *file)
{
	struct probed_process process = { candidate->pid, spec, file };

	candidate->probed = true;
	if (search->probed.len >= (uses_perf_events(search) ? PERF_PROCESS_LIMIT : PROCESS_LIMIT))
		search->passed_over++;
	else if (!attach(search, &process))
		*vec_push(&search->probed) = process;
}

/* `program` is what the process is about to run, or NULL. */
static void find_runtime(struct pause_search *search, struct candidate *candidate,
			 const char *program)
{
	for (size_t i = 0; i < search->searches.len && !candidate->probed; i++) {
		struct marker_search *files = &search->searches.items[i];
		struct searched_file *file = NULL;
		struct error ignored;

		if (!program)
			marker_search_process(files, candidate->pid, &file, &ignored);
		else if (strstr(basename(program), files->spec->file))
			marker_search_program(files, program, &file, &ignored);
		if (file && file->probes.len <= RUNTIME_PROBE_LIMIT)
			probe(search, candidate, files->spec, file->elf);
	}
}

/* A candidate is dropped once it has exited, and its pid may then be a stranger's. */
static bool is_candidate(const struct pause_search *search, pid_t pid)
{
	vec_for_each(candidate, &search->candidates)
		if (candidate->pid == pid)
			return true;
	return false;
}

static void add_candidate(struct pause_search *search, pid_t pid)
{
	if (pid > 0 && !is_candidate(search, pid) && search->candidates.len < CANDIDATE_LIMIT)
		vec_push(&search->candidates)->pid = pid;
}

/* Those of its main thread. False if the process is gone. */
static bool add_children(struct pause_search *search, pid_t pid)
{
	AUTO_FREE char *name = xasprintf("task/%d/children", pid), *word = NULL;
	AUTO_FCLOSE FILE *file = procfs_open(pid, name);
	size_t size = 0;

	while (file && !search->window->target.no_children && getdelim(&word, &size, ' ', file) > 0)
		add_candidate(search, (pid_t)strtol(word, NULL, 10));
	return file;
}

static void look_at(struct pause_search *search, size_t index, uint64_t now_ns)
{
	struct candidate *candidate = &search->candidates.items[index];

	candidate->delay_ns = backoff_ns(candidate->delay_ns, FIRST_DELAY_NS, LONGEST_DELAY_NS);
	candidate->next_look_ns = now_ns + candidate->delay_ns;
	if (candidate->looks < SEARCHING_LOOKS) {
		candidate->looks++;
		/* A child can be in another cgroup. */
		if (spaces_is_member(&search->window->stacks.spaces, candidate->pid))
			find_runtime(search, candidate, NULL);
	}
	if (!add_children(search, candidate->pid))
		search->candidates.items[index] =
			search->candidates.items[--search->candidates.len];
}

void pause_search_step(struct pause_search *search)
{
	uint64_t now_ns = monotonic_ns();

	for (size_t i = 0;
	     i < search->candidates.len && !allowance_wait_ns(&search->allowance, now_ns); i++) {
		/* The newest first: workers come after the process that only starts them. */
		search->turn =
			(MIN(search->turn, search->candidates.len) ?: search->candidates.len) - 1;
		if (search->candidates.items[search->turn].next_look_ns > now_ns)
			continue;

		uint64_t before_ns = thread_cpu_ns();

		look_at(search, search->turn, now_ns);
		allowance_spend_cpu(&search->allowance, before_ns);
	}
}

static void list_markers(struct pause_search *search)
{
	runtimes_for_each(runtime)
		if (runtime->gc.provider)
			*vec_push(&search->specs) = (struct marker_spec){
				.option = "--pauses",
				.source = SOURCE_USDT,
				.file = runtime->gc.file,
				.provider = runtime->gc.provider,
				.start = runtime->gc.start,
				.done = runtime->gc.done,
			};
	vec_for_each(spec, &search->specs)
		vec_push(&search->searches)->spec = spec;
}

void pause_search_begin(struct pause_search *search, const struct window *window)
{
	search->window = window;
	search->allowance = CPU_ALLOWANCE(SEARCH_SHARE, HEAD_START_NS);
	list_markers(search);
	thread_table_for_each(member, &window->threads)
		add_candidate(search, member->pid);
	if (!window->target.program) {
		pause_search_step(search);
		return;
	}

	AUTO_FREE char *path = realpath(window->target.program, NULL);

	if (path && search->candidates.len)
		find_runtime(search, search->candidates.items, path);
}

bool pause_search_resume(struct pause_search *search)
{
	keeper_release(&search->keeper);
	if (!keeper_is_free(&search->keeper))
		return false;
	vec_for_each(process, &search->probed)
		if (is_candidate(search, process->pid) &&
		    spaces_is_member(&search->window->stacks.spaces, process->pid))
			attach(search, process);
	return true;
}

void pause_search_stop(struct pause_search *search)
{
	keeper_release(&search->keeper);
	vec_free(&search->candidates);
}

void pause_search_free(struct pause_search *search)
{
	pause_search_stop(search);
	keeper_close(&search->keeper);
	vec_for_each(files, &search->searches)
		marker_search_free(files);
	vec_free(&search->searches);
	vec_free(&search->specs);
	vec_free(&search->probed);
}
