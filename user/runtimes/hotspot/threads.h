/* Java's threads: how the kernel side finds them, and which of them holds a lock. */
#pragma once

#include "runtimes/vm/vm.h"

void hotspot_learn(struct vm *vm, const struct vm_cursor *thread);
pid_t hotspot_lock_owner(struct vm *vm, pid_t waiter, enum construct construct, uint64_t lock);
