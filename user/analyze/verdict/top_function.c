#include "analyze/verdict/top_function.h"

#include "analyze/words.h"
#include "profile/hot_spots.h"
#include "profile/stacks.h"

static const char *say_where(const struct hot_spot *top)
{
	if (2 * top->kernel_share > top->share)
		return " (mostly in the kernel)";
	return 2 * top->nameless_share > top->share ? " (mostly in callees without symbols)" : "";
}

const char *say_top_function(struct profile *profile)
{
	const char *event = words_name(profile, profile->cpu_profile.event, NULL);
	struct hot_spot top;

	if (!hot_spots(profile, &top, 1))
		return "";

	const char *name =
		words_site(profile, top.place->function, top.place->file, top.place->line);

	if (top.is_called_from_place)
		name = profile_textf(profile, "%s, called %sfrom %s",
				     words_site(profile, top.function, NULL, 0),
				     2 * top.place_share > top.share ? "" : "in part ", name);
	return profile_textf(profile, " The top function, with %s of the %s%s, is %s%s.",
			     words_share(profile, top.share),
			     event ? profile_textf(profile, "%s samples", event) : "CPU time",
			     say_where(&top), name,
			     frame_is_named(top.place) ? "" : ", which has no symbol");
}
