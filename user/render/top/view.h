/* What perfbpf top shows, and how keys change it. It knows no terminal. */
#pragma once

#include "profile/profile.h"

#define TOP_FILTER_BYTES 64
#define TOP_DETAIL_S 3

enum top_order {
	TOP_BY_UTILIZATION,
	TOP_BY_THROUGHPUT,
	TOP_BY_DEMAND,
	TOP_BY_RESPONSE,
	TOP_BY_WAITING,
	TOP_BY_NAME,
};

enum top_mode {
	TOP_TABLE,
	TOP_FILTER, /* the table, while its filter is typed */
	TOP_HELP,
	TOP_DETAIL,
	TOP_ENDPOINTS,
};

/* Other keys are their bytes. */
enum top_key {
	TOP_KEY_NONE = 0,
	TOP_KEY_ESCAPE = 0x1b,
	TOP_KEY_ERASE = 0x7f,
	TOP_KEY_UP = 0x100,
	TOP_KEY_DOWN,
	TOP_KEY_LEFT,
	TOP_KEY_RIGHT,
	TOP_KEY_PAGE_UP,
	TOP_KEY_PAGE_DOWN,
	TOP_KEY_HOME,
	TOP_KEY_END,
	TOP_KEY_OTHER, /* also a change of size */
};

enum top_action {
	TOP_REDRAW,
	TOP_QUIT,
	TOP_OPEN_DETAIL, /* of top_selected() */
	TOP_CLOSE_DETAIL,
};

/* A process or a group. It points into the view's interval. */
struct top_row {
	const struct process *process; /* one of these two */
	const struct group *group;
	const char *name;
	int64_t pid; /* 0 for a group, and for exited processes */
	const struct cpu_use *cpu;
	const struct process_requests *requests;
	const struct time_split *time;
	const struct verdict *verdict;
	double blocked_s; /* 0 for an idle row, which only sleeps */
	double rank;	  /* the largest comes first */
};

/* All zeroes, with a size, is the view before the first interval. */
struct top_view {
	int columns, lines;
	struct profile interval;
	enum top_mode mode;
	enum top_order order;
	bool groups;
	char filter[TOP_FILTER_BYTES];
	VEC(struct top_row) rows;
	long selected, first_shown;
	bool follows;	  /* the selection stays with its row, once the user has moved it */
	string_list text; /* the lines of the help, the detail or the endpoints */
	long text_line, text_column;
};

/* Takes over an analyzed interval. */
void top_show_interval(struct top_view *view, struct profile *interval);
void top_show_text(struct top_view *view, const char *text);
enum top_action top_press(struct top_view *view, int key);
void top_resize(struct top_view *view, int columns, int lines);
/* The lines between the two of the heading and the one of the keys; at least 1. */
long top_body_lines(const struct top_view *view);
/* NULL if the table is empty. */
const struct top_row *top_selected(const struct top_view *view);
void top_view_free(struct top_view *view);
