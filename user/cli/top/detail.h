/* A short, full profile of one row of perfbpf top. A child takes it, so that keys still work. */
#pragma once

#include "collect/collect.h"
#include "render/top/view.h"

struct top_detail {
	pid_t child; /* 0 when none is running */
	int report;  /* the file that it writes */
};

/* Of the selected row. What there is to say, also a failure, becomes the view's text. */
void top_detail_start(struct top_detail *detail, struct top_view *view,
		      const struct collect_options *watching);
/* Whether the profile has just come to an end, and is the view's text now. */
bool top_detail_poll(struct top_detail *detail, struct top_view *view);
void top_detail_cancel(struct top_detail *detail);
