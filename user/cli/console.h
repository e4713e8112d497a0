/* What every command does with stdout and stderr. */
#pragma once

#include <stdbool.h>

#include "analyze/narrow/narrow.h"
#include "render/render.h"
#include "render/text/page.h"

/* Fails if stdout is closed, and keeps later files from taking the place of stdin or stderr. */
int console_open(struct error *err);
/* Fails if anything that was printed on stdout did not get there. */
int console_flush(struct error *err);
/* Turns the signals that a failed write raises into errors. A child would inherit this. */
void console_survive_write_errors(void);
/* Whether `fd` is a terminal that understands escape codes. */
bool console_is_terminal(int fd);
/* $COLUMNS, or those of the terminal at `fd`; 0 without either. */
size_t console_columns(int fd);
/* A page for stdout or stderr: as wide as that is, and in colour where that is wanted. */
struct page console_page(FILE *out);

/* One line on stderr, after "perfbpf: ". Untrusted text in it is safe. */
void console_say(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Renders on stdout, in colour where that is wanted. */
int console_report(const struct profile *profile, struct render_options options,
		   const struct narrowing *narrowing, struct error *err);
