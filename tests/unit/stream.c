/* A stream by itself, and two of them over a link that breaks. */
#include "flow/stream.h"

#include <string.h>

#include <criterion/criterion.h>

#include "fakes.h"

#define PACKET_SIZE 20000
#define WINDOW 16
#define WINDOW_BYTES (1 << 20)
#define NOW WEFT_SECOND

static struct weft_packet_pools pools;
static struct weft_stream stream;

static void set_up(void)
{
	weft_packet_pools_init(&pools, PACKET_SIZE, NULL);
	weft_stream_start(&stream, PACKET_SIZE, WINDOW, WINDOW_BYTES);
}

static void tear_down(void)
{
	weft_stream_abandon(&stream, &pools);
	cr_expect_eq(weft_packet_pools_fini(&pools), 0, "packets have leaked");
}

TestSuite(stream, .init = set_up, .fini = tear_down);

static uint8_t *write_frame(struct weft_stream *to, size_t size, bool must_deliver)
{
	if (!weft_stream_has_room(to, size))
		cr_assert_eq(weft_stream_make_room(to, &pools, size, false), WEFT_ROOM_MADE);
	return weft_stream_append(to, size, must_deliver);
}

static const struct weft_packet *send_packet(size_t size)
{
	write_frame(&stream, size, true);
	weft_stream_seal(&stream);
	weft_stream_note_header_sent(&stream, WEFT_CREDIT_OPEN);
	cr_assert(weft_stream_note_packet_sent(&stream));
	return stream.newest;
}

static bool is_possible(uint32_t ack)
{
	return weft_stream_is_possible(&stream, &(struct weft_packet_header){ .ack = ack });
}

Test(stream, a_growing_packet_keeps_its_frames_and_what_is_known_of_them)
{
	struct weft_abandoned abandoned;

	memset(write_frame(&stream, 100, true), 'a', 100);
	weft_stream_note_completed(&stream, true, true);
	weft_stream_ask_for_ack(&stream);
	cr_expect_lt(stream.open->capacity, 1000);
	memset(write_frame(&stream, 9000, false), 'b', 9000);
	weft_stream_note_completed(&stream, false, false);
	cr_expect(stream.open->wants_ack && weft_stream_must_deliver(&stream));
	cr_expect_arr_eq(stream.open->bytes + WEFT_PACKET_HEADER + 98, "aabb", 4);
	cr_expect_eq(weft_stream_in_flight(&stream), WEFT_PACKET_HEADER + 9100);
	cr_expect_eq(weft_stream_make_room(&stream, &pools, 11000, false), WEFT_ROOM_AFTER_SEAL);

	abandoned = weft_stream_abandon(&stream, &pools);
	cr_expect(abandoned.completed == 2 && !abandoned.injects[0] && abandoned.injects[1] == 1);
	cr_expect_not(weft_stream_is_busy(&stream));
}

Test(stream, without_memory_nothing_is_lost)
{
	write_frame(&stream, 100, true);
	fakes.out_of_memory = true;
	cr_expect_eq(weft_stream_make_room(&stream, &pools, 9000, false), WEFT_ROOM_AFTER_SEAL);
	weft_stream_seal(&stream);
	cr_expect_eq(weft_stream_make_room(&stream, &pools, 9000, false), WEFT_ROOM_NO_MEMORY);
	cr_expect_eq(weft_stream_make_room(&stream, &pools, 8, true), WEFT_ROOM_MADE,
		     "a short buffer will do");
	cr_expect_eq(stream.oldest->size, WEFT_PACKET_HEADER + 100);
}

Test(stream, the_window_counts_packets_and_each_quarter_asks_for_an_ack)
{
	for (int i = 1; i <= WINDOW; i++)
		cr_expect_eq(send_packet(8)->wants_ack, i % (WINDOW / 4) == 0, "packet %d", i);
	cr_expect_eq(weft_stream_make_room(&stream, &pools, 8, false), WEFT_ROOM_AFTER_ACK);
	weft_stream_take_ack(&stream, &pools, 1);
	cr_expect_eq(weft_stream_make_room(&stream, &pools, 8, false), WEFT_ROOM_MADE);
}

Test(stream, the_window_counts_bytes_too)
{
	stream = (struct weft_stream){ 0 };
	weft_stream_start(&stream, PACKET_SIZE, 256, 8 * PACKET_SIZE);
	for (int i = 1; i <= 8; i++)
		cr_expect_eq(send_packet(19000)->wants_ack, i % 2 == 0, "packet %d", i);
	cr_expect_eq(weft_stream_make_room(&stream, &pools, 8, false), WEFT_ROOM_AFTER_ACK);
}

Test(stream, only_what_was_sent_can_be_acknowledged)
{
	send_packet(8);
	send_packet(8);
	write_frame(&stream, 8, true);
	weft_stream_seal(&stream);
	cr_expect(is_possible(0) && is_possible(2) && !is_possible(3) && !is_possible(UINT32_MAX));
	weft_stream_take_ack(&stream, &pools, 1);
	cr_expect(!is_possible(0) && weft_stream_is_acked(&stream, 0) &&
		  !weft_stream_is_acked(&stream, 1));
	cr_expect_not(weft_stream_is_possible(
		&stream, &(struct weft_packet_header){ .ack = 1, .credit = WEFT_CREDIT_NONE + 1 }));
}

Test(stream, a_packet_that_a_link_still_holds_is_freed_by_its_completion)
{
	struct weft_packet *packet = (struct weft_packet *)send_packet(8);

	packet->work.link = (struct weft_link *)&pools;
	weft_stream_take_ack(&stream, &pools, 1);
	cr_expect_eq(pools.classes[0].used, 1);
	weft_packet_complete(&pools, packet);
	cr_expect_eq(pools.classes[0].used, 0);
}

Test(stream, an_ack_waits_for_a_packet_to_ride_on)
{
	weft_stream_advance(&stream);
	cr_expect_not(weft_stream_answer_now(&stream, 0, WEFT_CREDIT_OPEN));
	weft_stream_review_ack(&stream, true, NOW);
	cr_expect_eq(stream.ack_deadline, NOW + WEFT_ACK_DELAY);

	/* One rides along, and a later packet gets the whole delay again. */
	send_packet(8);
	weft_stream_advance(&stream);
	weft_stream_review_ack(&stream, true, NOW + WEFT_ACK_DELAY);
	weft_stream_review_ack(&stream, true, NOW + 2 * WEFT_ACK_DELAY - 1);
	cr_expect_not(stream.ack_now);
	weft_stream_review_ack(&stream, true, NOW + 2 * WEFT_ACK_DELAY);
	cr_expect(stream.ack_now && !stream.ack_deadline);
	weft_stream_note_header_sent(&stream, WEFT_CREDIT_OPEN);
	weft_stream_review_ack(&stream, true, NOW + 3 * WEFT_ACK_DELAY);
	cr_expect(!stream.ack_now && !stream.ack_deadline);
}

Test(stream, an_ack_leaves_at_once_if_asked_for_or_replayed_or_credit_falls)
{
	cr_expect(weft_stream_answer_now(&stream, WEFT_PACKET_ACK_NOW, WEFT_CREDIT_OPEN));
	weft_stream_note_header_sent(&stream, WEFT_CREDIT_OPEN);
	cr_expect(weft_stream_answer_now(&stream, 0, WEFT_CREDIT_HEADERS));
	weft_stream_note_header_sent(&stream, WEFT_CREDIT_HEADERS);
	cr_expect_not(weft_stream_answer_now(&stream, 0, WEFT_CREDIT_HEADERS));

	weft_stream_advance(&stream);
	cr_expect_eq(weft_stream_check_sequence(&stream, 1), WEFT_SEQUENCE_NEXT);
	cr_expect_not(stream.ack_now);
	cr_expect_eq(weft_stream_check_sequence(&stream, 0), WEFT_SEQUENCE_REPLAY);
	cr_expect(stream.ack_now);
	cr_expect_eq(weft_stream_check_sequence(&stream, 2), WEFT_SEQUENCE_AHEAD);
}

Test(stream, a_new_link_repeats_the_ack_and_the_credit)
{
	weft_stream_rewind(&stream, WEFT_CREDIT_OPEN);
	cr_expect_not(stream.ack_now);
	weft_stream_note_hello_sent(&stream, WEFT_CREDIT_NONE);
	weft_stream_rewind(&stream, WEFT_CREDIT_OPEN);
	cr_expect(stream.ack_now, "the peer may still be holding back");
	weft_stream_advance(&stream);
	weft_stream_review_ack(&stream, false, NOW);
	cr_expect_eq(stream.ack_deadline, 0, "without a link nothing is owed");
	weft_stream_note_header_sent(&stream, WEFT_CREDIT_OPEN);
	weft_stream_rewind(&stream, WEFT_CREDIT_OPEN);
	cr_expect(stream.ack_now);
}

/* The link loses packets and acknowledgements when it breaks, and the numbers pass through zero. */
Test(stream, every_frame_takes_effect_once_and_in_order_through_breaks)
{
	const uint32_t start = UINT32_MAX - 500;
	struct weft_stream receiver = { .expected = start };
	uint64_t written = 0, taken = 0, replays = 0;

	stream.acked = stream.sent = stream.next_sequence = start;
	while (taken < 5000) {
		const struct weft_packet *packet = stream.unsent;
		size_t action = random_below(20);

		if (action < 7 && !weft_stream_is_full(&stream)) {
			memcpy(write_frame(&stream, sizeof(written), true), &written,
			       sizeof(written));
			written++;
			weft_stream_seal(&stream);
		} else if (action < 16 && packet) {
			enum weft_sequence_verdict verdict =
				weft_stream_check_sequence(&receiver, packet->sequence);

			replays += !weft_stream_note_packet_sent(&stream);
			cr_assert_neq(verdict, WEFT_SEQUENCE_AHEAD);
			if (!random_below(20)) {
				weft_stream_rewind(&stream, WEFT_CREDIT_OPEN);
			} else if (verdict == WEFT_SEQUENCE_NEXT) {
				cr_assert_arr_eq(packet->bytes + WEFT_PACKET_HEADER, &taken,
						 sizeof(taken));
				taken++;
				weft_stream_advance(&receiver);
			}
		} else if (action >= 18) {
			cr_assert(is_possible(receiver.expected));
			weft_stream_take_ack(&stream, &pools, receiver.expected);
		}
	}
	cr_expect_gt(replays, 100);
}
