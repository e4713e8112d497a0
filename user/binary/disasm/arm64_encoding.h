/* The forms of arm64 instructions that probes and unwinding look at. Capstone 4 lacks many. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define A64_BYTES 4
#define A64_FP 29
#define A64_LR 30
#define A64_SP 31 /* or the zero register, as the instruction has it */

#define A64_IS(word, form) (((word) & (uint32_t)((form) >> 32)) == (uint32_t)(form))
#define A64_FORM(mask, value) ((uint64_t)(mask) << 32 | (value))

#define A64_B A64_FORM(0xfc000000, 0x14000000)
#define A64_BL A64_FORM(0xfc000000, 0x94000000)
#define A64_B_COND A64_FORM(0xff000010, 0x54000000)
#define A64_ANY_B_COND A64_FORM(0xff000000, 0x54000000)
#define A64_CBZ A64_FORM(0x7e000000, 0x34000000) /* and cbnz */
#define A64_TBZ A64_FORM(0x7e000000, 0x36000000) /* and tbnz */
#define A64_PLAIN_BR_BLR_RET A64_FORM(0xff9ffc1f, 0xd61f0000)
/* These three include the forms that authenticate their target. */
#define A64_BR A64_FORM(0xfefff000, 0xd61f0000)
#define A64_BLR A64_FORM(0xfefff000, 0xd63f0000)
#define A64_RET A64_FORM(0xfffff000, 0xd65f0000)
#define A64_BRANCH_OR_SYSTEM A64_FORM(0x1c000000, 0x14000000)
#define A64_NOP A64_FORM(0xffffffff, 0xd503201f)
#define A64_BTI A64_FORM(0xffffff3f, 0xd503241f)
#define A64_SIGN_LR A64_FORM(0xffffff1f, 0xd503231f) /* paciasp, autiasp and the like */
#define A64_AUTHENTICATE_X17 A64_FORM(0xffffffbf, 0xd503219f)
#define A64_MRS A64_FORM(0xfff00000, 0xd5300000)
#define A64_CLREX A64_FORM(0xfffff0ff, 0xd503305f)
#define A64_BRK A64_FORM(0xffe0001f, 0xd4200000)
#define A64_UDF A64_FORM(0xffff0000, 0x00000000)

#define A64_IMMEDIATE_DATA A64_FORM(0x1c000000, 0x10000000)
#define A64_REGISTER_DATA A64_FORM(0x0e000000, 0x0a000000)
#define A64_ADR A64_FORM(0x9f000000, 0x10000000)
#define A64_ADRP A64_FORM(0x9f000000, 0x90000000)
#define A64_ADD_SUB_IMMEDIATE A64_FORM(0xbf800000, 0x91000000) /* 64 bits, without flags */
#define A64_ADD_REGISTER A64_FORM(0xff000000, 0x8b000000)
#define A64_MOV_REGISTER A64_FORM(0xffe0ffe0, 0xaa0003e0)
#define A64_CONDITIONAL_COMPARE A64_FORM(0x1fe00000, 0x1a400000)
/* The forms whose destination 31 is the stack pointer. */
#define A64_ARITHMETIC_TO_SP A64_FORM(0x3f000000, 0x11000000)
#define A64_EXTENDED_TO_SP A64_FORM(0x3f200000, 0x0b200000)
#define A64_AND_TO_SP A64_FORM(0x7f800000, 0x12000000)

#define A64_LITERAL A64_FORM(0x3b000000, 0x18000000)
#define A64_ORDERED A64_FORM(0x3f000000, 0x08000000) /* exclusive, acquiring, releasing, cas */
#define A64_LOAD_EXCLUSIVE A64_FORM(0x3fc00000, 0x08400000)
#define A64_STORE_EXCLUSIVE A64_FORM(0x3fc00000, 0x08000000)
#define A64_COPY_OR_SET A64_FORM(0x3b200c00, 0x19000400)
#define A64_PAIR A64_FORM(0x3a000000, 0x28000000)
#define A64_SCALED_OFFSET A64_FORM(0x3b000000, 0x39000000)
#define A64_SMALL_OFFSET A64_FORM(0x3b200000, 0x38000000)
#define A64_LDR_OFFSET A64_FORM(0xffc00000, 0xf9400000)
#define A64_LDR_INDEXED A64_FORM(0xffe00c00, 0xf8600800)

static inline uint32_t a64_bits(uint32_t word, int lowest, int count)
{
	return word >> lowest & ((1U << count) - 1);
}

static inline int64_t a64_signed_bits(uint32_t word, int lowest, int count)
{
	int64_t sign = INT64_C(1) << (count - 1);

	return (a64_bits(word, lowest, count) ^ sign) - sign;
}

static inline uint8_t a64_destination(uint32_t word)
{
	return a64_bits(word, 0, 5);
}

static inline uint8_t a64_source(uint32_t word)
{
	return a64_bits(word, 5, 5);
}

/* What an A64_ADD_SUB_IMMEDIATE adds. */
static inline int64_t a64_addend(uint32_t word)
{
	int64_t amount = (int64_t)a64_bits(word, 10, 12) << (12 * a64_bits(word, 22, 1));

	return a64_bits(word, 30, 1) ? -amount : amount;
}

/* A load or a store at a constant distance from a register. */
struct a64_access {
	uint8_t base, count, registers[2]; /* no registers are counted for vectors */
	bool loads, is_whole;		   /* whole: of 64-bit registers */
	int64_t offset;			   /* from the base as it was before */
	int64_t step;			   /* by which the base then moves */
};

bool a64_read_access(uint32_t word, struct a64_access *access);
/* Of a direct jump, branch or call; else 0. */
uint64_t a64_target(uint32_t word, uint64_t address);
/* The register that a computation writes, A64_SP for the stack pointer; else -1. */
int a64_computed_register(uint32_t word);
