/* The terminal of perfbpf top. It is sent ECMA-48, which needs neither terminfo nor a locale. */
#pragma once

#include "render/top/view.h"
#include "util/error.h"

struct screen;

/* Fails unless stdin and stdout are a terminal that can be drawn on. */
int top_screen_check(struct error *err);
/* Catch SIGINT and SIGTERM first, so that they lead to top_screen_close(). */
struct screen *top_screen_open(struct error *err);
/* Gives the view the screen's size, and draws it. */
void top_screen_draw(struct screen *screen, struct top_view *view);
/* A byte or an enum top_key, without waiting. It also sees to Ctrl-Z and to resizing. */
int top_screen_key(struct screen *screen);
/* Leaves the terminal as it was found. */
void top_screen_close(struct screen *screen);
