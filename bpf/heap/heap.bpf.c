/*
 * Counts allocations by call site, and with `live` keeps each block until it is freed. A result is
 * read at the allocator's own `ret`: a return probe would rewrite the target's stack.
 */
#include "bpf/heap/heap.h"

#include "bpf/base/buckets.h"
#include "bpf/stack/snapshot.h"
#include "bpf/stack/user_frame.h"
#include "bpf/trace/trace.h"

const volatile bool track_blocks = false;
struct heap_burst heap_burst SEC(".bss");

#define MAX_WRAPPERS 32 /* a debug build of Rust's format! has 20 */
#define MAP_ANONYMOUS 0x20
#define ADDRESS_BITS 48
#define ABSURD_BYTES (1ULL << 47) /* such a call fails */

/* User space gives it its size. */
HASH_MAP(struct call_key, struct call_rule, 1) call_rules SEC(".maps");
HASH_MAP(__u64, struct site_counts, 32768) heap_sites SEC(".maps");

/* User space gives it its size when it is needed. */
HASH_MAP(__u64, struct live_block, 1) live_blocks SEC(".maps");

/* Returns whether the block was known. */
__global int release_block(__u64 process_id, __u64 address)
{
	__u64 key = mix(mix(0, process_id), address);
	const struct live_block *found =
		address && track_blocks ? bpf_map_lookup_elem(&live_blocks, &key) : NULL;

	if (!found)
		return 0;

	struct live_block block = *found;
	struct site_counts *site = bpf_map_lookup_elem(&heap_sites, &block.site);

	if (!bpf_map_delete_elem(&live_blocks, &key) && site)
		atomic_add(&site->live_bytes, -block.bytes);
	return 1;
}

/* `delete` passes its block on to `free`, which must not count again. */
static __always_inline void note_free(struct thread *thread, __u64 address)
{
	if (!address || !track_blocks)
		return;
	if (!release_block(thread->totals.process_id, address) && address != thread->last_freed)
		tally(TALLY_HEAP_OLDER_FREED, 1);
	thread->last_freed = address;
}

static __always_inline void keep_block(struct thread *thread, const struct pt_regs *regs)
{
	struct allocation *call = &thread->allocation;
	__u64 address = PT_REGS_RC(regs), process_id = thread->totals.process_id;

	if (!call->awaits_result || regs->sp != call->entry_sp)
		return;
	call->awaits_result = false;
	if (call->result_at)
		address = (__u32)address ? 0 : user_word(call->result_at);

	struct live_block block = { call->site, call->bytes, bpf_ktime_get_ns(), process_id,
				    address ^ (__u64)thread->totals.pid << ADDRESS_BITS };
	struct site_counts *site = bpf_map_lookup_elem(&heap_sites, &block.site);
	__u64 key = mix(mix(0, process_id), address);

	if (!address || !site)
		return;
	release_block(process_id, address); /* one that was freed by a way that has no probe */
	if (bpf_map_update_elem(&live_blocks, &key, &block, BPF_NOEXIST)) {
		count_loss(LOSS_LIVE_BLOCKS, 1);
		return;
	}
	atomic_add(&site->live_bytes, block.bytes);
	site->peak_bytes = max_u64(site->peak_bytes, site->live_bytes);
}

struct caller {
	__u64 return_address, sp, bp;
	__u64 library_path; /* a hash of the calls inside a standard library, or 0 */
};

/* Returns whether the caller was a wrapper, and is now its caller in turn. */
__global int step_out(struct caller *caller)
{
	if (!caller)
		return false;

	struct call_key key = { user_word(caller->return_address - sizeof(__u64)),
				caller->return_address & CALL_KEY_PAGE_MASK };
	const struct call_rule *rule = bpf_map_lookup_elem(&call_rules, &key);

	if (!rule)
		return false;
	if (rule->internal) {
		caller->return_address = 0;
		return false;
	}
	if (rule->in_library)
		caller->library_path = mix(caller->library_path, caller->return_address);
	caller->sp = (rule->from_bp ? caller->bp : caller->sp) + rule->frame_bytes;
	if (rule->saved_bp_offset)
		caller->bp = user_word(caller->sp + rule->saved_bp_offset);
	caller->return_address =
		user_word(caller->sp + rule->return_address_offset) & CODE_ADDRESS_MASK;
	return true;
}

/* Moves past the known wrappers. The return address is 0 if the allocator has called itself. */
__global int find_site(struct caller *caller)
{
	for (int depth = 0; depth < MAX_WRAPPERS && step_out(caller); depth++)
		;
	return 0;
}

/* Returns how many calls the site has had, this one included. */
static __always_inline __u64 count_call(__u64 key, __u64 bytes, bool is_mmap, bool through_library)
{
	struct site_counts *site = entry_or_loss(&heap_sites, &key, LOSS_HEAP_SITES);
	__u64 size_class = bytes > 1 ? highest_bit(bytes - 1) + 1 : 0;

	if (!site)
		return 0;
	site->is_mmap = is_mmap;
	site->through_library = through_library;
	atomic_add(&site->bytes, bytes);
	atomic_add(&site->by_size[bounded(size_class, SIZE_CLASSES)], 1);
	return __sync_fetch_and_add(&site->count, 1) + 1;
}

static __always_inline __u64 bytes_asked(enum heap_call call, const __u64 args[4])
{
	if (call == HEAP_MALLOC)
		return args[0];
	if (call == HEAP_CALLOC)
		return args[0] * args[1];
	if (call == HEAP_REALLOCARRAY)
		return args[1] * args[2];
	return call == HEAP_POSIX_MEMALIGN ? args[2] : args[1];
}

SEC("?uprobe")
int on_heap_call(struct pt_regs *regs)
{
	struct thread *thread = current_thread();

	if (!thread || !window_is_open())
		return 0;
	tally(TALLY_HEAP_PROBES, 1);
	if (heap_burst.pid != HEAP_EVERY_PROCESS &&
	    (heap_burst.pid != thread->totals.pid || bpf_ktime_get_ns() >= heap_burst.until_ns))
		return 0;

	__u64 run = (__u64)heap_burst.number << 32 | (__u32)bpf_get_current_task_btf()->nvcsw;

	if (run != thread->heap_run)
		tally(TALLY_HEAP_RUNS, 1);
	thread->heap_run = run;

	union heap_cookie cookie = { .value = bpf_get_attach_cookie(regs) };
	__u64 args[4] = { PT_REGS_PARM1(regs), PT_REGS_PARM2(regs), PT_REGS_PARM3(regs),
			  PT_REGS_PARM4(regs) };
	bool resizes = cookie.call == HEAP_REALLOC || cookie.call == HEAP_REALLOCARRAY;
	bool is_mmap = cookie.call == HEAP_MMAP;

	if (cookie.in_c_library && !is_mmap)
		tally(TALLY_HEAP_C_LIBRARY, 1);
	if (cookie.call == HEAP_RETURN) {
		keep_block(thread, regs);
		return 0;
	}
	/* Before the allocator can give the address to another thread. */
	if (cookie.call == HEAP_FREE || resizes)
		note_free(thread, args[0]);

	__u64 bytes = bytes_asked(cookie.call, args), entry_sp = regs->sp + cookie.pushed_bytes;

	if (cookie.call == HEAP_FREE || (resizes && args[0] && !bytes) || bytes >= ABSURD_BYTES ||
	    (is_mmap && !(args[3] & MAP_ANONYMOUS)))
		return 0;

	struct caller caller = { return_address_of(regs, entry_sp), entry_sp + CALL_PUSHES_BYTES,
				 PT_REGS_FP(regs), 0 };

	if (cookie.frame_is_linked)
		caller.bp = user_word(caller.bp);
	if (!is_mmap)
		find_site(&caller);

	__u64 return_address = caller.return_address;
	struct allocation *last = &thread->allocation;
	__u64 result_at = cookie.call == HEAP_POSIX_MEMALIGN ? args[0] : 0;
	/* Forked workers have one layout, and so share their sites. */
	__u64 site = mix(mix(is_mmap, bpf_get_current_task_btf()->mm->start_code), return_address) ^
		     caller.library_path ^ vm_fingerprint(thread);
	bool is_tail_call = last->function != cookie.function && last->entry_sp == entry_sp &&
			    last->site == site && last->bytes == bytes;

	if (!return_address || is_tail_call)
		return 0;
	if (!is_mmap)
		*last = (struct allocation){ entry_sp,	      site,	   bytes, result_at,
					     cookie.function, track_blocks };

	__u64 count = count_call(site, bytes, is_mmap, caller.library_path);

	if (!is_mmap) {
		thread->totals.allocations++;
		thread->totals.allocated_bytes += bytes;
	}

	/* Several for each doubling where that is affordable, since endpoints can share a site. */
	__u32 step_bits = heap_burst.pid == HEAP_EVERY_PROCESS && trace_control.serves ? 3 : 0;

	if (!count || count & ((1ULL << highest_bit(count) >> step_bits ?: 1) - 1))
		return 0;

	struct snapshot_subject subject = subject_of(thread, SNAPSHOT_HEAP);

	subject.mark = trace_mark(thread);
	subject.site = site;
	subject.bytes = bytes;
	subject.address = return_address;
	subject.weight = count;
	/* Without room, a site's first call still sends its address, which names it. */
	subject.kernel_only = !ring_has_room();
	if (subject.kernel_only && count > 1)
		return 0;

	__u64 began_ns = bpf_ktime_get_ns();

	take_snapshot(regs, &subject, LOSS_HEAP_STACKS);
	return end_work(COST_HEAP_STACKS, began_ns);
}
