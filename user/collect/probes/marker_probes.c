#include "collect/probes/marker_probes.h"

#include "binary/disasm/call_sites.h"
#include "binary/elf/usdt.h"
#include "bpf/markers/types.h"
#include "runtimes/runtimes.h"

#define PROBE_LIMIT 1024
#define NAMESAKE_LIMIT 32

static const enum marker_role role_of_site[] = {
	[CALL_ENTRY] = MARK_ENTRY,
	[CALL_RETURN] = MARK_RETURN,
	[CALL_ESCAPE] = MARK_ESCAPE,
	[CALL_RESTART] = MARK_RESTART,
};

/* Stops one past the limit, for the caller to see. */
static void add_probe(uprobe_vec *probes, uint64_t offset, uint64_t semaphore, uint64_t roles)
{
	if (probes->len > PROBE_LIMIT)
		return;
	vec_for_each(probe, probes) {
		if (probe->offset == offset) {
			probe->cookie |= roles;
			return;
		}
	}
	*vec_push(probes) = (struct uprobe){ offset, semaphore, roles };
}

static const char *plan_function(const struct elf_file *file, const function_vec *functions,
				 const struct function *function, uprobe_vec *probes)
{
	AUTO_VEC call_site_vec sites = { 0 };
	uint64_t roles = 0;
	const char *doubt;

	runtimes_for_each(runtime)
		if (runtime->check_probe &&
		    (doubt = runtime->check_probe(functions, function, &roles)))
			return doubt;
	doubt = call_sites_find(file, functions, function, &sites);
	vec_for_each(site, &sites)
		add_probe(probes, site->offset, 0, role_of_site[site->kind] | roles);
	return doubt;
}

/* Static functions, symbol versions and specialized copies can share a name: all are probed. */
static int plan_functions(const char *name, const struct elf_file *file, uprobe_vec *probes,
			  struct error *err)
{
	const struct function *previous = NULL;
	AUTO_VEC function_vec functions = { 0 };
	const char *doubt = NULL;
	int namesakes = 0;

	functions_read(file, &functions);
	vec_for_each(function, &functions) {
		if (!function_is_named(function, name) ||
		    (previous && previous->address == function->address))
			continue;
		previous = function;
		if (++namesakes > NAMESAKE_LIMIT)
			doubt = "too many functions have that name";
		else
			doubt = plan_function(file, &functions, function, probes);
		if (doubt)
			break;
	}
	if (doubt)
		return fail(err, ERROR_USAGE,
			    "cannot probe %.200s safely: %s. Name a function that calls it, or use "
			    "usdt: or syscall:.",
			    name, doubt);
	return 0;
}

static bool plan_marker(const struct elf_file *file, const char *provider, const char *name,
			enum marker_role role, uprobe_vec *probes)
{
	AUTO_VEC usdt_site_vec sites = { 0 };

	usdt_find(file, provider, name, &sites);
	vec_for_each(site, &sites)
		add_probe(probes, site->offset, site->semaphore_offset, role);
	return sites.len > 0;
}

static int plan_markers(const struct marker_spec *spec, const struct elf_file *file,
			uprobe_vec *probes, struct error *err)
{
	bool has_start = plan_marker(file, spec->provider, spec->start, MARK_START, probes);
	bool has_done = plan_marker(file, spec->provider, spec->done, MARK_DONE, probes);

	if (has_start == has_done)
		return 0;
	return fail(err, ERROR_USAGE,
		    "no USDT marker %.200s:%.200s in the file that has %.200s. List the markers "
		    "with readelf -n.",
		    spec->provider, has_start ? spec->done : spec->start,
		    has_start ? spec->start : spec->done);
}

/* Probes are armed in order, and a call whose end went unseen would stay open. */
static int ends_first(const void *left, const void *right)
{
	const struct uprobe *a = left, *b = right;
	const uint64_t begins = MARK_ENTRY | MARK_START;

	return ASCENDING(a->cookie & begins, b->cookie & begins);
}

int marker_probes_plan(const struct marker_spec *spec, const struct elf_file *file,
		       uprobe_vec *probes, struct error *err)
{
	if (spec->source == SOURCE_USDT ? plan_markers(spec, file, probes, err)
					: plan_functions(spec->name, file, probes, err))
		return -1;
	if (probes->len > PROBE_LIMIT)
		return fail(err, ERROR_USAGE,
			    "%s would take more than %d probes. Name something simpler.",
			    spec->option, PROBE_LIMIT);
	vec_sort(probes, ends_first);
	return 0;
}
