/*
 * Usage: stacks SCENE MS [ARGUMENT]
 *
 * Prints "ready", awaits a line, computes for MS of CPU time under a known stack, prints "done"
 * and awaits another line. Tests find source lines by the comments that start with "line:".
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <ucontext.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "../workload.h"

#define FRAME __attribute__((noinline))
#define JIT_ADDRESS ((void *)0x10000000)
#define PAGE 4096

static long length_us;
static const char *argument = "";
static volatile unsigned long sink;
static char buffer[1 << 20];

FRAME void hot(void)
{
	unsigned long left = 500000;

	/* clang-format off */
	while (left--) sink++; /* line: hot */
	/* clang-format on */
}

static inline __attribute__((always_inline)) void inlined(void)
{
	hot(); /* line: inlined */
	sink++;
}

FRAME void outer(void)
{
	for (long long end = thread_cpu_us() + length_us; thread_cpu_us() < end;) {
		inlined(); /* line: outer */
	}
}

static int compare(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(int));
}

FRAME void computing(long us)
{
	for (long long end = thread_cpu_us() + us; thread_cpu_us() < end;) {
		hot();
	}
}

FRAME void sorting(long us)
{
	for (long long end = thread_cpu_us() + us; thread_cpu_us() < end;) {
		qsort(buffer, 10000, sizeof(int), compare);
	}
}

FRAME void filling(long us)
{
	for (long long end = thread_cpu_us() + us; thread_cpu_us() < end;) {
		for (int i = 0; i < 20; i++)
			memset(buffer, i, sizeof(buffer) - sink % 2);
	}
}

FRAME void split(void)
{
	computing(length_us * 5 / 10);
	sorting(length_us * 3 / 10);
	filling(length_us * 2 / 10);
}

FRAME void handler(int number)
{
	(void)number;
	outer();
}

FRAME void interrupted(void)
{
	struct sigaction action = { .sa_handler = handler };

	sigaction(SIGUSR1, &action, NULL);
	raise(SIGUSR1);
}

#define OTHER_STACK_BYTES (256 << 10)

static void *other_stack(void)
{
	return mmap(NULL, OTHER_STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		    -1, 0);
}

FRAME void interrupted_elsewhere(void)
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_ONSTACK };
	stack_t stack = { .ss_sp = other_stack(), .ss_size = OTHER_STACK_BYTES };

	sigaltstack(&stack, NULL);
	sigaction(SIGUSR1, &action, NULL);
	raise(SIGUSR1);
}

#ifdef __x86_64__
/* As a library does that grows a stack for a deep recursion. */
void call_on_stack(void (*function)(void), void *top);
__asm__(".text; .type call_on_stack, @function; call_on_stack: .cfi_startproc;"
	"push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16;"
	"mov %rsp, %rbp; .cfi_def_cfa_register %rbp;"
	"mov %rsi, %rsp; call *%rdi; leave; .cfi_def_cfa %rsp, 8; ret;"
	".cfi_endproc; .size call_on_stack, . - call_on_stack");

FRAME void switching(void)
{
	call_on_stack(outer, (char *)other_stack() + OTHER_STACK_BYTES);
}

/* As a program does that moves its code to huge pages. They are whole pages of this function. */
void in_moved_page(void (*function)(void));
__asm__(".text; .balign 4096; .type in_moved_page, @function; in_moved_page: .cfi_startproc;"
	"push %rax; .cfi_def_cfa_offset 16; call *%rdi; pop %rax; .cfi_def_cfa_offset 8; ret;"
	".cfi_endproc; .size in_moved_page, . - in_moved_page; .balign 4096; nop");

FRAME void moving(void)
{
	void *page = (void *)in_moved_page;
	char code[4096];

	memcpy(code, page, sizeof(code));
	if (mmap(page, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != page)
		err(1, "cannot move the code");
	memcpy(page, code, sizeof(code));
	in_moved_page(outer);
}
#endif

#ifdef __GLIBC__
FRAME void in_a_coroutine(void)
{
	ucontext_t caller, coroutine;

	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){ .ss_sp = other_stack(), .ss_size = OTHER_STACK_BYTES };
	coroutine.uc_link = &caller;
	makecontext(&coroutine, outer, 0);
	swapcontext(&caller, &coroutine);
}
#endif

FRAME void reading_the_clock(void)
{
	struct timespec now;

	for (long long end = thread_cpu_us() + length_us; thread_cpu_us() < end;) {
		for (int i = 0; i < 10000; i++)
			clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	}
}

FRAME void reading_zeroes(void)
{
	int fd = open("/dev/zero", O_RDONLY);

	for (long long end = thread_cpu_us() + length_us; thread_cpu_us() < end;) {
		if (read(fd, buffer, sizeof(buffer)) < 0)
			err(1, "/dev/zero");
	}
}

#ifndef STATIC
FRAME void loading(void)
{
	void *library = dlopen(argument, RTLD_NOW);
	void (*call)(void (*)(void)) = library ? dlsym(library, "plugin_call") : NULL;

	if (!call)
		errx(1, "%s", dlerror());
	call(outer);
	dlclose(library);
}
#endif

/* The pages are given back, in case anything has used them before. */
FRAME void untouched_array(void)
{
	char array[16 * PAGE];

	if (madvise(array + PAGE - (uintptr_t)array % PAGE, sizeof(array) - PAGE, MADV_DONTNEED))
		err(1, "madvise");
	outer();
}

FRAME void descend(long depth, long frame_bytes) /* NOLINT(misc-no-recursion) */
{
	volatile char frame[frame_bytes];

	for (long i = 0; i < frame_bytes; i++)
		frame[i] = 0;
	if (depth > 1)
		descend(depth - 1, frame_bytes);
	else
		outer();
	sink += frame[0];
}

/* ARGUMENT is DEPTHxBYTES. */
FRAME void deep(void)
{
	char *rest;
	long depth = strtol(argument, &rest, 10);

	descend(depth, strtol(rest + 1, NULL, 10));
}

/* Generated code with a frame pointer, which calls its argument. */
FRAME void jit(void)
{
#ifdef __x86_64__
	static const uint8_t code[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
#else
	static const uint32_t code[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd,
					 0xd65f03c0 };
#endif
	char *page = mmap(JIT_ADDRESS, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (page != JIT_ADDRESS)
		errx(1, "cannot map the generated code");
	memcpy(page, code, sizeof(code));
	__builtin___clear_cache(page, page + sizeof(code));
	((void (*)(void (*)(void)))page)(outer);
}

FRAME void *a_name_that_is_long_enough_to_overwrite(void *unused)
{
	prctl(PR_SET_NAME, argument);
	outer();
	return unused;
}

FRAME void thread(void)
{
	pthread_join(start_thread(a_name_that_is_long_enough_to_overwrite, NULL), NULL);
}

static const struct {
	const char *name;
	void (*play)(void);
} scenes[] = {
	{ "chain", outer },
	{ "split", split },
	{ "signal", interrupted },
	{ "altstack", interrupted_elsewhere },
#ifdef __x86_64__
	{ "switch", switching },
	{ "moved", moving },
#endif
#ifdef __GLIBC__
	{ "coroutine", in_a_coroutine },
#endif
	{ "vdso", reading_the_clock },
	{ "kernel", reading_zeroes },
	{ "hole", untouched_array },
	{ "deep", deep },
	{ "jit", jit },
	{ "thread", thread },
#ifndef STATIC
	{ "dlopen", loading },
#endif
};

static void announce(const char *word)
{
	puts(word);
	fflush(stdout);
	getchar();
}

int main(int argc, char **argv)
{
	for (size_t i = 0; argc >= 3 && i < COUNT_OF(scenes); i++) {
		if (strcmp(argv[1], scenes[i].name) != 0)
			continue;
		length_us = strtol(argv[2], NULL, 10) * 1000;
		argument = argc > 3 ? argv[3] : "";
		announce("ready");
		scenes[i].play();
		announce("done");
		return 0;
	}
	errx(2, "usage: stacks SCENE MS [ARGUMENT]");
}
