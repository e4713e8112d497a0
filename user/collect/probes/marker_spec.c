#include "collect/probes/marker_spec.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"
#include "util/prefix.h"

/* Cuts `text` at its last `separator` and returns what followed; NULL if there is none. */
static char *cut_last(char *text, char separator)
{
	char *at = strrchr(text, separator);

	if (!at)
		return NULL;
	*at = '\0';
	return at + 1;
}

/* Of "[FILE:]WORD", returns WORD. Cutting from the right lets a path contain colons. */
static const char *take_file(char *text, struct marker_spec *spec)
{
	const char *word = cut_last(text, ':');

	if (!word)
		return text;
	spec->file = text;
	return word;
}

/* Each parser returns what is wrong, or NULL. */
static const char *parse_uprobe(char *text, struct marker_spec *spec)
{
	if (strstr(text, "::"))
		return "a C++ or Rust function goes by its mangled name, as nm prints it";
	spec->name = take_file(text, spec);
	return *spec->name ? NULL : "the function is missing";
}

static const char *parse_usdt(char *text, struct marker_spec *spec)
{
	char *markers = cut_last(text, ':');

	if (!markers)
		return "it needs a provider and two markers";
	spec->provider = take_file(text, spec);
	spec->start = markers;
	spec->done = cut_last(markers, ',');
	if (!*spec->provider)
		return "the provider is missing";
	if (!spec->done || !*spec->done || !*spec->start || strchr(spec->start, ','))
		return "it needs exactly two markers";
	return strcmp(spec->start, spec->done) == 0 ? "the two markers must differ" : NULL;
}

static const char *parse_syscall(char *text, struct marker_spec *spec)
{
	spec->name = text;
	return *text ? NULL : "the syscall is missing";
}

static const struct source {
	const char *form;
	const char *(*parse)(char *text, struct marker_spec *spec);
} sources[] = {
	[SOURCE_UPROBE] = { "uprobe:[FILE:]FUNCTION", parse_uprobe },
	[SOURCE_USDT] = { "usdt:[FILE:]PROVIDER:START,DONE", parse_usdt },
	[SOURCE_SYSCALL] = { "syscall:NAME", parse_syscall },
};

static int parse_as(enum request_source id, const char *text, struct marker_spec *spec,
		    struct error *err)
{
	const struct source *source = &sources[id];
	const char *option = spec->option, *problem;

	spec->source = id;
	spec->storage = xstrdup(text + strlen(request_source_names[id]) + 1);
	problem = source->parse(spec->storage, spec);
	if (!problem && spec->file && !*spec->file)
		problem = "the file is empty";
	if (!problem)
		return 0;
	marker_spec_free(spec);
	return fail(err, ERROR_USAGE, "bad %s '%.200s': %s. Write it as %s.", option, text, problem,
		    source->form);
}

static int begin_spec(const char *option, const char *text, struct marker_spec *spec,
		      struct error *err)
{
	*spec = (struct marker_spec){ .option = option };
	if (strlen(text) > MARKER_SPEC_LIMIT_BYTES)
		return fail(err, ERROR_USAGE, "%s is longer than %d bytes. Shorten it.", option,
			    MARKER_SPEC_LIMIT_BYTES);
	for (const char *at = text; *at; at++)
		if (iscntrl((unsigned char)*at))
			return fail(err, ERROR_USAGE, "%s contains a control character. Remove it.",
				    option);
	return 0;
}

static bool names_source(const char *text, enum request_source id)
{
	const char *rest = after_prefix(text, request_source_names[id]);

	return rest && *rest == ':';
}

int marker_spec_parse(const char *text, struct marker_spec *spec, struct error *err)
{
	if (begin_spec("--request", text, spec, err))
		return -1;
	for (size_t id = SOURCE_UPROBE; id < ARRAY_LEN(sources); id++)
		if (names_source(text, id))
			return parse_as(id, text, spec, err);
	return fail(err, ERROR_USAGE, "bad --request '%.200s'. Write it as %s, %s or %s.", text,
		    sources[SOURCE_UPROBE].form, sources[SOURCE_USDT].form,
		    sources[SOURCE_SYSCALL].form);
}

int marker_spec_parse_pauses(const char *text, struct marker_spec *spec, struct error *err)
{
	if (begin_spec("--pauses", text, spec, err))
		return -1;
	if (names_source(text, SOURCE_USDT))
		return parse_as(SOURCE_USDT, text, spec, err);
	return fail(err, ERROR_USAGE, "bad --pauses '%.200s'. Write it as off or %s.", text,
		    sources[SOURCE_USDT].form);
}

void marker_spec_free(struct marker_spec *spec)
{
	free(spec->storage);
	*spec = (struct marker_spec){ 0 };
}
