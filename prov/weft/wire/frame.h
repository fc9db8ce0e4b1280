/*
 * Frames, which fill a packet back to back. Every type has the same shape: a head, the envelope
 * words that its flags call for, the words that its type calls for, ranges, and payload. See
 * fi_weft_protocol(7).
 */
#ifndef WEFT_FRAME_H
#define WEFT_FRAME_H

#include <stdbool.h>

#include "config/limits.h"
#include "wire/bytes.h"

#define WEFT_FRAME_HEAD 8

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
	WEFT_FRAME_TYPES,
};

enum weft_frame_flags {
	WEFT_FRAME_TAGGED = 1 << 0,
	WEFT_FRAME_CQ_DATA = 1 << 1,
	WEFT_FRAME_BULK = 1 << 2,   /* a read or write whose data follows as a transfer */
	WEFT_FRAME_BUFFER = 1 << 3, /* an offer that may be fetched before it is matched */
};

/* What a receive matches on and reports. Words that flags does not call for are 0. */
struct weft_envelope {
	uint64_t tag;
	uint64_t data;
	unsigned flags;
};

struct weft_range {
	uint64_t addr;
	uint64_t size;
	uint64_t key;
};

struct weft_frame {
	enum weft_frame_type type;
	struct weft_envelope envelope;
	const uint8_t *payload;
	size_t payload_size;
	union {
		struct {
			uint64_t id;    /* the receiver's op that this answers */
			uint64_t reply; /* the sender's op, for the answer */
			uint64_t offset;
			uint64_t size;
			uint64_t link; /* the only connection on which sources may be read */
			uint64_t code;
		};
		uint64_t words[6];
	};
	size_t target_count;
	size_t source_count;
	struct weft_range targets[WEFT_IOV_LIMIT]; /* under the application's keys */
	struct weft_range sources[WEFT_IOV_LIMIT]; /* under the core's */
};

static inline size_t weft_envelope_size(unsigned flags)
{
	return WEFT_FRAME_HEAD + (flags & WEFT_FRAME_TAGGED ? 8 : 0) +
	       (flags & WEFT_FRAME_CQ_DATA ? 8 : 0);
}

/* Writes the head, with no ranges, and the envelope. Returns what follows them. */
static inline uint8_t *weft_envelope_encode(const struct weft_envelope *envelope,
					    enum weft_frame_type type, size_t payload_size,
					    uint8_t *bytes)
{
	weft_put(&bytes, type | envelope->flags << 8 | (uint64_t)payload_size << 32, 8);
	if (envelope->flags & WEFT_FRAME_TAGGED)
		weft_put(&bytes, envelope->tag, 8);
	if (envelope->flags & WEFT_FRAME_CQ_DATA)
		weft_put(&bytes, envelope->data, 8);
	return bytes;
}

size_t weft_frame_size(const struct weft_frame *frame);

/* Writes all but the payload, and returns its place. */
uint8_t *weft_frame_encode(const struct weft_frame *frame, uint8_t *bytes);

/*
 * Reads one frame from untrusted bytes, and returns the next or NULL if it is malformed. Of a
 * message it sets only type, envelope and payload.
 */
const uint8_t *weft_frame_decode(struct weft_frame *frame, const uint8_t *bytes,
				 const uint8_t *end);

/* The WEFT_FEATURE_* bits that a session must have agreed on for this frame. */
uint64_t weft_frame_features(const struct weft_frame *frame);

/* False if the sum overflows. */
bool weft_ranges_size(const struct weft_range *ranges, size_t count, uint64_t *size);

#endif
