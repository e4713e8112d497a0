/* Names a request of HTTP, in any of its framings, by its method and its target. */
#pragma once

#include "protocols/names/name.h"

#define DEEPEST_PATH 8 /* segments */

/* A constant, or NULL if the method is not a known one. */
const char *http_method(struct piece word);

/*
 * Adds the path of `target`, with {id} for each segment that may be one, or "*". False if the
 * target is cut before the path's end.
 */
bool name_add_path(struct name *name, struct piece target);

/*
 * `method` is from http_method(), and `path` from name_add_path() or NULL. The text is in `name`.
 */
struct decoded_request http_request(struct name *name, const char *method, const char *path);
