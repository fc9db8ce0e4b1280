/*
 * Receive buffers: in the shared receive context (srx), or a few for each link. A used buffer is
 * reposted to the srx, or to its own link while that is open; otherwise it returns to the pool.
 *
 * A device's driver drops the unread completions of a queue pair that is destroyed, and so loses
 * shared buffers without a word. Such a buffer shows only by being skipped, as one does that
 * another link is still filling. An *audit* tells the two apart: once every link has delivered a
 * packet or closed, a buffer that was skipped before then is in nobody's hands.
 */
#ifndef WEFT_RX_BUFFER_H
#define WEFT_RX_BUFFER_H

#include "transport/core/core_link.h"

/* Where a shared buffer is. */
enum weft_rx_place {
	WEFT_RX_POSTED,  /* in srx.posted */
	WEFT_RX_WATCHED, /* in srx.posted, and perhaps srx.witness or in a surplus slab */
	WEFT_RX_TAKEN,   /* in srx.taken or srx.suspects */
};

struct weft_rx_buffer {
	struct weft_work work; /* its link is NULL for a buffer of the shared receive context */
	struct weft_list node; /* in one of the srx's lists, or a link's early packets */
	size_t size;           /* bytes received; set only for an early packet */
	uint8_t place;         /* enum weft_rx_place */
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

/* The buffers that should be posted for the links and their tokens, with the reserve. */
size_t weft_srx_claimed(const struct weft_core *core);

/* How many more could be claimed, with no more memory than the least that is kept. */
size_t weft_srx_unclaimed(const struct weft_core *core);

/*
 * Posts buffers for up to count more tokens, and returns for how many it has. When memory has run
 * out, only a token that is_vital is served from the reserve. Without an srx it returns count.
 */
size_t weft_srx_lend(struct weft_core *core, size_t count, bool is_vital);

/* So many tokens are gone. Their buffers are freed as they come back. */
void weft_srx_take_back(struct weft_core *core, size_t count);

/* A queue pair has been destroyed, and may have taken up to count buffers with it. */
void weft_srx_doubt(struct weft_core *core, size_t count);

/*
 * Trims a device's pool of buffers, as weft_pool_trim does. It also begins an audit if buffers have
 * been skipped, and has those that keep surplus slabs alive replaced as packets come.
 */
bool weft_srx_trim(struct weft_core *core);

/* A device's link has delivered a packet, or has closed and will deliver no more. */
void weft_srx_note_heard(struct weft_core_link *link);

/* Notes that the core has completed a shared buffer. */
void weft_srx_complete(struct weft_core *core, struct weft_rx_buffer *buffer);

/* Gives a new link buffers to receive into. Returns 0 or a cause. */
int weft_core_link_provide(struct weft_core_link *link);

/* Reposts or frees a buffer whose packet has been handled. */
void weft_rx_buffer_release(struct weft_core *core, struct weft_rx_buffer *buffer);

static inline int weft_rx_buffer_post(struct weft_core *core, struct fid_ep *ep,
				      struct weft_rx_buffer *buffer)
{
	return (int)fi_recv(ep, buffer->bytes, core->receive_size,
			    weft_core_mr_desc(weft_pool_handle(buffer)), FI_ADDR_UNSPEC,
			    &buffer->work);
}

/* The slow path of weft_srx_post. */
void weft_srx_drop(struct weft_core *core, struct weft_rx_buffer *buffer);

/* Posts the buffer to the shared receive context, or else frees it and returns false. */
static weft_inline bool weft_srx_post(struct weft_core *core, struct weft_rx_buffer *buffer)
{
	struct weft_srx *srx = &core->srx;

	if (weft_unlikely(srx->posted_count >= srx->wanted ||
			  weft_rx_buffer_post(core, srx->ep, buffer))) {
		weft_srx_drop(core, buffer);
		return false;
	}
	buffer->place = WEFT_RX_POSTED;
	weft_list_append(&srx->posted, &buffer->node);
	srx->posted_count++;
	return true;
}

static weft_inline void weft_srx_release_spent(struct weft_core *core)
{
	struct weft_rx_buffer *buffer = core->srx.spent;

	if (buffer) {
		core->srx.spent = NULL;
		weft_srx_post(core, buffer);
	}
}

/*
 * As weft_rx_buffer_release, but a shared buffer is reposted only with the next packet or poll, so
 * that posting does not delay the answer to its packet.
 */
static inline void weft_rx_buffer_release_soon(struct weft_core *core,
					       struct weft_rx_buffer *buffer, bool is_own)
{
	weft_srx_release_spent(core);
	if (is_own)
		weft_rx_buffer_release(core, buffer);
	else
		core->srx.spent = buffer;
}

#endif
