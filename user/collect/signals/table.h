#pragma once

#include "collect/settings.h"
#include "collect/window/signal.h"

struct signal_row {
	const struct signal *signal;
	bool in_totals; /* also runs for `top` and `serve` */
	bool in_census; /* is also read while the window is open, for the census of a live heap */
	bool has_settings;
	size_t settings_offset; /* in struct collect_options */
};

/* It ends with a row of zeroes. */
extern const struct signal_row signal_table[];
