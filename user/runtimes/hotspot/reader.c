#include "runtimes/hotspot/reader.h"

#include <string.h>

#include "runtimes/hotspot/code.h"
#include "runtimes/hotspot/frames.h"
#include "runtimes/hotspot/methods.h"
#include "runtimes/hotspot/threads.h"

#define MOST_COUNTER_BYTES (1U << 20)

/* One of the counters that jstat reads. Its offsets count from its start. */
struct counter {
	uint32_t bytes, name, vector_length;
	uint8_t type, flags, unit, variability;
	uint32_t value;
};

static bool read_image(struct vm_image *image)
{
	return image_add_exports(image, (const char *const[]){ "gHotSpotVMStructs",
							       "gHotSpotVMStructEntry*",
							       "gHotSpotVMType*", NULL });
}

static enum vm_status attach(struct vm *vm)
{
	struct hotspot *hotspot = vm->state;
	const struct hotspot_layout *at = &hotspot->at;
	struct hotspot_walk_layout *walk = &vm->config.hotspot;
	enum vm_status status = hotspot->major ? VM_READY : hotspot_read_layout(vm, &hotspot->at);

	if (status != VM_READY)
		return status;
	hotspot->major = memory_u32(&vm->memory, at->major);
	if (hotspot->major < OLDEST_HOTSPOT || hotspot->major > NEWEST_HOTSPOT)
		return VM_UNSUPPORTED;
	if (!code_cache_find(vm))
		return VM_STARTING;
	hotspot->methods = method_cache();
	hotspot->places = place_cache();
	walk->thread_java_sp = at->thread_anchor + at->anchor_sp;
	walk->thread_java_fp = at->thread_anchor + at->anchor_fp;
	walk->thread_monitor = at->thread_monitor;
	walk->thread_object = at->thread_object;
	walk->object_is_handle = at->handle_object != ABSENT;
	vm->config.walker = WALKER_HOTSPOT;
	return VM_READY;
}

static void detach(struct vm *vm)
{
	struct hotspot *hotspot = vm->state;

	cache_free(&hotspot->methods);
	cache_free(&hotspot->places);
}

/* -1 if there is none of that name. `counters` has a NUL after it. */
static int64_t counter_value(const char *counters, size_t size, size_t first, const char *name)
{
	struct counter counter;
	int64_t value = -1;

	for (size_t at = first; at + sizeof(counter) <= size; at += counter.bytes) {
		memcpy(&counter, counters + at, sizeof(counter));
		if (counter.bytes < sizeof(counter) || at + counter.name > size ||
		    at + counter.value > size)
			break;
		if (!strcmp(counters + at + counter.name, name) &&
		    at + counter.value + sizeof(value) <= size)
			memcpy(&value, counters + at + counter.value, sizeof(value));
	}
	return value;
}

static bool read_pauses(struct vm *vm, int64_t *count, double *seconds)
{
	const struct hotspot_layout *at = layout_of(vm);
	uint64_t start = memory_word(&vm->memory, at->counters);
	size_t size = memory_u32(&vm->memory, start + at->counters_used);
	size_t first = memory_u32(&vm->memory, start + at->counters_first);
	AUTO_FREE char *counters = memory_copy(&vm->memory, start, size, MOST_COUNTER_BYTES);

	if (!counters)
		return false;

	int64_t ticks = counter_value(counters, size, first, "sun.rt.safepointTime");
	int64_t ticks_per_s = counter_value(counters, size, first, "sun.os.hrt.frequency");

	*count = counter_value(counters, size, first, "sun.rt.safepoints");
	if (*count < 0 || ticks < 0 || ticks_per_s <= 0)
		return false;
	*seconds = (double)ticks / (double)ticks_per_s;
	return true;
}

const struct vm_reader hotspot_reader = {
	.library = "libjvm",
	.read_image = read_image,
	.state_size = sizeof(struct hotspot),
	.attach = attach,
	.detach = detach,
	.learn = hotspot_learn,
	.step = hotspot_step_frame,
	.name_code = hotspot_name_frame,
	.lock_owner = hotspot_lock_owner,
	.read_pauses = read_pauses,
};
