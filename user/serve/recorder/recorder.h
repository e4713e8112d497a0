/* The flight recorder: has a child save a full profile of a service near a budget or a limit. */
#pragma once

#include "profile/results/service.h"
#include "serve/job/arguments.h"
#include "serve/recorder/options.h"
#include "serve/recorder/trigger.h"

struct monitored {
	char *name;
	struct trigger trigger;
	double quiet_until_s;
	bool present;
};

struct recorder {
	struct record_options options;
	const struct collect_options *collect;

	double judged_s; /* on the clock of services.seconds */
	VEC(struct monitored) services;
	struct job job;
	char *path, *note; /* of the recording under way */
	double quiet_until_s;
	uint64_t saved, failed;
};

/* `recorder` is all zeroes, and stays off without a folder. */
int recorder_open(struct recorder *recorder, const struct record_options *given,
		  const struct collect_options *collect, struct error *err);
/* After each interval. Returns the seconds after which it wants the next. */
double recorder_observe(struct recorder *recorder, struct services *services);
/* Never waits for the child. */
void recorder_step(struct recorder *recorder);
/* A recording under way is cut short, and saved. */
void recorder_close(struct recorder *recorder);
