/* Measures a target for one window, and fills a profile. */
#pragma once

#include "collect/settings.h"
#include "util/error.h"

struct collector;

/*
 * Finds the target, then loads and attaches everything. A command is forked but held before its
 * exec, with the signal mask and dispositions of the moment. `options` and `profile` must outlive
 * the collector.
 */
struct collector *collector_open(const struct collect_options *options, struct profile *profile,
				 struct error *err);
/* Opens the window, lets a command run, and fills profile->target. */
int collector_start(struct collector *collector, struct error *err);
/*
 * Collects for up to `seconds`, or until a signal is caught. False once the target has exited or,
 * without totals_only, once the collector has lost its probes.
 */
bool collector_run(struct collector *collector, double seconds);
/* Why the probes that the options asked for were removed, after "because"; NULL if they stand. */
const char *collector_lost_probes(const struct collector *collector);
/* Whether a debugger or tracer is attached to the target now. */
bool collector_is_traced(const struct collector *collector);
/* Fills the target, window, heap, stacks and frames of an empty profile with the live census so
 * far. */
void collector_census(struct collector *collector, struct profile *census);
/*
 * Fills an empty profile with the time, requests and resident memory of each process and group
 * since the last call. `lost` and `self_cost` count from the start. After collector_finish(), it
 * gives the rest of the window, once.
 */
int collector_interval(struct collector *collector, struct profile *interval, struct error *err);
/*
 * Whether a new one should take over: it has lost its probes, or met too many cgroups or ports,
 * which it never forgets.
 */
bool collector_needs_restart(const struct collector *collector);
double collector_elapsed_s(const struct collector *collector);
/* Closes the window, detaches, and fills the rest of the profile but for window.ended_by. */
int collector_finish(struct collector *collector, struct error *err);
/* The command's process, or 0. Once it is started, waiting for it is up to the caller. */
pid_t collector_command_pid(const struct collector *collector);
void collector_close(struct collector *collector);
