/* Whose code a frame is, in a language whose libraries can be told by their names or places. */
#pragma once

#include "profile/model.h"

enum code_origin {
	ORIGIN_OWN,
	ORIGIN_PACKAGE,
	ORIGIN_STANDARD, /* the language's own library */
};

/* ORIGIN_OWN for any other language. */
enum code_origin frame_origin(const struct frame *frame);
