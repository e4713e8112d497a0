#include "binary/address_space.h"

#include <sys/param.h>

#include "util/bisect.h"

static void add_part(struct address_space *space, const struct code_range *whole, uint64_t start,
		     uint64_t end)
{
	uint64_t file_offset = whole->file_offset + (start - whole->start);

	*vec_push(&space->ranges) = (struct code_range){ start, end, file_offset, whole->module };
}

/* A program that moves its own code to huge pages leaves it where it was, but without its file. */
static struct code_range with_former_file(const struct address_space *space,
					  struct code_range range)
{
	vec_for_each(old, &space->ranges) {
		uint64_t offset = old->file_offset + (range.start - old->start);

		if (range.module || !old->module || !old->module->file ||
		    old->start > range.start || old->end < range.start)
			continue;
		vec_for_each(segment, &old->module->file->segments)
			if (segment->p_flags & PF_X && segment->p_offset <= offset &&
			    offset + (range.end - range.start) <=
				    segment->p_offset + segment->p_filesz)
				return (struct code_range){ range.start, range.end, offset,
							    old->module };
	}
	return range;
}

void address_space_map(struct address_space *space, const struct code_range *mapped)
{
	const struct code_range named = with_former_file(space, *mapped), *range = &named;
	struct address_space next = { 0 };

	if (range->start >= range->end)
		return;
	vec_for_each(old, &space->ranges)
		if (old->start < range->start)
			add_part(&next, old, old->start, MIN(old->end, range->start));
	*vec_push(&next.ranges) = *range;
	vec_for_each(old, &space->ranges)
		if (old->end > range->end)
			add_part(&next, old, MAX(old->start, range->end), old->end);
	address_space_free(space);
	*space = next;
}

void address_space_copy(struct address_space *copy, const struct address_space *space)
{
	address_space_free(copy);
	vec_for_each(range, &space->ranges)
		*vec_push(&copy->ranges) = *range;
}

void address_space_free(struct address_space *space)
{
	vec_free(&space->ranges);
}

static uint64_t link_time_address(const struct elf_file *file, uint64_t offset)
{
	vec_for_each(segment, &file->segments)
		if (segment->p_flags & PF_X && offset - segment->p_offset < segment->p_filesz)
			return segment->p_vaddr + (offset - segment->p_offset);
	return offset;
}

bool address_space_locate(const struct address_space *space, uint64_t address,
			  struct code_location *location)
{
	const struct code_range *ranges = space->ranges.items;
	size_t end = bisect(i, space->ranges.len, ranges[i].start <= address);
	const struct code_range *range =
		end && address < ranges[end - 1].end ? &ranges[end - 1] : NULL;

	*location = (struct code_location){ range ? range->module : NULL, address };
	if (!range || !range->module)
		return range != NULL;
	location->address = address - range->start + range->file_offset;
	if (location->module->file)
		location->address = link_time_address(location->module->file, location->address);
	return true;
}
