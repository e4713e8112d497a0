/* What user space keeps of each allocation site while the window is open. */
#pragma once

#include "collect/kernel/skeleton.h"
#include "collect/signals/heap/estimate.h"
#include "collect/window/window.h"

#define HISTORY_POINTS 64

struct site_stack {
	uint64_t process_id, weight, bytes;
	uint32_t tid, node;
	uint32_t mark, label;
};

struct site {
	uint32_t call; /* a node of the stack store, or NO_INDEX */
	/* It is in a standard library, and later bursts pass it. Its first stack tells the site. */
	bool was_learned;
	VEC(struct site_stack) stacks;
	struct site_counts counts; /* as last read */
	struct quantity_sums count_sums, bytes_sums;
	VEC(int64_t) history; /* of live bytes; the points before the site was known are left out */
};

/* What the bursts on one process saw, of all but mappings. */
struct process_bursts {
	pid_t pid;
	int bursts;
	struct quantity_sums count_sums, bytes_sums;
};

struct heap_sites {
	struct key_table keys;
	VEC(struct site) sites; /* by index in `keys` */
	struct burst_sums bursts;
	struct quantity_sums count_sums, bytes_sums; /* of all but mappings */
	VEC(struct process_bursts) processes;
	size_t history_points;
	VEC(uint32_t) unlabelled; /* sites with such a stack */
	const struct marks *marks;
};

void heap_sites_init(struct heap_sites *sites);
/* Returns the site, whose last stack this is then, or NULL. */
struct site *heap_sites_add_stack(struct heap_sites *sites, struct stack_store *store,
				  const struct stack_record *record);
/* The stacks whose requests have ended. */
void heap_sites_label(struct heap_sites *sites, const struct window *window);

/* Reads the kernel's counts. With `burst`, what is new in them is what it saw. */
void heap_sites_read(struct heap_sites *sites, const struct perfbpf_bpf *bpf,
		     const struct burst *burst);
/* NULL if no burst probed it. */
struct process_bursts *heap_sites_of_process(const struct heap_sites *sites, pid_t pid);
/* Adds a point to every history. Returns true if it had to drop every other one to make room. */
bool heap_sites_note_history(struct heap_sites *sites);
/* NULL if the table is full. */
struct site *heap_sites_get(struct heap_sites *sites, uint64_t key);
void heap_sites_free(struct heap_sites *sites);
