/*
 * write_pprof() puts each string, mapping, function and location before its first use, so one pass
 * can renumber them. Two are the same if their bytes then are.
 */
#include "render/stacks/pprof_sum.h"

#include <string.h>
#include <uthash.h>

#include "render/stacks/pprof_fields.h"
#include "util/clock.h"

#define ID_FIELD 1 /* of a mapping, a function and a location */

/* The first few are those of profile.proto's tables, by their fields. */
enum kind {
	KINDS_WITH_TABLE = PPROF_STRING + 1,
	KIND_LINE,
	KIND_LABEL
};

/* The fields that hold the id of something in a table, or a message that does. */
static const struct reference {
	int kind, field, leads_to;
} references[] = {
	{ PPROF_MAPPING, MAPPING_FILE, PPROF_STRING },
	{ PPROF_FUNCTION, FUNCTION_NAME, PPROF_STRING },
	{ PPROF_FUNCTION, FUNCTION_FILE, PPROF_STRING },
	{ PPROF_LOCATION, LOCATION_MAPPING, PPROF_MAPPING },
	{ PPROF_LOCATION, LOCATION_LINE, KIND_LINE },
	{ KIND_LINE, LINE_FUNCTION, PPROF_FUNCTION },
	{ KIND_LABEL, LABEL_KEY, PPROF_STRING },
	{ KIND_LABEL, LABEL_TEXT, PPROF_STRING },
};

struct entry {
	UT_hash_handle hh;
	uint64_t id;
	uint64_t count, weight; /* of a sample */
	unsigned char bytes[];	/* without the id or the values */
};

struct pprof_sum {
	const struct stack_source *types;
	bool cumulative;
	struct entry *tables[KINDS_WITH_TABLE];
	uint64_t time_ns, duration_ns, first_address;
	size_t bytes;
};

struct addition {
	struct pprof_sum *sum;
	VEC(uint64_t) ids[KINDS_WITH_TABLE]; /* in the sum, by those in the file */
	bool malformed;
};

static uint64_t first_id(int kind)
{
	return kind != PPROF_STRING;
}

static struct entry *entry_for(struct pprof_sum *sum, int kind, const void *bytes, size_t size)
{
	struct entry *entry;

	HASH_FIND(hh, sum->tables[kind], bytes ?: "", size, entry);
	if (entry)
		return entry;
	entry = xcalloc(1, sizeof(*entry) + size);
	entry->id = first_id(kind) + HASH_COUNT(sum->tables[kind]);
	memcpy(entry->bytes, bytes ?: "", size);
	HASH_ADD_KEYPTR(hh, sum->tables[kind], entry->bytes, size, entry);
	sum->bytes += sizeof(*entry) + size;
	return entry;
}

struct pprof_sum *pprof_sum_new(const struct stack_source *types, bool cumulative)
{
	struct pprof_sum *sum = xcalloc(1, sizeof(*sum));

	/*
	 * Alloy subtracts its last scrape, and tells stacks apart only by their addresses. Those of
	 * a new sum are beyond those of any earlier one, so that nothing stale is subtracted.
	 */
	*sum = (struct pprof_sum){ types, cumulative, .first_address = clock_ns(CLOCK_REALTIME) };
	entry_for(sum, PPROF_STRING, "", 0);
	return sum;
}

static uint64_t new_id(struct addition *addition, int kind, uint64_t id)
{
	if (id - first_id(kind) < addition->ids[kind].len)
		return addition->ids[kind].items[id - first_id(kind)];
	addition->malformed = true;
	return 0;
}

static struct message renumbered(struct addition *addition, int kind, struct span rest)
{
	struct message message = { 0 };

	for (struct wire_field field; span_field(&rest, &field);) {
		const struct reference *reference =
			array_find(each, references, each->kind == kind && each->field == field.id);

		if (kind < KINDS_WITH_TABLE && field.id == ID_FIELD)
			continue;
		if (reference && reference->leads_to >= KINDS_WITH_TABLE) {
			struct message inner =
				renumbered(addition, reference->leads_to, field.bytes);

			message_nest(&message, field.id, &inner);
		} else {
			message_number(&message, field.id,
				       reference
					       ? new_id(addition, reference->leads_to, field.number)
					       : field.number);
		}
	}
	addition->malformed |= rest.size > 0;
	return message;
}

static void add_to_table(struct addition *addition, int kind, struct span item)
{
	struct message message = { 0 };

	if (kind != PPROF_STRING) {
		message = renumbered(addition, kind, item);
		item = (struct span){ message.bytes.items, message.bytes.len };
	}
	*vec_push(&addition->ids[kind]) = entry_for(addition->sum, kind, item.start, item.size)->id;
	vec_free(&message.bytes);
}

static bool is_numeric(struct span label)
{
	for (struct wire_field field; span_field(&label, &field);)
		if (field.id == LABEL_NUMBER)
			return true;
	return false;
}

static void add_sample(struct addition *addition, struct span rest)
{
	struct message key = { 0 };
	uint64_t count = 0, weight = 0;

	for (struct wire_field field; span_field(&rest, &field);) {
		struct message part = { 0 };

		if (field.id == SAMPLE_LOCATIONS) {
			for (uint64_t id; span_varint(&field.bytes, &id);)
				message_varint(&part, new_id(addition, PPROF_LOCATION, id));
			message_nest(&key, field.id, &part);
		} else if (field.id == SAMPLE_VALUES) {
			addition->malformed |= !span_varint(&field.bytes, &count) ||
					       !span_varint(&field.bytes, &weight);
		} else if (!addition->sum->cumulative || !is_numeric(field.bytes)) {
			part = renumbered(addition, KIND_LABEL, field.bytes);
			message_nest(&key, field.id, &part);
		}
	}
	addition->malformed |= rest.size > 0;
	if (!addition->malformed) {
		struct entry *entry =
			entry_for(addition->sum, PPROF_SAMPLE, key.bytes.items, key.bytes.len);

		entry->count += count;
		entry->weight += weight;
	}
	vec_free(&key.bytes);
}

bool pprof_sum_add(struct pprof_sum *sum, const void *pprof, size_t size)
{
	struct addition addition = { .sum = sum };
	struct span rest = { pprof, size };

	for (struct wire_field field; !addition.malformed && span_field(&rest, &field);) {
		if (field.id == PPROF_SAMPLE)
			add_sample(&addition, field.bytes);
		else if (field.id >= PPROF_MAPPING && field.id <= PPROF_STRING)
			add_to_table(&addition, field.id, field.bytes);
		else if (field.id == PPROF_TIME_NS)
			sum->time_ns = sum->time_ns ?: field.number;
		else if (field.id == PPROF_DURATION_NS)
			sum->duration_ns += field.number;
	}
	for (int kind = 0; kind < KINDS_WITH_TABLE; kind++)
		vec_free(&addition.ids[kind]);
	return !addition.malformed && !rest.size;
}

bool pprof_sum_is_empty(const struct pprof_sum *sum)
{
	return !sum->tables[PPROF_SAMPLE];
}

size_t pprof_sum_bytes(const struct pprof_sum *sum)
{
	return sum->bytes;
}

static void write_entry(struct message *pprof, const struct pprof_sum *sum, int kind,
			const struct entry *entry)
{
	struct message message = { 0 }, values = { 0 };

	message_append(&message, entry->bytes, entry->hh.keylen);
	if (kind == PPROF_SAMPLE) {
		message_varint(&values, entry->count);
		message_varint(&values, entry->weight);
		message_nest(&message, SAMPLE_VALUES, &values);
	} else if (kind != PPROF_STRING) {
		message_number(&message, ID_FIELD, entry->id);
	}
	if (kind == PPROF_LOCATION && sum->cumulative)
		message_number(&message, LOCATION_ADDRESS, sum->first_address + entry->id);
	message_nest(pprof, kind, &message);
}

void pprof_sum_write(FILE *out, const struct pprof_sum *sum)
{
	struct message pprof = { 0 };
	double count = 0, weight = 0;

	for (int kind = PPROF_STRING; kind >= PPROF_SAMPLE; kind--) {
		for (const struct entry *entry = sum->tables[kind]; entry; entry = entry->hh.next) {
			write_entry(&pprof, sum, kind, entry);
			count += (double)entry->count;
			weight += (double)entry->weight;
		}
	}
	pprof_add_types(&pprof, HASH_COUNT(sum->tables[PPROF_STRING]), sum->types, count, weight);
	message_number(&pprof, PPROF_TIME_NS,
		       sum->cumulative ? clock_ns(CLOCK_REALTIME) : sum->time_ns);
	if (!sum->cumulative)
		message_number(&pprof, PPROF_DURATION_NS, sum->duration_ns);
	message_write_gzip(out, &pprof);
}

void pprof_sum_free(struct pprof_sum *sum)
{
	for (int kind = 0; sum && kind < KINDS_WITH_TABLE; kind++) {
		struct entry *entry = sum->tables[kind], *next;

		HASH_CLEAR(hh, sum->tables[kind]);
		for (; entry; entry = next) {
			next = entry->hh.next;
			free(entry);
		}
	}
	free(sum);
}
