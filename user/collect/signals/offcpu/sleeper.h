#pragma once

#include "bpf/stack/types.h"

/* A copy of a SNAPSHOT_SLEEPER record with its pages, read from the process. The caller frees it.
 */
struct stack_record *sleeper_complete(const struct stack_record *record);
