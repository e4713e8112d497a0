/* Weighted stacks, merged into a tree that is small enough for a browser. */
#pragma once

#include <jansson.h>

#include "render/stacks/weighted.h"

/*
 * A new object of two arrays.
 *
 * "nodes" has [parent, kind, origin, name], the root first and parents before their children. A
 * kind is a language, "cause" (of a wait) or "label". An origin is "own", "library", "runtime" or
 * "".
 *
 * "ends" has [node, pruned, weight, tag] for the stacks that end at a node, or that go on below it
 * in frames that were pruned. The tag is the index of their endpoint, or -1.
 */
json_t *flame_tree(const struct profile *profile, const struct stack_source *source);
/*
 * The same of profile->timed_stacks, in nanoseconds: those that waited, or those that computed. A
 * tag is an index into a third array, "stretches", of [from_s, to_s].
 */
json_t *flame_tree_in_time(const struct profile *profile, bool waits);
