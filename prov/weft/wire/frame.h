/*
 * Frames, which fill a packet back to back. Every type has the same shape: a head, the envelope
 * words that its flags call for, the words that its type calls for, ranges, and payload. See
 * fi_weft_protocol(7). Needs no lock.
 */
#ifndef WEFT_FRAME_H
#define WEFT_FRAME_H

#include <stdbool.h>

#include "config/limits.h"
#include "util/macros.h"
#include "wire/bytes.h"

#define WEFT_FRAME_HEAD 8
/* The head with a tag and CQ data. */
#define WEFT_ENVELOPE_MAX (WEFT_FRAME_HEAD + 16)

enum weft_frame_type {
	WEFT_FRAME_MESSAGE = 1,
	WEFT_FRAME_OFFER,
	WEFT_FRAME_PULL,
	WEFT_FRAME_DATA,
	WEFT_FRAME_DONE,
	WEFT_FRAME_CANCEL,
	WEFT_FRAME_WRITE,
	WEFT_FRAME_READ,
	WEFT_FRAME_GRANT,
	WEFT_FRAME_ATOMIC,
	WEFT_FRAME_PING,
	WEFT_FRAME_SETTINGS,
	WEFT_FRAME_REKEY,
	WEFT_FRAME_DROP,
	WEFT_FRAME_LEASE,
	WEFT_FRAME_RECALL,
	WEFT_FRAME_RETURN,
	WEFT_FRAME_PART,
	WEFT_FRAME_SEGMENT,
	WEFT_FRAME_CHECK,
	WEFT_FRAME_SUM,
	WEFT_FRAME_TYPES,
};

enum weft_frame_flags {
	WEFT_FRAME_TAGGED = 1 << 0,
	WEFT_FRAME_CQ_DATA = 1 << 1,
	WEFT_FRAME_BULK = 1 << 2,   /* a long read or write: the data is fetched separately */
	WEFT_FRAME_BUFFER = 1 << 3, /* an offer that may be fetched before it is matched */
	WEFT_FRAME_QUIET = 1 << 4,  /* a short write that gets a DONE only if it fails */
	WEFT_FRAME_STAGED = 1 << 5, /* a pull that asks for segments, and not for DATA */
};

/* What a lease permits. */
enum weft_lease_access {
	WEFT_LEASE_READ = 1 << 0,
	WEFT_LEASE_WRITE = 1 << 1,
};

/* What a receive matches on and reports. */
struct weft_envelope {
	uint64_t tag;   /* 0 without WEFT_FRAME_TAGGED */
	uint64_t data;  /* remote CQ data; 0 without WEFT_FRAME_CQ_DATA */
	unsigned flags; /* enum weft_frame_flags */
};

/* A range of registered memory, as a remote access names it. */
struct weft_range {
	uint64_t addr;
	uint64_t size;
	uint64_t key;
};

/* A frame in decoded form. fi_weft_protocol(7) lists the words that each type has. */
struct weft_frame {
	enum weft_frame_type type;
	struct weft_envelope envelope;
	const uint8_t *payload; /* set by decoding: points into the received packet */
	size_t payload_size;
	union {
		struct {
			uint64_t id;     /* the op at the frame's receiver that this answers */
			uint64_t reply;  /* the op at its sender, which the answer names as id */
			uint64_t offset; /* the first byte's place in the transfer */
			uint64_t size;   /* bytes in the message or segment; or bytes wanted */
			/* The receiver's id for the link on which sources are valid. */
			uint64_t link;
			/*
			 * DONE: the cause. ATOMIC: form, datatype and op. LEASE: enum
			 * weft_lease_access. RECALL, RETURN: the region's key. SUM: the checksum.
			 */
			uint64_t code;
		};
		uint64_t words[6]; /* the words above, in wire order */
	};
	size_t target_count;
	size_t source_count;
	/* What an RMA or atomic accesses, under the keys of the application's regions. */
	struct weft_range targets[WEFT_IOV_LIMIT];
	/* What the sender exposes to RMA reads, under the keys of the core's registrations. */
	struct weft_range sources[WEFT_IOV_LIMIT];
};

static inline size_t weft_envelope_size(unsigned flags)
{
	return WEFT_FRAME_HEAD + (flags & WEFT_FRAME_TAGGED ? 8 : 0) +
	       (flags & WEFT_FRAME_CQ_DATA ? 8 : 0);
}

/* A frame's first word, with both range counts 0. */
static inline uint64_t weft_frame_head(enum weft_frame_type type, unsigned flags,
				       size_t payload_size)
{
	return type | flags << 8 | (uint64_t)payload_size << 32;
}

/* Reads what follows a frame's head, by envelope->flags. Returns the next byte to read. */
static inline const uint8_t *weft_envelope_decode(struct weft_envelope *envelope,
						  const uint8_t *cursor)
{
	envelope->tag = envelope->flags & WEFT_FRAME_TAGGED ? weft_take(&cursor, 8) : 0;
	envelope->data = envelope->flags & WEFT_FRAME_CQ_DATA ? weft_take(&cursor, 8) : 0;
	return cursor;
}

/* Whether the room bytes, at most a packet's, are exactly one MESSAGE frame with these flags. */
static weft_inline bool weft_frame_is_sole(const uint8_t *bytes, size_t room, unsigned flags)
{
	size_t envelope = weft_envelope_size(flags);

	return weft_likely(room >= envelope) &&
	       weft_likely(weft_take(&bytes, 8) ==
			   weft_frame_head(WEFT_FRAME_MESSAGE, flags, room - envelope));
}

/* Writes the head, with both range counts 0, and the envelope. Returns the next byte to write. */
static weft_inline uint8_t *weft_envelope_encode(const struct weft_envelope *envelope,
						 enum weft_frame_type type, size_t payload_size,
						 uint8_t *bytes)
{
	weft_put(&bytes, weft_frame_head(type, envelope->flags, payload_size), 8);
	if (envelope->flags & WEFT_FRAME_TAGGED)
		weft_put(&bytes, envelope->tag, 8);
	if (envelope->flags & WEFT_FRAME_CQ_DATA)
		weft_put(&bytes, envelope->data, 8);
	return bytes;
}

size_t weft_frame_size(const struct weft_frame *frame);

/* Writes all but the payload, and returns where the payload goes. */
uint8_t *weft_frame_encode(const struct weft_frame *frame, uint8_t *bytes);

/*
 * Reads one frame from untrusted bytes. Returns where the next begins, or NULL if this one is
 * malformed. For a MESSAGE it sets only type, envelope, payload and payload_size.
 */
const uint8_t *weft_frame_decode(struct weft_frame *frame, const uint8_t *bytes,
				 const uint8_t *end);

/* The WEFT_FEATURE_* bits that a session must have agreed on for this frame. */
uint64_t weft_frame_features(const struct weft_frame *frame);

/* Adds up the sizes of ranges in *size. False if the sum overflows. */
bool weft_ranges_size(const struct weft_range *ranges, size_t count, uint64_t *size);

#endif
