#include "render/text/stalls.h"

#include "profile/stacks.h"
#include "profile/waits.h"
#include "render/text/bars.h"

static struct figure describe(const struct profile *profile, int phase, int64_t index,
			      struct figure site)
{
	const struct wait *wait = wait_at(profile, index);
	const char *object = wait ? path_tail(wait->object) : "";

	return figure_format("%s%s%s%s%s%s",
			     phase >= 0 && phase < PHASES ? label_of_phase(phase) : "waiting",
			     *object ? " (" : "", *object ? figure_name(object).text : "",
			     *object ? ")" : "", *site.text ? " in " : "", site.text);
}

static struct figure site_of(const char *function, const char *file, int64_t line)
{
	return *text_or_empty(function) ? label_of_site(function, file, line)
					: (struct figure){ "" };
}

struct figure label_of_stall(const struct profile *profile, const struct stall *stall)
{
	if (stall->by_perfbpf)
		return (struct figure){ "perfbpf's own probes" };
	return describe(profile, stall->phase, stall->wait,
			site_of(stall->function, stall->file, stall->line));
}

struct figure label_of_place(const struct profile *profile, const struct thread_place *place)
{
	return describe(profile, place->phase, place->wait,
			site_of(place->function, place->file, place->line));
}
