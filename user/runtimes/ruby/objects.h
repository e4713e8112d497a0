/* Ruby's strings, arrays and names, as far as its frames need them. */
#pragma once

#include "runtimes/vm/vm.h"

/* NULL if the value is no string. */
const char *ruby_text(struct vm *vm, uint64_t value);
/* 0 if the value is no array, or is shorter. */
uint64_t ruby_element(struct vm *vm, uint64_t value, uint64_t index);
/* Where the table of all names is, or 0. Nothing exports it, so it is searched for by its shape. */
uint64_t ruby_find_names(struct vm *vm);
/* NULL if the table lacks it. */
const char *ruby_name_of_id(struct vm *vm, uint64_t names, uint64_t id);
