/* Names a statement by its text, without its literals and comments. */
#pragma once

#include "protocols/names/name.h"
#include "protocols/sql/lexer.h"

#define SQL_BYTES 16384 /* of a statement that are worth reading */

/* The text is in `name`, or is a constant. It is unnamed if it was cut before its verb. */
struct decoded_request sql_request(struct name *name, struct piece text, enum dialect dialect);
