/*
 * Receive buffers: in the shared context, or a few for each link. A buffer goes back only to the
 * shared context or to the link that it came from while that is open; otherwise to the pool.
 */
#ifndef WEFT_LINK_RECEIVE_H
#define WEFT_LINK_RECEIVE_H

#include "link/core.h"

struct weft_buffer {
	struct weft_work work;
	struct weft_list node;
	size_t size;
	bool taken;
	_Alignas(16) uint8_t bytes[];
};

int weft_shared_open(struct weft_core *core);
void weft_shared_close(struct weft_core *core);

/* Posts as many as the links call for. Returns 0 or the cause of a shortfall. */
int weft_shared_fill(struct weft_core *core);

static inline bool weft_shared_is_short(const struct weft_core *core)
{
	return core->shared.posted_count < core->shared.wanted;
}

/* Notes that the core has completed a shared buffer. */
void weft_shared_complete(struct weft_core *core, struct weft_buffer *buffer);

/* Gives a new link buffers to receive into. Returns 0 or a cause. */
int weft_link_provide(struct weft_link *link);

void weft_buffer_release(struct weft_core *core, struct weft_buffer *buffer);

static inline void weft_shared_release_spent(struct weft_core *core)
{
	struct weft_buffer *buffer = core->shared.spent;

	if (buffer) {
		core->shared.spent = NULL;
		weft_buffer_release(core, buffer);
	}
}

/* The latest shared buffer waits, so that posting it does not delay the answer to its packet. */
static inline void weft_buffer_release_soon(struct weft_core *core, struct weft_buffer *buffer)
{
	weft_shared_release_spent(core);
	if (buffer->work.link)
		weft_buffer_release(core, buffer);
	else
		core->shared.spent = buffer;
}

#endif
