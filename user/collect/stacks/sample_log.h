/* The newest CPU samples with their times, to tell what a thread computed at some moment. */
#pragma once

#include "collect/stacks/names.h"

#define SAMPLES_OF_A_MOMENT 16

struct logged_sample {
	uint64_t time_ns, process_id;
	uint32_t tid, node;
};

/* All zeroes is a new one. */
struct sample_log {
	VEC(struct logged_sample) ring;
	size_t added;
};

struct moment_samples {
	uint32_t nodes[SAMPLES_OF_A_MOMENT];
	size_t len;
	size_t of_thread; /* all that there were */
};

void sample_log_add(struct sample_log *log, const struct stack_record *record, uint32_t node);
/* The thread's, spread over that time. If it has none, those of its process. */
struct moment_samples sample_log_find(const struct sample_log *log, uint64_t process_id,
				      uint32_t tid, uint64_t from_ns, uint64_t to_ns);
void sample_log_free(struct sample_log *log);

/* The innermost function of the program's own that most of them are under, or NULL. */
const struct frame *moment_frame(const struct moment_samples *samples,
				 const struct stack_names *names, const struct profile *profile);
bool moment_is_on_loop(const struct moment_samples *samples, const struct stack_names *names,
		       const struct profile *profile);
