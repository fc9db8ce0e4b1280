/* The data path over a core: posting packets and reads, and turning completions into events. */
#ifndef WEFT_CORE_DATA_H
#define WEFT_CORE_DATA_H

#include "transport/core/core_link.h"

/* An RMA read in flight. */
struct weft_core_read {
	struct weft_work work;
	struct weft_read read;     /* a copy of the request */
	uint64_t trailer;          /* as it was read; see trailer.h */
	uint64_t expected_trailer; /* equal to trailer, and 0, if the read has none */
};

/* See struct weft_transport_ops. */
enum weft_post weft_core_send(struct weft_link *base, struct weft_packet *packet);
enum weft_post weft_core_send_by_token(struct weft_link *base, struct weft_packet *packet);
enum weft_post weft_core_send_copy(struct weft_link *base, struct weft_packet *packet);
bool weft_core_has_room(struct weft_link *base);
enum weft_post weft_core_read(struct weft_link *base, const struct weft_read *request,
			      const struct weft_trailer_table *trailers);
size_t weft_core_poll(struct weft_transport *transport);
size_t weft_core_poll_device(struct weft_transport *transport);
size_t weft_core_poll_checked(struct weft_transport *transport);

/*
 * Posts a packet to a link that has room, whatever its tokens. On a checked link it appends the
 * checksum, for which the packet must have room.
 */
enum weft_post weft_core_post_packet(struct weft_core_link *link, struct weft_packet *packet);

/*
 * Moves every entry of the core's completion queue to core->rescued, which later polls handle
 * first. It cannot fail: each entry is stored in the struct weft_work that it completes.
 */
void weft_core_rescue_completions(struct weft_core *core);

/* Keeps a device's closed link alive until every completion so far has been handled. */
void weft_core_await_completions(struct weft_core_link *link);

#endif
