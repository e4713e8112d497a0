/*
 * Files that are written whole or not at all. They are gzipped if their name ends in ".gz", and
 * under sudo they belong to the user who typed it. Devices, FIFOs and open descriptors
 * (/dev/stdout, /dev/fd/N) cannot be replaced, and are written in place.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "util/error.h"

/* Returns -1 after a write error. */
typedef int output_writer(FILE *out, const void *data);

/* Whether a later command would find the same contents there: a file, and not a stream. */
bool output_can_be_reread(const char *path);
/* Finds out early whether output_write() can work. It leaves nothing behind. */
int output_check(const char *path, struct error *err);
int output_write(const char *path, output_writer *writer, const void *data, struct error *err);
