/*
 * Turns the bytes of one connection into named requests and their outcomes. It sees only a sample
 * of the traffic, and only the start of a large read or write. It keeps names, and other bytes only
 * while it waits for the rest of a line or a statement.
 */
#pragma once

#include "protocols/types.h"

struct decoder;

/* It finds the protocol from the client's first bytes, also on an old connection. */
struct decoder *decoder_create(bool datagrams) __attribute__((returns_nonnull));
void decoder_free(struct decoder *decoder);

/*
 * Returns the state of the chunk's side. A side that is not in step ignores its chunks until
 * decoder_resume(), but for datagrams, which stand alone.
 */
enum decoder_state decoder_feed(struct decoder *decoder, const struct chunk *chunk,
				const struct decoder_sink *sink);

/*
 * The next chunk of each side is taken to begin a message, and requests that have had no reply get
 * none. Prepared statements are remembered. With `missed`, traffic went unseen meanwhile, so that
 * the unnamed statement and HTTP/2's header tables are no longer known.
 */
void decoder_resume(struct decoder *decoder, bool missed);

/* Whether each side is in step and between two messages, and every request has had its reply. */
bool decoder_is_idle(const struct decoder *decoder);

/* As in a request. NULL until one is recognized. */
const char *decoder_protocol(const struct decoder *decoder);
