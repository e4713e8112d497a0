/* A request's name as it is put together. */
#pragma once

#include "protocols/piece.h"
#include "protocols/types.h"

#define ELLIPSIS "..."

/* All zeroes is an empty one. */
struct name {
	size_t length;
	bool full; /* something did not fit, and it ends with ELLIPSIS */
	char text[LONGEST_NAME + 1];
};

static inline void name_add_piece(struct name *name, struct piece piece)
{
	struct piece fits = take(&piece, LONGEST_NAME - name->length);

	memcpy(name->text + name->length, fits.bytes, fits.length);
	name->length += fits.length;
	name->text[name->length] = '\0';
	if (piece.length) {
		name->full = true;
		memcpy(name->text + LONGEST_NAME - strlen(ELLIPSIS), ELLIPSIS, sizeof(ELLIPSIS));
	}
}

static inline void name_add(struct name *name, const char *text)
{
	name_add_piece(name, piece_of(text));
}

static inline void name_clear(struct name *name)
{
	name->length = 0;
	name->full = false;
	name->text[0] = '\0';
}
