// Usage: heap_fragile SCENE...
//
// What return probes break. Each scene leaves operator new by another way than its return, or
// forbids the syscall that a return probe makes, and prints a sum. A seccomp scene must be last.
#include <csetjmp>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <err.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <new>
#include <string_view>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#define SITE extern "C" __attribute__((noipa))

constexpr int ROUNDS = 200;
constexpr int FIBERS = 4;

static volatile size_t too_much = PTRDIFF_MAX;
static void *volatile escaped;
static unsigned long sum;

// Computes too, so that a scene lasts long enough to meet a burst of sampling.
SITE void working()
{
	auto *block = static_cast<volatile unsigned long *>(malloc(64));

	*block = sum;
	for (int i = 0; i < 1000000; i++)
		*block = *block * 31 + i;
	sum = *block;
	free(const_cast<unsigned long *>(block));
}

SITE void failing()
{
	try {
		escaped = operator new(too_much);
	} catch (const std::bad_alloc &) {
		sum++;
	}
}

static void exceptions()
{
	std::set_new_handler(nullptr);
	for (int i = 0; i < ROUNDS; i++) {
		failing();
		working();
	}
}

static void jumps()
{
	static jmp_buf out;

	std::set_new_handler([] { longjmp(out, 1); });
	for (volatile int i = 0; i < ROUNDS; i = i + 1) {
		if (!setjmp(out))
			failing();
		working();
	}
}

static ucontext_t scheduler, contexts[FIBERS];
static int current;

static void fiber()
{
	for (;;) {
		failing();
		working();
	}
}

// Each fiber yields inside operator new, so the calls do not return in the order of a stack.
static void fibers()
{
	static char stacks[FIBERS][1 << 16];

	std::set_new_handler([] {
		swapcontext(&contexts[current], &scheduler);
		throw std::bad_alloc();
	});
	for (int i = 0; i < FIBERS; i++) {
		getcontext(&contexts[i]);
		contexts[i].uc_stack = { stacks[i], 0, sizeof(stacks[i]) };
		makecontext(&contexts[i], fiber, 0);
	}
	for (int i = 0; i < ROUNDS + FIBERS; i++) {
		current = i % FIBERS;
		swapcontext(&scheduler, &contexts[current]);
	}
}

static void confined(int mode)
{
	sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_write, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	sock_fprog filter = { sizeof(rules) / sizeof(rules[0]), rules };

	working(); // The first call sets the heap up, with syscalls.
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, mode, mode == SECCOMP_MODE_FILTER ? &filter : nullptr))
		err(1, "seccomp");
	for (int i = 1; i < ROUNDS; i++)
		working();
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		std::string_view scene = argv[i];
		char line[80];

		if (scene == "exceptions")
			exceptions();
		else if (scene == "longjmp")
			jumps();
		else if (scene == "fibers")
			fibers();
		else if (scene == "seccomp_filter")
			confined(SECCOMP_MODE_FILTER);
		else if (scene == "seccomp_strict")
			confined(SECCOMP_MODE_STRICT);
		else
			errx(2, "no scene %s", argv[i]);
		snprintf(line, sizeof(line), "result of %s: %lu\n", argv[i], sum);
		if (write(STDOUT_FILENO, line, strlen(line)) < 0)
			return 1;
	}
	syscall(SYS_exit, 0); // Strict mode forbids exit_group.
}
