#include "collect/probes/keeper_process.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "collect/cgroups/mounts.h"
#include "collect/probes/tracers.h"
#include "util/alloc.h"
#include "util/clock.h"

/* How long after the end of its lease a keeper may still have links, before it is killed. */
#define GRACE_NS (5 * NS_PER_MS)
#define LOOK_EVERY_NS (KEEPER_STANDING_NS / 2)
#define HOLDER_STACK_BYTES (256 * 1024)

struct keeper_process {
	struct perfbpf_bpf *bpf;
	struct lease *lease;
	int socket, alarms;
	int file_fd; /* of the request in hand */
	sem_t request_taken;
	uint64_t reported_cpu_ns;

	pthread_mutex_t lock; /* for what follows */
	timer_t killer;
	unsigned int open_holders; /* those that have not begun to close their links */
};

/*
 * SIGKILL reaches a process that is stopped, or frozen by cgroup v2, and its links go with it. Even
 * with none open the timer runs, for a holder that is stopped on its way into close().
 */
static void arm_killer(struct keeper_process *keeper, int more_holders)
{
	pthread_mutex_lock(&keeper->lock);
	keeper->open_holders += more_holders;

	uint64_t at_ns = keeper->open_holders ? keeper->lease->until_ns + GRACE_NS
					      : monotonic_ns() + KEEPER_STANDING_NS;

	timer_settime(keeper->killer, TIMER_ABSTIME,
		      &(struct itimerspec){ .it_value = timespec_of(at_ns) }, NULL);
	pthread_mutex_unlock(&keeper->lock);
}

static int attach(struct link_request *request, int file_fd, struct links *links)
{
	const uprobe_vec probes = { .items = request->uprobes, .len = request->uprobe_count };

	if (request->uprobe_program)
		return uprobes_attach(links, request->uprobe_program, file_fd, &probes,
				      request->pid);
	for (int i = 0; i < LEASE_MOST_TRACEPOINTS && request->tracepoints[i]; i++) {
		struct bpf_link *link = bpf_program__attach(request->tracepoints[i]);

		if (!link)
			return -errno;
		*vec_push(&links->singles) = link;
	}
	return 0;
}

/* NULL for tracepoints, which take no lock of the target's. */
static struct probe_change_times *begin_change(const struct keeper_process *keeper, bool of_uprobes)
{
	struct own_stalls *stalls = &keeper->bpf->bss->own_stalls;

	if (!of_uprobes)
		return NULL;

	uint64_t index = __sync_fetch_and_add(&stalls->changes_begun, 1);
	struct probe_change_times *change = &stalls->changes[index % PROBE_CHANGES];

	*change =
		(struct probe_change_times){ .from_ns = monotonic_ns(), .cpu_ns = thread_cpu_ns() };
	return change;
}

static void end_change(const struct keeper_process *keeper, struct probe_change_times *change)
{
	if (!change)
		return;
	change->cpu_ns = thread_cpu_ns() - change->cpu_ns;
	__sync_fetch_and_add(&keeper->bpf->bss->own_stalls.changes_cpu_ns, change->cpu_ns);
	__atomic_store_n(&change->to_ns, monotonic_ns(), __ATOMIC_RELEASE);
}

static void answer(const struct keeper_process *keeper, int result)
{
	send(keeper->socket, &result, sizeof(result), MSG_NOSIGNAL);
}

/*
 * Closing a link can block for 100 ms after its probes have gone. So each request has a thread,
 * with a table of descriptors of its own: they all close at once, also when the keeper is killed.
 */
static void *hold(void *context)
{
	struct keeper_process *keeper = context;
	int result = close_range(~0U, ~0U, CLOSE_RANGE_UNSHARE) ? -errno : 0;
	int file_fd = keeper->file_fd;
	bool of_uprobes = keeper->lease->request.uprobe_program;
	struct links links = { 0 };

	sem_post(&keeper->request_taken);

	struct probe_change_times *change = begin_change(keeper, of_uprobes);

	result = result ?: attach(&keeper->lease->request, file_fd, &links);
	end_change(keeper, change);
	answer(keeper, result);
	while (!result && lease_wait(keeper->lease, NEVER_NS))
		;
	arm_killer(keeper, -1);
	change = begin_change(keeper, of_uprobes);
	links_close(&links);
	end_change(keeper, change);
	keeper->lease->holders--;
	return NULL;
}

static int start_holder(struct keeper_process *keeper)
{
	pthread_attr_t attributes;
	pthread_t holder;

	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, HOLDER_STACK_BYTES);
	keeper->lease->holders++;
	arm_killer(keeper, 1);

	int result = -pthread_create(&holder, &attributes, hold, keeper);

	pthread_attr_destroy(&attributes);
	if (!result)
		return TEMP_FAILURE_RETRY(sem_wait(&keeper->request_taken));
	keeper->lease->holders--;
	arm_killer(keeper, -1);
	return result;
}

static void enforce_lease(struct keeper_process *keeper)
{
	struct lease *lease = keeper->lease;
	struct pollfd alarm = { .fd = keeper->alarms, .events = POLLIN };

	if (lease_is_running(lease, monotonic_ns()) && lease->has_uprobes &&
	    (poll(&alarm, 1, 0) > 0 || tracers_attached(keeper->bpf)))
		lease_yield_to_tracer(lease);
}

static void take_request(struct keeper_process *keeper)
{
	union descriptor_message control = { 0 };
	enum keeper_message word;
	struct msghdr message = { .msg_iov = &(struct iovec){ &word, sizeof(word) },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };

	if (recvmsg(keeper->socket, &message, 0) <= 0)
		_exit(0);
	if (word == KEEPER_LEASE_SHORTENED)
		return;
	keeper->file_fd = -1;
	if (message.msg_controllen)
		memcpy(&keeper->file_fd, CMSG_DATA(&control.header), sizeof(int));
	enforce_lease(keeper);

	int result = keeper->lease->active ? start_holder(keeper) : KEEPER_DECLINED;

	if (result)
		answer(keeper, result);
	release_fd(&keeper->file_fd);
}

static bool is_needed(const struct keeper_process *keeper, int fd)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, keeper->bpf->obj)
		if (bpf_program__fd(program) == fd)
			return true;
	return fd == keeper->socket || fd == keeper->alarms;
}

/* A copy would keep perfbpf's own links attached, and its pipes open. */
static void close_inherited(const struct keeper_process *keeper)
{
	struct bpf_program *program;
	int highest = MAX(keeper->socket, keeper->alarms);

	bpf_object__for_each_program(program, keeper->bpf->obj)
		highest = MAX(highest, bpf_program__fd(program));
	closefrom(highest + 1);
	for (int fd = 0; fd < highest; fd++)
		if (!is_needed(keeper, fd))
			close(fd);
}

/* Not even SIGKILL ends a task that cgroup v1 has frozen. This hierarchy sets no limits. */
static void leave_freezer(void)
{
	AUTO_PLACES cgroup_place_vec places = cgroup_places_of(0);
	const struct cgroup_place *place = cgroup_place_for(&places, "freezer");

	if (!place || strcmp(place->controllers, "freezer") != 0 || !strcmp(place->path, "/"))
		return;

	AUTO_MOUNTS cgroup_mount_vec mounts = cgroup_mounts_read();

	vec_for_each(mount, &mounts) {
		AUTO_FREE char *path = xasprintf("%s/cgroup.procs", mount->folder);
		AUTO_FCLOSE FILE *members =
			mount->hierarchy == place->hierarchy ? fopen(path, "we") : NULL;

		if (members)
			fputs("0", members);
	}
}

static void report_cpu(struct keeper_process *keeper)
{
	uint64_t cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);

	__sync_fetch_and_add(&keeper->bpf->bss->task_control.keepers_cpu_ns,
			     cpu_ns - keeper->reported_cpu_ns);
	keeper->reported_cpu_ns = cpu_ns;
}

static void wait_for_work(struct keeper_process *keeper)
{
	bool active = keeper->lease->active;
	struct pollfd events[] = {
		{ .fd = keeper->socket, .events = POLLIN },
		{ .fd = active && keeper->lease->has_uprobes ? keeper->alarms : -1,
		  .events = POLLIN },
	};
	uint64_t now_ns = monotonic_ns(), until_ns = active ? keeper->lease->until_ns : NEVER_NS;
	struct timespec timeout = timespec_of(MIN(MAX(until_ns, now_ns) - now_ns, LOOK_EVERY_NS));

	ppoll(events, ARRAY_LEN(events), &timeout, NULL);
	if (events[0].revents)
		take_request(keeper);
}

void keeper_process_run(struct perfbpf_bpf *bpf, struct lease *lease, int socket)
{
	struct keeper_process keeper = { bpf, lease, socket, bpf_map__fd(bpf->maps.tracer_alarms),
					 .lock = PTHREAD_MUTEX_INITIALIZER };
	struct sigevent death = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL };

	prctl(PR_SET_NAME, "perfbpf-keeper");
	setpgid(0, 0); /* out of the reach of Ctrl-Z */
	close_inherited(&keeper);
	/* The target pays until the links are closed, so that must not wait its turn for a CPU. */
	sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 });
	leave_freezer();
	sem_init(&keeper.request_taken, 0, 0);
	if (timer_create(CLOCK_MONOTONIC, &death, &keeper.killer))
		_exit(1);
	for (;;) {
		arm_killer(&keeper, 0);
		wait_for_work(&keeper);
		enforce_lease(&keeper);
		report_cpu(&keeper);
	}
}
