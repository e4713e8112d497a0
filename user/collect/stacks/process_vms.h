/* Attaches to the language runtime of each process, and tells the kernel side how to walk it. */
#pragma once

#include "binary/address_space.h"
#include "runtimes/vms.h"

/* What became of one process's. */
struct vm_outcome {
	pid_t pid;
	const struct vm_image *image;
	enum vm_status status;
	const char *why_not;
	char version[VERSION_BYTES];
	int64_t named_frames, unknown_frames;
};

/* All zeroes, until its process maps a file. */
struct process_vm {
	struct vm *vm;
	bool unsought; /* its code has changed since the last search */
	struct vm_key key;
	bool published, published_whole;
};

struct process_vms {
	int map_fd; /* of the kernel side's `vms` */
	struct vm_control *control;
	bool disabled;
	struct memory_cache *cache;
	struct texts texts;
	VEC(struct process_vm *) published;
	VEC(struct vm_outcome) ended;
};

/* NULL unless the process has one that is ready to be read. */
struct vm *process_vm_get(struct process_vms *vms, struct process_vm *own, pid_t pid,
			  const struct address_space *code);
/* After the VM may have learned something. */
void process_vm_publish(struct process_vms *vms, struct process_vm *own);
struct vm_outcome process_vm_outcome(const struct vm *vm);
/* At an exec, or some time after the exit. */
void process_vm_drop(struct process_vms *vms, struct process_vm *own);
void process_vms_close(struct process_vms *vms);
