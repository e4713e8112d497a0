#include "analyze/verdict/top_function.h"

#include "analyze/words.h"
#include "profile/stacks.h"

const char *say_top_function(struct profile *profile)
{
	const struct cpu_function *top;
	struct hot_line line = { 0 };
	const char *from = "", *event = words_name(profile, profile->cpu_profile.event, NULL);
	const char *sampled = event ? profile_textf(profile, "%s samples", event) : "CPU time";

	if (!cpu_top_functions(profile, &top, 1))
		return "";
	if (top->own_callers.len) {
		const struct caller *caller = top->own_callers.items;
		bool mostly = 2 * caller->share > top->self_share + top->kernel_share;

		from = profile_textf(
			profile, ", called %sfrom %s", mostly ? "" : "in part ",
			words_site(profile, caller->function, caller->file, caller->line));
	} else if (top->lines.len) {
		line = top->lines.items[0];
	}
	return profile_textf(profile, " The top function, with %s of the %s%s, is %s%s.",
			     words_share(profile, top->self_share + top->kernel_share), sampled,
			     top->kernel_share > top->self_share ? " (mostly in the kernel)" : "",
			     words_site(profile, top->function, line.file, line.line), from);
}
