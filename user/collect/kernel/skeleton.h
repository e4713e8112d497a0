/* The generated skeleton, after the types that it names. */
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "bpf/counters/types.h"
#include "bpf/shared.h"
#include "perfbpf.skel.h"
