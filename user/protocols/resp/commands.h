/* Only words that are known to be commands reach a name: any other could be a secret. */
#pragma once

#include "protocols/piece.h"

#define LONGEST_RESP_WORD 24
#define RESP_NAME_SIZE (2 * (LONGEST_RESP_WORD + 1))

/* Writes the command in upper case. If this is false, what it wrote is not to be used. */
bool resp_command(char name[RESP_NAME_SIZE], struct piece word);
bool resp_has_subcommands(const char *name);
/* Adds nothing unless the word is a known one. */
void resp_add_subcommand(char name[RESP_NAME_SIZE], struct piece word);
