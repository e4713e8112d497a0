/* A wait in io_uring_enter can be for anything. The request whose completion ends it tells. */
#include "bpf/offcpu/uring.h"

#include "bpf/offcpu/objects.h"
#include "bpf/task/call.h"

static __always_inline __u32 submissions_of(struct io_ring_ctx *ring)
{
	return BPF_CORE_READ(ring, rings, sq.tail);
}

int note_ring(struct thread *thread, __u64 file)
{
	if (!thread || !bpf_core_field_exists(struct io_ring_ctx, rings))
		return 0;

	struct io_ring_ctx *ring = BPF_CORE_READ((struct file *)file, private_data);

	thread->wait.ring = (__u64)ring;
	thread->submissions = submissions_of(ring);
	return 0;
}

/* A worker completes one request; the polling thread a list, of which the first stands for all. */
static __always_inline struct io_kiocb *being_completed(struct task_struct *task,
							struct io_ring_ctx *ring)
{
	struct io_worker *worker = BPF_CORE_READ(task, worker_private);

	if (worker)
		return (void *)BPF_CORE_READ(worker, cur_work) -
		       bpf_core_field_offset(struct io_kiocb, work);
	return (void *)BPF_CORE_READ(ring, submit_state.compl_reqs.first) -
	       bpf_core_field_offset(struct io_kiocb, comp_list);
}

int learn_from_ring(struct thread *woken)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!woken || !(task->flags & PF_IO_WORKER) ||
	    !bpf_core_field_exists(struct io_kiocb, comp_list) ||
	    !bpf_core_field_exists(struct io_worker, cur_work) ||
	    !bpf_core_field_exists(struct io_ring_ctx, submit_state.compl_reqs.first))
		return false;

	struct io_ring_ctx *ring = (void *)woken->wait.ring;
	struct io_kiocb *request = being_completed(task, ring);
	struct file *file = BPF_CORE_READ(request, file);
	__u32 type = file_type(file);

	/* A request that another thread made during the wait does not explain all of it. */
	if (BPF_CORE_READ(request, ctx) != ring || (type != S_IFREG && type != S_IFBLK) ||
	    submissions_of(ring) != woken->submissions)
		return false;
	woken->wait.reason = WAIT_DISK;
	woken->wait.role = has_request(woken) ? ROLE_ON_PATH : ROLE_ASIDE;
	woken->wait.parks = false;
	woken->wait.object_kind = OBJECT_FILE;
	woken->wait.object = file_key(file);
	woken->wait.file = (__u64)file;
	return true;
}
