#include "collect/probes/keeper.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collect/probes/keeper_process.h"
#include "util/alloc.h"
#include "util/clock.h"

#define RENEW_EVERY_NS (KEEPER_STANDING_NS / 4)

/* What is started meanwhile takes no signals: they are for the thread that runs the window. */
static sigset_t block_signals(void)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	return before;
}

static int spawn(struct keeper *keeper)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return -errno;

	sigset_t before = block_signals();
	pid_t pid = fork();
	int result = pid < 0 ? -errno : 0;

	if (!pid)
		keeper_process_run(keeper->bpf, keeper->lease, ends[1]);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	close(ends[1]);
	if (result) {
		close(ends[0]);
		return result;
	}
	keeper->pid = pid;
	keeper->socket = ends[0];
	return 0;
}

static void reap(struct keeper *keeper, int options)
{
	if (!keeper->pid || !TEMP_FAILURE_RETRY(waitpid(keeper->pid, NULL, options)))
		return;
	close(keeper->socket);
	keeper->pid = 0;
	keeper->lease->holders = 0;
	lease_end(keeper->lease, MIN(monotonic_ns(), keeper->lease->until_ns));
}

bool keeper_is_free(struct keeper *keeper)
{
	reap(keeper, WNOHANG);
	return !keeper->leased && (!keeper->pid || !keeper->lease->holders);
}

int keeper_lease(struct keeper *keeper, struct perfbpf_bpf *bpf, uint64_t term_ns)
{
	void *shared = keeper->lease
			       ?: mmap(NULL, sizeof(struct lease), PROT_READ | PROT_WRITE,
				       MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (shared == MAP_FAILED)
		return -errno;
	keeper->bpf = bpf;
	keeper->lease = shared;

	int result = keeper->pid ? 0 : spawn(keeper);

	if (result)
		return result;
	keeper->lease->ended_by_tracer = false;
	keeper->lease->ended_ns = 0;
	keeper->lease->until_ns = monotonic_ns() + term_ns;
	keeper->lease->active = keeper->leased = true;
	return 0;
}

bool keeper_renew(struct keeper *keeper, uint64_t term_ns)
{
	uint64_t now_ns = monotonic_ns();

	if (!lease_is_running(keeper->lease, now_ns))
		return false;
	if (atomic_exchange(&keeper->lease->until_ns, now_ns + term_ns) > now_ns + term_ns) {
		const enum keeper_message word = KEEPER_LEASE_SHORTENED;

		send(keeper->socket, &word, sizeof(word), MSG_NOSIGNAL | MSG_DONTWAIT);
	}
	return true;
}

int keeper_alarms_fd(const struct keeper *keeper)
{
	return keeper->leased && keeper->lease->active && keeper->lease->has_uprobes
		       ? bpf_map__fd(keeper->bpf->maps.tracer_alarms)
		       : -1;
}

void keeper_yield_to_tracer(struct keeper *keeper)
{
	if (keeper->leased && lease_is_running(keeper->lease, monotonic_ns()))
		lease_yield_to_tracer(keeper->lease);
}

/* In a thread of its own, so that a perfbpf that is merely busy loses nothing. */
static void *keep_renewing(void *context)
{
	struct keeper *keeper = context;

	while (lease_wait(keeper->lease, RENEW_EVERY_NS))
		keeper_renew(keeper, KEEPER_STANDING_NS);
	return NULL;
}

int keeper_lease_standing(struct keeper *keeper, struct perfbpf_bpf *bpf)
{
	int result = keeper_lease(keeper, bpf, KEEPER_STANDING_NS);

	if (result)
		return result;

	sigset_t before = block_signals();

	result = -pthread_create(&keeper->renewer, NULL, keep_renewing, keeper);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	keeper->renewing = !result;
	if (result)
		keeper_release(keeper);
	return result;
}

static int submit_request(const struct keeper *keeper, int file_fd)
{
	union descriptor_message control = { .header = { .cmsg_len = CMSG_LEN(sizeof(int)),
							 .cmsg_level = SOL_SOCKET,
							 .cmsg_type = SCM_RIGHTS } };
	enum keeper_message word = KEEPER_ATTACH;
	int result;
	struct msghdr message = { .msg_iov = &(struct iovec){ &word, sizeof(word) },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = file_fd < 0 ? 0 : sizeof(control) };

	memcpy(CMSG_DATA(&control.header), &file_fd, sizeof(file_fd));
	if (!keeper->pid ||
	    TEMP_FAILURE_RETRY(sendmsg(keeper->socket, &message, MSG_NOSIGNAL)) < 0 ||
	    TEMP_FAILURE_RETRY(recv(keeper->socket, &result, sizeof(result), 0)) <= 0) {
		lease_end(keeper->lease, monotonic_ns());
		return KEEPER_DECLINED;
	}
	return result;
}

int keeper_attach_uprobes(struct keeper *keeper, const struct bpf_program *program, int file_fd,
			  const uprobe_vec *probes, pid_t pid)
{
	struct link_request *request = &keeper->lease->request;

	if (probes->len > LEASE_MOST_UPROBES)
		return -E2BIG;
	keeper->lease->has_uprobes = true;
	request->uprobe_program = program;
	request->pid = pid;
	request->uprobe_count = probes->len;
	for (size_t i = 0; i < probes->len; i++)
		request->uprobes[i] = probes->items[i];
	return submit_request(keeper, file_fd);
}

int keeper_attach_tracepoints(struct keeper *keeper, const struct bpf_program *first,
			      const struct bpf_program *second)
{
	struct link_request *request = &keeper->lease->request;

	request->uprobe_program = NULL;
	request->tracepoints[0] = first;
	request->tracepoints[1] = second;
	return submit_request(keeper, -1);
}

struct lease_loss keeper_loss(struct keeper *keeper)
{
	reap(keeper, WNOHANG);
	if (!keeper->leased || lease_is_running(keeper->lease, monotonic_ns()))
		return (struct lease_loss){ 0 };
	return (struct lease_loss){ keeper->lease->ended_ns, keeper->lease->ended_by_tracer };
}

void keeper_release(struct keeper *keeper)
{
	if (keeper->leased)
		lease_end(keeper->lease, monotonic_ns());
	if (keeper->renewing)
		pthread_join(keeper->renewer, NULL);
	keeper->leased = keeper->renewing = false;
}

void keeper_close(struct keeper *keeper)
{
	keeper_release(keeper);
	if (keeper->pid)
		shutdown(keeper->socket, SHUT_RDWR);
	reap(keeper, 0);
	if (keeper->lease)
		munmap(keeper->lease, sizeof(struct lease));
	keeper->lease = NULL;
}
