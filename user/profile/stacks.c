#include "profile/stacks.h"

#include <fnmatch.h>
#include <string.h>

#include "profile/origin.h"
#include "util/alloc.h"
#include "util/prefix.h"

/* Shares are saved with 9 digits. Sums that differ by less are equal, so that their order holds. */
#define SAVED_ROUNDING 2e-9
/* A name that is further out says little about what runs. */
#define MOST_LIBRARY_FRAMES 24
#define MOST_NAMELESS_FRAMES 8

/* Each list holds prefixes, and ends with NULL. */
/* clang-format off */
static const char *const system_modules[] = {
	"[kernel]", "[vdso]", "[uprobes]", "libc.so", "libc-2.", "libc.musl", "ld-linux", "ld-musl", "ld-2.",
	"ld.so", "libpthread", "libm.so", "libm-2.", "librt.so", "libdl.so", "libstdc++", "libc++",
	"libgcc_s", "libstd-", NULL,
};
static const char *const system_files[] = {
	"/usr/include/", "/usr/lib/gcc/", "/rustc/", "../sysdeps/",
	"/usr/src/rustc-", "/rust/deps/", NULL,
};
static const char *const system_functions[] = {
	/* Go, in a profile whose frames have no language */
	"runtime.", "runtime/", "syscall.", "internal/", "sync.", "sync/", "os.", "os/", "net.",
	"net/", "time.", "io.", "bufio.", "golang.org/x/sys/",
	/* Rust and C++ */
	"std::", "core::", "alloc::", "<std::", "<core::", "<alloc::", "<&std::", "__gnu_cxx::",
	"hashbrown::", "<hashbrown::",
	/* a C library that is linked in */
	"__libc_", "__GI_", "_IO_", "__pthread_", "__lll_", "__futex_", "__syscall", NULL,
};
/* What every stack of a Go program ends in, when it runs only the standard library. */
static const char *const runtime_functions[] = {
	"runtime.", "runtime/", "syscall.", "internal/", NULL,
};
/* clang-format on */

const char *path_tail(const char *path)
{
	const char *slash = strrchr(text_or_empty(path), '/');

	return slash ? slash + 1 : text_or_empty(path);
}

bool module_is_kernel(const char *module)
{
	return strcmp(text_or_empty(module), "[kernel]") == 0;
}

bool frame_is_hosted(const struct frame *frame)
{
	return frame->language >= LANGUAGE_PYTHON && frame->language < LANGUAGES;
}

bool frame_is_own(const struct frame *frame)
{
	if (frame_is_hosted(frame) || frame->language == LANGUAGE_GO)
		return frame_origin(frame) == ORIGIN_OWN;
	return !starts_with_any(path_tail(frame->module), system_modules) &&
	       !starts_with_any(frame->file, system_files) &&
	       !strstr(text_or_empty(frame->file), "/include/c++/") && /* by any way there */
	       !starts_with_any(frame->function, system_functions);
}

bool frame_is_runtimes_own(const struct frame *frame)
{
	static const char *const of_go[] = { "runtime.", "runtime/internal/", "internal/runtime/",
					     NULL };

	return frame->in_runtime ||
	       (frame->language == LANGUAGE_GO && starts_with_any(frame->function, of_go));
}

bool frame_is_own_caller(const struct frame *frame, const struct frame *own)
{
	return frame_is_own(frame) && (frame_is_hosted(frame) || !own || !frame_is_hosted(own));
}

static int compare_texts(const char *a, const char *b)
{
	return a == b ? 0 : strcmp(text_or_empty(a), text_or_empty(b));
}

int frame_compare_functions(const struct frame *a, const struct frame *b)
{
	return compare_texts(a->function, b->function)
		       ?: compare_texts(a->module, b->module)
		       ?: compare_texts(frame_is_hosted(a) ? a->file : "", frame_is_hosted(b) ? b->file : "");
}

int frame_compare_lines(const struct frame *a, const struct frame *b)
{
	return frame_compare_functions(a, b) ?: compare_texts(a->file, b->file) ?: ASCENDING(a->line, b->line);
}

bool frame_is_named(const struct frame *frame)
{
	const char *offset = strrchr(text_or_empty(frame->function), '+');

	return !offset || strncmp(offset, "+0x", strlen("+0x")) != 0;
}

/* One that the distribution installs for any program to link, unlike a program's own modules. */
static bool is_shared_library(const char *module)
{
	static const char *const places[] = { "/lib/lib*.so*", "/lib64/lib*.so*",
					      "/lib/*-linux-*/lib*.so*", NULL };
	const char *path = after_prefix(text_or_empty(module), "/usr") ?: text_or_empty(module);

	for (const char *const *place = places; *place; place++)
		if (fnmatch(*place, path, FNM_PATHNAME) == 0)
			return true;
	return false;
}

static bool is_library(const struct frame *frame)
{
	return !frame_is_own(frame) || is_shared_library(frame->module);
}

/* Everything runs under main, so only a line makes that a place. A stub belongs to its target. */
static bool has_useful_name(const struct frame *frame)
{
	const char *name = text_or_empty(frame->function);

	return frame_is_named(frame) && !strstr(name, "@plt") && !text_is(name, "_start") &&
	       (frame->line > 0 || !text_is(name, "main"));
}

typedef bool frame_test(const struct frame *frame);

static bool is_user(const struct frame *frame)
{
	return !module_is_kernel(frame->module);
}

static bool is_named_user(const struct frame *frame)
{
	return is_user(frame) && has_useful_name(frame);
}

static bool is_in_package(const struct frame *frame)
{
	return frame_origin(frame) == ORIGIN_PACKAGE;
}

static bool is_hosted_and_own(const struct frame *frame)
{
	return frame_is_hosted(frame) && frame_is_own(frame);
}

static bool is_hosted_package(const struct frame *frame)
{
	return frame_is_hosted(frame) && is_in_package(frame);
}

static bool is_hosted_with_line(const struct frame *frame)
{
	return frame_is_hosted(frame) && frame->line > 0;
}

static bool is_above_runtime(const struct frame *frame)
{
	return is_named_user(frame) && !starts_with_any(frame->function, runtime_functions);
}

/* The stack's length if no frame passes. */
static size_t first_depth(const struct profile *profile, const struct stack *stack,
			  frame_test *passes)
{
	size_t depth = 0;

	while (depth < stack->frames.len && !passes(stack_frame(profile, stack, depth)))
		depth++;
	return depth;
}

/* By the first of the tests that any frame passes. */
static size_t first_depth_of_any(const struct profile *profile, const struct stack *stack,
				 frame_test *const *tests)
{
	size_t depth = stack->frames.len;

	for (; *tests && depth == stack->frames.len; tests++)
		depth = first_depth(profile, stack, *tests);
	return depth;
}

const struct frame *stack_user_frame(const struct profile *profile, const struct stack *stack)
{
	return stack_frame(profile, stack, first_depth(profile, stack, is_user));
}

/*
 * The first useful name from `first` outwards: the program's, or else a shared library's. The
 * search does not lead out of a program or a JIT, since the event loop or the virtual machine that
 * called into it says nothing about it.
 */
static size_t useful_depth(const struct profile *profile, const struct stack *stack, size_t first)
{
	const struct frame *frame, *called = NULL;
	size_t in_library = SIZE_MAX, nameless = 0;

	for (size_t depth = first;
	     depth - first < MOST_LIBRARY_FRAMES && nameless < MOST_NAMELESS_FRAMES &&
	     (frame = stack_frame(profile, stack, depth));
	     depth++) {
		if (!frame_is_own(frame))
			continue;
		if (called && !text_is(frame->module, text_or_empty(called->module)))
			break;
		if (is_shared_library(frame->module)) {
			if (in_library == SIZE_MAX && has_useful_name(frame))
				in_library = depth;
			continue;
		}
		if (has_useful_name(frame))
			return depth;
		nameless++;
		if (!strstr(path_tail(frame->module), ".so"))
			called = frame;
	}
	return in_library == SIZE_MAX ? first : in_library;
}

static bool is_python_in(const struct frame *frame, const char *file)
{
	return frame->language == LANGUAGE_PYTHON && strstr(text_or_empty(frame->file), file) &&
	       frame_origin(frame) == ORIGIN_STANDARD;
}

static bool runs_asyncio(const struct frame *frame)
{
	return (is_python_in(frame, "/asyncio/base_events.py") ||
		is_python_in(frame, "/asyncio/runners.py")) &&
	       strstr(text_or_empty(frame->function), "run") && !strstr(frame->function, "run_in");
}

static bool is_on_loop(const struct frame *frame)
{
	return frame->language == LANGUAGE_JAVASCRIPT || runs_asyncio(frame);
}

bool stack_passes_through(const struct profile *profile, const struct stack *stack,
			  const char *const *patterns)
{
	const struct frame *frame;

	for (size_t depth = 0; (frame = stack_frame(profile, stack, depth)); depth++)
		if (text_matches(frame->function, patterns))
			return true;
	return false;
}

bool stack_is_on_loop(const struct profile *profile, const struct stack *stack)
{
	return first_depth(profile, stack, is_on_loop) < stack->frames.len;
}

/* Everything runs under the line that started the server, so that is no place. */
static bool dispatches(const struct frame *frame)
{
	return runs_asyncio(frame) || is_python_in(frame, "/socketserver.py");
}

size_t stack_own_depth(const struct profile *profile, const struct stack *stack)
{
	/* A program can itself be an installed package. */
	static frame_test *const hosted[] = { is_hosted_and_own, is_hosted_package,
					      is_hosted_with_line, NULL };
	static frame_test *const otherwise[] = { is_in_package, is_above_runtime, is_named_user,
						 is_user, NULL };
	struct stack inner = *stack;
	size_t depth = first_depth(profile, stack, dispatches);

	inner.frames.len = depth + (depth < stack->frames.len);
	depth = first_depth_of_any(profile, &inner, hosted);
	if (depth < inner.frames.len)
		return depth;
	depth = first_depth(profile, stack, frame_is_own);
	if (depth < stack->frames.len)
		return useful_depth(profile, stack, depth);
	return first_depth_of_any(profile, stack, otherwise);
}

size_t stack_running_depth(const struct profile *profile, const struct stack *stack)
{
	size_t user = first_depth(profile, stack, is_user), depth = user;
	const struct frame *frame;

	while ((frame = stack_frame(profile, stack, depth)) && frame->in_runtime)
		depth++;
	if (frame && frame_is_hosted(frame))
		return depth;
	return user < stack->frames.len ? user : 0;
}

const struct frame *stack_own_frame(const struct profile *profile, const struct stack *stack)
{
	return stack_frame(profile, stack, stack_own_depth(profile, stack));
}

const struct frame *stack_library_call(const struct profile *profile, const struct stack *stack)
{
	size_t own = stack_own_depth(profile, stack);
	const struct frame *call = NULL, *place = stack_frame(profile, stack, own);

	for (size_t depth = first_depth(profile, stack, is_user); depth < own; depth++) {
		const struct frame *frame = stack_frame(profile, stack, depth);

		if (place && frame_is_hosted(place)) {
			bool is_glue = frame->in_runtime ||
				       (call && frame_is_hosted(call) && !frame_is_hosted(frame));

			call = frame_is_named(frame) && !is_glue ? frame : call;
			continue;
		}
		if (!is_library(frame))
			return call
				       ?: strstr(text_or_empty(frame->function), "@plt") ? frame
											 : NULL;
		if (frame_is_named(frame))
			call = frame;
	}
	return call;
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
