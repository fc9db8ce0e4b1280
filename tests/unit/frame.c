/* Packets and frames: their bytes, and the decoder's verdict on every possible head. */
#include "wire/frame.h"

#include <stdlib.h>

#include <criterion/criterion.h>

#include "fakes.h"
#include "util/macros.h"
#include "wire/packet.h"
#include "wire/settings.h"

/* A change in either layout is a change of protocol, and needs a new version. */
Test(packet, layout)
{
	struct weft_packet_header header = { .link = 0x04030201,
					     .sequence = 0x08070605,
					     .ack = 0x0c0b0a09,
					     .flags = 1,
					     .credit = 2 };
	uint8_t bytes[WEFT_PACKET_HEADER], again[WEFT_PACKET_HEADER];

	weft_packet_encode(&header, bytes);
	cr_expect_arr_eq(bytes, "\1\2\3\4\5\6\7\x08\x09\x0a\x0b\x0c\1\2\0\0", 16);
	memset(&header, 0, sizeof(header));
	weft_packet_decode(&header, bytes);
	weft_packet_encode(&header, again);
	cr_expect_arr_eq(again, bytes, sizeof(bytes));
}

Test(frame, layout_of_a_message)
{
	struct weft_frame frame = {
		.type = WEFT_FRAME_MESSAGE,
		.envelope = { .tag = 0x0201,
			      .data = 0x0403,
			      .flags = WEFT_FRAME_TAGGED | WEFT_FRAME_CQ_DATA },
		.payload_size = 0x0605,
	};
	uint8_t bytes[24];

	cr_assert_eq(weft_frame_encode(&frame, bytes), bytes + sizeof(bytes));
	cr_expect_arr_eq(bytes, "\1\3\0\0\5\6\0\0\1\2\0\0\0\0\0\0\3\4\0\0\0\0\0\0", sizeof(bytes));
}

Test(frame, layout_of_a_lease)
{
	struct weft_frame frame = { .type = WEFT_FRAME_LEASE,
				    .link = 4,
				    .code = WEFT_LEASE_READ | WEFT_LEASE_WRITE,
				    .target_count = 1,
				    .source_count = 1,
				    .targets = { { .addr = 5, .size = 6, .key = 7 } },
				    .sources = { { .addr = 8, .size = 6, .key = 9 } } };
	const uint64_t expected[] = { 0x0101000f, 4, 3, 5, 6, 7, 8, 6, 9 };
	uint8_t bytes[sizeof(expected)];
	const uint8_t *cursor = bytes;

	cr_assert_eq(weft_frame_encode(&frame, bytes), bytes + sizeof(bytes));
	for (size_t i = 0; i < weft_count(expected); i++)
		cr_expect_eq(weft_take(&cursor, 8), expected[i], "word %zu", i);
}

Test(frame, layout_of_a_recall_and_a_return)
{
	struct weft_frame frame = { .type = WEFT_FRAME_RECALL, .link = 4, .code = 7 };
	uint8_t bytes[24];

	cr_assert_eq(weft_frame_encode(&frame, bytes), bytes + sizeof(bytes));
	cr_expect_arr_eq(bytes, "\x10\0\0\0\0\0\0\0\4\0\0\0\0\0\0\0\7\0\0\0\0\0\0\0",
			 sizeof(bytes));
	frame.type = WEFT_FRAME_RETURN;
	cr_assert_eq(weft_frame_encode(&frame, bytes), bytes + sizeof(bytes));
	cr_expect_arr_eq(bytes, "\x11\0\0\0\0\0\0\0\4\0\0\0\0\0\0\0\7\0\0\0\0\0\0\0",
			 sizeof(bytes));
}

Test(frame, leases_and_quiet_writes_need_their_features)
{
	struct weft_frame frame = { .type = WEFT_FRAME_WRITE };

	cr_expect_eq(weft_frame_features(&frame), 0);
	frame.envelope.flags = WEFT_FRAME_QUIET;
	cr_expect_eq(weft_frame_features(&frame), WEFT_FEATURE_QUIET_WRITE);
	frame.envelope.flags = 0;
	for (frame.type = WEFT_FRAME_LEASE; frame.type <= WEFT_FRAME_RETURN; frame.type++)
		cr_expect_eq(weft_frame_features(&frame), WEFT_FEATURE_LEASE);
}

Test(packet, sequence_numbers_wrap)
{
	cr_expect_eq(weft_sequence_distance(UINT32_MAX, 1), 2);
	cr_expect_eq(weft_sequence_distance(1, UINT32_MAX), -2);
}

enum {
	ROOM = 1024
};

/* An accepted frame is within the limits, encodes to the same bytes, and is refused if cut. */
static void check_accepted(const struct weft_frame *frame, const uint8_t *bytes, size_t size)
{
	size_t head = size - frame->payload_size;
	struct weft_frame ignored;
	uint8_t again[ROOM];

	cr_assert(frame->target_count <= WEFT_IOV_LIMIT && frame->source_count <= WEFT_IOV_LIMIT &&
			  WEFT_PACKET_HEADER + head <= WEFT_PACKET_OVERHEAD &&
			  frame->payload == bytes + head && weft_frame_size(frame) == size &&
			  weft_frame_encode(frame, again) == again + head &&
			  !memcmp(again, bytes, head),
		  "type %d", frame->type);

	for (size_t cut = 1; cut < size; cut++) {
		uint8_t *part = memcpy(malloc(cut), bytes, cut);

		if (weft_frame_decode(&ignored, part, part + cut))
			cr_assert_fail("type %d is accepted with %zu bytes of %zu", frame->type,
				       cut, size);
		free(part);
	}
}

static bool is_accepted(unsigned type, unsigned flags, unsigned targets, unsigned sources,
			uint32_t payload_size)
{
	static uint8_t bytes[ROOM];
	struct weft_frame frame = { 0 };
	uint8_t *cursor = bytes;
	const uint8_t *next;

	weft_put(&cursor, type | flags << 8 | targets << 16 | sources << 24, 4);
	weft_put(&cursor, payload_size, 4);
	while (cursor < bytes + WEFT_PACKET_OVERHEAD)
		weft_put(&cursor, next_random(), 8);
	next = weft_frame_decode(&frame, bytes, bytes + sizeof(bytes));
	if (next)
		check_accepted(&frame, bytes, (size_t)(next - bytes));
	return next;
}

Test(frame, every_accepted_shape_is_whole_and_within_limits)
{
	for (unsigned type = 0; type <= UINT8_MAX; type++) {
		size_t shapes = 0;

		for (unsigned shape = 0; shape < 32 * 6 * 6; shape++) {
			shapes += is_accepted(type, shape % 32, shape / 32 % 6, shape / 192, 0);
			shapes += is_accepted(type, shape % 32, shape / 32 % 6, shape / 192, 9);
		}
		cr_expect_eq(shapes > 0, type >= WEFT_FRAME_MESSAGE && type < WEFT_FRAME_TYPES,
			     "type %u", type);
	}
}

Test(frame, parts_that_a_type_lacks_are_refused)
{
	cr_expect_not(is_accepted(WEFT_FRAME_MESSAGE, WEFT_FRAME_BULK, 0, 0, 0));
	cr_expect_not(is_accepted(WEFT_FRAME_MESSAGE, 0, 1, 0, 0));
	cr_expect_not(is_accepted(WEFT_FRAME_OFFER, 0, 0, 1, 1));
	cr_expect_not(is_accepted(WEFT_FRAME_READ, 0, 1, 1, 0));
	cr_expect_not(is_accepted(WEFT_FRAME_PING, WEFT_FRAME_TAGGED, 0, 0, 0));
	cr_expect_not(is_accepted(WEFT_FRAME_LEASE, 0, 1, 1, 1));
	cr_expect_not(is_accepted(WEFT_FRAME_RECALL, 0, 1, 0, 0));
	cr_expect_not(is_accepted(WEFT_FRAME_RETURN, 0, 0, 1, 0));
	for (unsigned type = WEFT_FRAME_MESSAGE; type < WEFT_FRAME_TYPES; type++) {
		cr_expect_eq(is_accepted(type, WEFT_FRAME_QUIET, 0, 0, 0),
			     type == WEFT_FRAME_WRITE);
		cr_expect_not(is_accepted(type, 0x80, 0, 0, 0));
		cr_expect_not(is_accepted(type, 0, 0, 0, UINT32_MAX));
	}
}

Test(frame, ranges_may_not_overflow)
{
	const struct weft_range ranges[] = { { .size = UINT64_MAX - 1 },
					     { .size = 1 },
					     { .size = 1 } };
	uint64_t size;

	cr_expect(weft_ranges_size(ranges, 2, &size) && size == UINT64_MAX);
	cr_expect_not(weft_ranges_size(ranges, 3, &size));
}
