#include "collect/probes/cost.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#include "collect/probes/uprobes.h"
#include "util/alloc.h"
#include "util/clock.h"

#define GUESS_NS 5000.0
#define CALLS 200
/* In a real target the program has more to do, and caches are colder. */
#define REAL_OVER_MEASURED 1.5

/* The kernel emulates its first instruction, and on x86-64 steps through its last. */
__attribute__((visibility("hidden"))) void probe_cost_subject(void), probe_cost_return(void);
#if defined(__x86_64__)
#define SUBJECT_CODE "push %rbp\npop %rbp"
#else
#define SUBJECT_CODE "adr x0, ."
#endif
__asm__(".pushsection .text\n.balign 4\n.hidden probe_cost_subject, probe_cost_return\n"
	"probe_cost_subject: " SUBJECT_CODE "\nprobe_cost_return: ret\n.popsection");

/* The program itself is visited first. */
static int find_offset(struct dl_phdr_info *object, size_t size, void *offset)
{
	uint64_t address = (uintptr_t)probe_cost_subject - object->dlpi_addr;

	(void)size;
	for (const ElfW(Phdr) *part = object->dlpi_phdr;
	     part < object->dlpi_phdr + object->dlpi_phnum; part++)
		if (part->p_type == PT_LOAD && address - part->p_vaddr < part->p_filesz)
			*(uint64_t *)offset = address - part->p_vaddr + part->p_offset;
	return 1;
}

static int attach_to_subject(struct links *links, const struct bpf_program *program,
			     enum probe_sites sites)
{
	AUTO_CLOSE int self = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	struct uprobe probes[PROBES_AT_BOTH_ENDS] = { 0 };

	dl_iterate_phdr(find_offset, &probes[0].offset);
	if (!probes[0].offset || self < 0)
		return -ENOENT;
	probes[1].offset =
		probes[0].offset + ((uintptr_t)probe_cost_return - (uintptr_t)probe_cost_subject);
	return uprobes_attach(links, program, self, &(uprobe_vec){ probes, sites, sites },
			      getpid());
}

int probe_try(const struct bpf_program *program)
{
	AUTO_LINKS struct links links = { 0 };

	return attach_to_subject(&links, program, PROBE_EMULATED);
}

double probe_cost_ns(const struct bpf_program *program, enum probe_sites sites)
{
	AUTO_LINKS struct links links = { 0 };

	if (attach_to_subject(&links, program, sites))
		return GUESS_NS;

	uint64_t began_ns = thread_cpu_ns();

	for (int i = 0; i < CALLS; i++)
		probe_cost_subject();
	return REAL_OVER_MEASURED * (double)(thread_cpu_ns() - began_ns) / CALLS / sites;
}
