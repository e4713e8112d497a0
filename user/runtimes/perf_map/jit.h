/* Processes that run code outside any file, and the perf maps in which they name it. */
#pragma once

#include "binary/symbolize/address_names.h"
#include "profile/profile.h"

struct jit {
	pid_t pid, own_pid; /* the second in its own PID namespace */
	char *name;
	int root_fd; /* not owned */
	int map_fd;  /* or -errno */
	uint64_t looked_ns;
	bool has_reader; /* its runtime was recognized, which has its own note if it cannot be read
			  */
	bool is_read;
};

/* Takes over `program`. */
struct jit *jit_create(pid_t pid, pid_t own_pid, char *program, int root_fd);
/* Looks for the map now and then: a container's /tmp is gone once the container is. */
void jit_keep_map(struct jit *jit, uint64_t now_ns);
/* Names the addresses. False if there is no map. */
bool jit_resolve(struct jit *jit, struct address_name *names, size_t count);
/* Adds a note on how to get one. */
void jit_advise(const struct jit *jit, struct profile *profile);
void jit_free(struct jit *jit);
