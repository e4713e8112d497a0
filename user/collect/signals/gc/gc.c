/* Collector pauses, between a pair of USDT markers. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "collect/kernel/map_walk.h"
#include "collect/signals/gc/log.h"
#include "collect/signals/gc/search.h"
#include "collect/window/signal.h"
#include "runtimes/runtimes.h"
#include "util/alloc.h"
#include "util/clock.h"

/* Probes that nobody asked for may take 1% of a process's time, at about 4 us for each pause. */
#define AFFORDABLE_PAUSES_PER_S 2500
#define AFFORDABLE_BURST 5000
#define MOST_UNTIMED_SHARE 0.5 /* of the window, for "no pause" to be said */

struct gc_state {
	bool off;
	struct marker_spec named; /* its provider is NULL unless the user named the markers */
	struct window *window;
	struct keeper *keeper; /* the search's, unless the markers are named */
	struct outage outage;
	struct pause_search search;
	struct ring_buffer *events;
	struct pause_log log;
	struct allowance allowance; /* in pauses of each probed process */
	uint64_t gave_up_ns;
	bool too_frequent;
};

static int open_gc(struct signal_instance *self, struct error *err)
{
	const char *text = *(const char *const *)self->settings;
	struct gc_state *pauses = self->state;

	pauses->window = self->window;
	pauses->off = text && strcmp(text, "off") == 0;
	pauses->allowance =
		(struct allowance){ .per_s = AFFORDABLE_PAUSES_PER_S, .credit = AFFORDABLE_BURST };
	return text && !pauses->off ? marker_spec_parse_pauses(text, &pauses->named, err) : 0;
}

static void configure(struct signal_instance *self)
{
	const struct gc_state *pauses = self->state;
	struct bpf_program *program = self->window->bpf->progs.pause_marker;

	if (pauses->off)
		return;
	bpf_program__set_autoload(program, true);
	uprobes_prepare(program);
}

static int on_pause(void *context, void *data, size_t size)
{
	struct gc_state *pauses = context;
	const struct pause_event *event = data;

	(void)size;
	pause_log_add(&pauses->log, event);
	if (pauses->search.probed.len) {
		allowance_spend(&pauses->allowance, 1 / (double)pauses->search.probed.len);
		pauses->too_frequent |= allowance_wait_ns(&pauses->allowance, event->start_ns) > 0;
	}
	return 0;
}

static int attach_named_file(void *context, const struct searched_file *file, pid_t pid,
			     struct error *err)
{
	struct gc_state *pauses = context;
	uprobe_vec probes = { 0 };

	pause_probes_plan(&pauses->named, file->elf, &probes);

	int result = keeper_attach_uprobes(pauses->keeper, pauses->window->bpf->progs.pause_marker,
					   file->elf->fd, &probes, pid);

	vec_free(&probes);
	if (result && result != -ESRCH)
		return fail(err, ERROR_CANNOT_PROFILE,
			    "cannot place uprobes for --pauses: %s. They need "
			    "CONFIG_UPROBE_EVENTS, and CAP_SYS_ADMIN without uprobe_multi.",
			    strerror(-result));
	return 0;
}

/* Fails only for markers that the user named. */
static int attach(struct signal_instance *self, struct error *err)
{
	struct gc_state *pauses = self->state;
	struct window *window = self->window;

	if (pauses->off)
		return 0;
	pauses->events = ring_buffer__new(bpf_map__fd(window->bpf->maps.pause_events), on_pause,
					  pauses, NULL);
	if (!pauses->events && pauses->named.provider)
		return fail(err, ERROR_CANNOT_PROFILE,
			    "cannot map the ring buffer for --pauses: %s. Run with -v for libbpf's "
			    "reason.",
			    strerror(errno));
	if (!pauses->events) {
		pauses->search.refusal = errno;
		return 0;
	}
	if (!pauses->named.provider) {
		pauses->keeper = &pauses->search.keeper;
		pause_search_begin(&pauses->search, window);
		return 0;
	}

	pauses->keeper = &window->keeper;
	if (window_lease_probes(window, "--pauses", err))
		return -1;
	return window_probe_markers(window, &pauses->named, attach_named_file, pauses, err);
}

static bool forget_pause(const void *pauser, const void *pause, void *context)
{
	(void)pauser;
	(void)pause;
	(void)context;
	return true;
}

/* A pause that was open when the probes went would end with a later one. */
static void resume(struct gc_state *pauses)
{
	map_walk(pauses->window->bpf->maps.open_pauses, forget_pause, NULL);
	if (pause_search_resume(&pauses->search))
		outage_end(&pauses->outage, monotonic_ns());
}

static uint64_t step(struct signal_instance *self, uint64_t now_ns)
{
	struct gc_state *pauses = self->state;

	if (!pauses->events)
		return NEVER_NS;
	ring_buffer__consume(pauses->events);
	if (pauses->too_frequent && !pauses->gave_up_ns) {
		pauses->gave_up_ns = now_ns;
		pause_search_stop(&pauses->search);
	}
	if (self->window->traced)
		keeper_yield_to_tracer(pauses->keeper);
	outage_begin(&pauses->outage, keeper_loss(pauses->keeper));
	if (pauses->named.provider || self->window->traced)
		return NEVER_NS;
	if (pauses->outage.since_ns)
		resume(pauses);
	if (!pauses->outage.since_ns)
		pause_search_step(&pauses->search);
	return NEVER_NS;
}

static void stop(struct signal_instance *self)
{
	struct gc_state *pauses = self->state;

	if (!pauses->events)
		return;
	if (pauses->named.provider)
		pauses->outage = self->window->outage;
	outage_begin(&pauses->outage, keeper_loss(pauses->keeper));
	outage_end(&pauses->outage, monotonic_ns());
	pause_search_stop(&pauses->search);
}

static const char *markers_text(const struct marker_spec *spec, struct profile *profile)
{
	return profile_textf(profile, "%s:%s,%s", spec->provider, spec->start, spec->done);
}

/* NULL if none were probed. */
static const char *probed_markers(const struct gc_state *pauses, struct profile *profile)
{
	const char *all = NULL;

	if (pauses->named.provider)
		return markers_text(&pauses->named, profile);
	vec_for_each(process, &pauses->search.probed) {
		const char *text = markers_text(process->spec, profile);

		if (!all)
			all = text;
		else if (!strstr(all, text))
			all = profile_textf(profile, "%s %s", all, text);
	}
	return all;
}

static bool was_probed(const struct gc_state *pauses, int64_t pid, uint64_t from_ns,
		       uint64_t until_ns)
{
	if (until_ns > pauses->outage.first_ns && from_ns < pauses->outage.last_ns)
		return false;
	vec_for_each(process, &pauses->search.probed)
		if (process->pid == pid)
			return !pauses->gave_up_ns || until_ns <= pauses->gave_up_ns;
	return pauses->named.provider;
}

static void report_overlaps(const struct gc_state *pauses, uint64_t window_start_ns,
			    struct profile *profile)
{
	vec_for_each(request, &profile->requests.slowest) {
		uint64_t from_ns = window_start_ns + (int64_t)(request->at_s * NS_PER_S);
		uint64_t to_ns = from_ns + (uint64_t)(request->response_ms * NS_PER_MS);

		if (!was_probed(pauses, request->pid, from_ns, to_ns)) {
			request->pause_ms = NAN;
			profile_unavailable(profile, "requests.slowest.pause_ms",
					    "no pause markers were probed in its process");
			continue;
		}
		request->pause_ms =
			pause_log_overlap_ms(&pauses->log, request->pid, from_ns, to_ns);
		profile->pauses.slowest_overlapped += request->pause_ms > 0;
	}
}

static bool was_kept_off(const struct gc_state *pauses, const struct profile *profile)
{
	return !pauses->log.all.buckets.len &&
	       outage_exceeds(&pauses->outage, MOST_UNTIMED_SHARE, profile);
}

static const char *why_unseen(const struct gc_state *pauses, struct profile *profile)
{
	const char *owners = "";

	if (pauses->off)
		return "turned off with --pauses off";
	if (pauses->window->denials.mappings)
		return NO_MAPPINGS;
	if (was_kept_off(pauses, profile))
		return outage_cause(&pauses->outage);
	if (uprobes_want_admin(-pauses->search.refusal))
		return "without uprobe_multi, a probe needs CAP_SYS_ADMIN";
	if (pauses->search.refusal)
		return profile_textf(profile, "the markers could not be probed: %s",
				     strerror(pauses->search.refusal));
	runtimes_for_each(runtime)
		if (runtime->gc.provider)
			owners = profile_textf(profile, "%s%s%s's", owners, *owners ? " or " : "",
					       runtime->name);
	return profile_textf(profile,
			     "the target has no markers of %s collector; name others with --pauses",
			     owners);
}

static void report_gaps(const struct gc_state *pauses, uint64_t window_start_ns,
			struct profile *profile)
{
	static const char *const figures[] = { "pauses.mean_ms", "pauses.p50_ms", "pauses.p95_ms",
					       "pauses.max_ms" };

	for (size_t i = 0; !profile->pauses.count && i < ARRAY_LEN(figures); i++)
		profile_unavailable(profile, figures[i], "there was no pause in the window");
	outage_note(&pauses->outage, "Pauses were not timed", profile);
	if (!pauses->search.probed.len)
		return;

	const char *markers = markers_text(pauses->search.probed.items[0].spec, profile);

	if (pauses->gave_up_ns)
		profile_note(profile,
			     "Pauses cover only the first %.1f s: they came too often to probe "
			     "cheaply. --pauses usdt:%s counts them all.",
			     (double)(pauses->gave_up_ns - window_start_ns) / NS_PER_S, markers);
	if (pauses->search.passed_over)
		profile_note(profile,
			     "Pauses leave out %" PRId64 " of the processes that have markers. "
			     "--pauses usdt:%s probes them all.",
			     pauses->search.passed_over, markers);
}

static void read_pauses(struct signal_instance *self, struct reading *reading)
{
	struct gc_state *pauses = self->state;
	const struct perfbpf_bpf *bpf = self->window->bpf;
	struct profile *profile = reading->profile;
	uint64_t window_start_ns = bpf->bss->window.start_ns;

	if (pauses->events)
		ring_buffer__consume(pauses->events);
	profile_lost(profile, "pauses", (int64_t)bpf->bss->lost_pauses);
	profile->pauses.markers = probed_markers(pauses, profile);
	profile->pauses.seen = profile->pauses.markers && !was_kept_off(pauses, profile);
	if (profile->pauses.seen) {
		pause_log_report(&pauses->log, profile);
		report_gaps(pauses, window_start_ns, profile);
	} else {
		profile_unavailable(profile, "pauses", why_unseen(pauses, profile));
	}
	report_overlaps(pauses, window_start_ns, profile);
}

static void close_gc(struct signal_instance *self)
{
	struct gc_state *pauses = self->state;

	pause_search_free(&pauses->search);
	ring_buffer__free(pauses->events);
	pause_log_free(&pauses->log);
	marker_spec_free(&pauses->named);
}

const struct signal gc_signal = {
	.state_size = sizeof(struct gc_state),
	.open = open_gc,
	.configure = configure,
	.attach = attach,
	.step = step,
	.stop = stop,
	.read = read_pauses,
	.close = close_gc,
};
