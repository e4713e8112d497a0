#include "collect/signals/gc/plan.h"

#include <linux/types.h>
#include <string.h>

#include "binary/elf/usdt.h"
#include "bpf/gc/types.h"
#include "runtimes/runtimes.h"

#define NAMING_SITE_LIMIT 8

static const enum pause_argument argument_in[] = {
	[USDT_CONSTANT] = PAUSE_ARGUMENT_CONSTANT,
	[USDT_REGISTER] = PAUSE_ARGUMENT_REGISTER,
	[USDT_MEMORY] = PAUSE_ARGUMENT_MEMORY,
};

static const struct gc_markers *known_markers(const struct marker_spec *spec)
{
	runtimes_for_each(runtime)
		if (runtime->gc.provider && strcmp(runtime->gc.provider, spec->provider) == 0 &&
		    strcmp(runtime->gc.start, spec->start) == 0)
			return &runtime->gc;
	return NULL;
}

static void plan_marker(const struct elf_file *file, const char *provider, const char *name,
			unsigned int roles, uprobe_vec *probes)
{
	AUTO_VEC usdt_site_vec sites = { 0 };

	usdt_find(file, provider, name, &sites);
	if (roles == PAUSE_NAME && sites.len > NAMING_SITE_LIMIT)
		sites.len = 0;
	vec_for_each(site, &sites) {
		const struct usdt_argument *first = &site->first_argument;
		union pause_cookie cookie = { 0 };

		cookie.roles = first->place ? roles : roles & ~(PAUSE_NUMBER | PAUSE_NAME);
		cookie.argument = argument_in[first->place];
		cookie.register_word = first->register_word;
		cookie.number = first->number;
		if (cookie.roles && !vec_find(probe, probes, probe->offset == site->offset))
			*vec_push(probes) = (struct uprobe){ site->offset, site->semaphore_offset,
							     cookie.word };
	}
}

void pause_probes_plan(const struct marker_spec *spec, const struct elf_file *file,
		       uprobe_vec *probes)
{
	const struct gc_markers *known = known_markers(spec);
	bool numbered = known && known->start_gives_generation;

	/* Probes are armed in order, and a pause whose end went unseen would stay open. */
	plan_marker(file, spec->provider, spec->done, PAUSE_DONE, probes);
	if (known && known->naming)
		plan_marker(file, spec->provider, known->naming, PAUSE_NAME, probes);
	plan_marker(file, spec->provider, spec->start, PAUSE_START | (numbered ? PAUSE_NUMBER : 0),
		    probes);
}
