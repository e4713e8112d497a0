#include "render/html/html.h"

#include <sys/param.h>

#include "profile/file/save.h"
#include "profile/stacks.h"
#include "render/stacks/flame_tree.h"
#include "render/text/bars.h"
#include "util/alloc.h"
#include "render/text/endpoints.h"

#define MAX_ROWS 50
#define DIGITS 12

/* What scripts/html-template prints. */
extern const char html_template[];
__asm__(".pushsection .rodata\n"
	"html_template:\n"
	".incbin \"template.html\"\n"
	".byte 0\n"
	".popsection\n");

/* JSON has a '<' only in strings, and without one no text can end the element. */
static void write_data(FILE *out, const char *id, const char *json)
{
	fprintf(out, "<script type=\"application/json\" id=\"%s-data\">", id);
	for (; *json; json++) {
		if (*json == '<')
			fputs("\\u003c", out);
		else
			fputc(*json, out);
	}
	fputs("</script>\n", out);
}

void write_html(FILE *out, const char *id, const struct shape *shape, const void *value)
{
	AUTO_FREE char *json = NULL;
	size_t size;
	FILE *memory = must(open_memstream(&json, &size));

	shape_write_json(memory, shape, value);
	fclose(memory);
	fputs(html_template, out);
	write_data(out, id, must(json));
}

/* The leaks, fastest first, and then the sites that hold most. */
static int leaks_first(const void *left, const void *right)
{
	const struct heap_site *a = left, *b = right;

	return DESCENDING(a->leak, b->leak)
		       ?: (a->leak ? DESCENDING(a->growth_bytes_per_s, b->growth_bytes_per_s) : 0)
		       ?: DESCENDING(a->live_bytes, b->live_bytes);
}

/* The first of those that hold any block. They borrow what is kept of them. */
static heap_site_list unfreed_sites(const struct heap *heap)
{
	heap_site_list sites = { 0 };

	vec_for_each(site, &heap->sites) {
		if (site->live_count <= 0 && !site->leak)
			continue;

		struct heap_site *shown = vec_push(&sites);

		*shown = *site;
		shown->stacks.len = shown->size_classes.len = 0;
	}
	vec_sort(&sites, leaks_first);
	sites.len = MIN(sites.len, MAX_ROWS);
	return sites;
}

/* Leaves out what grows with the target and is not shown. The copy borrows everything. */
static void write_trimmed(FILE *out, const struct profile *profile)
{
	AUTO_FREE struct process *processes = xcalloc(MAX_ROWS, sizeof(*processes));
	AUTO_FREE struct wait *waits = xcalloc(MAX_ROWS, sizeof(*waits));
	AUTO_FREE struct endpoint *endpoints =
		xcalloc(profile->requests.endpoints.len + 1, sizeof(*endpoints));
	AUTO_VEC heap_site_list unfreed = unfreed_sites(&profile->heap);
	struct profile shown = *profile;

	shown.stacks.len = shown.frames.len = shown.cpu_profile.samples.len = 0;
	shown.cpu_profile.functions.len = shown.timed_stacks.len = 0;
	shown.heap.leaks.len = shown.heap.mmaps.len = 0;
	shown.heap.sites = unfreed;
	shown.job.processes.len = shown.job.chain.len = shown.job.programs.len = 0;
	shown.requests.waits.len = shown.requests.slowest.len = shown.syscalls.len = 0;
	shown.groups.len = MIN(profile->groups.len, MAX_ROWS);
	shown.processes.len = MIN(profile->processes.len, MAX_ROWS);
	shown.processes.items = processes;
	for (size_t i = 0; i < shown.processes.len; i++) {
		processes[i] = profile->processes.items[i];
		processes[i].threads.len = 0;
		processes[i].command = ""; /* a page gets passed around */
	}
	shown.waits.len = MIN(profile->waits.len, MAX_ROWS);
	shown.waits.items = waits;
	for (size_t i = 0; i < shown.waits.len; i++) {
		waits[i] = profile->waits.items[i];
		waits[i].stacks.len = 0;
	}
	shown.requests.endpoints.items = endpoints;
	for (size_t i = 0; i < shown.requests.endpoints.len; i++) {
		endpoints[i] = profile->requests.endpoints.items[i];
		endpoints[i].histogram.buckets.len = endpoints[i].waits.len = 0;
		endpoints[i].upstreams.len = MIN(endpoints[i].upstreams.len, MAX_ROWS);
	}
	write_html(out, "profile", &profile_shape, &shown);
}

static json_t *part_labels(const struct profile *profile, const struct request_path *path)
{
	json_t *labels = must(json_array());

	vec_for_each(part, &path->parts)
		json_array_append_new(labels, json_string(label_of_part(profile, part).text));
	return labels;
}

static json_t *endpoint_labels(const struct profile *profile)
{
	json_t *labels = must(json_array());

	vec_for_each(endpoint, &profile->requests.endpoints)
		json_array_append_new(labels,
				      json_pack("{s:s, s:s, s:o}", "mostly",
						label_of_endpoint_time(profile, endpoint).text,
						"demand", figure_demand(profile, endpoint).text,
						"parts", part_labels(profile, &endpoint->path)));
	return labels;
}

static json_t *phase_labels(void)
{
	json_t *labels = must(json_object());

	for (int phase = 0; phase < PHASES; phase++)
		json_object_set_new(labels, phase_name(phase), json_string(label_of_phase(phase)));
	return labels;
}

/* `in_time` is NULL for stacks that have no times. */
static json_t *flame(const struct profile *profile, const struct stack_source *source,
		     json_t *in_time)
{
	return json_pack("{s:s?, s:s?, s:o, s:o?}", "unit", source->weight_unit, "why_empty",
			 source->why_empty(profile), "whole", flame_tree(profile, source),
			 "in_time", in_time);
}

static json_t *flames(const struct profile *profile)
{
	const struct stack_source sampled = sampled_source(profile);

	return json_pack("{s:o, s:o, s:o, s:o}", "cpu",
			 flame(profile, &sampled, flame_tree_in_time(profile, false)), "waits",
			 flame(profile, &offcpu_source, flame_tree_in_time(profile, true)), "heap",
			 flame(profile, &heap_source, NULL), "live",
			 flame(profile, &live_source, NULL));
}

/* Of the lists that are trimmed. */
static json_t *totals(const struct profile *profile)
{
	return json_pack("{s:I, s:I, s:f, s:f}", "processes", (json_int_t)profile->processes.len,
			 "groups", (json_int_t)profile->groups.len, "unfreed_sites",
			 vec_sum(site, &profile->heap.sites, site->live_count > 0 || site->leak),
			 "leaks", vec_sum(site, &profile->heap.sites, site->leak));
}

/* What the page needs beyond the trimmed profile. */
static char *extras_of(const struct profile *profile)
{
	json_t *extras = must(
		json_pack("{s:o, s:{s:o, s:o}, s:o, s:o, s:o, s:s, s:b}", "flames", flames(profile),
			  "parts", "mean", part_labels(profile, &profile->requests.path.mean),
			  "tail", part_labels(profile, &profile->requests.path.tail), "phases",
			  phase_labels(), "endpoints", endpoint_labels(profile), "totals",
			  totals(profile), "health", health_name(profile, &profile->verdict),
			  "thinned", profile->cpu_profile.count > TIMED_LOG_ROWS));
	char *json = must(json_dumps(extras, JSON_COMPACT | JSON_REAL_PRECISION(DIGITS)));

	json_decref(extras);
	return json;
}

int write_html_profile(FILE *out, const struct profile *profile)
{
	AUTO_FREE char *extras = extras_of(profile);

	write_trimmed(out, profile);
	write_data(out, "extras", extras);
	return ferror(out) ? -1 : 0;
}
