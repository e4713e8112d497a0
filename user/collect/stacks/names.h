/* After the window: names the stored addresses, and writes frames and stacks into the profile. */
#pragma once

#include "collect/stacks/run_name.h"
#include "collect/stacks/store.h"

struct stack_names;

struct stack_names *stack_names_create(const struct stack_store *store,
				       const run_name_list *run_names, struct profile *profile);
/*
 * The index in profile->stacks of a stored stack, which is added on first use; stacks that read
 * the same share one. NO_INDEX if the profile would grow past what can be loaded again.
 */
uint32_t stack_names_index(struct stack_names *names, uint32_t node);
/* A stack that is not added to the profile. The caller frees its frames. */
struct stack stack_names_read(const struct stack_names *names, uint32_t node);
/* The stack without the innermost frames of the tracepoint that took it. */
uint32_t stack_names_past_hooks(const struct stack_names *names, uint32_t node);
/* The stack without its innermost call: of an allocation, without the probed function. */
uint32_t stack_names_caller(const struct stack_names *names, uint32_t node);
void stack_names_free(struct stack_names *names);
