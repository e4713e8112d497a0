/* The keys that a terminal sends to stdin. */
#pragma once

/* A byte or an enum top_key. It waits only, and briefly, for what may follow an escape. */
int top_keys_next(void);
