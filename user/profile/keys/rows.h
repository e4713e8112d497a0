/* How a key names the rows of a list. */
#pragma once

#include "profile/shape.h"
#include "util/nearest.h"

/* The member whose text or enum names a row of this shape, or NULL. */
const struct field *row_label(const struct shape *row);
bool row_is_position(const char *name);
/* False if the list at this top-level key has a fixed set of names, and `name` is not one. */
bool row_may_exist(const char *list, const char *name);
/* Offers that set. */
void row_offer_names(const char *list, struct nearest *nearest);
