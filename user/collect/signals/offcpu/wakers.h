/* Who ended a wait, from the stacks of a sample of wakes. */
#pragma once

#include "collect/signals/offcpu/samples.h"
#include "collect/stacks/names.h"

/* Adds `seconds` to the share of the sample's waker. Returns false if that was an interrupt. */
bool wakers_add(struct wait *wait, const struct wait_sample *sample, double seconds,
		struct stack_names *names, struct profile *profile);
/* False if the wake was an interrupt's, or that of a signal which only broke the wait off. */
bool releaser_of(const struct wait_sample *sample, struct stack_names *names,
		 struct profile *profile, struct holder *holder);
/* Turns the seconds into shares, and keeps the largest. */
void wakers_finish(struct wait *wait);
