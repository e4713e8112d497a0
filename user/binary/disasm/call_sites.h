/* The instructions at which a call to a function begins and ends, found by disassembly. */
#pragma once

#include "binary/elf/functions.h"

enum call_site_kind {
	CALL_ENTRY,
	CALL_RETURN,  /* a `ret`, in the function or in one that it jumps to */
	CALL_ESCAPE,  /* a jump that cannot be followed to its `ret` */
	CALL_RESTART, /* a jump back to the entry, which is then no new call */
};

struct call_site {
	uint64_t offset; /* in the file; one instruction can be listed under several kinds */
	enum call_site_kind kind;
};

typedef VEC(struct call_site) call_site_vec;

/*
 * Appends the sites of `function`, one of the file's `functions`, and returns NULL. If a probe
 * might land on anything but an instruction, returns the reason instead; the sites are then void.
 */
const char *call_sites_find(const struct elf_file *file, const function_vec *functions,
			    const struct function *function, call_site_vec *sites);
