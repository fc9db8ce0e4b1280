/* The header of a packet, which is one send on a link. See fi_weft_protocol(7). Needs no lock. */
#ifndef WEFT_PACKET_H
#define WEFT_PACKET_H

#include "config/limits.h"
#include "wire/bytes.h"

#define WEFT_PACKET_HEADER 16
/* Room for the packet's header and for the longest frame without its payload. */
#define WEFT_PACKET_OVERHEAD 256
/* The smallest packet size that a peer may offer, so that an inject always fits in one packet. */
#define WEFT_PACKET_MIN (WEFT_INJECT_SIZE + WEFT_PACKET_OVERHEAD)

/* Where a transport finds the header's flags, and its own byte: an enum weft_token_byte. */
#define WEFT_PACKET_FLAGS_AT 12
#define WEFT_PACKET_TOKENS_AT 15
/* The length of a token packet, which has only the link's id and that byte. */
#define WEFT_TOKEN_PACKET 5
/* The tokens with which each end of a verbs link starts; see transport/core/tokens.h. */
#define WEFT_TOKENS_LEAST 1

enum weft_token_byte {
	WEFT_TOKENS_COUNT = 0x3f,  /* how many tokens the sender gives the receiver */
	WEFT_TOKENS_WANTED = 0x40, /* the sender has had to wait for a token */
	WEFT_TOKENS_RECALL = 0x80, /* the receiver should spend all but WEFT_TOKENS_LEAST */
};

enum weft_packet_flags {
	WEFT_PACKET_ACK_NOW = 1 << 0, /* the receiver should acknowledge without delay */
	WEFT_PACKET_GOODBYE = 1 << 1, /* the sender is closing, or answers a goodbye */
	WEFT_PACKET_HANG_UP = 1 << 2, /* the link is closed on purpose, and the session stays */
	WEFT_PACKET_PARK = 1 << 3, /* the sender is ready for the link to close; see peer/park.h */
	WEFT_PACKET_MOVE =
		1 << 4, /* with PARK: the sender will dial again at once, on another path */
	/* A quiet write may have failed, so this packet's ack completes none. */
	WEFT_PACKET_REFUSING = 1 << 5,
};

/* Flow control for unexpected messages: what the sender of a packet is willing to receive. */
enum weft_credit {
	WEFT_CREDIT_OPEN,    /* whole messages */
	WEFT_CREDIT_HEADERS, /* offers only: it is past FI_OFI_WEFT_UNEXPECTED_BUDGET */
	WEFT_CREDIT_NONE,    /* no messages: it is past FI_OFI_WEFT_UNEXPECTED_CAP */
};

struct weft_packet_header {
	uint32_t link;     /* the receiver's id for the link */
	uint32_t sequence; /* the packet's number; unused if it has no frames */
	uint32_t ack;      /* the next sequence number that the sender expects */
	uint8_t flags;     /* enum weft_packet_flags */
	uint8_t credit;    /* enum weft_credit */
	uint8_t cq_full;   /* the sender's completion queue takes no more remote CQ data */
};

static inline void weft_packet_encode(const struct weft_packet_header *header, uint8_t *bytes)
{
	weft_put(&bytes, header->link, 4);
	weft_put(&bytes, header->sequence, 4);
	weft_put(&bytes, header->ack, 4);
	weft_put(&bytes, header->flags, 1);
	weft_put(&bytes, header->credit, 1);
	weft_put(&bytes, header->cq_full, 2);
}

static inline void weft_packet_decode(struct weft_packet_header *header, const uint8_t *bytes)
{
	header->link = (uint32_t)weft_take(&bytes, 4);
	header->sequence = (uint32_t)weft_take(&bytes, 4);
	header->ack = (uint32_t)weft_take(&bytes, 4);
	header->flags = (uint8_t)weft_take(&bytes, 1);
	header->credit = (uint8_t)weft_take(&bytes, 1);
	header->cq_full = (uint8_t)weft_take(&bytes, 1);
}

/*
 * As weft_packet_decode, for a *plain* header: one with open credit, and no flag but
 * WEFT_PACKET_ACK_NOW. Returns false for any other.
 */
static inline bool weft_packet_decode_plain(struct weft_packet_header *header, const uint8_t *bytes)
{
	uint32_t rest;

	header->link = (uint32_t)weft_take(&bytes, 4);
	header->sequence = (uint32_t)weft_take(&bytes, 4);
	header->ack = (uint32_t)weft_take(&bytes, 4);
	rest = (uint32_t)weft_take(&bytes, 4);
	header->flags = (uint8_t)rest;
	header->credit = WEFT_CREDIT_OPEN;
	header->cq_full = 0;
	/* The last byte is the transport's. */
	return !(rest & 0xffffff & ~WEFT_PACKET_ACK_NOW);
}

/* How far to is ahead of from, or negative if it is behind, allowing for wrap-around. */
static inline int32_t weft_sequence_distance(uint32_t from, uint32_t to)
{
	return (int32_t)(to - from);
}

#endif
