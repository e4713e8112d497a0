/* The steps that judge the derived figures, and put the result in words. */
#pragma once

#include "profile/profile.h"

/* Says where round trips are not requests: in requests.caveats or, with none seen, in notes. */
void derive_caveats(struct profile *profile);
/* Fills profile->verdict. Needs U, X, N and the capacity. */
void derive_verdict(struct profile *profile);

/* The kind and the text, of a profile that has been narrowed. Its health stays the whole one's. */
void judge_narrowed(struct profile *profile);
/* When a request costs more CPU than it takes time (D > R), notes which threads used the rest. */
void note_background_work(struct profile *profile);
/* Compares the profile's figures with the second measurements in profile->evidence. */
void derive_checks(struct profile *profile);

/* The figures and the short verdict of each process and group. */
void derive_rows(struct profile *profile);
/* A process that is the whole target shares its verdict, which more evidence has gone into. */
void align_lone_process(struct profile *profile);
/* In place of the target's verdict, when that is many unrelated programs. It needs the rows. */
void derive_machine_verdict(struct profile *profile);
void derive_intervals(struct profile *profile);
