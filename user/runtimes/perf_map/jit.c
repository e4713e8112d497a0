#include "runtimes/perf_map/jit.h"

#include <errno.h>
#include <string.h>

#include "binary/elf/regular_file.h"
#include "collect/kernel/privileges.h"
#include "collect/kernel/procfs.h"
#include "util/alloc.h"
#include "util/units.h"

#define LOOK_EVERY_NS (100 * NS_PER_MS)

static const struct {
	const char *program, *advice;
} runtimes[] = {
	{ "node", "Start it with node --perf-basic-prof --interpreted-frames-native-stack." },
	{ "java", "Run jcmd PID Compiler.perfmap once it is warm, and start it with "
		  "-XX:+PreserveFramePointer for whole stacks." },
	{ "python", "Start Python 3.12 or later with -X perf." },
	{ "dotnet", "Start it with DOTNET_PerfMapEnabled=1." },
	{ "beam", "Start it with +JPperf true." },
	{ "ruby", "Start it with --yjit-perf." },
};

struct jit *jit_create(pid_t pid, int root_fd)
{
	struct jit *jit = xcalloc(1, sizeof(*jit));

	*jit = (struct jit){ pid, procfs_own_pid(pid), procfs_program(pid), root_fd, -ENOENT, 0 };
	return jit;
}

static void open_map(struct jit *jit)
{
	AUTO_FREE char *path = xasprintf("/tmp/perf-%d.map", jit->own_pid);
	int fd = regular_file_open_under(jit->root_fd, path);

	if (fd < 0 && jit->map_fd >= 0)
		return;
	release_fd(&jit->map_fd);
	jit->map_fd = fd;
}

void jit_keep_map(struct jit *jit, uint64_t now_ns)
{
	if (jit->map_fd >= 0 || now_ns < jit->looked_ns + LOOK_EVERY_NS)
		return;
	jit->looked_ns = now_ns;
	open_map(jit);
}

static const char *advice_for(const char *program)
{
	for (size_t i = 0; i < ARRAY_LEN(runtimes); i++)
		if (!strncmp(program, runtimes[i].program, strlen(runtimes[i].program)))
			return runtimes[i].advice;
	return "Have its runtime write that perf map.";
}

void jit_resolve(struct jit *jit, struct address_name *names, size_t count, bool advise,
		 struct profile *profile)
{
	open_map(jit); /* again, since jcmd writes a new file each time */

	uint64_t needed = jit->root_fd < 0 ? CAPABILITY(SYS_PTRACE) : 0;
	AUTO_FREE char *lacking =
		privileges_lacking(jit->map_fd == -EACCES ? CAPABILITY(DAC_READ_SEARCH) : needed);

	if (jit->map_fd >= 0)
		jit_map_resolve(jit->map_fd, names, count);
	else if (advise && lacking)
		profile_note(profile,
			     "The [jit] frames of pid %d have no names: looking for them needs %s.",
			     jit->pid, lacking);
	else if (advise)
		profile_note(profile,
			     "The JIT code of %s (pid %d) has no names: /tmp/perf-%d.map %s. %s",
			     jit->name, jit->pid, jit->own_pid,
			     jit->map_fd == -ENOEXEC ? "is not a regular file" : "is missing",
			     advice_for(jit->name));
}

void jit_free(struct jit *jit)
{
	release_fd(&jit->map_fd);
	free(jit->name);
	free(jit);
}
