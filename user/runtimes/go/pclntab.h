/* The table of functions that every Go program carries, even when it is stripped. */
#pragma once

#include "binary/module.h"
#include "binary/symbolize/source_frame.h"

struct go_frame {
	uint32_t size;	     /* from the stack pointer at this address up to the return address */
	bool is_entry;	     /* nothing calls it: runtime.goexit, runtime.mstart, runtime.rt0_go */
	bool switches_stack; /* it sets the stack pointer, so `size` may not lead to its caller */
};

/* NULL if the module is not Go, or its table is damaged. */
struct go_table *module_go_table(struct module *module);
/* Fills at most MAX_INLINE_DEPTH frames, innermost first. 0 if it is no address of Go code. */
size_t go_table_names(struct go_table *table, uint64_t address, struct source_frame *frames);
bool go_table_frame(struct go_table *table, uint64_t address, struct go_frame *frame);
void go_table_free(struct go_table *table);
