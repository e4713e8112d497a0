/*
 * Has the kernel verify every BPF program of perfbpf, and prints "loaded NAME" for each, or
 * "no_hook NAME" if this kernel lacks its tracepoint. Nothing is attached.
 *
 * The verifier skips code that a constant setting turns off. Here the settings are writable, so one
 * load covers every combination of options.
 */
#include <bpf/btf.h>
#include <err.h>
#include <stdio.h>
#include <string.h>

#include "collect/kernel/skeleton.h"

static bool has_hook(const struct btf *kernel, const struct bpf_program *program)
{
	const char *tracepoint = strstr(bpf_program__section_name(program), "tp_btf/");
	char type[128];

	if (!tracepoint)
		return true;
	snprintf(type, sizeof(type), "btf_trace_%s", strchr(tracepoint, '/') + 1);
	return btf__find_by_name_kind(kernel, type, BTF_KIND_TYPEDEF) > 0;
}

int main(void)
{
	struct btf *kernel = btf__load_vmlinux_btf();
	struct perfbpf_bpf *bpf = perfbpf_bpf__open();
	struct bpf_program *program;

	if (!kernel || !bpf)
		err(1, "cannot read the kernel's BTF, or open the programs");
	bpf_map__set_map_flags(bpf->maps.rodata, 0);
	bpf_object__for_each_program(program, bpf->obj)
		bpf_program__set_autoload(program, has_hook(kernel, program));
	if (perfbpf_bpf__load(bpf))
		err(1, "the kernel refused the programs");
	bpf_object__for_each_program(program, bpf->obj)
		printf("%s %s\n", bpf_program__fd(program) >= 0 ? "loaded" : "no_hook",
		       bpf_program__name(program));
	perfbpf_bpf__destroy(bpf);
	btf__free(kernel);
	return 0;
}
