#pragma once

#define MAX_INLINE_DEPTH 32

/* The texts belong to whatever gave the frame, until it is freed. */
struct source_frame {
	const char *function; /* demangled */
	const char *file;     /* NULL if unknown */
	int line;	      /* 0 if unknown */
};
