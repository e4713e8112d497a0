#include "runtimes/perf_map/jit.h"

#include <errno.h>

#include "binary/elf/regular_file.h"
#include "runtimes/perf_map/perf_map.h"
#include "runtimes/runtimes.h"
#include "util/alloc.h"
#include "util/prefix.h"
#include "util/units.h"

#define LOOK_EVERY_NS (100 * NS_PER_MS)

struct jit *jit_create(pid_t pid, pid_t own_pid, char *program, int root_fd)
{
	struct jit *jit = xcalloc(1, sizeof(*jit));

	*jit = (struct jit){ pid, own_pid, program, root_fd, -ENOENT, 0, false, false };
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

bool jit_resolve(struct jit *jit, struct address_name *names, size_t count)
{
	open_map(jit); /* again, since a runtime may write a new file each time */
	if (jit->map_fd >= 0)
		perf_map_resolve(jit->map_fd, names, count);
	return jit->map_fd >= 0;
}

static const char *advice_for(const char *program)
{
	runtimes_for_each(runtime)
		if (runtime->program && after_prefix(program, runtime->program))
			return runtime->perf_map_advice;
	return "Have its runtime write that perf map.";
}

void jit_advise(const struct jit *jit, struct profile *profile)
{
	profile_note(profile, "The JIT code of %s (pid %d) has no names: /tmp/perf-%d.map %s. %s",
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
