/* The perf events of the counters, and how to open one on a CPU. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>

#include "bpf/counters/types.h"
#include "util/error.h"

#define PMU_ROOT "/sys/bus/event_source/devices"
#define EVENT_PERIOD_HZ 99

struct counter_event {
	const char *name; /* for --event */
	const char *path; /* in the profile */
	size_t offset;	  /* in struct counters */
	__u32 type;
	__u64 config;
	__u64 period; /* events between samples, at -F EVENT_PERIOD_HZ */
};

/* By enum counter; the events that can only be sampled follow. */
extern const struct counter_event counter_events[];

/* If there is none of that name, the error lists them all. */
const struct counter_event *counter_event_named(const char *name, struct error *err);
/* The type of a CPU's own PMU on a machine with several kinds of core, else 0. */
__u32 counter_pmu_of(const char *pmu_root, unsigned int cpu);
/* What counts a counter in user mode. */
struct perf_event_attr counter_attr(enum counter counter);
/* Opens `attr` for everything on a CPU. Returns the descriptor or -errno: -ENODEV if offline. */
int counter_open(struct perf_event_attr attr, unsigned int cpu, __u32 pmu);
/* From each CPU's result of counter_open(): NULL if all online ones have it, else the reason. */
const char *counter_failure_on(const int *results, unsigned int cpus);
/* Tries a counter for a moment. NULL if it works on this machine, else the reason as a clause. */
const char *counter_probe(enum counter counter);
