/* The names of requests, each stored once for the service or the upstream that has it. */
#pragma once

#include <uthash.h>

#include "profile/profile.h"
#include "protocols/decoder.h"
#include "protocols/routes.h"

/* Why there is no name. The first few are the decoder's. */
enum nameless {
	NAMELESS_ENCRYPTED = UNNAMED_CUT + 1,
	NAMELESS_OUT_OF_REACH,
	NAMELESS_NOT_DECODED,
	NAMELESS_NOT_TRACED,
	NAMELESS_TOO_MANY,
	NAMELESS_UNKNOWN_REQUEST,
	NAMELESS_NO_REQUEST,
	NAMELESS_KINDS
};

struct nameless_row {
	enum endpoint_kind kind;
	const char *name, *why;
};

extern const struct nameless_row nameless_rows[NAMELESS_KINDS];

struct title {
	struct title_book *book;
	uint32_t number; /* unique in all books */
	UT_hash_handle hh;
	/* The key. */
	const char *protocol;
	uint32_t route;	   /* or NO_ROUTE */
	uint32_t nameless; /* or NAMED */
	char text[];
};

/* Those of one service, or of one upstream. */
struct title_book {
	uint64_t key;		       /* the service's number, or the peer's key */
	char name[16 + 1];	       /* of a service's processes */
	uint64_t process_id;	       /* the last of them that was seen */
	const struct title *pipelined; /* the last request of a pipeline */
	uint64_t batched_ns;	       /* when one was last read, or 0 */
	bool mixes;		       /* its pipelines have had several names */
	/* The round trips that are open, and the one such if there is only one. */
	size_t open;
	uintptr_t open_xor;
	struct routes *routes;
	struct title *titles;
	UT_hash_handle hh;
};

struct titles {
	struct title_book *services, *peers;
	VEC(struct title *) all; /* by number */
};

/* Beyond a limit, all further keys share a book. */
struct title_book *title_book(struct title_book **shelf, uint64_t key);

const struct title *title_of_request(struct titles *titles, struct title_book *book,
				     const struct decoded_request *request);
const struct title *title_of_nameless(struct titles *titles, struct title_book *book,
				      const char *protocol, int why);

/* By all that is known by now. */
const char *title_name(const struct title *title, struct profile *profile);

bool titles_are_full(const struct titles *titles);
void titles_free(struct titles *titles);
