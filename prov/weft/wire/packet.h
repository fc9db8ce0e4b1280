/* The header of a packet, which is one core send. See fi_weft_protocol(7). */
#ifndef WEFT_PACKET_H
#define WEFT_PACKET_H

#include "config/limits.h"
#include "wire/bytes.h"

#define WEFT_PACKET_HEADER 16
/* The packet's header and the longest frame's. */
#define WEFT_PACKET_OVERHEAD 256
/* Every peer takes a whole inject in one packet. */
#define WEFT_PACKET_MIN (WEFT_INJECT_SIZE + WEFT_PACKET_OVERHEAD)

enum weft_packet_flags {
	WEFT_PACKET_ACK_NOW = 1 << 0,
	WEFT_PACKET_GOODBYE = 1 << 1,
	WEFT_PACKET_HANG_UP = 1 << 2, /* the link is closed on purpose, and the session stays */
};

/* What the sender of a packet will take in the way of messages. */
enum weft_credit {
	WEFT_CREDIT_OPEN,
	WEFT_CREDIT_HEADERS, /* past its budget */
	WEFT_CREDIT_NONE,    /* past its cap */
};

struct weft_packet_header {
	uint32_t link;     /* the receiver's id for the connection */
	uint32_t sequence; /* unused without frames */
	uint32_t ack;      /* the next sequence number expected */
	uint8_t flags;
	uint8_t credit;
	uint8_t cq_full; /* the sender's completion queue takes no more remote CQ data */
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

/* Sequence numbers wrap. */
static inline int32_t weft_sequence_distance(uint32_t from, uint32_t to)
{
	return (int32_t)(to - from);
}

#endif
