/* A closed set is an enum in memory, and its names appear only in files and reports. */
#pragma once

#include <stddef.h>

/* Defines SET_names[], in the order of the enum. "" names the value that was never set. */
#define ENUM_NAMES(set, ...) static const char *const set##_names[] = { __VA_ARGS__, NULL }

/*
 * A name that only another release knows loads as this plus its index in profile.foreign_names, and
 * is saved again as it was. So check the range before you index an array by a loaded value.
 */
#define ENUM_FOREIGN 256

/* "unknown" for a value that the set does not have. */
const char *enum_name(const char *const names[], unsigned int value);
/* -1 for a name that the set does not have. */
int enum_value(const char *const names[], const char *name);
