/* The generated skeleton. The build puts each bpf/NAME/types.h before it. */
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "perfbpf.skel.h"
