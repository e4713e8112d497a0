/* Reads a profile from stdin, analyzes its measurements again, and prints it. */
#include <string.h>

#include "analyze/analyze.h"
#include "profile/file/load.h"
#include "profile/file/save.h"

/* The members that analyze_profile() makes whole. It overwrites its other results. */
static const char *const conclusions[] = { "verdict",  "hang",	 "pool",
					   "capacity", "checks", "findings" };

static void forget_conclusions(struct profile *profile)
{
	for (const struct field *field = profile_shape.fields; field->key; field++) {
		void *member = member_at(profile, field->offset);

		if (!array_find(key, conclusions, strcmp(*key, field->key) == 0))
			continue;
		shape_free(field->shape, member);
		memset(member, 0, field->shape->size);
	}
}

/* Lists inside measured members, to which the analysis appends. */
static void forget_derived_lists(struct profile *profile)
{
	vec_free(&profile->requests.caveats);
	vec_for_each(function, &profile->cpu_profile.functions) {
		vec_free(&function->lines);
		vec_free(&function->callers);
		vec_free(&function->own_callers);
	}
	vec_free(&profile->cpu_profile.functions);
	vec_for_each(process, &profile->processes) {
		vec_free(&process->functions);
		vec_for_each(thread, &process->threads)
			vec_free(&thread->functions);
	}
}

int main(void)
{
	AUTO_PROFILE struct profile profile = { 0 };
	struct error err;

	if (profile_load("-", &profile, &err) < 0) {
		fprintf(stderr, "reanalyze: %s\n", err.text);
		return 1;
	}
	forget_conclusions(&profile);
	forget_derived_lists(&profile);
	analyze_profile(&profile);
	return profile_write_json(stdout, &profile) < 0 || fflush(stdout) != 0;
}
