/*
 * With FI_OFI_WEFT_KEY_FILE, each dial is a handshake in which both sides prove that they hold the
 * key, before either has a connection. The dialer first sends an *inquiry*, which the listener
 * rejects with a *challenge*. Then come the dial proper and its answer. All four are sealed; see
 * wire/seal.h. The rest of peer/ sees only the last two, and only if their seals are right.
 */
#ifndef WEFT_HANDSHAKE_H
#define WEFT_HANDSHAKE_H

#include "peer/peer.h"

/* As the dial operation of the transport, which this calls. */
int weft_handshake_dial(struct weft_transport *transport, const struct weft_listener *from,
			const struct weft_addr *to, struct weft_hello *hello,
			struct weft_peer *peer, struct weft_link **link);

/* Closes a link of the peer's, which may be in the middle of a handshake. */
void weft_handshake_close_link(struct weft_link *link);

/* How a dial has ended. */
struct weft_dial_outcome {
	bool connected;
	int cause;            /* if it has not connected */
	const uint8_t *hello; /* the answer's untrusted bytes, or NULL */
	size_t size;
	uint8_t unsealed[WEFT_HELLO_SIZE]; /* where hello points if the answer was sealed */
};

/*
 * Checks the outcome of the dial that made *link. An answer that may be believed is left in it as a
 * plain hello, and any other is replaced by a cause. Returns false if the answer was a challenge:
 * *link is then the dial proper. If that cannot be made, *link is NULL, and the outcome says why.
 */
bool weft_handshake_take_outcome(struct weft_link **link, struct weft_dial_outcome *outcome);

/*
 * Screens a request, with a key or without. If it returns WEFT_REJECT_NONE, the hello is decoded,
 * and connreq->reject has the seal for either answer. verdict is that of weft_hello_decode.
 */
enum weft_rejection weft_handshake_screen(struct weft_endpoint *endpoint,
					  const struct weft_connreq *connreq,
					  struct weft_hello *hello,
					  enum weft_hello_verdict verdict);

#endif
