/* perfbpf's own limit on open files. */
#pragma once

#include <stdbool.h>

/* To the hard limit. A child inherits it. */
void descriptors_raise_limit(void);
/* Whether fewer than `count` more can be opened. */
bool descriptors_fewer_than(int count);
/* Where `text` quotes the system's words for having none left, or NULL. */
const char *descriptors_blamed_in(const char *text);
/* Sentences that name the limit and its fix, for the caller to free. */
char *descriptors_advice(void);
