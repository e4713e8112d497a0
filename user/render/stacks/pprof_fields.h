/* The fields of pprof's profile.proto that perfbpf writes. */
#pragma once

#include "render/stacks/protobuf.h"
#include "render/stacks/weighted.h"

/* clang-format off */
enum { PPROF_SAMPLE_TYPE = 1, PPROF_SAMPLE, PPROF_MAPPING, PPROF_LOCATION, PPROF_FUNCTION,
       PPROF_STRING, PPROF_TIME_NS = 9, PPROF_DURATION_NS, PPROF_PERIOD_TYPE, PPROF_PERIOD };
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER };
enum { MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_FILES,
       MAPPING_HAS_LINES, MAPPING_HAS_INLINED };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4 };
/* clang-format on */

/*
 * Adds the two sample types, the period's type and the period, given the sums of the two values.
 * It appends strings of its own to the `strings` that the profile has, and so comes after them.
 */
void pprof_add_types(struct message *pprof, uint64_t strings, const struct stack_source *source,
		     double count, double weight);
