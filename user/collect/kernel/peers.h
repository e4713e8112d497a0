#pragma once

#include "collect/kernel/skeleton.h"
#include "profile/profile.h"

/* "127.0.0.1:80" or "[::1]:80"; empty for a Unix socket. */
const char *peer_text(const struct peer *peer, struct profile *profile);

/* For a key of the kernel side's `objects`. A Unix socket has its path. */
const char *peer_object_text(const struct perfbpf_bpf *bpf, uint64_t key, struct profile *profile);
