#include "render/stacks/pprof_fields.h"

#include <math.h>

static void add_type(struct message *pprof, uint64_t *strings, int field, const char *name,
		     const char *unit)
{
	AUTO_FREE char *shown = weighted_name(name);
	struct message type = { 0 };

	message_text(pprof, PPROF_STRING, shown);
	message_number(&type, TYPE_NAME, (*strings)++);
	message_text(pprof, PPROF_STRING, unit);
	message_number(&type, TYPE_UNIT, (*strings)++);
	message_nest(pprof, field, &type);
}

/* Readers multiply a count of "samples" by the period. They take other values as they are. */
static uint64_t period_of(const struct stack_source *source, double count, double weight)
{
	if (!text_is(source->count_type, "samples") || !(count > 0))
		return 1;
	return (uint64_t)fmax(round(weight / count), 1);
}

void pprof_add_types(struct message *pprof, uint64_t strings, const struct stack_source *source,
		     double count, double weight)
{
	add_type(pprof, &strings, PPROF_SAMPLE_TYPE, source->count_type, "count");
	add_type(pprof, &strings, PPROF_SAMPLE_TYPE, source->weight_type, source->weight_unit);
	add_type(pprof, &strings, PPROF_PERIOD_TYPE, source->period_type ?: source->weight_type,
		 source->period_unit ?: source->weight_unit);
	message_number(pprof, PPROF_PERIOD, period_of(source, count, weight));
}
