/*
 * Send buffers, in a few sizes so that a short packet that awaits its acknowledgement costs little.
 * The worker's lock must be held.
 */
#ifndef WEFT_PACKET_POOL_H
#define WEFT_PACKET_POOL_H

#include <stdint.h>

#include "util/pool.h"

#define WEFT_PACKET_CLASSES 4
/* The capacity of the first class. */
#define WEFT_PACKET_SHORT 304

struct weft_link;

/* A transport's record of something that it has in flight. Other layers read only link. */
struct weft_work {
	struct weft_link *link; /* on which it is posted, or NULL */
	unsigned kind;          /* the transport's own; 0 for a packet */
	int32_t result; /* of a completion that is yet to be handled: a length, or minus a cause */
	struct weft_work *next; /* in the transport's queue of such completions */
};

/* One transport send. It belongs to a peer's stream, which keeps it until it is acknowledged. */
struct weft_packet {
	struct weft_work work;
	struct weft_packet *next; /* in the stream */
	uint32_t size;            /* bytes written so far, with the header */
	uint32_t capacity;        /* bytes that may be written */
	uint8_t pool;             /* the size class that it came from */
	bool orphan;       /* the stream is done with it, so the transport frees it on completion */
	bool wants_ack;    /* it asks the peer to acknowledge it at once */
	bool must_deliver; /* a closing endpoint waits for its acknowledgement */
	uint32_t sequence; /* its number in the stream, once sealed */
	uint32_t completed; /* sends in it that were reported complete before its acknowledgement */
	uint32_t injects[2]; /* how many of those had no context: untagged, and tagged */
	uint32_t place;      /* where its link holds the payload that bytes lacks; or 0 */
	_Alignas(16) uint8_t bytes[];
};

struct weft_packet_pools {
	struct weft_pool classes[WEFT_PACKET_CLASSES]; /* by rising size */
};

/* longest is the transport's packet size. hooks may be NULL. */
void weft_packet_pools_init(struct weft_packet_pools *pools, size_t longest,
			    const struct weft_pool_hooks *hooks);

/* Returns the number of packets that were never put back. */
size_t weft_packet_pools_fini(struct weft_packet_pools *pools);

/* As weft_pool_trim. */
bool weft_packet_pools_trim(struct weft_packet_pools *pools, struct weft_garbage **garbage);

/* The smallest class that holds size bytes, which is at most the longest packet. */
static inline size_t weft_packet_class(const struct weft_packet_pools *pools, size_t size)
{
	size_t pool = 0;

	while (pools->classes[pool].size < sizeof(struct weft_packet) + size)
		pool++;
	return pool;
}

/* For when class *pool cannot grow: takes a free packet of a larger class, and sets *pool to it. */
struct weft_packet *weft_packet_borrow(struct weft_packet_pools *pools, size_t *pool);

/* Returns an empty packet with room for at least size bytes, or NULL without memory. */
static weft_inline struct weft_packet *weft_packet_get(struct weft_packet_pools *pools, size_t size)
{
	size_t pool = weft_packet_class(pools, size);
	struct weft_packet *packet = weft_pool_get(&pools->classes[pool]);

	if (weft_unlikely(!packet))
		packet = weft_packet_borrow(pools, &pool);
	if (weft_likely(packet)) {
		*packet = (struct weft_packet){
			.capacity = (uint32_t)(pools->classes[pool].size - sizeof(*packet)),
			.pool = (uint8_t)pool,
		};
	}
	return packet;
}

/* The stream is done with the packet. If the transport still holds it, it is freed later. */
static inline void weft_packet_put(struct weft_packet_pools *pools, struct weft_packet *packet)
{
	if (packet->work.link)
		packet->orphan = true;
	else
		weft_pool_put(&pools->classes[packet->pool], packet);
}

/* The transport is done with the packet. Frees it if the stream is done with it too. */
static inline void weft_packet_complete(struct weft_packet_pools *pools, struct weft_packet *packet)
{
	packet->work.link = NULL;
	if (packet->orphan)
		weft_pool_put(&pools->classes[packet->pool], packet);
}

#endif
