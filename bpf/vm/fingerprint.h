/* Each mixes the innermost frames from a cursor that has begun, and gives 0 if there are none. */
#pragma once

#include "bpf/base/common.h"
#include "bpf/vm/types.h"

/* Enough to pass an HTTP client's or a database driver's own frames, in most cases. */
#define FINGERPRINT_FRAMES 16

__u64 mix_python_calls(const struct vm_config *vm, const struct vm_cursor *cursor);
__u64 mix_ruby_calls(const struct vm_config *vm, const struct vm_cursor *cursor);
__u64 mix_java_calls(const struct vm_config *vm, const struct vm_cursor *cursor);
