#include "profile/keys/rows.h"

#include <ctype.h>
#include <seccomp.h>
#include <string.h>

#include "profile/profile.h"
#include "util/alloc.h"

#define SYSCALL_NUMBERS 1024
#define UNNAMED_SYSCALL "unknown"

const struct field *row_label(const struct shape *row)
{
	static const char *const labels[] = { "name", "id", "function" };

	for (size_t i = 0; i < ARRAY_LEN(labels); i++)
		for (const struct field *field = row->fields; field && field->key; field++)
			if (strcmp(field->key, labels[i]) == 0)
				return field;
	return NULL;
}

bool row_is_position(const char *name)
{
	return *name && !name[strspn(name, "0123456789")];
}

static bool is_syscall(const char *name)
{
	AUTO_FREE char *lower = xstrdup(name);

	for (char *at = lower; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	return strcmp(lower, UNNAMED_SYSCALL) == 0 ||
	       seccomp_syscall_resolve_name(lower) != __NR_SCMP_ERROR;
}

bool row_may_exist(const char *list, const char *name)
{
	if (strcmp(list, "syscalls") == 0)
		return is_syscall(name);
	for (size_t i = 0; i < RESOURCES; i++)
		if (strcasecmp(name, resource_names[i]) == 0)
			return true;
	return strcmp(list, "budgets") != 0;
}

void row_offer_names(const char *list, struct nearest *nearest)
{
	if (strcmp(list, "budgets") == 0)
		for (size_t i = 0; i < RESOURCES; i++)
			nearest_offer(nearest, resource_names[i]);
	if (strcmp(list, "syscalls") != 0)
		return;
	for (int number = 0; number < SYSCALL_NUMBERS; number++) {
		AUTO_FREE char *name = seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, number);

		if (name)
			nearest_offer(nearest, name);
	}
}
