#include "collect/stacks/spaces.h"

#include <errno.h>
#include <signal.h>

#include "util/alloc.h"
#include "util/units.h"

/* A process is sampled for a moment yet after its exit is recorded. */
#define KEEP_EXITED_NS NS_PER_S

int spaces_open(struct spaces *spaces, bool follow_children, struct error *err)
{
	spaces->follow_children = follow_children;
	spaces->events = map_events_open(err);
	return spaces->events ? 0 : -1;
}

static struct process_space *find(const struct spaces *spaces, pid_t pid)
{
	struct process_space *process;

	HASH_FIND_INT(spaces->processes, &pid, process);
	return process;
}

static struct process_space *create(struct spaces *spaces, pid_t pid)
{
	struct process_space *process = xcalloc(1, sizeof(*process));

	process->pid = pid;
	process->root_fd = -1;
	process->unread = true;
	HASH_ADD_INT(spaces->processes, pid, process);
	return process;
}

static void forget(struct spaces *spaces, struct process_space *process)
{
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow uthash's list */
	HASH_DEL(spaces->processes, process);
	process_vm_drop(&spaces->vms, &process->runtime);
	address_space_free(&process->code);
	free(process);
}

static void find_root(struct spaces *spaces, struct process_space *process)
{
	int root_fd = module_cache_root(&spaces->modules, process->pid);

	if (root_fd >= 0)
		process->root_fd = root_fd;
}

static void add_mapping(struct spaces *spaces, struct process_space *process,
			const struct mapping *mapping)
{
	struct code_range range = { mapping->start, mapping->end, mapping->file_offset,
				    module_cache_get(&spaces->modules, process->pid,
						     process->root_fd, mapping) };

	address_space_map(&process->code, &range);
	process->runtime.unsought |= range.module != NULL;
}

static void read_from_proc(struct spaces *spaces, struct process_space *process)
{
	mapping_vec mappings = { 0 };

	process->unread = false;

	find_root(spaces, process);
	mappings_read(process->pid, &mappings);
	if (mappings.len)
		address_space_free(&process->code);
	vec_for_each(mapping, &mappings)
		add_mapping(spaces, process, mapping);
	mappings_free(&mappings);
}

struct process_space *spaces_process(struct spaces *spaces, pid_t pid)
{
	struct process_space *process = find(spaces, pid) ?: create(spaces, pid);

	if (process->unread)
		read_from_proc(spaces, process);
	return process;
}

struct vm *spaces_vm(struct spaces *spaces, struct process_space *process)
{
	if (!process->in_target)
		return NULL;
	return process_vm_get(&spaces->vms, &process->runtime, process->pid, &process->code);
}

void spaces_set_member(struct spaces *spaces, pid_t pid, bool in_target)
{
	struct process_space *process = find(spaces, pid) ?: create(spaces, pid);

	process->in_target = in_target;
	if (in_target && process->unread && !spaces->lazy)
		read_from_proc(spaces, process);
}

bool spaces_is_member(const struct spaces *spaces, pid_t pid)
{
	const struct process_space *process = find(spaces, pid);

	return process && process->in_target;
}

static void on_fork(struct spaces *spaces, const struct map_event *event)
{
	struct process_space *parent = find(spaces, event->parent),
			     *child = find(spaces, event->pid);

	if (child && !child->exited_ns)
		return; /* it was read from /proc since */
	if (child)
		forget(spaces, child);
	if (!parent || parent == child || !parent->in_target || !spaces->follow_children)
		return;
	child = create(spaces, event->pid);
	child->root_fd = parent->root_fd;
	child->in_target = true;
	child->unread = parent->unread;
	child->runtime.unsought = true;
	address_space_copy(&child->code, &parent->code);
	spaces->target_events++;
}

static void apply(const struct map_event *event, void *context)
{
	struct spaces *spaces = context;
	struct process_space *process = find(spaces, event->pid);

	if (event->kind == MAP_EVENT_OVERFLOW) {
		for (process = spaces->processes; process; process = process->hh.next)
			if (!process->unread)
				read_from_proc(spaces, process);
	} else if (event->kind == MAP_EVENT_FORK) {
		on_fork(spaces, event);
	} else if (process && event->kind == MAP_EVENT_EXIT) {
		process->exited_ns = event->time_ns;
	} else if (process && event->kind == MAP_EVENT_EXEC) {
		process_vm_drop(&spaces->vms, &process->runtime);
		address_space_free(&process->code);
		find_root(spaces, process);
		process->jit = NULL;
		process->unread = false;
		process->exited_ns = 0;
		spaces->target_events++;
	} else if (process && !process->unread) {
		add_mapping(spaces, process, &event->mapping);
		spaces->target_events += event->mapping.path[0] == '/';
	}
}

/* A first thread can exit long before its process does. */
static void sweep(struct spaces *spaces, uint64_t now_ns)
{
	struct process_space *process, *next;

	spaces->swept_ns = now_ns;
	HASH_ITER(hh, spaces->processes, process, next)
		if (process->exited_ns && process->exited_ns + KEEP_EXITED_NS < now_ns &&
		    kill(process->pid, 0) && errno == ESRCH)
			forget(spaces, process);
}

void spaces_advance(struct spaces *spaces, uint64_t time_ns)
{
	map_events_until(spaces->events, time_ns, apply, spaces);
	if (time_ns > spaces->swept_ns + KEEP_EXITED_NS)
		sweep(spaces, time_ns);
}

void spaces_close(struct spaces *spaces)
{
	struct process_space *process, *next;

	HASH_ITER(hh, spaces->processes, process, next)
		forget(spaces, process);
	process_vms_close(&spaces->vms);
	module_cache_free(&spaces->modules);
	map_events_close(spaces->events);
}
