/* The capabilities that perfbpf holds, and those that it must not keep or pass on. */
#pragma once

#include <linux/capability.h>
#include <stdbool.h>
#include <stdint.h>

#include "profile/results/feature.h"
#include "util/error.h"

#define CAPABILITY(name) (UINT64_C(1) << CAP_##name)
/* Between them, these open any file that any process has mapped. */
#define CAPABILITIES_FOR_FILES                                                                     \
	(CAPABILITY(DAC_READ_SEARCH) | CAPABILITY(SYS_PTRACE) | CAPABILITY(CHECKPOINT_RESTORE))

/*
 * Before anything is read. Whoever can run a file with capabilities gets them, so only those that
 * open no files are kept. A set-user-ID or set-group-ID perfbpf is refused.
 */
int privileges_restrict(struct error *err);
/* Before a command's exec: gives up every capability, unless the user is root. Sets errno. */
bool privileges_drop(void);

bool privileges_held(uint64_t capabilities);
/* "CAP_A and CAP_B": those of `capabilities` that are not held, or NULL. The caller frees it. */
char *privileges_lacking(uint64_t capabilities);
/* Adds each capability that perfbpf has a use for. */
void privileges_list(struct feature_report *report);
