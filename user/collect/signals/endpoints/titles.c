#include "collect/signals/endpoints/titles.h"

#include <string.h>

/* More than a report lists, since the first to come need not be the largest. */
#define TITLES_OF_A_BOOK 1000
#define MOST_TITLES 20000
#define MOST_BOOKS 1024
#define KEY_BYTES (offsetof(struct title, text) - offsetof(struct title, protocol))

const struct nameless_row nameless_rows[NAMELESS_KINDS] = {
	[UNNAMED_OLD_CONNECTION] = { ENDPOINT_UNNAMED, "(older HTTP/2 connection)",
				     "HTTP/2 sends a path only once, and these connections are "
				     "older than the profile. New ones have names." },
	[UNNAMED_OLD_STATEMENT] = { ENDPOINT_UNNAMED, "(prepared earlier)",
				    "These statements were prepared before the profile, or while "
				    "it "
				    "did not look. New connections have names." },
	[UNNAMED_CUT] = { ENDPOINT_UNNAMED, "(name too far in)",
			  "Their names lie beyond the bytes that perfbpf looks at." },
	[NAMELESS_ENCRYPTED] = { ENDPOINT_UNNAMED, "(inside TLS)",
				 "They are encrypted. --tls names them, if the target uses "
				 "OpenSSL." },
	[NAMELESS_OUT_OF_REACH] = { ENDPOINT_UNNAMED, "(bytes out of reach)",
				    "They pass through splice or io_uring, where perfbpf cannot "
				    "read them." },
	[NAMELESS_NOT_DECODED] = { ENDPOINT_UNNAMED, "(not decoded)",
				   "Their bytes follow no protocol that perfbpf knows, so each "
				   "round trip counts as one." },
	[NAMELESS_NOT_TRACED] = { ENDPOINT_UNNAMED, "(not traced)",
				  "They began before the profile, or their events were lost." },
	[NAMELESS_TOO_MANY] = { ENDPOINT_OTHER, "other",
				"A process has at most 200 names, and these are the rest." },
	[NAMELESS_UNKNOWN_REQUEST] = { ENDPOINT_UNKNOWN, "(request unknown)",
				       "This was work for requests, but perfbpf could not tell for "
				       "which." },
	[NAMELESS_NO_REQUEST] = { ENDPOINT_NONE, "(no request)",
				  "Accepting, polling, reading, and work in the background or "
				  "after a reply." },
};

struct title_book *title_book(struct title_book **shelf, uint64_t key)
{
	struct title_book *book;

	HASH_FIND(hh, *shelf, &key, sizeof(key), book);
	if (!book && HASH_COUNT(*shelf) >= MOST_BOOKS) {
		key = 0;
		HASH_FIND(hh, *shelf, &key, sizeof(key), book);
	}
	if (!book) {
		book = xcalloc(1, sizeof(*book));
		book->key = key;
		HASH_ADD(hh, *shelf, key, sizeof(key), book);
	}
	return book;
}

/* NULL if it is new, and there is no room for a name. */
static const struct title *intern(struct titles *titles, struct title_book *book,
				  const char *protocol, uint32_t route, int nameless,
				  const char *text)
{
	size_t length = strnlen(text, LONGEST_NAME);
	union {
		struct title title;
		char room[sizeof(struct title) + LONGEST_NAME];
	} wanted;
	struct title *title;

	wanted.title = (struct title){ .protocol = protocol, .route = route, .nameless = nameless };
	memcpy(wanted.title.text, text, length);
	HASH_FIND(hh, book->titles, &wanted.title.protocol, KEY_BYTES + length, title);
	if (title || (!nameless && (HASH_COUNT(book->titles) >= TITLES_OF_A_BOOK ||
				    titles->all.len >= MOST_TITLES)))
		return title;
	title = memcpy(xcalloc(1, sizeof(*title) + length + 1), &wanted, sizeof(*title) + length);
	title->book = book;
	title->number = (uint32_t)titles->all.len;
	HASH_ADD_KEYPTR(hh, book->titles, &title->protocol, KEY_BYTES + length, title);
	return *vec_push(&titles->all) = title;
}

const struct title *title_of_nameless(struct titles *titles, struct title_book *book,
				      const char *protocol, int why)
{
	return intern(titles, book, protocol, NO_ROUTE, why, "");
}

const struct title *title_of_request(struct titles *titles, struct title_book *book,
				     const struct decoded_request *request)
{
	const struct title *title = NULL;

	if (request->unnamed)
		return title_of_nameless(titles, book, request->protocol, request->unnamed);
	if (request->is_route) {
		book->routes = book->routes ?: routes_create();
		uint32_t route = routes_add(book->routes, request->name);

		if (route != NO_ROUTE)
			title = intern(titles, book, request->protocol, route, NAMED, "");
	} else {
		title = intern(titles, book, request->protocol, NO_ROUTE, NAMED, request->name);
	}
	return title ?: title_of_nameless(titles, book, "", NAMELESS_TOO_MANY);
}

const char *title_name(const struct title *title, struct profile *profile)
{
	if (title->route == NO_ROUTE)
		return profile_text(profile, title->nameless ? nameless_rows[title->nameless].name
							     : title->text);
	AUTO_FREE char *name = routes_name(title->book->routes, title->route);

	return profile_text(profile, name);
}

bool titles_are_full(const struct titles *titles)
{
	return titles->all.len >= MOST_TITLES || HASH_COUNT(titles->services) >= MOST_BOOKS;
}

static void free_shelf(struct title_book **shelf)
{
	struct title_book *book, *next;

	HASH_ITER(hh, *shelf, book, next) {
		HASH_DEL(*shelf, book); // NOLINT(clang-analyzer-unix.Malloc)
		HASH_CLEAR(hh, book->titles);
		if (book->routes)
			routes_free(book->routes);
		free(book);
	}
}

void titles_free(struct titles *titles)
{
	free_shelf(&titles->services);
	free_shelf(&titles->peers);
	vec_for_each(title, &titles->all)
		free(*title);
	vec_free(&titles->all);
}
