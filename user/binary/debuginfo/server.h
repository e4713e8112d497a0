/* Debug files from the debuginfod servers that DEBUGINFOD_URLS names. */
#pragma once

/* An open file, or -1. It waits for the download. */
int debug_file_download(const char *build_id);
/* A new string for the report, if a download could not even be tried; else NULL. */
char *debug_file_download_note(void);
