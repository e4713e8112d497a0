/* empty_hooks TRACEPOINT...: runs a program that does nothing at each, until it is interrupted. */
#include <bpf/bpf.h>
#include <err.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	const struct bpf_insn nothing[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K },
		{ .code = BPF_JMP | BPF_EXIT },
	};

	for (int i = 1; i < argc; i++) {
		int program = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "Dual BSD/GPL",
					    nothing, sizeof(nothing) / sizeof(*nothing), NULL);

		if (program < 0 || bpf_raw_tracepoint_open(argv[i], program) < 0)
			err(1, "cannot attach to %s", argv[i]);
	}
	fputs("attached\n", stderr);
	pause();
	return 0;
}
