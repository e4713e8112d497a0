/* A short, full profile of one row of perfbpf top. A child takes it, so that keys still work. */
#pragma once

#include "collect/collect.h"
#include "render/top/view.h"
#include "serve/job/job.h"

/* Of the selected row. What there is to say, also a failure, becomes the view's text. */
void top_detail_start(struct job *job, struct top_view *view,
		      const struct collect_options *options);
/* Whether the profile has just come to an end, and is the view's text now. */
bool top_detail_poll(struct job *job, struct top_view *view);

/* If the view shows endpoints, gives it those of its interval. */
void top_update_endpoints(struct top_view *view);
