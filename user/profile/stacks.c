#include "profile/stacks.h"

#include <string.h>

/* Shares are saved with 9 digits. Sums that differ by less are equal, so that their order holds. */
#define SAVED_ROUNDING 2e-9

/* Each list holds prefixes, and ends with NULL. */
/* clang-format off */
static const char *const system_modules[] = {
	"[kernel]", "[vdso]", "libc.so", "libc-2.", "libc.musl", "ld-linux", "ld-musl", "ld-2.",
	"ld.so", "libpthread", "libm.so", "libm-2.", "librt.so", "libdl.so", "libstdc++", "libc++",
	"libgcc_s", "libstd-", NULL,
};
static const char *const system_files[] = {
	"/usr/include/", "/usr/lib/gcc/", "/rustc/", "../sysdeps/",
	"/usr/src/rustc-", "/rust/deps/", NULL,
};
static const char *const system_functions[] = {
	/* Go */
	"runtime.", "runtime/", "syscall.", "internal/", "sync.", "sync/", "os.", "os/", "net.",
	"net/", "time.", "io.", "bufio.", "golang.org/x/sys/",
	/* Rust and C++ */
	"std::", "core::", "alloc::", "<std::", "<core::", "<alloc::", "<&std::", "__gnu_cxx::",
	"hashbrown::", "<hashbrown::",
	/* a C library that is linked in */
	"__libc_", "__GI_", "_IO_", "__pthread_", "__lll_", "__futex_", "__syscall", NULL,
};
/* clang-format on */

static bool starts_with_any(const char *text, const char *const *prefixes)
{
	for (; text && *prefixes; prefixes++)
		if (strncmp(text, *prefixes, strlen(*prefixes)) == 0)
			return true;
	return false;
}

const char *path_tail(const char *path)
{
	const char *slash = strrchr(text_or_empty(path), '/');

	return slash ? slash + 1 : text_or_empty(path);
}

bool module_is_kernel(const char *module)
{
	return strcmp(text_or_empty(module), "[kernel]") == 0;
}

bool frame_is_own(const struct frame *frame)
{
	return !starts_with_any(path_tail(frame->module), system_modules) &&
	       !starts_with_any(frame->file, system_files) &&
	       !strstr(text_or_empty(frame->file), "/include/c++/") && /* by any way there */
	       !starts_with_any(frame->function, system_functions);
}

const struct frame *stack_user_frame(const struct profile *profile, const struct stack *stack)
{
	const struct frame *frame;

	for (size_t depth = 0; (frame = stack_frame(profile, stack, depth)); depth++)
		if (!module_is_kernel(frame->module))
			return frame;
	return NULL;
}

const struct frame *stack_own_frame(const struct profile *profile, const struct stack *stack)
{
	const struct frame *frame;

	for (size_t depth = 0; (frame = stack_frame(profile, stack, depth)); depth++)
		if (frame_is_own(frame))
			return frame;
	return stack_user_frame(profile, stack);
}

static double share_with_kernel(const struct cpu_function *function)
{
	return function->self_share + function->kernel_share;
}

static size_t pick_top(const struct profile *profile, bool kernel, const struct cpu_function **top,
		       size_t max)
{
	size_t len = 0;

	vec_for_each(function, &profile->cpu_profile.functions) {
		double share = share_with_kernel(function);
		size_t at = len;

		if (module_is_kernel(function->module) != kernel || !(share > 0))
			continue;
		for (; at > 0 && share_with_kernel(top[at - 1]) < share - SAVED_ROUNDING; at--)
			if (at < max)
				top[at] = top[at - 1];
		if (at < max)
			top[at] = function;
		len += len < max;
	}
	return len;
}

size_t cpu_top_functions(const struct profile *profile, const struct cpu_function **top, size_t max)
{
	size_t len = pick_top(profile, false, top, max);

	return len ? len : pick_top(profile, true, top, max);
}
