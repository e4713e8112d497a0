#pragma once

#include "profile/profile.h"

/* Corrects the endpoints of stacks that pass through a known handler. */
void label_by_handlers(struct profile *profile);
