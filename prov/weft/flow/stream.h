/*
 * The numbered packets of a session, in both directions, and when they are acknowledged.
 *
 * Frames are written into the open packet. A sealed packet is kept until the peer acknowledges it,
 * and is sent again on each new link. Only this module changes a stream. It knows nothing of links,
 * and takes time as an input; peer/output.h connects it to a link. A zeroed stream has not started.
 */
#ifndef WEFT_STREAM_H
#define WEFT_STREAM_H

#include "transport/packet_pool.h"
#include "util/checks.h"
#include "util/os.h"
#include "wire/packet.h"

/* An acknowledgement that nobody has asked for waits this long for a packet to ride on. */
#define WEFT_ACK_DELAY (40 * WEFT_MS)

/*
 * The value of peer_credit until the peer has shown that it knows of the session. The dial that we
 * accepted may be one that it abandoned long ago, and work that had started would then be lost.
 */
#define WEFT_CREDIT_UNHEARD UINT8_MAX

struct weft_stream {
	/* Sending. In sequence order: acked <= sent <= next_sequence. */
	struct weft_packet *open; /* takes frames, and will be number next_sequence; or NULL */
	struct weft_packet *oldest, *newest; /* the queue of sealed, unacknowledged packets */
	struct weft_packet *unsent; /* the first sealed packet not yet sent on the present link */
	uint32_t acked;             /* the peer has acknowledged every packet before this number */
	uint32_t sent;          /* every packet before this number has been sent at least once */
	uint32_t next_sequence; /* the number of the next packet to be sealed */
	uint32_t bytes;         /* buffer bytes that the sealed packets take */
	uint32_t unasked_bytes; /* buffer bytes sealed since all were acked, or we last asked */
	uint16_t unasked;       /* packets sealed since then */
	uint16_t window;        /* the most packets that the peer allows to be unacknowledged */
	uint32_t window_bytes;  /* our own limit on stream->bytes */
	uint32_t packet_size;   /* the longest packet that both sides take; 0 before the start */

	/* Receiving. */
	uint32_t expected;  /* the number of the next packet to take effect */
	uint32_t resume_at; /* bytes of that packet that took effect before a link was closed */
	uint32_t ack_sent;  /* the last acknowledgement that we sent */
	uint32_t ack_sent_before; /* ack_sent when ack_deadline was set */
	uint64_t ack_deadline; /* when a delayed acknowledgement must go out; 0 if none is owed */
	bool ack_now;          /* an acknowledgement must go out without delay */

	/* Flow control for messages, which every packet's header carries. */
	uint8_t credit_sent;  /* our enum weft_credit, as far as the peer may know it */
	uint8_t peer_credit;  /* the peer's credit, or WEFT_CREDIT_UNHEARD */
	uint8_t peer_cq_full; /* the peer takes no remote CQ data for now */

	uint32_t cork_size; /* the length at which a corked packet is sent on the present link */
};

/* Sends that were reported as complete, and whose packets a session's end leaves unacknowledged. */
struct weft_abandoned {
	size_t completed;
	size_t injects[2]; /* how many of them were injects: untagged, and tagged */
};

/* All that must be kept of a stream that has no packets and no link. */
struct weft_stream_summary {
	uint32_t next_sequence, expected, resume_at;
	uint32_t window_bytes, packet_size;
	uint16_t window;
	uint8_t credit_sent, peer_credit, peer_cq_full;
};

enum weft_room {
	WEFT_ROOM_MADE,
	WEFT_ROOM_AFTER_SEAL, /* the open packet must be sealed first */
	WEFT_ROOM_AFTER_ACK,  /* the window is full */
	WEFT_ROOM_NO_MEMORY,
};

enum weft_sequence_verdict {
	WEFT_SEQUENCE_NEXT,
	WEFT_SEQUENCE_REPLAY, /* the packet has taken effect already */
	WEFT_SEQUENCE_AHEAD,  /* an earlier packet is missing: a protocol error */
};

/*
 * The stream's life.
 */

static inline bool weft_stream_has_started(const struct weft_stream *stream)
{
	return stream->packet_size;
}

/* Sets the limits. They last for the session, since packets built to them may be replayed. */
void weft_stream_start(struct weft_stream *stream, uint32_t packet_size, uint16_t window,
		       uint32_t window_bytes);

/* A new link is up: marks every unacknowledged packet as unsent. credit is our present credit. */
void weft_stream_rewind(struct weft_stream *stream, enum weft_credit credit);

static inline void weft_stream_set_cork_size(struct weft_stream *stream, size_t size)
{
	stream->cork_size = (uint32_t)weft_min(size, stream->packet_size);
}

/* The stream must not be busy. weft_stream_resume makes a zeroed stream the same again. */
struct weft_stream_summary weft_stream_summarize(const struct weft_stream *stream);
void weft_stream_resume(struct weft_stream *stream, const struct weft_stream_summary *summary);

/* Frees every packet. The sequence numbers stay, so that an acknowledgement can still be sent. */
struct weft_abandoned weft_stream_abandon(struct weft_stream *stream,
					  struct weft_packet_pools *pools);

/* Whether a packet, open or sealed, awaits its acknowledgement. */
static inline bool weft_stream_is_busy(const struct weft_stream *stream)
{
	return stream->oldest || stream->open;
}

/* Whether an unacknowledged packet holds a frame that a closing endpoint must wait for. */
bool weft_stream_must_deliver(const struct weft_stream *stream);

/* The bytes written into unacknowledged packets, the open one included. */
size_t weft_stream_in_flight(const struct weft_stream *stream);

static inline bool weft_stream_is_acked(const struct weft_stream *stream, uint32_t sequence)
{
	return weft_sequence_distance(sequence, stream->acked) > 0;
}

/*
 * Writing frames.
 */

static inline bool weft_stream_has_room(const struct weft_stream *stream, size_t size)
{
	return stream->open && stream->open->size + size <= stream->open->capacity;
}

/* Whether the open packet cannot take size more bytes, even in a longer buffer. */
static inline bool weft_stream_would_overflow(const struct weft_stream *stream, size_t size)
{
	return stream->open && stream->open->size + size > stream->packet_size;
}

/* Whether size more bytes would make the open packet longer than is worth waiting for. */
static inline bool weft_stream_is_ripe(const struct weft_stream *stream, size_t size)
{
	return stream->open && stream->open->size + size > stream->cork_size;
}

static inline bool weft_stream_is_full(const struct weft_stream *stream)
{
	return weft_unlikely(stream->next_sequence - stream->acked >= stream->window) ||
	       weft_unlikely(stream->bytes >= stream->window_bytes);
}

/* A packet with room for size bytes, its header included; or NULL. */
static weft_inline struct weft_packet *weft_stream_new_packet(const struct weft_stream *stream,
							      struct weft_packet_pools *pools,
							      size_t size)
{
	struct weft_packet *packet = weft_packet_get(pools, size);

	if (weft_likely(packet)) {
		packet->capacity = weft_min(packet->capacity, stream->packet_size);
		packet->size = WEFT_PACKET_HEADER;
	}
	return packet;
}

/* Opens a packet for a frame of size bytes. There must be no open packet. */
static weft_inline enum weft_room weft_stream_open(struct weft_stream *stream,
						   struct weft_packet_pools *pools, size_t size)
{
	weft_assert(weft_stream_has_started(stream) && !stream->open);
	if (weft_unlikely(weft_stream_is_full(stream)))
		return WEFT_ROOM_AFTER_ACK;
	stream->open = weft_stream_new_packet(stream, pools, WEFT_PACKET_HEADER + size);
	return stream->open ? WEFT_ROOM_MADE : WEFT_ROOM_NO_MEMORY;
}

/*
 * Makes room for a frame of size bytes, by moving the open packet to a longer buffer or by opening
 * one. With more_follow, a new packet gets the longest buffer at once.
 */
enum weft_room weft_stream_make_room(struct weft_stream *stream, struct weft_packet_pools *pools,
				     size_t size, bool more_follow);

/*
 * Whether count more packets of the longest size can be opened now, one after the other. If so,
 * their buffers are on the free list.
 */
bool weft_stream_reserve(const struct weft_stream *stream, struct weft_packet_pools *pools,
			 size_t count);

/* Takes size bytes of the open packet for a frame, and returns where to write it. */
static inline uint8_t *weft_stream_append(struct weft_stream *stream, size_t size,
					  bool must_deliver)
{
	struct weft_packet *packet = stream->open;
	uint8_t *place = packet->bytes + packet->size;

	weft_assert(weft_stream_has_room(stream, size));
	packet->size += (uint32_t)size;
	packet->must_deliver |= must_deliver;
	return place;
}

/* The message just appended is being reported as complete before it is acknowledged. */
static inline void weft_stream_note_completed(struct weft_stream *stream, bool is_inject,
					      bool tagged)
{
	stream->open->completed++;
	if (is_inject)
		stream->open->injects[tagged]++;
}

/* Has the open packet ask for an acknowledgement without delay. Returns its sequence number. */
static inline uint32_t weft_stream_ask_for_ack(struct weft_stream *stream)
{
	stream->open->wants_ack = true;
	return stream->next_sequence;
}

/*
 * Numbers a packet, and queues it. One packet in each quarter of the window asks for an
 * acknowledgement, so that steady traffic in one direction never fills the window.
 */
static weft_inline void weft_stream_queue(struct weft_stream *stream, struct weft_packet *packet)
{
	packet->sequence = stream->next_sequence++;
	stream->bytes += packet->capacity;
	if (stream->oldest) {
		stream->newest->next = packet;
		stream->unasked++;
		stream->unasked_bytes += packet->capacity;
	} else {
		stream->oldest = packet;
		stream->unasked = 1;
		stream->unasked_bytes = packet->capacity;
	}
	stream->newest = packet;
	if (weft_unlikely(packet->wants_ack || stream->unasked >= stream->window / 4 ||
			  stream->unasked_bytes >= stream->window_bytes / 4)) {
		packet->wants_ack = true;
		stream->unasked = 0;
		stream->unasked_bytes = 0;
	}
}

/* Queues the open packet, to be sent after any others that are unsent. */
static inline void weft_stream_seal(struct weft_stream *stream)
{
	struct weft_packet *packet = stream->open;

	stream->open = NULL;
	weft_stream_queue(stream, packet);
	if (!stream->unsent)
		stream->unsent = packet;
}

/* Whether a whole packet may be queued and sent at once, without having been the open one. */
static inline bool weft_stream_is_clear(const struct weft_stream *stream)
{
	return weft_likely(!stream->open) &&
	       (!stream->oldest || weft_likely(!stream->unsent && !weft_stream_is_full(stream)));
}

/* The link has taken such a packet, the newest, or has refused it. */
static inline void weft_stream_note_newest(struct weft_stream *stream, bool sent)
{
	if (weft_likely(sent))
		stream->sent++;
	else
		stream->unsent = stream->newest;
}

/* The link has taken a packet, with or without frames, whose header has our ack and this credit. */
static inline void weft_stream_note_header_sent(struct weft_stream *stream, enum weft_credit credit)
{
	stream->ack_sent = stream->expected;
	stream->ack_now = false;
	stream->credit_sent = (uint8_t)credit;
}

/* A link has taken the first unsent packet. Returns false if that was a replay. */
static inline bool weft_stream_note_packet_sent(struct weft_stream *stream)
{
	bool is_new = stream->unsent->sequence == stream->sent;

	stream->unsent = stream->unsent->next;
	if (weft_likely(is_new))
		stream->sent++;
	return is_new;
}

/* A hello has carried our credit. It may be lost, so assume the peer knows the worse value. */
static inline void weft_stream_note_hello_sent(struct weft_stream *stream, enum weft_credit credit)
{
	stream->credit_sent = weft_max(stream->credit_sent, (uint8_t)credit);
}

/*
 * Taking packets in.
 */

static inline bool weft_stream_is_acknowledgeable(const struct weft_stream *stream, uint32_t ack)
{
	return ack - stream->acked <= stream->sent - stream->acked;
}

/* Whether a header is valid: its ack is between acked and sent, and its credit is known. */
static inline bool weft_stream_is_possible(const struct weft_stream *stream,
					   const struct weft_packet_header *header)
{
	return weft_stream_is_acknowledgeable(stream, header->ack) &&
	       header->credit <= WEFT_CREDIT_NONE;
}

/* Whether a plain header is valid, is that of the whole next packet, and changes no credit. */
static inline bool weft_stream_is_routine(const struct weft_stream *stream,
					  const struct weft_packet_header *header)
{
	return weft_likely(header->sequence == stream->expected) &&
	       weft_likely(!stream->resume_at) &&
	       weft_likely(!stream->peer_credit && !stream->peer_cq_full) &&
	       weft_likely(weft_stream_is_acknowledgeable(stream, header->ack));
}

/* Frees the packets before ack. */
static inline void weft_stream_take_ack(struct weft_stream *stream, struct weft_packet_pools *pools,
					uint32_t ack)
{
	for (; stream->acked != ack; stream->acked++) {
		struct weft_packet *packet = stream->oldest;

		weft_assert(packet && packet->sequence == stream->acked);
		stream->oldest = packet->next;
		if (stream->unsent == packet)
			stream->unsent = packet->next;
		stream->bytes -= packet->capacity;
		weft_packet_put(pools, packet);
	}
	weft_assert(stream->oldest || (!stream->bytes && stream->acked == stream->next_sequence));
}

/* Records the peer's credit, which may be WEFT_CREDIT_UNHEARD. Returns whether anything changed. */
static inline bool weft_stream_take_credit(struct weft_stream *stream, uint8_t credit,
					   uint8_t cq_full)
{
	if (weft_likely(stream->peer_credit == credit && stream->peer_cq_full == cq_full))
		return false;
	stream->peer_credit = credit;
	stream->peer_cq_full = cq_full;
	return true;
}

/*
 * Classifies a packet with frames. A replay shows that our acknowledgement was lost, so it sets
 * ack_now.
 */
static inline enum weft_sequence_verdict weft_stream_check_sequence(struct weft_stream *stream,
								    uint32_t sequence)
{
	if (weft_likely(sequence == stream->expected))
		return WEFT_SEQUENCE_NEXT;
	stream->ack_now = true;
	return weft_sequence_distance(stream->expected, sequence) < 0 ? WEFT_SEQUENCE_REPLAY
								      : WEFT_SEQUENCE_AHEAD;
}

/* The expected packet has taken effect. */
static inline void weft_stream_advance(struct weft_stream *stream)
{
	stream->expected++;
	stream->resume_at = 0;
}

/* Only the first bytes of the expected packet's frames have taken effect. Its replay skips them. */
static inline void weft_stream_advance_partly(struct weft_stream *stream, size_t bytes)
{
	stream->resume_at = (uint32_t)bytes;
}

/*
 * When to acknowledge.
 */

/* The peer must get a packet soon, whether or not there are frames for it. */
static inline void weft_stream_hasten_ack(struct weft_stream *stream)
{
	stream->ack_now = true;
}

/*
 * Call it after each received packet. Returns whether to acknowledge without delay: because that
 * was already due, because the packet asks for it, or because our credit is worse than the peer
 * knows.
 */
static inline bool weft_stream_answer_now(struct weft_stream *stream, unsigned flags,
					  enum weft_credit credit)
{
	if (weft_unlikely(flags & WEFT_PACKET_ACK_NOW || stream->credit_sent < credit))
		stream->ack_now = true;
	return stream->ack_now;
}

/*
 * Call it soon after packets have come, and at ack_deadline. It sets ack_now once an
 * acknowledgement has been owed for WEFT_ACK_DELAY with none sent. Without a link nothing is owed.
 */
void weft_stream_review_ack(struct weft_stream *stream, bool has_link, uint64_t now);

#endif
