/* Steps through a program, and compares each unwound stack with the calls that it really made. */
#include <fcntl.h>
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "binary/unwind/unwind.h"
#include "runtimes/runtimes.h"
#include "util/alloc.h"

#undef fail
#include <cmocka.h>

#ifdef __x86_64__
#define MAX_FRAMES 64
#define MAX_PAGES 32
#define PAGE SNAPSHOT_PAGE_BYTES

struct call {
	uint64_t slot, address;
};

struct run {
	pid_t pid;
	int memory;
	struct address_space space;
	VEC(struct module *) modules;
	VEC(struct call) calls;
	size_t steps, right, wrong, cut;
};

static struct module *module_of(struct run *run, const char *path, uint64_t start, size_t size)
{
	int fd;

	vec_for_each(module, &run->modules)
		if (!strcmp((*module)->path, path))
			return *module;
	fd = path[0] == '/' ? open(path, O_RDONLY) : memfd_create("vdso", 0);
	if (path[0] != '/') {
		AUTO_FREE char *image = xcalloc(size, 1);

		assert_int_equal(pread(run->memory, image, size, (off_t)start), size);
		assert_int_equal(write(fd, image, size), size);
	}
	return *vec_push(&run->modules) =
		       module_create(path, elf_file_adopt(fd, path), -1, &runtime_hooks);
}

static void read_mappings(struct run *run)
{
	AUTO_FREE char *name = xasprintf("/proc/%d/maps", run->pid);
	AUTO_FCLOSE FILE *maps = must(fopen(name, "r"));
	char line[1024], *rest, *path;

	while (fgets(line, sizeof(line), maps)) {
		struct code_range range = { .start = strtoull(line, &rest, 16) };

		line[strcspn(line, "\n")] = 0;
		path = strpbrk(line, "/[");
		range.end = strtoull(rest + 1, &rest, 16);
		if (!path || strncmp(rest, " r-xp", 5) != 0 || !strcmp(path, "[vsyscall]"))
			continue;
		range.file_offset = strtoull(rest + 5, NULL, 16);
		range.module = module_of(run, path, range.start, range.end - range.start);
		address_space_map(&run->space, &range);
	}
}

static bool are_the_calls(const struct run *run, const struct code_location *frames, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		struct code_location call;

		if (i > run->calls.len)
			return false;
		address_space_locate(&run->space, run->calls.items[run->calls.len - i].address,
				     &call);
		if (call.module != frames[i].module || call.address != frames[i].address)
			return false;
	}
	return true;
}

static void check(struct run *run, const struct user_regs_struct *r)
{
	static uint8_t pages[MAX_PAGES * PAGE];
	uint64_t addresses[MAX_PAGES], first = (r->rsp - 128) / PAGE * PAGE;
	struct snapshot snapshot = {
		.machine = EM_X86_64,
		.registers = { r->rax, r->rdx, r->rcx, r->rbx, r->rsi, r->rdi, r->rbp, r->rsp,
			       r->r8, r->r9, r->r10, r->r11, r->r12, r->r13, r->r14, r->r15,
			       r->rip },
		.page_addresses = addresses,
		.pages = pages,
	};
	ssize_t size = pread(run->memory, pages, sizeof(pages), (off_t)first);
	struct code_location frames[MAX_FRAMES];
	enum unwind_end end;
	size_t count;

	assert_true(size > 0);
	snapshot.page_count = size / PAGE;
	for (size_t i = 0; i < MAX_PAGES; i++)
		addresses[i] = first + i * PAGE;
	end = unwind(&run->space, &snapshot, NULL, frames, MAX_FRAMES, &count);
	run->steps++;
	if (!are_the_calls(run, frames, count) || (end == UNWIND_WHOLE && count <= run->calls.len))
		run->wrong++;
	else if (end == UNWIND_WHOLE)
		run->right++;
	if (end == UNWIND_WHOLE && count > 1 && run->calls.items[0].slot >= first + PAGE) {
		snapshot.page_count = 1;
		snapshot.cut = true;
		assert_int_equal(unwind(&run->space, &snapshot, NULL, frames, MAX_FRAMES, &count),
				 UNWIND_CUT);
		run->cut++;
	}
}

static void track_calls(struct run *run, const struct user_regs_struct *before,
			const struct user_regs_struct *now, bool entered_handler)
{
	uint64_t top;

	assert_int_equal(pread(run->memory, &top, sizeof(top), (off_t)now->rsp), sizeof(top));
	while (run->calls.len && run->calls.items[run->calls.len - 1].slot < now->rsp)
		run->calls.len--;
	if (entered_handler)
		*vec_push(&run->calls) = (struct call){ now->rsp + 8, before->rip };
	if (entered_handler ||
	    (now->rsp == before->rsp - 8 && top - before->rip - 2 < 7 && now->rip != top))
		*vec_push(&run->calls) = (struct call){ now->rsp, top - 1 };
}

static void step_to_the_end(struct run *run)
{
	struct user_regs_struct before = { 0 }, now;
	long pending = 0;
	int status = 0;

	do {
		assert_int_equal(ptrace(PTRACE_GETREGS, run->pid, NULL, &now), 0);
		if (!run->steps || (long long)now.orig_rax >= 0)
			read_mappings(run);
		track_calls(run, &before, &now, pending != 0);
		check(run, &now);
		pending = WSTOPSIG(status) == SIGUSR1 ? SIGUSR1 : 0;
		before = now;
		assert_int_equal(ptrace(PTRACE_SINGLESTEP, run->pid, NULL, pending), 0);
		assert_int_equal(waitpid(run->pid, &status, 0), run->pid);
	} while (WIFSTOPPED(status));
	assert_int_equal(status, 0);
}

static void test_every_instruction_unwinds_to_the_real_calls(void **state)
{
	char program[] = "/tmp/perfbpf-stepped-XXXXXX";
	AUTO_FREE char *command = NULL, *memory = NULL;
	struct run run = { 0 };

	close(mkstemp(program));
	command = xasprintf("%s -O2 -o %s tests/unit/binary/stepped.c", (char *)*state, program);
	assert_int_equal(system(command), 0); /* NOLINT(cert-env33-c) */
	run.pid = fork();
	if (!run.pid) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		_exit(execle(program, program, NULL, (char *[]){ NULL }));
	}
	assert_int_equal(waitpid(run.pid, NULL, 0), run.pid);
	memory = xasprintf("/proc/%d/mem", run.pid);
	run.memory = open(memory, O_RDONLY);
	step_to_the_end(&run);
	print_message("%s: %zu steps, %zu whole and right, %zu wrong\n", (char *)*state, run.steps,
		      run.right, run.wrong);
	unlink(program);
	close(run.memory);
	vec_for_each(module, &run.modules)
		module_free(*module);
	vec_free(&run.modules);
	vec_free(&run.calls);
	address_space_free(&run.space);
	assert_true(run.cut > 0);
	assert_true(run.right * 100 >= run.steps * 99);
	assert_int_equal(run.wrong, 0);
}

#define BUILT_BY(compiler)                                                                         \
	compiler, test_every_instruction_unwinds_to_the_real_calls, NULL, NULL, compiler

int main(void)
{
	const struct CMUnitTest tests[] = {
		{ BUILT_BY("gcc -s") },
		{ BUILT_BY("gcc -s -static") },
		{ BUILT_BY("gcc -g -static -fno-asynchronous-unwind-tables") },
		{ BUILT_BY("musl-gcc -s") },
		{ BUILT_BY("musl-gcc -s -static") },
	};
	cpu_set_t here;

	/* A step that wakes another CPU takes five times as long. */
	CPU_ZERO(&here);
	CPU_SET(sched_getcpu(), &here);
	sched_setaffinity(0, sizeof(here), &here);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
#else
int main(void)
{
	return puts("This test reads the registers of x86-64 only.") < 0;
}
#endif
