/* Indexes let a small file stand for a huge one, so the limits apply to stacks written out. */
#include <string.h>
#include <sys/param.h>

#include "profile/file/bounds.h"
#include "util/alloc.h"
#include "util/units.h"

struct expansion {
	double frames, bytes;
};

/* One pass over a loaded profile. */
struct walk {
	const char *name;
	const struct profile *profile;
	struct expansion *sizes; /* of each stack */
	struct expansion all;
	struct error *err;
};

static bool in_range(int64_t index, size_t len)
{
	return index >= 0 && (uint64_t)index < len;
}

static int invalid(const struct walk *walk, const char *list, size_t index, const char *fault)
{
	return fail(walk->err, ERROR_USAGE,
		    "%s is not a valid profile: \"%s[%zu]\" %s. Copy or save it again.", walk->name,
		    list, index, fault);
}

static int measure_stacks(const struct walk *walk)
{
	const struct profile *profile = walk->profile;
	AUTO_FREE size_t *name_bytes = xcalloc(profile->frames.len + 1, sizeof(*name_bytes));

	for (size_t i = 0; i < profile->frames.len; i++)
		name_bytes[i] = strlen(profile->frames.items[i].function);
	for (size_t i = 0; i < profile->stacks.len; i++) {
		vec_for_each(frame, &profile->stacks.items[i].frames) {
			if (!in_range(*frame, profile->frames.len))
				return invalid(walk, "stacks", i,
					       "names a frame that does not exist");
			walk->sizes[i].frames++;
			walk->sizes[i].bytes += (double)name_bytes[*frame];
		}
	}
	return 0;
}

static bool wait_or_none(const struct profile *profile, int64_t index)
{
	return index == NO_WAIT || in_range(index, profile->waits.len);
}

static bool parts_exist(const struct profile *profile, const wait_part_list *parts)
{
	return !vec_find(part, parts, !wait_or_none(profile, part->wait));
}

static bool path_exists(const struct profile *profile, const struct request_path *path)
{
	return !vec_find(part, &path->parts, !wait_or_none(profile, part->wait)) &&
	       (!path->parts.len || wait_or_none(profile, path->cause.wait));
}

/* The key of the first member that names a wait that does not exist, or NULL. */
static const char *stray_wait_index(const struct profile *profile)
{
	const struct requests *requests = &profile->requests;

	vec_for_each(wait, &profile->waits)
		if (!wait_or_none(profile, wait->behind.wait) || !wait_or_none(profile, wait->root))
			return "waits";
	if (profile->capacity.limited_by == CEILING_WAIT &&
	    !wait_or_none(profile, profile->capacity.wait))
		return "capacity.wait";
	if (!requests->seen)
		return NULL;
	if (!parts_exist(profile, &requests->waits))
		return "requests.waits";
	vec_for_each(slow, &requests->slowest)
		if (!parts_exist(profile, &slow->waits))
			return "requests.slowest";
	if (!path_exists(profile, &requests->path.mean) ||
	    !path_exists(profile, &requests->path.tail))
		return "requests.path";
	vec_for_each(endpoint, &requests->endpoints)
		if (!parts_exist(profile, &endpoint->waits) ||
		    !path_exists(profile, &endpoint->path))
			return "requests.endpoints";
	return NULL;
}

/* For the stack that row `index` of `list` names. */
static int add_stack(struct walk *walk, const char *list, size_t index, int64_t stack,
		     int64_t endpoint)
{
	if (endpoint != NO_ENDPOINT && !in_range(endpoint, walk->profile->requests.endpoints.len))
		return invalid(walk, list, index, "names an endpoint that does not exist");
	if (!in_range(stack, walk->profile->stacks.len))
		return invalid(walk, list, index, "names a stack that does not exist");
	walk->all.frames += walk->sizes[stack].frames;
	walk->all.bytes += walk->sizes[stack].bytes;
	return 0;
}

static int check_waits(struct walk *walk)
{
	const char *stray = stray_wait_index(walk->profile);

	if (stray)
		return fail(walk->err, ERROR_USAGE,
			    "%s is not a valid profile: \"%s\" names a wait that does not exist. "
			    "Copy or save it again.",
			    walk->name, stray);
	for (size_t i = 0; i < walk->profile->waits.len; i++) {
		const struct wait *wait = &walk->profile->waits.items[i];
		size_t leaf_bytes = strlen(phase_name(wait->reason)) + strlen(wait->object);

		vec_for_each(part, &wait->stacks)
			if (add_stack(walk, "waits", i, part->stack, part->request.endpoint) < 0)
				return -1;
		walk->all.frames += (double)wait->stacks.len;
		walk->all.bytes += (double)wait->stacks.len * (double)leaf_bytes;
	}
	return 0;
}

static int check_sites(struct walk *walk, const char *key, const heap_site_list *sites)
{
	for (size_t i = 0; i < sites->len; i++)
		vec_for_each(part, &sites->items[i].stacks)
			if (add_stack(walk, key, i, part->stack, part->request.endpoint) < 0)
				return -1;
	return 0;
}

static int check_heap(struct walk *walk, const struct heap *heap)
{
	for (size_t i = 0; i < heap->leaks.len; i++)
		if (!in_range(heap->leaks.items[i], heap->sites.len))
			return invalid(walk, "heap.leaks", i, "names a site that does not exist");
	return check_sites(walk, "heap.sites", &heap->sites)
		       ?: check_sites(walk, "heap.mmaps", &heap->mmaps);
}

static int check_timed_stacks(struct walk *walk)
{
	const struct profile *profile = walk->profile;

	for (size_t i = 0; i < profile->timed_stacks.len; i++) {
		const struct timed_stack *timed = &profile->timed_stacks.items[i];

		if (add_stack(walk, "timed_stacks", i, timed->stack, NO_ENDPOINT) < 0)
			return -1;
		if (!wait_or_none(profile, timed->wait))
			return invalid(walk, "timed_stacks", i, "names a wait that does not exist");
	}
	return 0;
}

/* Each step of the chain and each phase is shown with its process's command. */
static void add_job(struct walk *walk)
{
	const struct batch_job *job = &walk->profile->job;
	size_t longest = 0;

	vec_for_each(process, &job->processes)
		longest = MAX(longest, strlen(process->command ?: ""));
	walk->all.bytes +=
		(double)longest * (double)(job->chain.len + job->phases.len + job->processes.len);
}

int profile_check_stacks(const char *name, const struct profile *profile, struct error *err)
{
	AUTO_FREE struct expansion *sizes = xcalloc(profile->stacks.len + 1, sizeof(*sizes));
	struct walk walk = { name, profile, sizes, .err = err };

	if (measure_stacks(&walk) < 0 || check_waits(&walk) < 0 ||
	    check_heap(&walk, &profile->heap) < 0 || check_timed_stacks(&walk) < 0)
		return -1;
	for (size_t i = 0; i < profile->cpu_profile.samples.len; i++) {
		const struct cpu_sample *sample = &profile->cpu_profile.samples.items[i];

		if (add_stack(&walk, "cpu_profile.samples", i, sample->stack,
			      sample->request.endpoint) < 0)
			return -1;
		if (sample->count < 0 || sample->count > PROFILE_MAX_SAMPLE_COUNT)
			return invalid(&walk, "cpu_profile.samples", i,
				       "should have a count from 0 to 10^12");
	}
	add_job(&walk);
	if (walk.all.frames > PROFILE_MAX_SAMPLED_FRAMES ||
	    walk.all.bytes > PROFILE_MAX_SAMPLED_MB * BYTES_PER_MB)
		return fail(err, ERROR_USAGE,
			    "cannot read %s: written out, its stacks pass the limit of %d frames "
			    "or %d MB. Profile a shorter window.",
			    name, PROFILE_MAX_SAMPLED_FRAMES, PROFILE_MAX_SAMPLED_MB);
	return 0;
}
