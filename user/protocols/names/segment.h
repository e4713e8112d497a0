/* Tells the words of a path from its ids, tokens and addresses, by their looks alone. */
#pragma once

#include "protocols/names/name.h"

#define ID_SEGMENT "{id}"

bool segment_is_plain(struct piece segment);
/* "v1", "v2.1" or "v1beta2" */
bool segment_is_version(struct piece segment);
/* Adds what stands for the segment: {id}, and its extension if that is a well-known one. */
void name_add_id(struct name *name, struct piece segment);
