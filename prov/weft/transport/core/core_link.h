/*
 * A link over a core: one MSG endpoint, from its dial until the last work posted on it has come
 * back. This module opens and closes links, and core_data.c moves their data.
 */
#ifndef WEFT_CORE_LINK_H
#define WEFT_CORE_LINK_H

#include "transport/core/core.h"

/* What a borrower has done since its last review. */
enum weft_quiet {
	WEFT_NOT_QUIET,      /* it has sent a packet */
	WEFT_QUIET_SEEN,     /* nothing, and the next review will recall its tokens */
	WEFT_QUIET_RECALLED, /* nothing, and they have been recalled */
};

/* A link's part in the flow control of tokens.h. */
struct weft_tokens {
	uint32_t left;     /* packets that we may still send */
	uint8_t due;       /* the enum weft_token_byte for our next packet */
	uint8_t alert;     /* a packet that finds due at this or above takes the slow path */
	uint8_t quota;     /* the other end's tokens, those that are due included */
	uint8_t quiet;     /* enum weft_quiet */
	uint8_t greetings; /* how many packets with frames have come, up to a few */
	bool dialed;       /* our end has dialed */
	bool ignored;      /* the other end is of version 1.0, and knows no tokens */
	bool is_side;      /* it is a side link, and carries no packets */
	bool starved;      /* the owner waits for a token */
	bool recalled;     /* the quota is on its way down to the least */
	bool advanced;     /* the quota has one token more until the next packet comes */
	bool unheard;      /* an audit waits for its next packet; see rx_buffer.h */
	bool yielding;     /* the owner is about to send, unless bytes_sent has left yielded_at */
	uint32_t yielded_at;
	struct weft_list borrowing; /* in core->borrowers */
	struct weft_list owing;     /* in core->owing */
	struct weft_work last;      /* the link's WEFT_WORK_LAST */
};

struct weft_core_link {
	struct weft_link base;
	struct fid_ep *ep;           /* NULL while opener.c has it, and once the link is closed */
	unsigned refs;               /* the owner, the opener, and each piece of work in flight */
	unsigned reads;              /* how many of base.sends are RMA reads */
	unsigned trailers;           /* trailers fetched so far, which selects the next one */
	int socket;                  /* file descriptor of the core's socket, or -1 */
	int socket_hint;             /* the file descriptor that a dial's socket probably got */
	unsigned lost_errors;        /* core->cm.lost_errors when the link was opened */
	bool kept_alive;             /* TCP keep-alive is on, while its dial waits to be accepted */
	bool wants_room;             /* the owner must hear when a send or read completes */
	bool unanswered;             /* it counts in core->unanswered */
	bool refused;                /* its dial was refused, and the owner is about to hear */
	uint8_t packet_turn;         /* if not 0, new reads wait for a packet; see turns.h */
	struct weft_list failed;     /* in core->failed, until the failure is reported */
	struct weft_list early;      /* packets that came before it was established */
	struct weft_tokens tokens[]; /* one over a device, and otherwise none */
};

static inline struct weft_core_link *weft_core_link_of(const struct weft_link *base)
{
	return weft_owner(base, struct weft_core_link, base);
}

static inline struct weft_core *weft_link_core(const struct weft_core_link *link)
{
	return weft_core_of(link->base.transport);
}

/* The core's first open link from *index on in its worker's table. Moves *index past that link. */
static inline struct weft_core_link *weft_core_link_next(const struct weft_core *core,
							 size_t *index)
{
	const struct weft_idmap *links = &core->transport.runtime->links;

	while (*index < links->capacity) {
		struct weft_link *base = weft_idmap_at(links, (*index)++);

		if (base && base->transport == &core->transport)
			return weft_core_link_of(base);
	}
	return NULL;
}

/* Visits the core's open links. The body may open and close links. */
#define weft_core_each_link(link, core)                                              \
	for (size_t link##_index = 0, link##_once = 1; link##_once; link##_once = 0) \
		for (struct weft_core_link * link;                                   \
		     (link = weft_core_link_next(core, &link##_index));)

/* See struct weft_transport_ops. */
int weft_core_link_dial(struct weft_transport *transport, const struct weft_listener *from,
			const struct weft_addr *to, struct weft_hello *hello, void *owner,
			struct weft_link **result);
int weft_core_link_accept(const struct weft_connreq *connreq, struct weft_hello *hello, void *owner,
			  struct weft_link **result);
void weft_core_link_establish(struct weft_link *base, uint32_t remote_id);
void weft_core_link_close(struct weft_link *base);
enum weft_queued weft_core_link_is_queued(struct weft_link *base);
struct weft_link_activity weft_core_link_sample(const struct weft_link *base);
bool weft_core_link_local_address(const struct weft_link *base, struct weft_addr *address);

/* Stops all posting on the link. weft_core_maintain reports it later, with the first cause. */
void weft_core_link_fail(struct weft_core_link *link, int cause);

void weft_core_link_free(struct weft_core_link *link);

static inline void weft_core_link_put(struct weft_core_link *link)
{
	if (weft_unlikely(--link->refs == 0))
		weft_core_link_free(link);
}

/* Sets the queue sizes of a link in a core's info. */
void weft_core_link_size_queues(const struct weft_core *core, struct fi_info *info);

#endif
