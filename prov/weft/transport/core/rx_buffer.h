/*
 * Receive buffers: in the shared receive context (srx), or a few for each link. A used buffer is
 * reposted to the srx, or to its own link while that is open; otherwise it returns to the pool.
 */
#ifndef WEFT_RX_BUFFER_H
#define WEFT_RX_BUFFER_H

#include "transport/core/core_link.h"

struct weft_rx_buffer {
	struct weft_work work; /* its link is NULL for a buffer of the shared receive context */
	struct weft_list node; /* in srx.posted, srx.taken or a link's early packets */
	size_t size;           /* bytes received */
	bool taken;            /* node is in srx.taken */
	_Alignas(16) uint8_t bytes[];
};

/* The link whose own buffer it is, or NULL. */
static inline struct weft_core_link *weft_rx_buffer_link(const struct weft_rx_buffer *buffer)
{
	return (struct weft_core_link *)buffer->work.link;
}

int weft_srx_open(struct weft_core *core);
void weft_srx_close(struct weft_core *core);

/*
 * Posts as many shared buffers as the open links call for. Returns 0 or the cause of a shortfall.
 */
int weft_srx_fill(struct weft_core *core);

static inline bool weft_srx_is_short(const struct weft_core *core)
{
	return core->srx.posted_count < core->srx.wanted;
}

/* Notes that the core has completed a shared buffer. */
void weft_srx_complete(struct weft_core *core, struct weft_rx_buffer *buffer);

/* Gives a new link buffers to receive into. Returns 0 or a cause. */
int weft_core_link_provide(struct weft_core_link *link);

/* Reposts or frees a buffer whose packet has been handled. */
void weft_rx_buffer_release(struct weft_core *core, struct weft_rx_buffer *buffer);

static inline void weft_srx_release_spent(struct weft_core *core)
{
	struct weft_rx_buffer *buffer = core->srx.spent;

	if (buffer) {
		core->srx.spent = NULL;
		weft_rx_buffer_release(core, buffer);
	}
}

/*
 * As weft_rx_buffer_release, but a shared buffer is reposted only with the next packet or poll, so
 * that posting does not delay the answer to its packet.
 */
static inline void weft_rx_buffer_release_soon(struct weft_core *core,
					       struct weft_rx_buffer *buffer)
{
	weft_srx_release_spent(core);
	if (buffer->work.link)
		weft_rx_buffer_release(core, buffer);
	else
		core->srx.spent = buffer;
}

#endif
