#include "runtimes/hotspot/threads.h"

#include <string.h>

#include "runtimes/hotspot/methods.h"

#define PTHREAD_BYTES 2048 /* that have the first keys' values, in glibc */
#define MOST_FIELD_BYTES 4096
#define MOST_HELD_LOCKS 8
#define ANONYMOUS_OWNER 1

/* Up to 20, a field is six numbers, of which the last two have its offset above a tag. */
#define FIELD_NUMBERS 6
#define FIELD_NAME 1
#define FIELD_OFFSET 4
#define FIELD_TAG_BITS 2
/* Later, these of its flags each add a number: an initial value, a signature, a group. */
#define FIELD_EXTRAS 0x15

typedef VEC(uint64_t) thread_list;

static bool is_named(struct vm *vm, uint64_t class, uint64_t index, const char *name)
{
	char text[MOST_TEXT_BYTES];

	return pool_name(vm, memory_word(&vm->memory, class + layout_of(vm)->class_pool), index,
			 text, sizeof(text)) &&
	       !strcmp(text, name);
}

/* 0 if the class has none of that name. */
static uint32_t field_offset(struct vm *vm, uint64_t class, const char *name)
{
	const struct hotspot_layout *at = layout_of(vm);
	bool is_stream = at->class_field_stream != ABSENT;
	uint64_t array = memory_word(
		&vm->memory, class + (is_stream ? at->class_field_stream : at->class_fields));
	size_t size = memory_u32(&vm->memory, array) * (is_stream ? 1 : sizeof(uint16_t));
	AUTO_FREE uint8_t *bytes =
		memory_copy(&vm->memory, array + at->array_data, size, MOST_FIELD_BYTES);
	struct number_stream stream = number_stream(vm, bytes, size);
	uint32_t count = is_stream ? next_number(&stream)
				   : memory_u16(&vm->memory, class + at->class_field_count);
	uint16_t field[FIELD_NUMBERS];

	for (size_t i = 0; !is_stream && bytes && i < count && (i + 1) * sizeof(field) <= size;
	     i++) {
		memcpy(field, bytes + i * sizeof(field), sizeof(field));
		if (is_named(vm, class, field[FIELD_NAME], name))
			return ((uint32_t)field[FIELD_OFFSET + 1] << 16 | field[FIELD_OFFSET]) >>
			       FIELD_TAG_BITS;
	}
	for (next_number(&stream); is_stream && count && stream.at < stream.end; count--) {
		uint32_t index = next_number(&stream);

		next_number(&stream); /* its type */

		uint32_t offset = next_number(&stream);

		if (is_named(vm, class, index, name))
			return offset;
		next_number(&stream); /* its modifiers */
		for (int extras = __builtin_popcount(next_number(&stream) & FIELD_EXTRAS);
		     extras--;)
			next_number(&stream);
	}
	return 0;
}

static bool is_on_stack_of(struct vm *vm, uint64_t thread, uint64_t address)
{
	const struct hotspot_layout *at = layout_of(vm);

	return memory_word(&vm->memory, thread + at->thread_stack_top) - address <
	       memory_word(&vm->memory, thread + at->thread_stack_bytes);
}

void hotspot_learn(struct vm *vm, const struct vm_cursor *thread)
{
	const struct hotspot_layout *at = layout_of(vm);
	uint64_t words[PTHREAD_BYTES / sizeof(uint64_t)];
	uint64_t class = memory_word(&vm->memory, at->thread_class);

	if (!class || !memory_get(&vm->memory, thread->thread_pointer, words, sizeof(words)))
		return;
	for (size_t i = 1; i < ARRAY_LEN(words) && !vm->config.root; i++)
		if (words[i] && is_on_stack_of(vm, words[i], thread->sp) &&
		    memory_word(&vm->memory, words[i] + at->thread_stack_top) -
				    thread->thread_pointer <
			    UINT16_MAX)
			vm->config.root = i * sizeof(uint64_t);
	vm->config.hotspot.object_blocker = field_offset(vm, class, "parkBlocker");
}

static thread_list java_threads(struct vm *vm)
{
	const struct hotspot_layout *at = layout_of(vm);
	struct vm_memory *memory = &vm->memory;
	uint64_t list = memory_word(memory, at->thread_list);
	uint64_t data = memory_word(memory, list + at->thread_list_data);
	uint32_t count = list ? memory_u32(memory, list + at->thread_list_length) : 0;
	thread_list threads = { 0 };

	while (threads.len < count && threads.len < MOST_VM_THREADS) {
		uint64_t thread = memory_word(memory, data + threads.len * sizeof(uint64_t));

		*vec_push(&threads) = thread;
	}
	for (uint64_t thread = list ? 0 : memory_word(memory, at->first_thread);
	     thread && threads.len < MOST_VM_THREADS;
	     thread = memory_word(memory, thread + at->thread_next))
		*vec_push(&threads) = thread;
	return threads;
}

static pid_t id_of(struct vm *vm, uint64_t thread)
{
	const struct hotspot_layout *at = layout_of(vm);

	return (pid_t)memory_u32(&vm->memory, memory_word(&vm->memory, thread + at->thread_native) +
						      at->native_id);
}

static uint64_t object_of(struct vm *vm, uint64_t thread)
{
	uint64_t object = memory_word(&vm->memory, thread + layout_of(vm)->thread_object);

	return vm->config.hotspot.object_is_handle ? memory_word(&vm->memory, object) : object;
}

static bool has_in_lock_stack(struct vm *vm, uint64_t thread, uint64_t object)
{
	const struct hotspot_layout *at = layout_of(vm);
	uint64_t first = at->thread_locks + at->locks_base;
	uint64_t end = memory_u32(&vm->memory, thread + at->thread_locks + at->locks_top);

	for (uint64_t slot = first; slot < end && slot < first + MOST_HELD_LOCKS * sizeof(uint64_t);
	     slot += sizeof(uint64_t))
		if (object && memory_word(&vm->memory, thread + slot) == object)
			return true;
	return false;
}

/* One that took the lock before it was contended is known only by its own stack, or lock stack. */
static bool owns_monitor(struct vm *vm, uint64_t thread, uint64_t monitor)
{
	const struct hotspot_layout *at = layout_of(vm);
	struct vm_memory *memory = &vm->memory;
	uint64_t owner = memory_word(memory, monitor + at->monitor_owner);

	if (owner == ANONYMOUS_OWNER)
		return at->thread_locks != ABSENT &&
		       has_in_lock_stack(
			       vm, thread,
			       memory_word(memory,
					   memory_word(memory, monitor + at->monitor_object)));
	if (at->thread_owner_id != ABSENT)
		return owner && owner == memory_word(memory, thread + at->thread_owner_id);
	return owner == thread || is_on_stack_of(vm, thread, owner);
}

static uint64_t reference_at(struct vm *vm, uint64_t address, bool compressed)
{
	const struct hotspot_layout *at = layout_of(vm);
	uint64_t narrow = memory_u32(&vm->memory, address);

	if (!compressed)
		return memory_word(&vm->memory, address);
	return narrow ? memory_word(&vm->memory, at->reference_base) +
				(narrow << memory_u32(&vm->memory, at->reference_shift) % 32)
		      : 0;
}

/*
 * The owner is the first field of what the waiter is parked on. Flags set the sizes of a header and
 * of a reference; only the right ones lead to a thread.
 */
static bool owns_blocker(struct vm *vm, uint64_t owner, uint64_t waiter)
{
	static const uint64_t header_bytes[] = { 8, 12, 16 };
	uint64_t object = object_of(vm, owner);

	for (int compressed = 0; object && compressed < 2; compressed++) {
		uint64_t blocker = reference_at(
			vm, object_of(vm, waiter) + vm->config.hotspot.object_blocker, compressed);

		if (blocker &&
		    array_find(header, header_bytes,
			       reference_at(vm, blocker + *header, compressed) == object))
			return true;
	}
	return false;
}

pid_t hotspot_lock_owner(struct vm *vm, pid_t waiter_id, enum construct construct, uint64_t lock)
{
	AUTO_VEC thread_list threads = java_threads(vm);
	const uint64_t *waiter = vec_find(each, &threads, id_of(vm, *each) == waiter_id);
	const uint64_t *owner = vec_find(each, &threads,
					 construct == CONSTRUCT_MONITOR
						 ? owns_monitor(vm, *each, lock)
						 : waiter && owns_blocker(vm, *each, *waiter));

	return owner ? id_of(vm, *owner) : 0;
}
