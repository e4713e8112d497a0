/* The words for what a wait is for. The texts belong to the profile. */
#pragma once

#include "collect/kernel/skeleton.h"
#include "collect/signals/offcpu/samples.h"
#include "profile/profile.h"

#define VARIOUS_OBJECTS "(various)"

/* `sample` is one of the cause's waits, or NULL. */
const char *object_text(const struct perfbpf_bpf *bpf, const struct cause *cause,
			const struct wait_sample *sample, struct profile *profile);
