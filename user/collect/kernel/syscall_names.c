#include "collect/kernel/syscall_names.h"

#include <seccomp.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "util/alloc.h"

/* Linux has given out about 470 numbers. */
#define SYSCALL_NUMBER_LIMIT 1024

static uint32_t table(bool compat)
{
	if (!compat)
		return SCMP_ARCH_NATIVE;
	return seccomp_arch_native() == SCMP_ARCH_AARCH64 ? SCMP_ARCH_ARM : SCMP_ARCH_X86;
}

const char *syscall_name(int nr, bool compat, char *buffer, size_t size)
{
	/* libseccomp has names for negative numbers of its own making. */
	AUTO_FREE char *name = nr < 0 ? NULL : seccomp_syscall_resolve_num_arch(table(compat), nr);

	snprintf(buffer, size, "%s", name ? name : "unknown");
	return buffer;
}

/*
 * Searches by number, because libseccomp's look-up by name hides the real number of a call that
 * i386 can also make through socketcall or ipc.
 */
int syscall_number(const char *name, bool compat)
{
	for (int nr = 0; nr < SYSCALL_NUMBER_LIMIT; nr++) {
		AUTO_FREE char *known = seccomp_syscall_resolve_num_arch(table(compat), nr);

		if (known && strcmp(known, name) == 0)
			return nr;
	}
	return -1;
}
