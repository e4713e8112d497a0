/* The signals that end a window, and the command that shares them. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "util/error.h"

/* Keeps SIGUSR1 from killing perfbpf, and leaves what a command inherits as it was. */
void signals_catch_early(void);
/*
 * Catches SIGINT, SIGTERM and SIGHUP; they interrupt system calls. One that came from kill() is
 * passed on to `command`, unless that is 0.
 */
void signals_catch(pid_t command);
bool signals_caught(void);
/*
 * A descriptor that is readable once one has been caught, or -1. A wait that polls it also ends for
 * a signal that came just before the wait began.
 */
int signals_open_fd(void);
/* Whether SIGUSR1, which is never passed on, has come since the last call. */
bool signals_take_census(void);
/* Call it before the command is reaped, as its PID can then become a stranger's. */
void signals_stop_forwarding(void);
/* Waits for the command, and says so if it still runs. Returns its status as in a shell, or -1. */
int child_wait(pid_t pid, struct error *err);
