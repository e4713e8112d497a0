#include "collect/signals/offcpu/objects.h"

#include <sys/socket.h>
#include <inttypes.h>
#include <string.h>

#include "binary/symbolize/variables.h"
#include "collect/kernel/peers.h"
#include "profile/waits.h"
#include "util/alloc.h"

static const char *file_text(const struct object *object, struct profile *profile)
{
	char path[sizeof(object->path) + 1] = "", *start = path + sizeof(path) - 1;
	size_t length = object->length < sizeof(object->path) ? object->length : 0, names = 0;

	for (size_t at = 0, bytes; at < length; at += bytes + 1, names++) {
		bytes = strnlen(object->path + at, length - at);
		start -= bytes + 1;
		start[0] = '/';
		memcpy(start + 1, object->path + at, bytes);
	}
	if (object->complete)
		return profile_text(profile, names ? start : "/");
	/* A pipe has no name, and an eventfd has one but no folder. */
	if (names <= 1)
		return profile_text(profile, start + strspn(start, "/"));
	return profile_textf(profile, "...%s", start);
}

static const char *lock_text(uint64_t address, const struct wait_sample *sample,
			     struct profile *profile)
{
	/* A read-write lock has two words to wait on, within this distance of its start. */
	const uint64_t inside_a_lock = 16;
	uint64_t offset = 0;
	AUTO_FREE char *name =
		sample && sample->lock.module
			? variable_name(sample->lock.module, sample->lock.address, &offset)
			: NULL;

	if (!name)
		return profile_textf(profile, "0x%" PRIx64, address);
	if (offset < inside_a_lock)
		return profile_text(profile, name);
	return profile_textf(profile, "%s+0x%" PRIx64, name, offset);
}

const char *object_text(const struct perfbpf_bpf *bpf, const struct cause *cause,
			const struct wait_sample *sample, struct profile *profile)
{
	struct object object;

	if (cause->object_kind == OBJECT_LOCK)
		return lock_text(cause->object, sample, profile);
	if (cause->object_kind == OBJECT_STOP)
		return profile_text(profile, STOP_OBJECT);
	if (cause->object_kind == OBJECT_VARIOUS)
		return profile_text(profile, VARIOUS_OBJECTS);
	if (cause->object_kind == OBJECT_PEER)
		return peer_object_text(bpf, cause->object, profile);
	if (cause->object_kind == OBJECT_NONE ||
	    bpf_map_lookup_elem(bpf_map__fd(bpf->maps.objects), &cause->object, &object))
		return profile_text(profile, "");
	return file_text(&object, profile);
}
