/* Where the threads were when the window closed on requests that had long been open. */
#pragma once

#include "collect/signals/survey/backlog.h"

/* Needs the profile's waits, and its processes' backlogs. */
void places_report(const struct survey_records *records, const struct window *window,
		   struct reading *reading);
