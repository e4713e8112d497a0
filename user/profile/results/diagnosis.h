/* What `perfbpf doctor` says of a profile, beyond its findings. */
#pragma once

#include "profile/profile.h"

struct unchecked {
	const char *id, *what, *reason;
};

typedef VEC(struct unchecked) unchecked_list;

/* The line of source at a finding. */
struct quote {
	const char *text, *path; /* NULL if the file is not at hand */
	bool newer;		 /* the file was written after the profile was taken */
};

struct diagnosis {
	VEC(struct quote) quotes; /* one for each finding */
	unchecked_list unchecked;
};
