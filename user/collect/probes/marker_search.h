/* Finding the file of a target that holds what a marker_spec names. */
#pragma once

#include "collect/probes/marker_probes.h"
#include "collect/settings.h"

/* What the probes are looked up in: running processes, or a program that has yet to start. */
struct marker_scope {
	pid_list pids;	     /* every process of the target */
	const char *program; /* the command's resolved path, else NULL */
	bool no_children;
};

struct searched_file {
	dev_t device;
	ino_t inode;
	struct elf_file *elf; /* kept open only if there are probes */
	uprobe_vec probes;
	bool attached; /* for the caller's use */
};

/* Remembers the files seen, since the processes of a target mostly share them. */
struct marker_search {
	const struct marker_spec *spec;
	VEC(struct searched_file) files;
};

/* Each gives the first file with a match, valid until the next search, or NULL in `*found`. */
int marker_search_process(struct marker_search *search, pid_t pid, struct searched_file **found,
			  struct error *err);
int marker_search_program(struct marker_search *search, const char *program,
			  struct searched_file **found, struct error *err);
typedef int (*marker_attacher)(void *context, const struct searched_file *file, pid_t pid,
			       struct error *err);

/*
 * Searches the whole scope, and calls `attach` with each match: once for every process, so that
 * later children count from their start, or with no_children once for each. Fails if there is none.
 */
int marker_search_attach(struct marker_search *search, const struct marker_scope *scope,
			 marker_attacher attach, void *context, struct error *err);
void marker_search_free(struct marker_search *search);
