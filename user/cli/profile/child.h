/* The end of a command that perfbpf started. */
#pragma once

#include <sys/types.h>

#include "util/error.h"

/* Waits for it, and says so if it still runs. Returns its status as a shell gives it, or -1. */
int child_wait(pid_t pid, struct error *err);
