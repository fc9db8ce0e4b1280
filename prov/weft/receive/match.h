/* Brings receives and messages together, whichever comes first. */
#ifndef WEFT_MATCH_H
#define WEFT_MATCH_H

#include "receive/receive.h"

/* What the application asks to receive. */
struct weft_rx_request {
	const struct iovec *iov;
	size_t count;
	size_t size;
	fi_addr_t addr;
	uint64_t tag;
	uint64_t ignore;
	void *context;
	uint64_t flags; /* the operation's, and FI_MSG or FI_TAGGED */
};

/* These return what the application's call does. The second is for FI_PEEK and FI_CLAIM. */
int weft_match_receive(struct weft_endpoint *endpoint, const struct weft_rx_request *request);
int weft_match_probe(struct weft_endpoint *endpoint, const struct weft_rx_request *request);

/* Gives a posted receive the stored messages that it matches, now that its pattern has changed. */
void weft_match_again(struct weft_endpoint *endpoint, struct weft_receive *receive);

/* A posted receive with this context, or NULL. */
struct weft_receive *weft_match_find(struct weft_endpoint *endpoint, const void *context);
/* Discards every receive that is posted. */
void weft_match_clear(struct weft_endpoint *endpoint);

/* The handlers of MESSAGE, OFFER and CANCEL frames. They return 0, or a cause to close the link. */
int weft_match_take_message(struct weft_peer *peer, const struct weft_frame *frame);
int weft_match_take_offer(struct weft_peer *peer, const struct weft_frame *frame);
int weft_match_take_cancel(struct weft_peer *peer, const struct weft_frame *frame);

#endif
