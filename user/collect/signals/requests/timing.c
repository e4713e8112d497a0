#include "collect/signals/requests/timing.h"

#include <sys/param.h>

#include "collect/kernel/loader.h"
#include "collect/kernel/map_walk.h"
#include "util/clock.h"

#define LEAST_PER_S 12000
#define LOOK_NS (40 * NS_PER_MS)
#define TRIAL_NS (100 * NS_PER_MS)
#define FIRST_RETRY_NS (250 * NS_PER_MS)
#define LONGEST_RETRY_NS (4 * NS_PER_S)
#define BURST_NS (12 * NS_PER_MS)
#define MEAN_GAP_NS (375 * NS_PER_MS)
#define GAP_SPREAD (1.0 / 3)
#define OVERDUE_GAP_NS NS_PER_S
#define MOST_IRREGULAR 0.003 /* of the requests */
#define MOST_UNFIT 0.05	     /* of a burst's requests, and of its time */

void timing_configure(struct timing *timing, struct perfbpf_bpf *bpf, bool allowed)
{
	timing->bpf = bpf;
	timing->bursts = (struct bursts){ .length_ns = BURST_NS, .spread = GAP_SPREAD };
	timing->allowed = allowed && bpf_program__autoload(bpf->progs.on_socket_read);
	bpf_program__set_autoload(bpf->progs.scan_connections, timing->allowed);
	bpf_program__set_autoload(bpf->progs.on_tcp_state, timing->allowed);
}

bool timing_is_sampled(const struct timing *timing)
{
	return timing->state > TIMING_TRIAL;
}

static bool scan_listed(struct perfbpf_bpf *bpf)
{
	LIBBPF_OPTS(bpf_test_run_opts, options);

	return !bpf_prog_test_run_opts(bpf_program__fd(bpf->progs.scan_connections), &options);
}

static bool scan_in_batches(const void *socket, const void *connection, void *context)
{
	struct perfbpf_bpf *bpf = context;
	struct scan_list *scan_list = &bpf->bss->scan_list;

	(void)connection;
	if (scan_list->count >= MAX_SCANNED) {
		scan_listed(bpf);
		scan_list->count = 0;
	}
	scan_list->sockets[scan_list->count++ % MAX_SCANNED] = *(const __u64 *)socket;
	return false;
}

/* A list that has overflowed lacks connections, so the table is walked until sampling has ended. */
static bool scan(struct timing *timing, enum scan_step step)
{
	struct perfbpf_bpf *bpf = timing->bpf;
	struct scan_list *scan_list = &bpf->bss->scan_list;

	if (timing->gap_began_ns)
		timing->longest_gap_ns =
			MAX(timing->longest_gap_ns, monotonic_ns() - timing->gap_began_ns);
	bpf->bss->timing_control.scan.step = step;
	if (scan_list->count <= MAX_SCANNED)
		return scan_listed(bpf);
	scan_list->open = false;
	scan_list->count = 0;
	map_walk(bpf->maps.connections, scan_in_batches, bpf);

	bool done = scan_listed(bpf);

	scan_list->count = MAX_SCANNED + 1;
	return done;
}

static void enter(struct timing *timing, enum timing_state state, __u64 length_ns)
{
	timing->state = state;
	timing->since_ns = monotonic_ns();
	timing->until_ns = timing->since_ns + length_ns;
	timing->counts = programs_read_counts(timing->bpf);
}

static void restart_scan(struct timing *timing)
{
	timing->bpf->bss->timing_control.scan = (struct scan){ 0 };
	timing->scanned_ns = monotonic_ns();
}

/* Whether the traffic since the last judgement can be sampled. */
static bool judge(struct timing *timing)
{
	const struct scan seen = timing->bpf->bss->timing_control.scan;
	const struct cpu_counts counts = programs_read_counts(timing->bpf);
	double now_ns = (double)monotonic_ns(), timed_ns = now_ns - (double)timing->since_ns;
	double per_ns = (double)seen.replies / (now_ns - (double)timing->scanned_ns);

#define GROWN(tally) (double)(counts.tallies[tally] - timing->counts.tallies[tally])
	double unfit = GROWN(TALLY_LONG_REQUESTS) + GROWN(TALLY_UNASKED_WRITES);
	bool waits = GROWN(TALLY_ON_PATH_NS) > MOST_UNFIT * timed_ns ||
		     GROWN(TALLY_UPSTREAM_ROUND_TRIPS) > 0;
#undef GROWN

	restart_scan(timing);
	return per_ns * NS_PER_S >= LEAST_PER_S && !waits &&
	       timing->bpf->bss->scan_list.count < MAX_SCANNED / 2 &&
	       unfit <= MOST_UNFIT * per_ns * timed_ns &&
	       (double)seen.irregular <= MOST_IRREGULAR * (double)seen.replies;
}

static bool add_to_scan_list(const void *socket, const void *connection, void *context)
{
	struct scan_list *scan_list = context;
	__u32 index = __sync_fetch_and_add(&scan_list->count, 1);

	(void)connection;
	if (index < MAX_SCANNED)
		scan_list->sockets[index] = *(const __u64 *)socket;
	return false;
}

/* The arrival hook is detached only at high rates, and where TCP's clocks have proved right. */
static void begin_trial(struct timing *timing)
{
	struct scan_list *scan_list = &timing->bpf->bss->scan_list;

	if (timing->bpf->links.on_data_ready) {
		timing->until_ns = monotonic_ns() + LOOK_NS;
		return;
	}
	scan_list->count = 0;
	scan_list->open = true;
	map_walk(timing->bpf->maps.connections, add_to_scan_list, scan_list);
	if (scan_list->count >= MAX_SCANNED / 2) {
		scan_list->open = false;
		enter(timing, TIMING_ALL, LONGEST_RETRY_NS);
		return;
	}
	scan(timing, SCAN_BEGIN);
	restart_scan(timing);
	enter(timing, TIMING_TRIAL, TRIAL_NS);
}

static void begin_gap(struct timing *timing)
{
	struct perfbpf_bpf *bpf = timing->bpf;
	volatile struct timing_control *control = &bpf->bss->timing_control;

	timing->gap_began_ns = monotonic_ns();
	control->untimed = true;
	hook_detach(&bpf->links.on_socket_read);
	hook_detach(&bpf->links.on_socket_write);
	scan(timing, SCAN_PAUSE);
}

static void rest(struct timing *timing)
{
	enter(timing, TIMING_GAP, 0);
	timing->until_ns = bursts_plan(&timing->bursts, timing->since_ns, BURST_NS + MEAN_GAP_NS);
}

static void begin_burst(struct timing *timing, enum timing_state state)
{
	struct perfbpf_bpf *bpf = timing->bpf;
	volatile struct timing_control *control = &bpf->bss->timing_control;

	/* Without the hooks, the gap goes on and TCP goes on counting. */
	if (!hook_attach(&bpf->links.on_socket_write, bpf->progs.on_socket_write) ||
	    !hook_attach(&bpf->links.on_socket_read, bpf->progs.on_socket_read)) {
		rest(timing);
		return;
	}
	scan(timing, SCAN_RESUME);
	/* Somewhat more than an even share, so that little is left at the end. */
	control->max_extra_weight = 1 + 3 * (monotonic_ns() - timing->since_ns) / (2 * BURST_NS);
	control->untimed = false;
	timing->gap_began_ns = 0;
	enter(timing, state, BURST_NS);
}

static void end_trial(struct timing *timing)
{
	struct perfbpf_bpf *bpf = timing->bpf;

	if (!scan(timing, SCAN_CHECK) || !judge(timing) ||
	    !hook_attach(&bpf->links.on_tcp_state, bpf->progs.on_tcp_state)) {
		bpf->bss->scan_list.open = false;
		timing->retry_ns = backoff_ns(timing->retry_ns, FIRST_RETRY_NS, LONGEST_RETRY_NS);
		enter(timing, TIMING_ALL, timing->retry_ns);
		return;
	}
	timing->retry_ns = 0;
	bpf->bss->timing_control.sampled = true;
	begin_gap(timing);
	rest(timing);
}

static void end_burst(struct timing *timing)
{
	begin_gap(timing);
	if (judge(timing))
		rest(timing);
	else
		begin_burst(timing, TIMING_LAST_BURST);
}

static void stop_sampling(struct timing *timing)
{
	timing_settle(timing);
	timing->bpf->bss->timing_control.sampled = false;
	timing->bpf->bss->timing_control.max_extra_weight = 0;
	timing->bpf->bss->scan_list.open = false;
	hook_detach(&timing->bpf->links.on_tcp_state);
	enter(timing, TIMING_ALL, LOOK_NS);
}

/* From here on a timed request stands only for itself. */
static void open_to_probes(struct timing *timing)
{
	timing->bpf->bss->timing_control.max_extra_weight = 0;
	timing->state = TIMING_BURST_END;
}

__u64 timing_step(struct timing *timing, struct pacer *pacer, __u64 now_ns)
{
	if (!timing->allowed || pacer->is_probing)
		return NEVER_NS;
	if (now_ns < timing->until_ns)
		return timing->until_ns;
	if (timing->state == TIMING_ALL)
		begin_trial(timing);
	else if (timing->state == TIMING_TRIAL)
		end_trial(timing);
	else if (timing->state == TIMING_GAP)
		begin_burst(timing, TIMING_BURST);
	else if (timing->state == TIMING_BURST)
		open_to_probes(timing);
	else if (timing->state == TIMING_BURST_END)
		end_burst(timing);
	else
		stop_sampling(timing);
	pacer->requests_are_sampled =
		timing_is_sampled(timing) && timing->state != TIMING_BURST_END;
	return timing->until_ns;
}

void timing_settle(struct timing *timing)
{
	if (timing_is_sampled(timing))
		scan(timing, SCAN_SETTLE);
}

void timing_report_delay(const struct timing *timing, struct profile *profile)
{
	if (timing->longest_gap_ns > OVERDUE_GAP_NS)
		profile_note(profile,
			     "perfbpf was held up, and timed no request for %.1f s. The count can "
			     "lack that time's requests on Unix sockets and on idle connections.",
			     (double)timing->longest_gap_ns / NS_PER_S);
}

void timing_report(const struct cpu_counts *counts, struct profile *profile)
{
	struct requests *requests = &profile->requests;

	requests->untimed = counts->tallies[TALLY_UNTIMED];
	if (requests->untimed > requests->count)
		requests->untimed = requests->count;
	if (requests->untimed)
		profile_note(profile,
			     "Requests were all counted, but %.0f%% timed, so R can miss a rare "
			     "stall; --timing exact times each.",
			     100 - 100 * (double)requests->untimed / (double)requests->count);
}
