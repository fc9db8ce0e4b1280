#include "wire/frame.h"

#include "util/macros.h"
#include "wire/settings.h"

#define WEFT_RANGE_BYTES 24

/* The parts that a frame may have. The first six are in the order of weft_frame.words. */
enum weft_frame_part {
	ID = 1 << 0,
	REPLY = 1 << 1,
	OFFSET = 1 << 2,
	SIZE = 1 << 3,
	LINK = 1 << 4,
	CODE = 1 << 5,
	WORDS = (1 << 6) - 1,
	TARGETS = 1 << 6,
	SOURCES = 1 << 7,
	PAYLOAD = 1 << 8,
};

static const struct weft_frame_shape {
	unsigned parts;    /* the enum weft_frame_part bits that the type has */
	unsigned flags;    /* the enum weft_frame_flags bits that it may have */
	uint64_t features; /* the WEFT_FEATURE_* bits that the type needs */
} weft_frame_shapes[WEFT_FRAME_TYPES] = {
	[WEFT_FRAME_MESSAGE] = { PAYLOAD, WEFT_FRAME_TAGGED | WEFT_FRAME_CQ_DATA, 0 },
	[WEFT_FRAME_OFFER] = { REPLY | SIZE | LINK | SOURCES,
			       WEFT_FRAME_TAGGED | WEFT_FRAME_CQ_DATA | WEFT_FRAME_BUFFER, 0 },
	[WEFT_FRAME_PULL] = { ID | REPLY | OFFSET | SIZE, WEFT_FRAME_STAGED, 0 },
	[WEFT_FRAME_DATA] = { ID | OFFSET | PAYLOAD, 0, 0 },
	[WEFT_FRAME_DONE] = { ID | CODE | PAYLOAD, 0, 0 },
	[WEFT_FRAME_CANCEL] = { REPLY, 0, 0 },
	[WEFT_FRAME_WRITE] = { REPLY | LINK | TARGETS | SOURCES | PAYLOAD,
			       WEFT_FRAME_CQ_DATA | WEFT_FRAME_BULK | WEFT_FRAME_QUIET, 0 },
	[WEFT_FRAME_READ] = { REPLY | TARGETS, WEFT_FRAME_BULK, 0 },
	[WEFT_FRAME_GRANT] = { ID | REPLY | LINK | SOURCES, 0, 0 },
	[WEFT_FRAME_ATOMIC] = { REPLY | CODE | TARGETS | PAYLOAD, WEFT_FRAME_CQ_DATA, 0 },
	[WEFT_FRAME_PING] = { 0, 0, 0 },
	[WEFT_FRAME_SETTINGS] = { PAYLOAD, 0, WEFT_FEATURE_SETTINGS },
	[WEFT_FRAME_REKEY] = { ID | REPLY | LINK, 0, WEFT_FEATURE_REKEY },
	[WEFT_FRAME_DROP] = { LINK, 0, WEFT_FEATURE_REKEY },
	[WEFT_FRAME_PART] = { OFFSET | SIZE | PAYLOAD, WEFT_FRAME_TAGGED | WEFT_FRAME_CQ_DATA,
			      WEFT_FEATURE_PARTS },
	[WEFT_FRAME_LEASE] = { LINK | CODE | TARGETS | SOURCES, 0, WEFT_FEATURE_LEASE },
	[WEFT_FRAME_RECALL] = { LINK | CODE, 0, WEFT_FEATURE_LEASE },
	[WEFT_FRAME_RETURN] = { LINK | CODE, 0, WEFT_FEATURE_LEASE },
	[WEFT_FRAME_SEGMENT] = { ID | REPLY | OFFSET | SIZE | LINK | SOURCES, 0,
				 WEFT_FEATURE_SEGMENTS },
	[WEFT_FRAME_CHECK] = { ID | REPLY | OFFSET | SIZE, 0, WEFT_FEATURE_CHECKSUM },
	[WEFT_FRAME_SUM] = { ID | OFFSET | SIZE | CODE, 0, WEFT_FEATURE_CHECKSUM },
};

size_t weft_frame_size(const struct weft_frame *frame)
{
	size_t words = (size_t)__builtin_popcount(weft_frame_shapes[frame->type].parts & WORDS);

	return weft_envelope_size(frame->envelope.flags) + 8 * words +
	       WEFT_RANGE_BYTES * (frame->target_count + frame->source_count) + frame->payload_size;
}

static void weft_ranges_encode(const struct weft_range *ranges, size_t count, uint8_t **cursor)
{
	for (size_t i = 0; i < count; i++) {
		weft_put(cursor, ranges[i].addr, 8);
		weft_put(cursor, ranges[i].size, 8);
		weft_put(cursor, ranges[i].key, 8);
	}
}

static void weft_ranges_decode(struct weft_range *ranges, size_t count, const uint8_t **cursor)
{
	for (size_t i = 0; i < count; i++) {
		ranges[i].addr = weft_take(cursor, 8);
		ranges[i].size = weft_take(cursor, 8);
		ranges[i].key = weft_take(cursor, 8);
	}
}

uint8_t *weft_frame_encode(const struct weft_frame *frame, uint8_t *bytes)
{
	uint8_t *cursor =
		weft_envelope_encode(&frame->envelope, frame->type, frame->payload_size, bytes);

	bytes[2] = (uint8_t)frame->target_count;
	bytes[3] = (uint8_t)frame->source_count;
	for (size_t i = 0; i < weft_count(frame->words); i++) {
		if (weft_frame_shapes[frame->type].parts & 1U << i)
			weft_put(&cursor, frame->words[i], 8);
	}
	weft_ranges_encode(frame->targets, frame->target_count, &cursor);
	weft_ranges_encode(frame->sources, frame->source_count, &cursor);
	return cursor;
}

static bool weft_frame_fits_shape(const struct weft_frame *frame)
{
	const struct weft_frame_shape *shape;

	if (frame->type < WEFT_FRAME_MESSAGE || frame->type >= WEFT_FRAME_TYPES)
		return false;
	shape = &weft_frame_shapes[frame->type];
	return !(frame->envelope.flags & ~shape->flags) &&
	       frame->target_count <= (shape->parts & TARGETS ? WEFT_IOV_LIMIT : 0) &&
	       frame->source_count <= (shape->parts & SOURCES ? WEFT_IOV_LIMIT : 0) &&
	       (shape->parts & PAYLOAD || !frame->payload_size);
}

static __attribute__((noinline)) const uint8_t *
weft_frame_decode_any(struct weft_frame *frame, uint64_t head, const uint8_t *bytes, size_t room)
{
	frame->target_count = head >> 16 & 0xff;
	frame->source_count = head >> 24 & 0xff;
	if (!weft_frame_fits_shape(frame) || weft_frame_size(frame) > room)
		return NULL;
	bytes = weft_envelope_decode(&frame->envelope, bytes + WEFT_FRAME_HEAD);
	for (size_t i = 0; i < weft_count(frame->words); i++) {
		bool present = weft_frame_shapes[frame->type].parts & 1U << i;

		frame->words[i] = present ? weft_take(&bytes, 8) : 0;
	}
	weft_ranges_decode(frame->targets, frame->target_count, &bytes);
	weft_ranges_decode(frame->sources, frame->source_count, &bytes);
	frame->payload = bytes;
	return bytes + frame->payload_size;
}

const uint8_t *weft_frame_decode(struct weft_frame *frame, const uint8_t *bytes, const uint8_t *end)
{
	const uint32_t message_flags = (WEFT_FRAME_TAGGED | WEFT_FRAME_CQ_DATA) << 8;
	size_t room = (size_t)(end - bytes);
	const uint8_t *cursor = bytes;
	uint64_t head;

	if (room < WEFT_FRAME_HEAD)
		return NULL;
	head = weft_take(&cursor, 8);
	frame->type = (enum weft_frame_type)(head & 0xff);
	frame->envelope.flags = head >> 8 & 0xff;
	frame->payload_size = head >> 32;
	if (weft_unlikely(((uint32_t)head & ~message_flags) != WEFT_FRAME_MESSAGE))
		return weft_frame_decode_any(frame, head, bytes, room);
	if (weft_envelope_size(frame->envelope.flags) + frame->payload_size > room)
		return NULL;
	frame->payload = weft_envelope_decode(&frame->envelope, cursor);
	return frame->payload + frame->payload_size;
}

uint64_t weft_frame_features(const struct weft_frame *frame)
{
	return weft_frame_shapes[frame->type].features |
	       (frame->envelope.flags & WEFT_FRAME_BUFFER ? WEFT_FEATURE_BUFFERING : 0) |
	       (frame->envelope.flags & WEFT_FRAME_QUIET ? WEFT_FEATURE_QUIET_WRITE : 0) |
	       (frame->envelope.flags & WEFT_FRAME_STAGED ? WEFT_FEATURE_SEGMENTS : 0);
}

bool weft_ranges_size(const struct weft_range *ranges, size_t count, uint64_t *size)
{
	*size = 0;
	for (size_t i = 0; i < count; i++) {
		if (__builtin_add_overflow(*size, ranges[i].size, size))
			return false;
	}
	return true;
}
