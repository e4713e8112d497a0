#pragma once

#include "bpf/offcpu/types.h"
#include "profile/profile.h"

/* "127.0.0.1:80" or "[::1]:80"; empty for a Unix socket. */
const char *peer_text(const struct peer *peer, struct profile *profile);
