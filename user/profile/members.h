/* Finds the processes of a group. */
#pragma once

#include "profile/profile.h"

/* By group, and within one in the profile's order. */
typedef VEC(const struct process *) member_list;

struct member_run {
	const struct process *const *items;
	size_t len;
};

member_list members_of(const struct profile *profile);
struct member_run members_in(const member_list *members, const struct group *group);
