#include "collect/signals/requests/markers.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "binary/elf/usdt.h"
#include "collect/kernel/syscalls.h"
#include "collect/probes/cost.h"
#include "util/alloc.h"

#define OPEN_CALL_LIMIT 65536

struct markers {
	struct marker_spec spec;
	const struct bpf_program *program;
	struct keeper *keeper;
	bool has_shadowed_semaphore;
};

/* rt_sigreturn does come back, but with the interrupted code's registers. */
static const char *const endless_syscalls[] = { "exit", "exit_group", "rt_sigreturn", "sigreturn" };

static int check_syscall(const char *name, struct error *err)
{
	if (syscall_number(name, false) < 0 && syscall_number(name, true) < 0)
		return fail(err, ERROR_USAGE,
			    "no syscall is named %.200s. Use a name that --view syscalls shows.",
			    name);
	for (size_t i = 0; i < ARRAY_LEN(endless_syscalls); i++)
		if (strcmp(name, endless_syscalls[i]) == 0)
			return fail(err, ERROR_USAGE,
				    "%s never returns, so it cannot be a request. Name another "
				    "syscall.",
				    name);
	return 0;
}

struct markers *markers_parse(const char *text, struct error *err)
{
	struct markers *markers = xcalloc(1, sizeof(*markers));
	struct marker_spec *spec = &markers->spec;

	if (marker_spec_parse(text, spec, err) ||
	    (spec->source == SOURCE_SYSCALL && check_syscall(spec->name, err))) {
		markers_free(markers);
		return NULL;
	}
	return markers;
}

enum request_source markers_source(const struct markers *markers)
{
	return markers->spec.source;
}

static struct bpf_program *uprobe_program(const struct markers *markers,
					  const struct perfbpf_bpf *bpf)
{
	return markers->spec.source == SOURCE_USDT ? bpf->progs.marked_usdt
						   : bpf->progs.marked_function;
}

void markers_configure(const struct markers *markers, struct perfbpf_bpf *bpf)
{
	bpf_map__set_max_entries(bpf->maps.marked_calls, OPEN_CALL_LIMIT);
	bpf_program__set_autoload(bpf->progs.marked_thread_exit, true);
	/* Their links are held by a keeper, not by the skeleton. */
	bpf_program__set_autoattach(bpf->progs.marked_thread_exit, false);
	bpf_program__set_autoattach(bpf->progs.marked_sys_enter, false);
	bpf_program__set_autoattach(bpf->progs.marked_sys_exit, false);
	if (markers->spec.source == SOURCE_SYSCALL) {
		bpf->rodata->marked_syscall = syscall_number(markers->spec.name, false);
		bpf->rodata->marked_compat_syscall = syscall_number(markers->spec.name, true);
		bpf_program__set_autoload(bpf->progs.marked_sys_enter, true);
		bpf_program__set_autoload(bpf->progs.marked_sys_exit, true);
	} else {
		bpf_program__set_autoload(uprobe_program(markers, bpf), true);
		uprobes_prepare(uprobe_program(markers, bpf));
	}
}

static int attach_tracepoints(struct markers *markers, const struct bpf_program *first,
			      const struct bpf_program *second, struct error *err)
{
	int result = keeper_attach_tracepoints(markers->keeper, first, second);

	if (result)
		return fail(err, ERROR_CANNOT_PROFILE,
			    "cannot attach %s for --request: %s. Try without --request.",
			    bpf_program__section_name(first), strerror(-result));
	return 0;
}

/* Probes for every process let later children count; the BPF side drops the strangers. */
static int attach_file(void *context, const struct searched_file *file, pid_t pid,
		       struct error *err)
{
	struct markers *markers = context;
	int result = keeper_attach_uprobes(markers->keeper, markers->program, file->elf->fd,
					   &file->probes, pid);

	if (result && result != -ESRCH)
		return fail(
			err, ERROR_CANNOT_PROFILE,
			"cannot place uprobes for --request: %s. They need CONFIG_UPROBE_EVENTS, "
			"and CAP_SYS_ADMIN without uprobe_multi; syscall:NAME needs no uprobe.",
			strerror(-result));
	for (size_t i = 0; i < file->probes.len; i++)
		markers->has_shadowed_semaphore |= usdt_semaphore_is_shadowed(
			file->elf, file->probes.items[i].semaphore_offset);
	return 0;
}

int markers_attach(struct markers *markers, struct window *window, struct error *err)
{
	const struct perfbpf_bpf *bpf = window->bpf;
	bool of_syscall = markers->spec.source == SOURCE_SYSCALL;

	markers->keeper = &window->keeper;
	if (window_lease_probes(window, of_syscall ? NULL : "--request", err) ||
	    attach_tracepoints(markers, bpf->progs.marked_thread_exit, NULL, err))
		return -1;
	/* The exit first, so that no call is opened whose end would be missed. */
	if (of_syscall)
		return attach_tracepoints(markers, bpf->progs.marked_sys_exit,
					  bpf->progs.marked_sys_enter, err);
	markers->program = uprobe_program(markers, bpf);
	window->marker_probe_ns = probe_cost_ns(
		markers->program,
		markers->spec.source == SOURCE_USDT ? PROBE_EMULATED : PROBES_AT_BOTH_ENDS);
	return window_probe_markers(window, &markers->spec, attach_file, markers, err);
}

/* In a process that was already running, the first mapping has become read-only. */
static void note_shadowed_semaphores(const struct markers *markers, bool launched,
				     struct profile *profile)
{
	if (markers->has_shadowed_semaphore && (launched || profile->requests.count <= 0))
		profile_note(
			profile,
			"The USDT markers stay off in a process that starts during the profile: "
			"their file maps the page of their semaphores writable twice, as lld "
			"links it, and the kernel sets the wrong copy. Link with "
			"-Wl,-z,separate-loadable-segments, or start the program first and use "
			"-p.");
}

static void report_escapes(const struct markers *markers, int escapes_fd, struct profile *profile)
{
	uint32_t first = 0;
	uint64_t escapes = 0;

	if (bpf_map_lookup_elem(escapes_fd, &first, &escapes) || !escapes)
		return;
	*vec_push(&profile->requests.caveats) = (struct caveat){
		.id = profile_text(profile, "tail_call"),
		.text = profile_textf(profile,
				      "%" PRIu64 " calls of %s ended in a jump that cannot be "
				      "followed. R leaves out the time after that jump.",
				      escapes, markers->spec.name),
	};
}

void markers_report(const struct markers *markers, const struct window *window,
		    struct profile *profile)
{
	note_shadowed_semaphores(markers, window->target.program, profile);
	report_escapes(markers, bpf_map__fd(window->bpf->maps.marked_escapes), profile);
}

void markers_free(struct markers *markers)
{
	if (!markers)
		return;
	marker_spec_free(&markers->spec);
	free(markers);
}
