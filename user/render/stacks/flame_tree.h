/* Weighted stacks, merged into a tree that is small enough for a browser. */
#pragma once

#include <jansson.h>

#include "render/stacks/weighted.h"

/*
 * A new array of [parent, kind, name, weight, pruned, parts], the root first and parents before
 * their children. `pruned` is the weight of the children that were left out, and `parts` has pairs
 * of an endpoint's index and its weight. The kinds are "own", "library", "kernel", "cause" (of a
 * wait) and "label".
 */
json_t *flame_tree(const struct profile *profile, const struct stack_source *source);
