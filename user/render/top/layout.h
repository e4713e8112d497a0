/* Turns the view of perfbpf top into pieces of text, each with its place on the screen. */
#pragma once

#include "render/top/view.h"

enum top_style {
	TOP_PLAIN,
	TOP_BOLD,
	TOP_RUNNING,
	TOP_RUNNABLE,
	TOP_THROTTLED,
	TOP_BLOCKED,
	TOP_STYLES
};

struct top_span {
	int line, column;
	enum top_style style;
	char *text; /* escaped, and it ends within the screen */
};

struct top_layout {
	int columns, lines;
	int selected_line; /* -1 if there is none */
	VEC(struct top_span) spans;
};

struct top_layout top_layout_of(const struct top_view *view);
void top_layout_free(struct top_layout *layout);
