/*
 * What a transport reports to the layers above, which define these functions in
 * progress/dispatch.c and progress/link_events.c. They are plain functions, not a table, so that
 * the compiler can inline them.
 *
 * A transport calls them only from its poll, poll_connections and maintain operations, and only for
 * links that have not been closed. A handler may call any other operation, and may close the link.
 */
#ifndef WEFT_EVENTS_H
#define WEFT_EVENTS_H

#include "transport/transport.h"

/* A packet of at least a header has come on an established link. The bytes are untrusted. */
void weft_on_packet(struct weft_link *link, const uint8_t *bytes, size_t size);

/* A read has completed. That also makes room on the link. */
void weft_on_read(const struct weft_read *read);

/* A link that had no room may have some now. */
void weft_on_room(struct weft_link *link);

/*
 * A connection request has come. The handler accepts it and returns 0, or returns why to reject it.
 */
enum weft_rejection weft_on_connreq(const struct weft_connreq *connreq);

/* A dial has been accepted with this untrusted hello, or an accept is complete. */
void weft_on_connected(struct weft_link *link, const uint8_t *hello, size_t size);

/* A dial or an accept has failed. If it was rejected, hello is the untrusted answer. */
void weft_on_not_connected(struct weft_link *link, int cause, const uint8_t *hello, size_t size);

/* The link has failed, with the cause in link->failure. The handler closes it. */
void weft_on_link_failed(struct weft_link *link);

#endif
