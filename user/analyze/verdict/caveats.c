#include "analyze/verdict/judge.h"

#include <inttypes.h>

#include "analyze/words.h"
#include "profile/backlog.h"
#include "util/alloc.h"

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

void derive_caveats(struct profile *profile)
{
	const struct traffic *traffic = &profile->traffic;
	struct requests *requests = &profile->requests;
	const struct {
		const char *id;
		int64_t count;
		const char *text; /* follows the count */
	} rows[] = {
		{ "pipelined", traffic->pipelined,
		  "round trips, by a sample, were pipelined: each carried several requests. X, D "
		  "and R describe whole batches." },
		{ "multiplexed", traffic->multiplexed,
		  "round trips were on multiplexed HTTP/2 connections, where one may carry many "
		  "requests or none. X, D and R describe round trips." },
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
	if (requests->seen)
		return;
	/* `requests` is saved as null, and its caveats would go with it. */
	vec_for_each(caveat, &requests->caveats)
		profile_note(profile, "%s", caveat->text);
	requests->caveats.len = 0;
}
