#pragma once

#include "bpf/request/request.h"

extern __u64 slow_floor_ns; /* no faster request can be among the slowest */

int note_slow_request(struct request *request);
