/* When a thread's service is in a burst, and how its runtime tells one task from another. */
#include "bpf/stack/user_frame.h"
#include "bpf/trace/trace.h"
#include "bpf/task/call.h"

const volatile struct trace_settings trace_settings = {};

struct trace_control trace_control SEC(".bss");
struct trace_gate trace_gates[TRACE_GATES] SEC(".bss");

struct service_name {
	__u64 words[NAME_SIZE / sizeof(__u64)];
};

MAP(LRU_HASH, __u32, struct service_name, 1024) service_names SEC(".maps");

static __always_inline void find_service(struct thread_trace *trace, struct task_struct *task)
{
	struct service_name name;

	BPF_CORE_READ_INTO(&name, task, group_leader, comm);
	__u32 service = mix(mix(name.words[0], name.words[1]), (__u64)BPF_CORE_READ(task, cgroups));

	if (service != trace->service && !bpf_map_lookup_elem(&service_names, &service))
		bpf_map_update_elem(&service_names, &service, &name, BPF_NOEXIST);
	trace->service = service;
}

/* A saturated loop never sleeps in its poll, but it then holds several requests at once. */
static __always_inline bool is_python_loop(const struct thread *thread)
{
	return thread->vm.known_as && thread->totals.requests_read &&
	       (thread->trace.context_at || thread->polled_ns || requests_held(thread) > 1);
}

/* Each of asyncio's tasks, and each of gevent's, runs in a context of its own. */
static __always_inline void find_tasks(struct thread *thread, struct task_struct *task)
{
	struct thread_trace *trace = &thread->trace;

	trace->runs_go = runs_go(task);
	const struct vm_config *vm =
		trace->runs_go || is_python_loop(thread) ? config_of(task) : NULL;

	trace->goroutine = (struct goroutine_layout){};
	trace->context_at = 0;
	if (vm && trace->runs_go)
		trace->goroutine = vm->goroutine;
	else if (vm && vm->walker == WALKER_PYTHON)
		trace->context_at = thread->vm.known_as + vm->python.at.thread_context;
	trace->has_tasks = trace->runs_go || trace->context_at;
}

/* Once in this many jiffies is enough for what rarely changes. */
#define LOOK_AROUND_BITS 4
#define HASTY_ONE_IN 50
#define LEAST_BILL_NS NS_PER_MS /* thousands of threads may share the gate */

int trace_look_at_gate(struct thread *thread)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!thread)
		return 0;
	struct thread_trace *trace = &thread->trace;
	__u32 jiffy = this_jiffy();
	__u64 cpu_ns = task->se.sum_exec_runtime;
	bool looks_around = (jiffy ^ trace->jiffy) >> LOOK_AROUND_BITS;

	if (looks_around)
		find_service(trace, task);
	if (looks_around || (!trace->has_tasks && is_python_loop(thread)))
		find_tasks(thread, task);
	if (!trace_control.saw_splice && class_of_task(task) == CALL_SPLICE) {
		trace_control.saw_splice = true;
		trace_ring_doorbell();
	}
	struct trace_gate *gate = gate_of(trace);
	__u64 quarters = 4 * bpf_ringbuf_query(&trace_events, BPF_RB_AVAIL_DATA) /
			 bpf_ringbuf_query(&trace_events, BPF_RB_RING_SIZE);

	/* User space is late with its own choice, and so many events are over any budget. */
	if (quarters && gate->one_in <= 1 && !trace_settings.exact) {
		gate->one_in = gate->drawn_one_in[TIER_QUICK] = HASTY_ONE_IN;
		gate->is_fast = true;
	}
	__u32 one_in = gate->one_in ?: 1, slot = jiffy >> (gate->length_bits & 31);
	/* One in each period, at a place that no rhythm of the target's can follow. */
	bool in_burst = slot % one_in == mix(mix(0, slot / one_in), 1) % one_in &&
			(quarters < 3 || trace_settings.exact);

	if (!trace->billed_ns)
		trace->billed_ns = cpu_ns;
	if (cpu_ns - trace->billed_ns >= LEAST_BILL_NS) {
		atomic_add(&gate->cpu_ns, cpu_ns - trace->billed_ns);
		trace->billed_ns = cpu_ns;
	}
	trace->jiffy = window_is_open() ? jiffy : jiffy - 1;
	trace->looks_at_each = gate->pipelines || (trace->has_tasks && !gate->is_fast);
	trace->copies_later &= gate->is_fast;
	trace->burst = one_in > 1 ? slot : 0;
	trace->weight = in_burst && window_is_open() ? one_in : 0;
	return 0;
}

/* On its thread's own stack, the runtime still works for the goroutine that it came from. */
static __always_inline __u64 goroutine_id(struct thread_trace *trace, __u64 goroutine)
{
	const struct goroutine_layout *at = &trace->goroutine;
	__u64 id = user_word(goroutine + at->id);

	if (!id) {
		goroutine = user_word(user_word(goroutine + at->machine) + at->machine_current);
		id = user_word(goroutine + at->id);
	}
	trace->goroutine_at = goroutine;
	return id;
}

__u64 trace_task(struct thread *thread)
{
	if (!thread)
		return 0;
	struct thread_trace *trace = &thread->trace;

	if (!trace->runs_go)
		return trace->context_at ? user_word(trace->context_at) : 0;
	const struct pt_regs *regs = user_registers(bpf_get_current_task_btf());
	__u64 goroutine = GOROUTINE_REGISTER(regs);

	return trace->goroutine.id ? goroutine_id(trace, goroutine) : goroutine;
}
