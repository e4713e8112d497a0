#include "analyze/verdict/judge.h"

#include <inttypes.h>
#include <string.h>

#include "analyze/words.h"
#include "profile/backlog.h"
#include "profile/endpoints.h"
#include "util/alloc.h"
#include "profile/stacks.h"

/* Less is the ordinary litter of a load: a client's opening handshake, a closed connection. */
#define MIN_COUNT 2
#define MIN_SHARE 0.01

static void add_open_requests(struct profile *profile)
{
	struct open_requests open = backlog_open(&profile->backlog);

	if (!profile->requests.seen || open.old <= 0)
		return;
	*vec_push(&profile->requests.caveats) = (struct caveat){
		"open_requests",
		profile_textf(profile,
			      "R leaves out %" PRId64 " request%s still open, the oldest for %s.",
			      open.count, open.count == 1 ? " that is" : "s that are",
			      words_s(profile, open.oldest_s)),
	};
}

static const char *remedy_for_unknown(const struct profile *profile)
{
	return vec_find(frame, &profile->frames, strstr(text_or_empty(frame->module), "/uvloop/"))
		       ? " uvloop hides this; a worker on asyncio's own loop would show it."
		       : "";
}

static void add_doubts_of_endpoints(struct profile *profile)
{
	struct requests *requests = &profile->requests;
	double undecoded = vec_sum(each, &requests->endpoints,
				   each->kind == ENDPOINT_UNNAMED && !*text_or_empty(each->protocol)
					   ? fmax(count_value(each->count), 0)
					   : 0);
	double unknown = endpoints_unknown_ratio(profile);

	if (undecoded >= MIN_COUNT && undecoded > MIN_SHARE * (double)requests->count &&
	    requests->unit == UNIT_REQUESTS)
		*vec_push(&requests->caveats) = (struct caveat){
			"not_decoded",
			profile_textf(profile,
				      "%.0f round trips could not be decoded. Each counts as one "
				      "request, "
				      "and may have carried several.",
				      undecoded),
		};
	if (unknown > UNSURE_RATIO && endpoints_differ(profile))
		*vec_push(&requests->caveats) = (struct caveat){
			"unattributed",
			profile_textf(
				profile,
				"%s of the requests' CPU time could not be tied to one, so each "
				"endpoint's D is a lower bound, and it lacks some stacks.%s",
				words_share(profile, 1 - 1 / (1 + unknown)),
				remedy_for_unknown(profile)),
		};
}

void derive_caveats(struct profile *profile)
{
	const struct traffic *traffic = &profile->traffic;
	struct requests *requests = &profile->requests;
	const struct {
		const char *id;
		int64_t count;
		const char *text; /* follows the count */
	} rows[] = {
		{ "pipelined", requests->endpoints_mode == ENDPOINTS_OFF ? traffic->pipelined : 0,
		  "round trips, by a sample, were pipelined: each carried several requests. X, D "
		  "and R describe whole batches." },
		{ "multiplexed", traffic->multiplexed,
		  "round trips were on multiplexed HTTP/2 connections, where one may carry many "
		  "requests or none. X, D and R describe round trips." },
		{ "datagrams",
		  llround(vec_sum(each, &requests->ports,
				  text_is(each->protocol, "dns") || text_is(each->protocol, "udp")
					  ? (double)each->count
					  : 0)),
		  "requests came over UDP. Their R begins at the read, and leaves out any wait in "
		  "the socket." },
		{ "tls_handshakes", traffic->tls_handshakes,
		  "TLS handshakes are not counted as requests, but their CPU time is counted." },
		{ "unanswered_reads", traffic->unanswered_reads,
		  "reads got no reply (as with noreply commands or uploads) and are not counted as "
		  "requests." },
		{ "unasked_writes", traffic->unasked_writes,
		  "writes answered no request (as with pub/sub or streaming) and are not counted "
		  "as requests." },
	};
	double count = requests->seen ? (double)requests->count : 0;

	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		if (rows[i].count < MIN_COUNT || (double)rows[i].count <= MIN_SHARE * count)
			continue;
		*vec_push(&requests->caveats) = (struct caveat){
			rows[i].id,
			profile_textf(profile, "%" PRId64 " %s", rows[i].count, rows[i].text),
		};
	}
	add_open_requests(profile);
	add_doubts_of_endpoints(profile);
	if (requests->seen)
		return;
	/* `requests` is saved as null, and its caveats would go with it. */
	vec_for_each(caveat, &requests->caveats)
		profile_note(profile, "%s", caveat->text);
	requests->caveats.len = 0;
}
