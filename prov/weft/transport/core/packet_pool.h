/* Send buffers, in a few sizes so that a short packet awaiting its acknowledgement costs little. */
#ifndef WEFT_PACKET_POOL_H
#define WEFT_PACKET_POOL_H

#include "transport/core/core.h"

struct weft_packet {
	struct weft_work work;
	struct weft_packet *next;
	uint32_t size;
	uint32_t capacity;
	uint8_t pool;
	bool orphan; /* its owner is done with it: the core's completion frees it */

	/* The owner's. */
	bool urgent;       /* somebody waits for its acknowledgement */
	bool must_deliver; /* it is worth lingering for */
	uint32_t sequence;
	uint32_t completed;  /* sends in it that have been reported as done */
	uint32_t injects[2]; /* of those, the untagged and tagged that left no trace */

	_Alignas(16) uint8_t bytes[];
};

void weft_packet_pools_init(struct weft_core *core, const struct weft_pool_hooks *hooks);

/* The pool with the smallest packets of at least size bytes, which is at most packet_size. */
static inline size_t weft_packet_pool(const struct weft_core *core, size_t size)
{
	size_t pool = 0;

	while (core->packets[pool].size < sizeof(struct weft_packet) + size)
		pool++;
	return pool;
}

/* When *pool cannot grow: takes a packet from a pool of longer ones, and tells which. */
struct weft_packet *weft_packet_borrow(struct weft_core *core, size_t *pool);

static weft_inline struct weft_packet *weft_packet_get(struct weft_core *core, size_t size)
{
	size_t pool = weft_packet_pool(core, size);
	struct weft_packet *packet = weft_pool_get(&core->packets[pool]);

	if (weft_unlikely(!packet))
		packet = weft_packet_borrow(core, &pool);
	if (weft_likely(packet)) {
		*packet = (struct weft_packet){
			.work.kind = WEFT_WORK_SEND,
			.capacity = (uint32_t)(core->packets[pool].size - sizeof(*packet)),
			.pool = (uint8_t)pool,
		};
	}
	return packet;
}

static inline void weft_packet_put(struct weft_core *core, struct weft_packet *packet)
{
	if (packet->work.link)
		packet->orphan = true;
	else
		weft_pool_put(&core->packets[packet->pool], packet);
}

/* Why weft_packet_get last failed for this size. */
int weft_packet_shortage(const struct weft_core *core, size_t size);

#endif
