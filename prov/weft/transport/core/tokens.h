/*
 * Tokens: the flow control that keeps senders from overrunning an RDMA device's receive queue. A
 * packet that finds no posted buffer stalls its link for a long time, or over iWARP ends it.
 *
 * A token is the right to send one packet on a link, and the receiver has a buffer posted for each.
 * A link's *quota* is the number of the other end's tokens, held or on their way back. It is never
 * below WEFT_TOKENS_LEAST. A busy link *borrows* more from the spare buffers of the shared receive
 * context, and they are *recalled* when it has gone quiet or others need them.
 *
 * Tokens go back in the last byte of every packet's header, or else in a token packet, which the
 * layers above never see. fi_weft_protocol(7) shows why that cannot deadlock, and comes to an end.
 * Only a device's links have tokens. The worker's lock must be held.
 */
#ifndef WEFT_TOKENS_H
#define WEFT_TOKENS_H

#include "transport/core/core_link.h"

/* hello is our own. The link starts with the least tokens each way. */
void weft_tokens_init(struct weft_core_link *link, const struct weft_hello *hello);

/* Learns from the other end's untrusted hello whether it keeps to tokens. */
void weft_tokens_meet(struct weft_core_link *link, const uint8_t *hello, size_t size);

/* The link is established: gives the other end what it can have at no cost. */
void weft_tokens_start(struct weft_core_link *link);

/* The link is closing. Its buffers stay set aside until weft_tokens_fini. */
void weft_tokens_stop(struct weft_core_link *link);
void weft_tokens_fini(struct weft_core_link *link);

/* The slow path of a send: returns WEFT_POSTED if it may take the link's last token. */
enum weft_post weft_tokens_claim_last(struct weft_core_link *link,
				      const struct weft_packet *packet);

/* Call it before a packet is posted. If it returns WEFT_POSTED, the header has what is due. */
static inline enum weft_post weft_tokens_claim(struct weft_core_link *link,
					       struct weft_packet *packet)
{
	enum weft_post verdict = weft_likely(link->tokens->left > 1)
					 ? WEFT_POSTED
					 : weft_tokens_claim_last(link, packet);

	packet->bytes[WEFT_PACKET_TOKENS_AT] = link->tokens->due;
	return verdict;
}

/* The packet has been posted. */
static inline void weft_tokens_spend(struct weft_core_link *link)
{
	link->tokens->left--;
	link->tokens->due = 0;
}

/*
 * Counts a packet of at least a header that has come on an established link. If it returns false,
 * nothing was done, and the packet must go to weft_tokens_take_packet instead of weft_on_packet.
 */
static inline bool weft_tokens_count(struct weft_core_link *link, const uint8_t *bytes)
{
	struct weft_tokens *tokens = link->tokens;
	unsigned given = bytes[WEFT_PACKET_TOKENS_AT];

	if (weft_unlikely(tokens->due >= tokens->alert || given > WEFT_TOKENS_COUNT))
		return false;
	tokens->left += given;
	tokens->due++;
	return true;
}

/* Takes any packet of an established link, and passes it to the owner unless it is a token packet.
 */
void weft_tokens_take_packet(struct weft_core_link *link, const uint8_t *bytes, size_t size);

/* Makes the link's next packet go to weft_tokens_take_packet. */
static inline void weft_tokens_watch(struct weft_core_link *link)
{
	link->tokens->alert = 0;
}

/* Sends the token packets that were put off, or could not be sent. */
void weft_tokens_maintain(struct weft_core *core);
/* Makes the next weft_tokens_maintain look at the link, which must be open. */
void weft_tokens_put_off(struct weft_core_link *link);

/* Recalls what quiet links have borrowed. Returns whether a later call may find more. */
bool weft_tokens_trim(struct weft_core *core);

#endif
