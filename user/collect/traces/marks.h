/*
 * Which request a stack was taken in. That is known only once the request has ended, so a stack
 * carries a number, its mark, and waits here for a label.
 */
#pragma once

#include "bpf/trace/types.h"
#include "profile/profile.h"

/* A label is one of these, or an account of the ledger with the bucket of the response time. */
enum {
	LABEL_PENDING,
	LABEL_NO_REQUEST,
	LABEL_UNKNOWN_REQUEST,
	LABEL_SHARED, /* by requests of several names, which were read together */
	FIRST_ACCOUNT,
};

#define LABEL_BUCKET_BITS 10
#define LABEL_OF(account, bucket) ((uint32_t)(bucket) << (32 - LABEL_BUCKET_BITS) | (account))

struct label_row {
	int64_t endpoint;
	double slow_from_ms; /* its own */
};

/* All zeroes is a new one. */
struct marks {
	struct mark_slot *slots;     /* the newest marks, once there is any */
	VEC(struct trace_event) own; /* marks that user space has made, oldest first */
	bool closed;		     /* no more labels will come */
	/* Once the profile has its endpoints. */
	VEC(struct label_row) rows; /* by account */
	double slow_from_ms;
};

void marks_set(struct marks *marks, uint32_t mark, uint32_t label);

/* LABEL_PENDING while it may yet come. `newest` is the last mark that has been given out. */
uint32_t marks_label(const struct marks *marks, uint32_t mark, uint32_t newest);

/* As the profile has it. */
struct stack_request marks_describe(const struct marks *marks, uint32_t label);

void marks_free(struct marks *marks);
