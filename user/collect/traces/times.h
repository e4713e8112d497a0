/* The kernel side's sums of response times, in the profile's terms. */
#pragma once

#include "bpf/request/types.h"
#include "profile/profile.h"

/* What one cause took from the requests of one bucket. */
struct bucket_share {
	int64_t endpoint; /* or NO_ENDPOINT, for all */
	uint32_t bucket;
	struct cause_share share;
};

typedef VEC(struct bucket_share) bucket_share_list;

struct response_bucket request_bucket_convert(const struct bucket_key *key,
					      const struct bucket *raw);
