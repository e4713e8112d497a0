/* The names of global variables, such as locks. */
#pragma once

#include "binary/address_space.h"

/* False unless the address lies in the data of a file that the process has mapped. */
bool variable_locate(const struct address_space *space, uint64_t address,
		     struct code_location *location);
/* The variable that covers a link-time address, for the caller to free; NULL if there is none. */
char *variable_name(struct module *module, uint64_t address, uint64_t *offset);
