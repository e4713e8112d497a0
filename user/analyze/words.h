/* Rounded figures and names for sentences. The texts belong to the profile. */
#pragma once

#include "profile/profile.h"

const char *words_ms(struct profile *profile, double ms);
const char *words_s(struct profile *profile, double seconds);
const char *words_share(struct profile *profile, double share);
const char *words_thread(const struct thread *thread);
bool threads_named_alike(const struct thread *one, const struct thread *other);
/* "name (file.c:12)", or the name alone. */
const char *words_site(struct profile *profile, const char *function, const char *file,
		       int64_t line);
/* Completes "the wait is ...", for a wait reason or PHASE_RUNTIME. */
const char *words_wait(int phase);
const char *words_kind_of_wait(const struct wait *wait);
/* Escaped and cut; `otherwise` if it is empty. */
const char *words_name(struct profile *profile, const char *name, const char *otherwise);
/* Completes "it waits ...": "for the lock table_lock in update (db.c:40)". */
const char *words_cause(struct profile *profile, const struct wait *wait);
/* "fdatasync on /x", either half, or "". */
const char *words_call(struct profile *profile, const struct wait *wait);
/* ", held by flusher in flush (db.c:88)"; "" if no thread is known to end it. */
const char *words_waker(struct profile *profile, const struct wait *wait);
/* Completes "it is ...": "computing in parse (json.c:88)", or "waiting for ...". */
const char *words_thread_place(struct profile *profile, const struct thread_place *place);
const char *words_stall(struct profile *profile, const struct stall *stall);
/* The cycle as a sentence: who waits where for what, held by whom. */
const char *words_deadlock(struct profile *profile, const struct deadlock *deadlock);
