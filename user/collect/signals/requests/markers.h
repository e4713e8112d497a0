/* --request: requests that a function, a pair of USDT markers or a syscall delimits. */
#pragma once

#include "collect/window/window.h"

struct markers;

/* Parses the text of --request. */
struct markers *markers_parse(const char *text, struct error *err);
enum request_source markers_source(const struct markers *markers);
/* Before loading: turns on the programs that this source needs, and sets their constants. */
void markers_configure(const struct markers *markers, struct perfbpf_bpf *bpf);
int markers_attach(struct markers *markers, struct window *window, struct error *err);
/* Adds what limits the count, such as a return that cannot be probed, to requests.caveats. */
void markers_report(const struct markers *markers, const struct window *window,
		    struct profile *profile);
void markers_free(struct markers *markers);
