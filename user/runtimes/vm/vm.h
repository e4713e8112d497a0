/* A language runtime in one process, and what its folder must supply to have its frames named. */
#pragma once

#include "binary/unwind/unwind.h"
#include "bpf/vm/types.h"
#include "runtimes/vm/image.h"
#include "runtimes/vm/memory.h"
#include "util/texts.h"

#define UNKNOWN_FUNCTION "(unknown)"
#define MOST_ATTACH_TRIES 40 /* where a start cannot be told from a layout that is not known */

enum vm_status {
	VM_STARTING, /* it has not set itself up yet; `attach` is tried again */
	VM_READY,
	VM_UNSUPPORTED, /* see `why_not` */
};

struct vm {
	const struct vm_image *image;
	uint64_t bias; /* from the image's addresses to the process's */
	const struct address_space *code;
	struct vm_memory memory;
	struct texts *texts; /* they outlive it */

	/* `attach` fills these. */
	enum vm_status status;
	const char *why_not; /* completes "its frames have no names: ..."; NULL for the version */
	char version[VERSION_BYTES];
	struct vm_config config; /* for the kernel side, unless it has no walker */
	void *state;		 /* `state_size` bytes, zero at first */
	/* The native function in which an interpreter runs its frames. */
	uint64_t interpreter_start, interpreter_bytes;

	bool has_loop; /* an event loop has been seen */
	int64_t named_frames, unknown_frames;
	int tries;    /* to attach */
	int overruns; /* of its budget */
};

/* A frame in the runtime's language. The texts are those of vm->texts. */
struct vm_name {
	const char *function, *file;
	int32_t line;
	bool inlined;
};

/* A goroutine that is parked, by its return addresses from the inside out. */
struct parked_task {
	const uint64_t *calls;
	size_t count;
	uint64_t wait; /* tells it from other goroutines, and from its own next wait */
	uint64_t created_at;
	uint64_t id, parent; /* the second is 0 if unknown */
	bool cut;
};

typedef void parked_visitor(void *context, const struct parked_task *task);

/* Any member but `read_image` and `attach` may be left out. */
struct vm_reader {
	const char *library; /* a part of the name of its file, unless that is the program */
	/* Whether the file has this runtime. It adds the symbols that `attach` will need. */
	bool (*read_image)(struct vm_image *image);
	size_t state_size;
	enum vm_status (*attach)(struct vm *vm);
	/* Also called if `attach` did not succeed. */
	void (*detach)(struct vm *vm);
	/* Sets config.root, if this thread shows what it is. */
	void (*learn)(struct vm *vm, const struct vm_cursor *thread);

	/* Before each stack of a walker's is named. */
	void (*begin_stack)(struct vm *vm, const struct vm_stack *walked);

	/* An interpreter, whose frames the walker lists. A NULL function leaves one out. */
	struct vm_name (*name_frame)(struct vm *vm, const struct vm_frame *frame);
	bool may_compile; /* its frames to code that does not keep their positions up to date */

	/* A JIT, whose frames are on the native stack. `walked` may be NULL. */
	enum step_outcome (*step)(struct vm *vm, const struct vm_stack *walked,
				  const struct frame_state *frame, struct frame_state *caller);
	/* Fills at most MAX_INLINE_DEPTH, innermost first. 0 leaves the frame a native one. */
	size_t (*name_code)(struct vm *vm, const struct vm_stack *walked,
			    const struct frame_state *frame, struct vm_name *names);

	/* The thread that holds one of the language's locks, by its own PID namespace; or 0. */
	pid_t (*lock_owner)(struct vm *vm, pid_t waiter, enum construct construct, uint64_t lock);
	/* How often all its threads have been stopped so far, and for how long. */
	bool (*read_pauses)(struct vm *vm, int64_t *count, double *seconds);
	/* Visits a random `*most` of its tasks, or all. Returns how many each one stands for. */
	double (*visit_parked)(struct vm *vm, size_t most, parked_visitor *visit, void *context);
};

/* 0 if the image has no symbol that matches the glob pattern. */
uint64_t vm_address(const struct vm *vm, const char *pattern);
/* Whether its version is that release, such as "8.2", or a patch release of it. */
bool vm_is_release(const struct vm *vm, const char *release);
/* A copy that outlives the VM, cut to MOST_TEXT_BYTES. */
const char *vm_text(struct vm *vm, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* The same for `length` code points of `width` bytes each. */
const char *vm_wide_text(struct vm *vm, const void *characters, size_t length, size_t width);
/* For a frame that is there, and cannot be read. */
struct vm_name vm_unknown(struct vm *vm);
