/* The figures and the short verdict of each process and group. */
#pragma once

#include "profile/profile.h"

void derive_rows(struct profile *profile);
/* A process that is the whole target shares its verdict, which more evidence has gone into. */
void align_lone_process(struct profile *profile);
/* In place of the target's verdict, when that is many unrelated programs. It needs the rows. */
void derive_machine_verdict(struct profile *profile);
void derive_intervals(struct profile *profile);
