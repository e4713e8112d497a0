#pragma once

#include "bpf/heap/types.h"

extern struct heap_burst heap_burst;
