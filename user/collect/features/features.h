/* Finds what works on this kernel, with these privileges, by trying each thing. */
#pragma once

#include "profile/results/feature.h"

/* Nothing stays loaded or attached. */
void features_try(struct feature_report *report);
void features_free(struct feature_report *report);
