#pragma once

#include "bpf/socket/connection.h"

/* Looks at what the current syscall has just read. */
int glance_at_read(struct connection *connection, long bytes);
