/* An endpoint asks an upstream the same thing over and over, and waits for each answer. */
#include "analyze/derive/endpoints.h"
#include "analyze/findings/rule.h"
#include "analyze/findings/rules.h"
#include "analyze/words.h"
#include "profile/endpoints.h"

static const struct remedy {
	const char *protocol, *advice;
} remedies[] = {
	{ "postgresql",
	  "Fetch all the rows in one query, with a JOIN or = ANY(...). In an ORM, load "
	  "them with their parents: select_related, joinedload, includes." },
	{ "mysql", "Fetch all the rows in one query, with a JOIN or IN (...). In an ORM, load them "
		   "with their parents: select_related, joinedload, includes." },
	{ "resp", "Ask for all of them at once, with MGET or HMGET, or send the commands in one "
		  "pipeline." },
	{ "memcached", "Ask for all the keys in one get." },
};

static const char *advice_for(const struct upstream *upstream)
{
	const struct remedy *remedy =
		array_find(each, remedies, text_is(each->protocol, upstream->protocol));

	return remedy ? remedy->advice
		      : "Ask for all of them in one call, or make the calls at the same time.";
}

void find_n_plus_one(struct profile *profile)
{
	vec_for_each(endpoint, &profile->requests.endpoints) {
		const struct repeated_call call = repeated_call_of(profile, endpoint);
		const struct upstream *upstream = call.upstream;

		if (!upstream)
			continue;
		const char *what =
			upstream->named
				? profile_textf(profile, "All are the same: %s.", upstream->name)
				: "They have no names, so they may not all be the same.";

		finding_at(finding_add(profile, "n_plus_one", call.cost,
				       profile_textf(
					       profile,
					       "%s %s, one after another. %s They take %s of "
					       "its %s in the server.",
					       endpoint->name, say_repeated_call(profile, upstream),
					       what, words_ms(profile, call.ms_per_request),
					       words_ms(profile, endpoint_busy_ms(endpoint) /
									 (double)endpoint->count)),
				       advice_for(upstream)),
			   upstream);
	}
}
