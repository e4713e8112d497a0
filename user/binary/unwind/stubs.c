#include "binary/unwind/stubs.h"

#include <string.h>

#include "binary/disasm/arm64_encoding.h"
#include "binary/disasm/instruction_set.h"
#include "util/alloc.h"

#define LONGEST_STUB_BYTES 16

/* A '?' stands for any byte. */
struct pattern {
	enum stub stub;
	uint16_t machine;
	const char *bytes;
	size_t size;
	size_t before; /* how many of the bytes precede the address */
};

#define PATTERN(machine, bytes, before) machine, bytes, sizeof(bytes) - 1, before

/* mov $SYS_rt_sigreturn, %rax; syscall */
#define X86_SIGRETURN "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"
/* mov x8, #SYS_rt_sigreturn; svc #0 */
#define ARM_SIGRETURN "\x68\x11\x80\xd2\x01\x00\x00\xd4"

static const struct pattern patterns[] = {
	{ STUB_SIGNAL_RETURN, PATTERN(EM_X86_64, X86_SIGRETURN, 0) },
	{ STUB_SIGNAL_RETURN, PATTERN(EM_AARCH64, ARM_SIGRETURN, 0) },
	{ STUB_SIGNAL_RETURN_UNDER_WAY, PATTERN(EM_X86_64, X86_SIGRETURN, 7) },
	{ STUB_SIGNAL_RETURN_UNDER_WAY, PATTERN(EM_X86_64, X86_SIGRETURN, 9) },
	{ STUB_SIGNAL_RETURN_UNDER_WAY, PATTERN(EM_AARCH64, ARM_SIGRETURN, 4) },
	{ STUB_SIGNAL_RETURN_UNDER_WAY, PATTERN(EM_AARCH64, ARM_SIGRETURN, 8) },
	/* glibc: syscall; test %rax, %rax; jl; jz; ret */
	{ STUB_CLONE_RETURN, PATTERN(EM_X86_64, "\x0f\x05\x48\x85\xc0\x7c?\x74?\xc3", 2) },
	/* musl: syscall; test %eax, %eax; jnz; xor %ebp, %ebp */
	{ STUB_CLONE_RETURN, PATTERN(EM_X86_64, "\x0f\x05\x85\xc0\x75?\x31\xed", 2) },
	/* musl: xor %ebp, %ebp; pop %rdi; call *%r9 */
	{ STUB_THREAD_START, PATTERN(EM_X86_64, "\x31\xed\x5f\x41\xff\xd1", 6) },
	/* Where glibc's makecontext() has its function return: mov %rbx, %rsp; mov (%rsp), %rdi */
	{ STUB_THREAD_START, PATTERN(EM_X86_64, "\x48\x89\xdc\x48\x8b\x3c\x24", 0) },
	{ STUB_PROCESS_START, PATTERN(EM_X86_64, "\x31\xed", 0) },     /* xor %ebp, %ebp */
	{ STUB_PROCESS_START, PATTERN(EM_X86_64, "\x48\x31\xed", 0) }, /* xor %rbp, %rbp */
	{ STUB_PROCESS_START, PATTERN(EM_X86_64, "\x48\x89\xe7", 0) }, /* mov %rsp, %rdi */
};

static const struct pattern endbr64 = { STUB_PROCESS_START,
					PATTERN(EM_X86_64, "\xf3\x0f\x1e\xfa", 0) };

static bool matches(const struct elf_file *file, uint64_t address, const struct pattern *pattern)
{
	char code[LONGEST_STUB_BYTES];

	if (pattern->machine != file->header.e_machine ||
	    !elf_file_read(file, address - pattern->before, pattern->size, PF_X, code))
		return false;
	for (size_t i = 0; i < pattern->size; i++)
		if (pattern->bytes[i] != '?' && pattern->bytes[i] != code[i])
			return false;
	return true;
}

bool stub_at(const struct elf_file *file, uint64_t address, enum stub stub)
{
	if (stub == endbr64.stub && matches(file, address, &endbr64))
		address += endbr64.size;
	return array_find(pattern, patterns,
			  pattern->stub == stub && matches(file, address, pattern));
}

bool stub_ends_in_x86_call(const uint8_t code[LONGEST_CALL_BYTES])
{
	const uint8_t *end = code + LONGEST_CALL_BYTES;

	for (size_t size = 2; size <= LONGEST_CALL_BYTES; size++)
		if (instruction_set_x86.call_size((struct code){ end - size, size, 0 }) == size)
			return true;
	return false;
}

bool stub_follows_call(const struct elf_file *file, uint64_t return_address)
{
	uint8_t code[LONGEST_CALL_BYTES] = { 0 };
	uint32_t word;

	if (file->header.e_machine == EM_AARCH64)
		return elf_file_read(file, return_address - A64_BYTES, sizeof(word), PF_X, &word) &&
		       (A64_IS(word, A64_BL) || A64_IS(word, A64_BLR));
	return elf_file_read(file, return_address - sizeof(code), sizeof(code), PF_X, code) &&
	       stub_ends_in_x86_call(code);
}

bool stub_signal_rule(const struct elf_file *file, uint64_t pc, bool interrupted,
		      struct frame_rule *rule)
{
	/* On x86-64 the stack pointer is at a ucontext, whose registers lie in this order. */
	static const uint8_t order[] = { 8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16 };
	const struct machine *machine = machine_find(file->header.e_machine);
	bool is_x86 = file->header.e_machine == EM_X86_64;
	/* On arm64 it is at a siginfo, followed by a ucontext with x0 to x30, sp and pc. */
	int64_t first_offset = is_x86 ? 40 : 128 + 184;

	if (!stub_at(file, pc, STUB_SIGNAL_RETURN) &&
	    !(interrupted && stub_at(file, pc, STUB_SIGNAL_RETURN_UNDER_WAY)))
		return false;
	rule->kind = RULE_SIGNAL;
	rule->cfa = (struct value_rule){ .base = machine->sp };
	rule->count = 0;
	for (int64_t i = 0; i < (is_x86 ? (int64_t)ARRAY_LEN(order) : SNAPSHOT_REGISTERS); i++)
		rule_add_saved(rule, is_x86 ? order[i] : i, BASE_CFA,
			       first_offset + WORD_BYTES * i);
	return true;
}
