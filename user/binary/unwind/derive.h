/* Rules for x86-64 code without call frame information, such as musl, from its instructions. */
#pragma once

#include "binary/unwind/frame_rule.h"

/* Fills all of the rule but its kind. */
bool derive_rule(struct module *module, uint64_t pc, bool interrupted, struct frame_rule *rule);
/* Whether it belongs to the code at the entry point of a program or a dynamic loader. */
bool is_startup_code(const struct elf_file *file, uint64_t address);
