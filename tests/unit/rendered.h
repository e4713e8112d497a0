/* What a profile looks like in a view or a format. */
#pragma once

#include "tests/unit/served_profile.h"

#include "render/render.h"
#include "util/alloc.h"
#include "util/escape.h"

static inline char *rendered_bytes(const struct profile *p, const char *view, const char *format,
				   size_t *size)
{
	struct render_options options = { .view = view, .format = format };
	char *text = NULL;
	FILE *out = must(open_memstream(&text, size));
	struct error err;

	assert_int_equal(render_profile(out, p, &options, &err), 0);
	fclose(out);
	return text;
}

static inline char *rendered(const struct profile *p, const char *view, const char *format)
{
	size_t size;

	return rendered_bytes(p, view, format, &size);
}

/* Returns the number of lines, each of which is printable and fits. */
static inline int expect_text(const struct profile *p, const char *view, const char *words)
{
	AUTO_FREE char *text = rendered(p, view, NULL);
	bool is_summary = strcmp(view, "summary") == 0;
	int lines = 0;

	if (!strstr(text, words))
		print_error("no \"%s\" in:\n%s", words, text);
	assert_contains(text, words);
	assert_null(strpbrk(text, "\033\xff"));
	for (char *rest = text, *line; (line = strsep(&rest, "\n")); lines++)
		assert_in_range(escaped_width(line), 0, is_summary ? 80 : 100);
	if (is_summary)
		assert_in_range(lines - 1, 0, 24);
	return lines;
}
