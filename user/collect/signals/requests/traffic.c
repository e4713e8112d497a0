#include "collect/signals/requests/traffic.h"

#include <math.h>

#include "collect/kernel/map_walk.h"
#include "util/units.h"

static bool add_unanswered(const void *key, const void *value, void *context)
{
	const struct connection_summary *connection = value;
	const __u32 most_reads_of_a_request = 2; /* a TLS record's header, then its body */
	struct traffic *traffic = context;

	(void)key;
	if (connection->unanswered_reads > most_reads_of_a_request || connection->noreply ||
	    connection->one_way)
		traffic->unanswered_reads += connection->unanswered_reads;
	return false;
}

static void report_in_flight(const struct perfbpf_bpf *bpf, const __s64 tallies[TALLIES],
			     struct profile *profile)
{
	const struct sampler_control *control = &bpf->bss->sampler_control;
	struct evidence *evidence = &profile->evidence;
	double samples = (double)control->in_flight_samples;

	evidence->in_flight_samples = (int64_t)control->in_flight_samples;
	evidence->in_flight_offset_s = (double)tallies[TALLY_IN_FLIGHT_OFFSET_NS] / NS_PER_S;
	evidence->in_flight_mean = evidence->in_flight_stddev = NAN;
	if (!control->in_flight_samples || bpf->bss->socket_control.without_slot)
		return;

	double mean = (double)(__s64)control->in_flight_sum / samples;

	evidence->in_flight_mean = mean / IN_FLIGHT_UNIT;
	evidence->in_flight_stddev =
		sqrt(fmax(0, (double)control->in_flight_square_sum / samples - mean * mean)) /
		IN_FLIGHT_UNIT;
}

void traffic_report_counts(const struct cpu_counts *counts, struct profile *profile)
{
	const __s64 *tallies = counts->tallies;
	struct traffic *traffic = &profile->traffic;

	traffic->pipelined = tallies[TALLY_PIPELINED];
	traffic->tls_handshakes = tallies[TALLY_TLS_HANDSHAKES];
	traffic->unanswered_reads = tallies[TALLY_UNANSWERED_READS];
	traffic->unasked_writes = tallies[TALLY_UNASKED_WRITES];
	traffic->upstream_round_trips = tallies[TALLY_UPSTREAM_ROUND_TRIPS];
	traffic->cut_at_start = tallies[TALLY_CUT_AT_START];
	/* The survey adds those that are still open. */
	traffic->arrived =
		profile->requests.count - traffic->cut_at_start + tallies[TALLY_NEVER_ANSWERED];
}

void traffic_report(const struct perfbpf_bpf *bpf, const struct cpu_counts *counts,
		    struct profile *profile)
{
	traffic_report_counts(counts, profile);
	map_walk(bpf->maps.connections, add_unanswered, &profile->traffic);
	map_walk(bpf->maps.displaced_connections, add_unanswered, &profile->traffic);
	report_in_flight(bpf, counts->tallies, profile);
}
