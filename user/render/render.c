#include "render/render.h"

#include <errno.h>
#include <string.h>

#include "profile/file/save.h"
#include "render/html/html.h"
#include "render/trace/trace.h"
#include "render/views/views.h"
#include "util/alloc.h"

struct view {
	const char *name;
	void (*write_text)(const struct page *page);
	const struct stack_source *stacks; /* NULL if it has none */
};

struct format {
	const char *name, *default_view;
	/* One of these; with neither, the view writes its text. */
	int (*write_all)(FILE *out, const struct profile *profile);
	void (*write_stacks)(FILE *out, const struct profile *profile,
			     const struct stack_source *source);
	bool binary;
};

struct choice {
	const struct format *format;
	const struct view *view;
};

#define VIEW_ROW(name, stacks) { #name, view_##name, stacks },
static const struct view views[] = { VIEWS(VIEW_ROW) };

static const struct format formats[] = {
	[FORMAT_TEXT] = { "text", .default_view = "summary" },
	[FORMAT_JSON] = { "json", "summary", .write_all = profile_write_json },
	[FORMAT_FOLDED] = { "folded", "cpu", .write_stacks = write_folded },
	[FORMAT_PPROF] = { "pprof", "cpu", .write_stacks = write_pprof, .binary = true },
	[FORMAT_HTML] = { "html", "summary", .write_all = write_html_profile },
	[FORMAT_TRACE] = { "trace", "timeline", .write_all = write_trace },
};

static struct figure with_name(struct figure names, const char *name)
{
	return figure_format("%s%s%s", names.text, *names.text ? ", " : "", name);
}

enum output_format render_format(const struct render_options *options)
{
	const struct format *format =
		options->format ? array_find(each, formats, text_is(each->name, options->format))
				: formats;

	return format ? format - formats : FORMAT_UNKNOWN;
}

static const struct format *find_format(const struct render_options *options, struct error *err)
{
	struct figure names = { "" };

	if (render_format(options) != FORMAT_UNKNOWN)
		return &formats[render_format(options)];
	for (size_t i = 0; i < ARRAY_LEN(formats); i++)
		names = with_name(names, formats[i].name);
	fail(err, ERROR_USAGE, "unknown format '%s'. --format takes one of: %s.", options->format,
	     names.text);
	return NULL;
}

static const struct view *find_view(const struct format *format, const char *name,
				    struct error *err)
{
	struct figure names = { "" };
	bool known = false;

	for (size_t i = 0; i < ARRAY_LEN(views); i++) {
		bool fits = views[i].stacks || !format->write_stacks;

		if (fits && text_is(views[i].name, name))
			return &views[i];
		known |= text_is(views[i].name, name);
		if (fits)
			names = with_name(names, views[i].name);
	}
	if (known)
		fail(err, ERROR_USAGE,
		     "the %s view has no stacks. With --format %s, --view takes one of: %s.", name,
		     format->name, names.text);
	else
		fail(err, ERROR_USAGE, "unknown view '%s'. --view takes one of: %s.", name,
		     names.text);
	return NULL;
}

/* After a failure it has no view. */
static struct choice choose(const struct render_options *options, struct error *err)
{
	struct choice choice = { find_format(options, err), NULL };

	if (!choice.format)
		return choice;
	if (choice.format->binary && options->terminal)
		fail(err, ERROR_USAGE,
		     "--format %s is binary, and stdout is a terminal. Redirect it: > FILE.",
		     choice.format->name);
	else
		choice.view =
			find_view(choice.format,
				  options->view ? options->view : choice.format->default_view, err);
	return choice;
}

int render_check(const struct render_options *options, struct error *err)
{
	return choose(options, err).view ? 0 : -1;
}

bool render_is_for_programs(const struct render_options *options)
{
	return render_format(options) != FORMAT_TEXT;
}

bool render_can_narrow(const struct render_options *options)
{
	static const char *const whole[] = { "stalls", "timeline", "syscalls", "processes",
					     "counters" };

	return render_format(options) != FORMAT_TEXT ||
	       !array_find(each, whole, text_is(*each, options->view));
}

static struct stack_source source_of(const struct view *view, const struct profile *profile)
{
	return view->stacks == &cpu_source ? sampled_source(profile) : *view->stacks;
}

const char *render_why_empty(const struct profile *profile, const struct render_options *options)
{
	struct error err;
	struct choice choice = choose(options, &err);

	if (render_format(options) == FORMAT_TRACE)
		return trace_why_empty(profile);
	if (!choice.view || !choice.format->write_stacks)
		return NULL;
	return source_of(choice.view, profile).why_empty(profile);
}

int render_profile(FILE *out, const struct profile *profile, const struct render_options *options,
		   struct error *err)
{
	struct choice choice = choose(options, err);

	if (!choice.view)
		return -1;
	if (choice.format->write_all) {
		choice.format->write_all(out, profile);
	} else if (choice.format->write_stacks) {
		const struct stack_source source = source_of(choice.view, profile);

		choice.format->write_stacks(out, profile, &source);
	} else {
		choice.view->write_text(&(struct page){ out, profile, options->colour,
							.file = options->file,
							.screen = options->screen });
	}
	if (ferror(out))
		return fail(err, ERROR_USAGE, "cannot write the report: %s.", strerror(errno));
	return 0;
}
