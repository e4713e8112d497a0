/* The progress bar, on stderr. */
#pragma once

/* Draws nothing unless perfbpf is in a terminal's foreground. `total_s` is 0 without an end. */
void progress_draw(double elapsed_s, double total_s);
void progress_erase(void);
