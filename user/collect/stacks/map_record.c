#include "collect/stacks/map_record.h"

#include <string.h>
#include <sys/sysmacros.h>

struct task_record {
	__u32 pid, parent, tid, parent_tid;
};

struct mmap2_record {
	__u32 pid, tid;
	__u64 start, length, file_offset;
	__u32 major, minor;
	__u64 inode, inode_generation;
	__u32 protection, flags;
	char path[];
};

static struct mapping mapping_of(const struct mmap2_record *record)
{
	/* perf's own names for what is not a file start with two slashes. */
	return (struct mapping){
		.start = record->start,
		.end = record->start + record->length,
		.file_offset = record->file_offset,
		.device = makedev(record->major, record->minor),
		.inode = record->inode,
		.path = mapping_path(strncmp(record->path, "//", 2) ? record->path : ""),
	};
}

static bool has_path(const struct mmap2_record *record, size_t size)
{
	return size > sizeof(*record) && memchr(record->path, '\0', size - sizeof(*record));
}

bool map_record_parse(const struct perf_event_header *header, struct map_event *event,
		      uint64_t *lost)
{
	const void *body = header + 1;
	const struct task_record *task = body;

	/* The shortest is an exec's: two ids, and a name that is padded to as much again. */
	if (header->size < sizeof(*header) + sizeof(*task) + sizeof(event->time_ns))
		return false;

	size_t body_size = header->size - sizeof(*header) - sizeof(event->time_ns);

	*event = (struct map_event){ .pid = (pid_t)task->pid };
	memcpy(&event->time_ns, (const char *)body + body_size, sizeof(event->time_ns));
	if (header->type == PERF_RECORD_MMAP2 && has_path(body, body_size)) {
		event->kind = MAP_EVENT_MAP;
		event->mapping = mapping_of(body);
	} else if (header->type == PERF_RECORD_COMM && header->misc & PERF_RECORD_MISC_COMM_EXEC) {
		event->kind = MAP_EVENT_EXEC;
	} else if (header->type == PERF_RECORD_FORK && task->pid == task->tid) {
		event->kind = MAP_EVENT_FORK;
		event->parent = (pid_t)task->parent;
	} else if (header->type == PERF_RECORD_EXIT && task->pid == task->tid) {
		event->kind = MAP_EVENT_EXIT;
	} else if (header->type == PERF_RECORD_LOST) {
		event->kind = MAP_EVENT_OVERFLOW;
		*lost += ((const __u64 *)body)[1];
	} else {
		return false;
	}
	return true;
}
