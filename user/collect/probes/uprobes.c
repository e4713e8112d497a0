#include "collect/probes/uprobes.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collect/kernel/loader.h"
#include "collect/kernel/privileges.h"
#include "util/alloc.h"

/* BPF_TRACE_UPROBE_MULTI and its part of union bpf_attr, which headers before Linux 6.6 lack. */
#define ATTACH_UPROBE_MULTI ((enum bpf_attach_type)48)

struct multi_link_attr {
	uint32_t program_fd, target_fd, attach_type, link_flags;
	uint64_t path, offsets, semaphore_offsets, cookies;
	uint32_t count, flags, pid, padding;
};

static int create_multi_link(int program_fd, const char *path, const uprobe_vec *probes, pid_t pid)
{
	AUTO_FREE uint64_t *offsets = xcalloc(probes->len, sizeof(*offsets));
	AUTO_FREE uint64_t *semaphores = xcalloc(probes->len, sizeof(*semaphores));
	AUTO_FREE uint64_t *cookies = xcalloc(probes->len, sizeof(*cookies));
	struct multi_link_attr attr = {
		.program_fd = program_fd,
		.attach_type = ATTACH_UPROBE_MULTI,
		.path = (uintptr_t)path,
		.offsets = (uintptr_t)offsets,
		.semaphore_offsets = (uintptr_t)semaphores,
		.cookies = (uintptr_t)cookies,
		.count = probes->len,
		.pid = pid,
	};
	int fd;

	for (size_t i = 0; i < probes->len; i++) {
		offsets[i] = probes->items[i].offset;
		semaphores[i] = probes->items[i].semaphore_offset;
		cookies[i] = probes->items[i].cookie;
	}
	fd = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &attr, sizeof(attr));
	return fd < 0 ? -errno : fd;
}

/*
 * A kernel that knows these links refuses a directory with EBADF. Their PID filter at first missed
 * a process's other threads; the same series of fixes made a negative PID fail with EINVAL.
 */
bool uprobes_multi_works(void)
{
	AUTO_CLOSE int program = programs_load_empty(BPF_PROG_TYPE_KPROBE, ATTACH_UPROBE_MULTI);
	struct uprobe probe = { 0 };
	const uprobe_vec probes = { .items = &probe, .len = 1 };

	return program >= 0 && create_multi_link(program, "/", &probes, 0) == -EBADF &&
	       create_multi_link(program, "/", &probes, -1) == -EINVAL;
}

bool uprobes_prepare(struct bpf_program *program)
{
	bool multi = !feature_is_disabled("uprobe_multi") && uprobes_multi_works();

	if (multi)
		bpf_program__set_expected_attach_type(program, ATTACH_UPROBE_MULTI);
	return multi;
}

static int attach_singly(struct links *links, const struct bpf_program *program, const char *path,
			 const uprobe_vec *probes, pid_t pid)
{
	for (size_t i = 0; i < probes->len; i++) {
		const struct uprobe *probe = &probes->items[i];
		LIBBPF_OPTS(bpf_uprobe_opts, options, .ref_ctr_offset = probe->semaphore_offset,
			    .bpf_cookie = probe->cookie);
		struct bpf_link *link = bpf_program__attach_uprobe_opts(program, pid, path,
									probe->offset, &options);

		if (!link)
			return -errno;
		*vec_push(&links->singles) = link;
	}
	return 0;
}

int uprobes_attach(struct links *links, const struct bpf_program *program, int file_fd,
		   const uprobe_vec *probes, pid_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/thread-self/fd/%d", file_fd);
	int fd;

	if (bpf_program__expected_attach_type(program) != ATTACH_UPROBE_MULTI)
		return attach_singly(links, program, path, probes, pid);
	fd = create_multi_link(bpf_program__fd(program), path, probes,
			       pid == UPROBES_EVERY_PROCESS ? 0 : pid);
	if (fd < 0)
		return fd;
	*vec_push(&links->multi_fds) = fd;
	return 0;
}

bool uprobes_want_admin(int result)
{
	return (result == -EACCES || result == -EPERM) && !privileges_held(CAPABILITY(SYS_ADMIN));
}

void links_close(struct links *links)
{
	vec_for_each(fd, &links->multi_fds)
		close(*fd);
	vec_for_each(link, &links->singles)
		bpf_link__destroy(*link);
	vec_free(&links->multi_fds);
	vec_free(&links->singles);
}
