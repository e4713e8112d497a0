#include "collect/kernel/privileges.h"

#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/alloc.h"

#define SAFE_TO_BORROW                                                                             \
	(CAPABILITY(BPF) | CAPABILITY(PERFMON) | CAPABILITY(SYSLOG) | CAPABILITY(IPC_LOCK))
#define NAMED(name) CAPABILITY(name), "CAP_" #name

static const struct {
	uint64_t bit;
	const char *name, *gives;
} uses[] = {
	{ NAMED(BPF), "any profile, with CAP_PERFMON" },
	{ NAMED(PERFMON), "any profile, with CAP_BPF" },
	{ NAMED(SYSLOG), "names of kernel functions" },
	{ NAMED(SYS_PTRACE), "mappings, containers' files and JIT maps of other users' processes" },
	{ NAMED(DAC_READ_SEARCH), "names from files that this user may not read" },
	{ NAMED(CHECKPOINT_RESTORE), "names from programs that were deleted or replaced" },
	{ NAMED(SYS_ADMIN), "uprobes on a kernel without uprobe_multi" },
	{ NAMED(IPC_LOCK), "perf buffers beyond the limit on locked memory" },
};

struct capability_sets {
	uint64_t effective, permitted;
};

static struct capability_sets read_sets(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct words[_LINUX_CAPABILITY_U32S_3] = { 0 };

	syscall(SYS_capget, &header, words);
	return (struct capability_sets){ (uint64_t)words[1].effective << 32 | words[0].effective,
					 (uint64_t)words[1].permitted << 32 | words[0].permitted };
}

/* The inheritable set is emptied, and the kernel empties the ambient set with it. */
static bool keep_only(uint64_t kept)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct words[_LINUX_CAPABILITY_U32S_3] = {
		{ .effective = (uint32_t)kept, .permitted = (uint32_t)kept },
		{ .effective = kept >> 32, .permitted = kept >> 32 },
	};

	return syscall(SYS_capset, &header, words) == 0;
}

/* Whether the capabilities came from the program's file, and not from the user who ran it. */
static bool privileges_are_borrowed(void)
{
	return getauxval(AT_SECURE) && geteuid() != 0;
}

int privileges_restrict(struct error *err)
{
	if (getuid() != geteuid() || getgid() != getegid())
		return fail(
			err, ERROR_CANNOT_PROFILE,
			"will not run set-user-ID or set-group-ID: any user could read and write "
			"files as another. Use sudo, or setcap cap_bpf,cap_perfmon=ep.");
	if (privileges_are_borrowed() && !keep_only(read_sets().permitted & SAFE_TO_BORROW))
		return fail(err, ERROR_CANNOT_PROFILE,
			    "cannot give up file capabilities: %m. Remove them, and use sudo.");
	return 0;
}

bool privileges_drop(void)
{
	return geteuid() == 0 || keep_only(0);
}

bool privileges_held(uint64_t capabilities)
{
	return (read_sets().effective & capabilities) == capabilities;
}

char *privileges_lacking(uint64_t capabilities)
{
	uint64_t left = capabilities & ~read_sets().effective;
	char *list = NULL;

	for (size_t i = 0; i < ARRAY_LEN(uses); i++) {
		if (!(left & uses[i].bit))
			continue;

		AUTO_FREE char *before = list;

		left &= ~uses[i].bit;
		list = before ? xasprintf("%s%s%s", before, left ? ", " : " and ", uses[i].name)
			      : xstrdup(uses[i].name);
	}
	return list;
}

void privileges_list(struct feature_report *report)
{
	for (size_t i = 0; i < ARRAY_LEN(uses); i++)
		*vec_push(&report->capabilities) = (struct capability){
			.name = uses[i].name,
			.gives = uses[i].gives,
			.held = privileges_held(uses[i].bit),
			.refused = privileges_are_borrowed() && !(uses[i].bit & SAFE_TO_BORROW),
		};
}
