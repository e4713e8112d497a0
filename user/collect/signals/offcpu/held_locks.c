#include "collect/signals/offcpu/held_locks.h"

#include <inttypes.h>
#include <linux/futex.h>
#include <math.h>
#include <string.h>
#include <sys/syscall.h>

#include "collect/kernel/procfs.h"
#include "collect/signals/offcpu/owners.h"
#include "util/clock.h"

#define LONG_WAIT_NS (50 * NS_PER_MS)
#define LOOK_NS (300 * NS_PER_MS)
#define MAX_CYCLES 16
#define MAX_CYCLE_LENGTH 64

#define OUT_OF_TIME "there was no time to look for its holder"
#define CLOSED "perfbpf could not read the call that waits for it"
#define OWNER_GONE "the thread that it names as its holder is gone, or out of perfbpf's sight"
#define NO_PROCESS "no process that perfbpf can see has it"

struct holding {
	struct party party;
	bool shares; /* see struct file_owner */
};

typedef VEC(struct holding) holding_list;

/* A thread, and those that it waits for. */
struct node {
	struct party party;
	struct sleep_call call;
	bool asleep, on_path;
	holding_list holders;
	const char *why_unknown;
};

struct look {
	struct held_locks *locks;
	uint64_t deadline_ns;
	VEC(struct node *) nodes;
	VEC(struct node *) path;
	file_searches files;
};

void held_locks_begin_pass(struct held_locks *locks)
{
	locks->threads.len = 0;
	locks->looked = false;
}

void held_locks_take(struct held_locks *locks, const struct thread_report *report)
{
	struct party *party = vec_push(&locks->threads);

	*party = (struct party){ (pid_t)report->totals.pid, (pid_t)report->totals.tid,
				 .in_target = true, .moment = report->moment };
	memcpy(party->name, report->name, NAME_SIZE);
}

static const struct party *thread_of(const struct held_locks *locks, pid_t tid)
{
	return vec_find(party, &locks->threads, party->tid == tid);
}

static struct party named_party(const struct held_locks *locks, pid_t pid, pid_t tid)
{
	AUTO_FREE char *name = procfs_first_line(tid ?: pid, "comm");
	struct party party = { pid, tid,
			       .in_target = vec_find(each, &locks->threads, each->pid == pid) };

	snprintf(party.name, sizeof(party.name), "%s", name ?: "");
	return party;
}

/* Any thread of a process can release its lock on a file, so only a lone one is named. */
static struct party party_of_process(const struct held_locks *locks, pid_t pid)
{
	pid_t tid = procfs_number(pid, "status", "Threads") == 1 ? pid : 0;
	const struct party *known = tid ? thread_of(locks, tid) : NULL;

	return known ? *known : named_party(locks, pid, tid);
}

static bool is_private(const struct sleep_call *call)
{
	return call->args[1] & FUTEX_PRIVATE_FLAG;
}

/* `id` is one of the waiter's PID namespace. */
static void add_thread(const struct look *look, struct node *node, pid_t id)
{
	const struct party *waiter = &node->party;
	const struct party *owner =
		vec_find(each, &look->locks->threads,
			 each->moment.pid_namespace == waiter->moment.pid_namespace &&
				 ((pid_t)each->moment.inner_tid ?: each->tid) == id);
	bool can_be_outside = !owner && !waiter->moment.inner_tid && id > 0;
	pid_t pid = can_be_outside ? (pid_t)procfs_number(id, "status", "Tgid") : -1;

	if (owner)
		pid = owner->pid;
	if (pid <= 0 || (is_private(&node->call) && pid != waiter->pid))
		node->why_unknown = OWNER_GONE;
	else
		vec_push(&node->holders)->party =
			owner ? *owner : named_party(look->locks, pid, id);
}

static const struct party *joined_by(const struct look *look, const struct node *node)
{
	return vec_find(
		each, &look->locks->threads,
		each->pid == node->party.pid && each->moment.exit_word == node->call.args[0] &&
			(each->moment.inner_tid ?: (__u32)each->tid) == (__u32)node->call.args[2]);
}

/* Whether the pass found it in the very call that it is in now, and took that for a lock's. */
static bool waits_for_lock(const struct node *node)
{
	return node->party.moment.lock && node->asleep &&
	       node->party.moment.sleeps == (__u64)node->call.sleeps;
}

static pid_t construct_owner(const struct look *look, struct node *node)
{
	struct spaces *spaces = look->locks->spaces;
	const struct party *waiter = &node->party;
	struct vm *vm = spaces_vm(spaces, spaces_process(spaces, waiter->pid));

	node->why_unknown = NO_OWNER;
	if (!vm || !vm->image->runtime->reader->lock_owner)
		return 0;
	memory_cache_expire(vm->memory.cache);
	return vm->image->runtime->reader->lock_owner(
		vm, (pid_t)waiter->moment.inner_tid ?: waiter->tid, waiter->moment.construct,
		waiter->moment.vm_lock);
}

static void find_holders(struct look *look, struct node *node)
{
	AUTO_VEC file_owner_list owners = { 0 };
	const struct party *joined;
	pid_t id;

	if (waits_for_file_lock(&node->call)) {
		bool whole = file_owners(&node->call, &look->files, look->deadline_ns, &owners);

		node->why_unknown = whole ? NO_PROCESS : OUT_OF_TIME;
		vec_for_each(owner, &owners)
			*vec_push(&node->holders) =
				(struct holding){ party_of_process(look->locks, owner->pid),
						  owner->shares };
	} else if (waits_for_lock(node) && node->party.moment.construct) {
		if ((id = construct_owner(look, node)))
			add_thread(look, node, id);
	} else if (waits_for_lock(node)) {
		if ((id = futex_owner(&node->call, &node->why_unknown)))
			add_thread(look, node, id);
	} else if (node->call.number == SYS_futex && (joined = joined_by(look, node))) {
		vec_push(&node->holders)->party = *joined;
	}
}

static struct node *known_node(const struct look *look, pid_t tid)
{
	struct node **found = vec_find(node, &look->nodes, (*node)->party.tid == tid);

	return found ? *found : NULL;
}

static struct node *add_node(struct look *look, const struct party *party)
{
	struct node *node = *vec_push(&look->nodes) = xcalloc(1, sizeof(*node));
	bool in_time = monotonic_ns() < look->deadline_ns;

	node->party = *party;
	node->why_unknown = in_time ? CLOSED : OUT_OF_TIME;
	node->asleep = in_time && sleep_call_read(party->pid, party->tid, &node->call);
	if (node->asleep)
		find_holders(look, node);
	return node;
}

static bool awaits_child_or_file(const struct party *party)
{
	struct sleep_call call;

	return party->tid && sleep_call_read(party->pid, party->tid, &call) &&
	       (call.number == SYS_wait4 || call.number == SYS_waitid ||
		waits_for_file_lock(&call));
}

static bool is_untimed_futex(const struct sleep_call *call)
{
	return call->number == SYS_futex && !call->args[3];
}

/* Nothing but its holder can end the wait: no timeout, and no other process that has the lock. */
static bool depends_on(const struct node *node, const struct holding *holder)
{
	/* A monitor's waiter wakes now and then, but it cannot give up. */
	if (!holder->party.tid ||
	    !(is_untimed_futex(&node->call) || node->party.moment.construct == CONSTRUCT_MONITOR ||
	      waits_for_file_lock(&node->call)))
		return false;
	return !holder->shares || !vec_find(other, &node->holders,
					    other->shares && !awaits_child_or_file(&other->party));
}

/*
 * The threads were read one after another, and a busy lock changes hands meanwhile. A cycle is real
 * if its holders are the same when read again, and no thread of it has woken since the first time.
 */
static bool stands_still(struct look *look, struct node *const *nodes, size_t count)
{
	file_searches_free(&look->files);
	for (size_t i = 0; i < count; i++) {
		struct node again = { nodes[i]->party, nodes[i]->call, .asleep = true };
		pid_t next = nodes[(i + 1) % count]->party.tid;

		find_holders(look, &again);

		bool same = vec_find(holder, &again.holders, holder->party.tid == next);

		vec_free(&again.holders);
		if (!same)
			return false;
	}
	return !find_among(node, nodes, count, !sleep_call_goes_on(&(*node)->call));
}

static void free_cycle(struct cycle *cycle)
{
	vec_for_each(link, &cycle->links)
		free(link->lock);
	vec_free(&cycle->links);
}

static char *lock_text(const struct node *node)
{
	if (waits_for_file_lock(&node->call))
		return locked_file(&node->call);
	if (!waits_for_lock(node))
		return xstrdup("");
	return xasprintf("0x%" PRIx64, node->party.moment.construct
					       ? (uint64_t)node->party.moment.vm_lock
					       : node->call.args[0]);
}

static bool is_in(const struct cycle *cycle, pid_t tid)
{
	return vec_find(link, &cycle->links, link->party.tid == tid);
}

static void add_cycle(struct look *look, struct node *const *nodes, size_t count)
{
	struct held_locks *locks = look->locks;
	struct cycle cycle = { .seconds = INFINITY };

	for (size_t i = 0; i < count; i++)
		if (nodes[i]->party.in_target)
			cycle.seconds = fmin(cycle.seconds,
					     (double)nodes[i]->party.moment.waited_ns / NS_PER_S);
	if (isinf(cycle.seconds) || cycle.seconds * NS_PER_S < LONG_WAIT_NS ||
	    !stands_still(look, nodes, count))
		return;

	struct cycle *place = vec_find(known, &locks->cycles, is_in(known, nodes[0]->party.tid));

	if (!place && locks->cycles.len == MAX_CYCLES)
		return;
	for (size_t i = 0; i < count; i++)
		*vec_push(&cycle.links) =
			(struct cycle_link){ nodes[i]->party, lock_text(nodes[i]) };
	place = place ?: vec_push(&locks->cycles);
	free_cycle(place);
	*place = cycle;
}

/* NOLINTNEXTLINE(misc-no-recursion): at most MAX_CYCLE_LENGTH deep */
static struct node *follow(struct look *look, const struct party *party)
{
	struct node *node = known_node(look, party->tid);

	if (node && node->on_path) {
		struct node **first = vec_find(each, &look->path, *each == node);

		add_cycle(look, first, look->path.items + look->path.len - first);
	}
	if (node)
		return node;
	node = *vec_push(&look->path) = add_node(look, party);
	node->on_path = true;
	vec_for_each(holder, &node->holders)
		if (look->path.len < MAX_CYCLE_LENGTH && depends_on(node, holder))
			follow(look, &holder->party);
	node->on_path = false;
	look->path.len--;
	return node;
}

static void add_holds(struct look *look, const struct party *waiter)
{
	/* A thousand threads can wait for one lock. Its holders are looked for once. */
	struct node **same =
		vec_find(each, &look->nodes,
			 (*each)->party.moment.lock == waiter->moment.lock &&
				 is_untimed_futex(&(*each)->call) && waits_for_lock(*each));
	const struct node *node = same ? *same : follow(look, waiter);
	struct open_hold hold = { *waiter, .why_unknown = node->why_unknown,
				  .seconds = (double)waiter->moment.held_up_ns / NS_PER_S };

	if (node->call.sleeps > (long long)node->party.moment.sleeps)
		return; /* it has gone on since the pass */
	if (!node->holders.len)
		*vec_push(&look->locks->holds) = hold;
	vec_for_each(holder, &node->holders)
		*vec_push(&look->locks->holds) =
			(struct open_hold){ *waiter, holder->party, NULL,
					    hold.seconds / (double)node->holders.len };
}

static bool has_gone_on(const struct held_locks *locks, const struct party *party)
{
	const struct party *now = thread_of(locks, party->tid);

	return now && now->moment.sleeps > party->moment.sleeps;
}

/* A signal broke it, or a third thread unlocked a mutex. One that was killed stays on record. */
static void drop_broken_cycles(struct held_locks *locks)
{
	size_t kept = 0;

	vec_for_each(cycle, &locks->cycles) {
		if (vec_find(link, &cycle->links,
			     link->party.in_target && !has_gone_on(locks, &link->party)))
			locks->cycles.items[kept++] = *cycle;
		else
			free_cycle(cycle);
	}
	locks->cycles.len = kept;
}

static bool waits_long(const struct party *party)
{
	return party->moment.lock && party->moment.waited_ns >= LONG_WAIT_NS;
}

void held_locks_look(struct held_locks *locks)
{
	struct look look = { .locks = locks, .deadline_ns = monotonic_ns() + LOOK_NS };

	locks->looked = true;
	drop_broken_cycles(locks);
	locks->holds_ended = !vec_find(party, &locks->threads, waits_long(party));
	if (locks->holds_ended)
		return;
	locks->holds.len = 0;
	vec_for_each(party, &locks->threads)
		if (waits_long(party))
			add_holds(&look, party);
	vec_for_each(node, &look.nodes) {
		vec_free(&(*node)->holders);
		free(*node);
	}
	vec_free(&look.nodes);
	vec_free(&look.path);
	file_searches_free(&look.files);
}

void held_locks_free(struct held_locks *locks)
{
	vec_for_each(cycle, &locks->cycles)
		free_cycle(cycle);
	vec_free(&locks->cycles);
	vec_free(&locks->holds);
	vec_free(&locks->threads);
}
