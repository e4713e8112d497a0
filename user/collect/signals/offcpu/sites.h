/*
 * Only a language's frames tell its locks and sleeps from its waits for work. The first stack of
 * each site is classified here, and the kernel side is told.
 */
#pragma once

#include "collect/stacks/store.h"

/* `known` is what the runtime's own state says, for a thread that the kernel side could not read.
 */
void wait_site_learn(int map_fd, struct stack_store *store, const struct snapshot_subject *subject,
		     uint32_t node, struct vm_wait known);
