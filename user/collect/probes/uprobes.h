/* Attaching one BPF program to many instructions of a file. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "util/vec.h"

#define UPROBES_EVERY_PROCESS (-1)

struct bpf_link;
struct bpf_program;

struct uprobe {
	uint64_t offset, semaphore_offset; /* in the file; the second is 0 if there is none */
	uint64_t cookie;		   /* for bpf_get_attach_cookie() */
};

typedef VEC(struct uprobe) uprobe_vec;

struct links {
	VEC(int) multi_fds;
	VEC(struct bpf_link *) singles;
};

/*
 * Before loading: has the program use uprobe_multi links, and says whether they work here. Such a
 * link closes at once, where each perf uprobe takes about 100 ms.
 */
bool uprobes_prepare(struct bpf_program *program);
bool uprobes_multi_works(void);
/* Returns 0 or -errno. For any process but perfbpf itself, it is a keeper that calls this. */
int uprobes_attach(struct links *links, const struct bpf_program *program, int file_fd,
		   const uprobe_vec *probes, pid_t pid);
/* Whether that result is for want of CAP_SYS_ADMIN, which only perf uprobes need. */
bool uprobes_want_admin(int result);
void links_close(struct links *links);
#define AUTO_LINKS __attribute__((cleanup(links_close)))
