#include "render/trace/events.h"

#include <math.h>

#include "util/alloc.h"
#include "util/escape.h"
#include "util/units.h"

#define LONGEST_S 1e9 /* Perfetto counts nanoseconds in 63 bits */

static void write_event(struct trace *trace, json_t *event)
{
	fputs(trace->started ? ",\n" : "\n", trace->out);
	trace->started = true;
	json_dumpf(must(event), trace->out, JSON_COMPACT | JSON_REAL_PRECISION(6));
	json_decref(event);
}

void trace_begin(struct trace *trace)
{
	fputs("{\"traceEvents\":[", trace->out);
}

void trace_end(struct trace *trace)
{
	fputs("\n]}\n", trace->out);
}

int64_t trace_us(double seconds)
{
	return llround(fmin(fmax(seconds, 0), LONGEST_S) * US_PER_S);
}

json_t *trace_text(const char *text)
{
	AUTO_FREE char *shown = escaped_clip(text, SIZE_MAX);

	return json_string(shown);
}

json_t *trace_number(double value)
{
	return isfinite(value) ? json_real(value) : NULL;
}

static void write_name(struct trace *trace, const char *kind, struct track track, const char *name)
{
	write_event(trace,
		    json_pack("{ss ss si si si s{so}}", "ph", "M", "name", kind, "ts", 0, "pid",
			      track.group, "tid", track.id, "args", "name", trace_text(name)));
}

int trace_group(struct trace *trace, const char *name)
{
	int id = ++trace->last_id;

	write_name(trace, "process_name", (struct track){ id, id }, name);
	return id;
}

struct track trace_track(struct trace *trace, int group, const char *name)
{
	struct track track = { group, ++trace->last_id };

	write_name(trace, "thread_name", track, name);
	return track;
}

void trace_slice(struct trace *trace, struct track track, const char *name, double from_s,
		 double to_s, json_t *args)
{
	json_int_t from_us = trace_us(from_s), to_us = trace_us(fmax(from_s, to_s));

	write_event(trace, json_pack("{ss so sI sI si si so*}", "ph", "X", "name", trace_text(name),
				     "ts", from_us, "dur", to_us - from_us, "pid", track.group,
				     "tid", track.id, "args", args));
}

void trace_counter(struct trace *trace, int group, const char *name, const char *unit, double at_s,
		   double value)
{
	if (isfinite(value))
		write_event(trace, json_pack("{ss ss sI si si s{sf}}", "ph", "C", "name", name,
					     "ts", (json_int_t)trace_us(at_s), "pid", group, "tid",
					     group, "args", unit, value));
}
