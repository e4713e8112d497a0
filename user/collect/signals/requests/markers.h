/* --request: requests that a function, a pair of USDT markers or a syscall delimits. */
#pragma once

#include <sys/types.h>

#include "profile/profile.h"
#include "util/error.h"

struct perfbpf_bpf;
struct keeper;
struct markers;

/* What the probes are looked up in: running processes, or a program that has yet to start. */
struct marker_scope {
	const pid_t *pids; /* every process of the target */
	size_t pid_count;
	const char *program; /* the command's resolved path, else NULL */
	bool no_children;
	struct keeper *keeper; /* for probes that the user asked for */
};

/* Parses the text of --request. */
struct markers *markers_parse(const char *text, struct error *err);
/* "uprobe", "usdt" or "syscall". */
enum request_source markers_source(const struct markers *markers);
bool markers_are_uprobes(const struct markers *markers);
/* Before loading: turns on the programs that this source needs, and sets their constants. */
void markers_configure(const struct markers *markers, struct perfbpf_bpf *bpf);
int markers_attach(struct markers *markers, struct perfbpf_bpf *bpf,
		   const struct marker_scope *scope, struct error *err);
/* Adds what limits the count, such as a return that cannot be probed, to requests.caveats. */
void markers_report(const struct markers *markers, struct profile *profile);
void markers_free(struct markers *markers);
