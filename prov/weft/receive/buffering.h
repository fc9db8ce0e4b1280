/*
 * An offer whose sender allows it is fetched into our own memory if no receive comes soon, so that
 * its send completes. Two processes that both send before they receive then do not deadlock.
 */
#ifndef WEFT_BUFFERING_H
#define WEFT_BUFFERING_H

#include "peer/peer.h"

/* The extra state of a stored offer that has WEFT_FRAME_BUFFER. */
struct weft_buffering {
	struct weft_list node;        /* in the worker's buffering list, until it is due */
	uint64_t due;                 /* when to start the fetch, on the worker's clock */
	struct weft_message *message; /* the stored offer */
	struct weft_op *fetch;        /* the op that is fetching into its own copy, or NULL */
	void *data;                   /* the fetched data, or NULL */
	size_t size;                  /* bytes being fetched or in data; otherwise 0 */
};

/* Schedules the fetch of a stored offer. */
void weft_buffering_init(struct weft_buffering *buffering, struct weft_message *message,
			 size_t size);
/* Call it when the message is dropped. A fetch that a receive has taken over goes on. */
void weft_buffering_fini(struct weft_buffering *buffering);

/* Starts the fetches that are due. */
void weft_buffering_expire(struct weft_worker *worker);
/* When the next fetch is due, or WEFT_NEVER. */
uint64_t weft_buffering_due(const struct weft_worker *worker);

/*
 * Whether an offer stands for a message that would have come whole through the core; see
 * weft_rendezvous_is_quicker. Its sender must not wait for a receive, so it is fetched at once.
 */
static inline bool weft_buffering_is_prompt(const struct weft_peer *peer, size_t size)
{
	return weft_peer_is_local(peer) &&
	       size <= peer->hot->stream.packet_size - WEFT_PACKET_OVERHEAD;
}

#endif
