/*
 * pprof's profile.proto. A message's fields may come in any order, so each string, mapping,
 * function and location is written when a sample first needs it.
 */
#include <search.h>
#include <string.h>

#include "profile/stacks.h"
#include "profile/endpoints.h"
#include "render/stacks/pprof_fields.h"
#include "util/alloc.h"
#include "util/units.h"

#define MAX_SECONDS 9e9 /* in nanoseconds, it fits 63 bits */

/* A run of bytes that outlives the writer, and its id. */
struct numbered {
	const void *key;
	size_t size;
	uint64_t id;
};

struct frame_ids {
	uint64_t function, location; /* the location is that of the frame alone */
	void *inlined_locations;     /* a tree of those that start with the frame */
};

struct writer {
	const struct profile *profile;
	struct message pprof;
	void *strings, *mappings, *labels; /* trees of struct numbered */
	uint64_t last_string, last_mapping, last_function, last_location;
	struct frame_ids *of_frame;
};

COMPARISON(compare_keys, struct numbered,
	   ASCENDING(a->size, b->size) ?: (a->key == b->key ? 0 : memcmp(a->key, b->key, a->size)))

/* The id of `key`, which is 0 for the caller to set if it is new. */
static uint64_t *id_of(void **tree, const void *key, size_t size)
{
	struct numbered wanted = { key, size, 0 }, **found = tfind(&wanted, tree, compare_keys);

	if (!found) {
		struct numbered *added = xcalloc(1, sizeof(*added));

		*added = wanted;
		found = must(tsearch(added, tree, compare_keys));
	}
	return &(*found)->id;
}

static uint64_t string_id(struct writer *writer, const char *text)
{
	uint64_t *id;

	if (!text || !*text)
		return 0;
	id = id_of(&writer->strings, text, strlen(text));
	if (!*id) {
		AUTO_FREE char *shown = weighted_name(text);

		message_text(&writer->pprof, PPROF_STRING, shown);
		*id = ++writer->last_string;
	}
	return *id;
}

static uint64_t mapping_id(struct writer *writer, const char *module)
{
	uint64_t *id = id_of(&writer->mappings, module, strlen(module));
	struct message mapping = { 0 };

	if (*id)
		return *id;
	*id = ++writer->last_mapping;
	message_number(&mapping, MAPPING_ID, *id);
	message_number(&mapping, MAPPING_FILE, string_id(writer, module));
	for (int field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINED; field++)
		message_number(&mapping, field, true);
	message_nest(&writer->pprof, PPROF_MAPPING, &mapping);
	return *id;
}

/* It has no system name, which would make pprof shorten the name in its own way. */
static uint64_t add_function(struct writer *writer, const char *name, const char *file)
{
	struct message function = { 0 };

	message_number(&function, FUNCTION_ID, ++writer->last_function);
	message_number(&function, FUNCTION_NAME, string_id(writer, name));
	message_number(&function, FUNCTION_FILE, string_id(writer, file));
	message_nest(&writer->pprof, PPROF_FUNCTION, &function);
	return writer->last_function;
}

static void add_line(struct message *location, uint64_t function, int64_t number)
{
	struct message line = { 0 };

	message_number(&line, LINE_FUNCTION, function);
	message_number(&line, LINE_NUMBER, number > 0 ? number : 0);
	message_nest(location, LOCATION_LINE, &line);
}

static uint64_t add_location(struct writer *writer, struct message *location, const char *module)
{
	message_number(location, LOCATION_ID, ++writer->last_location);
	message_number(location, LOCATION_MAPPING, mapping_id(writer, text_or_empty(module)));
	message_nest(&writer->pprof, PPROF_LOCATION, location);
	return writer->last_location;
}

/* `frames` are those of one address: each but the last is inlined into the next. */
static uint64_t frames_location(struct writer *writer, const int64_t *frames, size_t count)
{
	const struct frame *all = writer->profile->frames.items;
	struct frame_ids *first = &writer->of_frame[*frames];
	uint64_t *id = count == 1
			       ? &first->location
			       : id_of(&first->inlined_locations, frames, count * sizeof(*frames));
	struct message location = { 0 };

	if (*id)
		return *id;
	for (size_t i = 0; i < count; i++) {
		const struct frame *frame = &all[frames[i]];
		uint64_t *function = &writer->of_frame[frames[i]].function;

		if (!*function)
			*function = add_function(writer, frame->function, frame->file);
		add_line(&location, *function, frame->line);
	}
	*id = add_location(writer, &location, all[frames[count - 1]].module);
	return *id;
}

static uint64_t label_location(struct writer *writer, const char *label)
{
	uint64_t *id = id_of(&writer->labels, label, strlen(label));
	struct message location = { 0 };

	if (!*id) {
		add_line(&location, add_function(writer, label, NULL), 0);
		*id = add_location(writer, &location, "[perfbpf]");
	}
	return *id;
}

static struct message list_locations(struct writer *writer, const struct weighted_stack *row)
{
	const struct stack *stack = row->stack;
	const char *root = weighted_root(row);
	struct message ids = { 0 };

	if (row->leaf)
		message_varint(&ids, label_location(writer, row->leaf));
	for (size_t first = 0, end = 1; end <= stack->frames.len; end++) {
		if (end < stack->frames.len &&
		    stack_frame(writer->profile, stack, end - 1)->inlined)
			continue;
		message_varint(&ids,
			       frames_location(writer, &stack->frames.items[first], end - first));
		first = end;
	}
	if (root)
		message_varint(&ids, label_location(writer, root));
	return ids;
}

static void add_label(struct writer *writer, struct message *sample, const char *key, int field,
		      uint64_t value)
{
	struct message label = { 0 };

	if (!value)
		return;
	message_number(&label, LABEL_KEY, string_id(writer, key));
	message_number(&label, field, value);
	message_nest(sample, SAMPLE_LABEL, &label);
}

static void add_sample(struct writer *writer, const struct weighted_stack *row)
{
	struct message sample = { 0 }, values = { 0 }, locations = list_locations(writer, row);
	const struct endpoint *endpoint =
		row->request ? endpoint_at(writer->profile, row->request->endpoint) : NULL;

	message_nest(&sample, SAMPLE_LOCATIONS, &locations);
	message_varint(&values, row->count);
	message_varint(&values, row->weight);
	message_nest(&sample, SAMPLE_VALUES, &values);
	add_label(writer, &sample, "pid", LABEL_NUMBER, row->pid);
	add_label(writer, &sample, "tid", LABEL_NUMBER, row->tid);
	add_label(writer, &sample, "process", LABEL_TEXT, string_id(writer, row->process));
	add_label(writer, &sample, "thread", LABEL_TEXT, string_id(writer, row->thread));
	if (endpoint) {
		add_label(writer, &sample, "endpoint", LABEL_TEXT,
			  string_id(writer, endpoint->name));
		add_label(writer, &sample, "slow", LABEL_TEXT,
			  string_id(writer, row->request->slow ? "true" : NULL));
	}
	message_nest(&writer->pprof, PPROF_SAMPLE, &sample);
}

static void add_time(struct writer *writer, int field, double seconds)
{
	if (seconds > 0 && seconds < MAX_SECONDS)
		message_number(&writer->pprof, field, (uint64_t)(seconds * NS_PER_S));
}

/* pprof takes the first mapping for the program. */
static void add_program(struct writer *writer, const struct weighted_stacks *stacks)
{
	const struct weighted_stack *heaviest = stacks->rows.items;
	const struct frame *frame;

	vec_for_each(row, &stacks->rows)
		if (row->weight > heaviest->weight)
			heaviest = row;
	frame = heaviest ? stack_own_frame(writer->profile, heaviest->stack) : NULL;
	if (frame)
		mapping_id(writer, text_or_empty(frame->module));
}

void write_pprof(FILE *out, const struct profile *profile, const struct stack_source *source)
{
	struct weighted_stacks stacks = weighted_collect(profile, source);
	AUTO_FREE struct frame_ids *of_frame = xcalloc(profile->frames.len + 1, sizeof(*of_frame));
	struct writer writer = { .profile = profile, .of_frame = of_frame };

	message_text(&writer.pprof, PPROF_STRING, "");
	add_time(&writer, PPROF_TIME_NS, profile->window.start_unix_s);
	add_time(&writer, PPROF_DURATION_NS, profile->window.seconds);
	add_program(&writer, &stacks);
	vec_for_each(row, &stacks.rows)
		add_sample(&writer, row);
	pprof_add_types(&writer.pprof, writer.last_string + 1, source,
			vec_sum(row, &stacks.rows, (double)row->count),
			vec_sum(row, &stacks.rows, (double)row->weight));
	message_write_gzip(out, &writer.pprof);
	tdestroy(writer.strings, free);
	tdestroy(writer.mappings, free);
	for (size_t i = 0; i < profile->frames.len; i++)
		tdestroy(of_frame[i].inlined_locations, free);
	tdestroy(writer.labels, free);
	weighted_free(&stacks);
}
