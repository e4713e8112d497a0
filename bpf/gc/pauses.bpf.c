/* Collector pauses: the time between two USDT markers on one thread. */
#include "bpf/gc/types.h"
#include "bpf/task/thread.h"

struct pauser {
	__u64 process, thread;
};

HASH_MAP(struct pauser, struct pause_event, 4096) open_pauses SEC(".maps");
RING_BUFFER(256 * 1024) pause_events SEC(".maps");

__u64 lost_pauses = 0;

static __always_inline __u64 first_argument(struct pt_regs *regs, union pause_cookie cookie)
{
	__u64 value = 0;

	if (cookie.argument == PAUSE_ARGUMENT_CONSTANT)
		return cookie.number;
	bpf_probe_read_kernel(&value, sizeof(value), (__u64 *)regs + cookie.register_word);
	return cookie.argument == PAUSE_ARGUMENT_MEMORY ? user_word(value + cookie.number) : value;
}

static __always_inline void end_pause(const struct pauser *pauser, __u32 pid)
{
	struct pause_event *pause = bpf_map_lookup_elem(&open_pauses, pauser);

	if (!pause)
		return;
	if (pause->start_ns) {
		pause->ns = in_window_ns(pause->start_ns, bpf_ktime_get_ns());
		pause->start_ns = max_u64(pause->start_ns, window.start_ns);
		pause->pid = pid;
	}
	if (pause->ns && bpf_ringbuf_output(&pause_events, pause, sizeof(*pause), BPF_RB_NO_WAKEUP))
		atomic_add(&lost_pauses, 1);
	/* One operation of the JVM can collect more than once. */
	if (pause->name[0])
		pause->start_ns = pause->ns = 0;
	else
		bpf_map_delete_elem(&open_pauses, pauser);
}

SEC("?uprobe")
int pause_marker(struct pt_regs *regs)
{
	struct thread *thread = current_thread();

	if (!thread)
		return 0;

	union pause_cookie cookie = { .word = bpf_get_attach_cookie(regs) };
	struct pauser pauser = { thread->totals.process_id, thread->key };

	if (cookie.roles & PAUSE_DONE)
		end_pause(&pauser, pauser.process >> 32);
	if (!(cookie.roles & (PAUSE_START | PAUSE_NAME)))
		return 0;

	struct pause_event *pause = lookup_or_create(&open_pauses, &pauser);

	if (!pause) {
		if (cookie.roles & PAUSE_START)
			atomic_add(&lost_pauses, 1);
		return 0;
	}
	if (cookie.roles & PAUSE_NAME) {
		bpf_probe_read_user_str(pause->name, sizeof(pause->name),
					(void *)first_argument(regs, cookie));
		return 0;
	}
	pause->number = cookie.roles & PAUSE_NUMBER ? first_argument(regs, cookie) : -1;
	pause->start_ns = bpf_ktime_get_ns();
	return 0;
}
