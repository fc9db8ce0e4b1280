/* One buffer for many messages: FI_MULTI_RECV. */
#include "harness/test.h"

#define MINIMUM 100

struct buffer {
	struct node *node;
	struct op *context;
	uint8_t *bytes;
	size_t size;
};

static struct node *receiver(struct node *node)
{
	must(fi_setopt(&node->ep->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &(size_t){ MINIMUM },
		       sizeof(size_t)));
	return node;
}

static struct buffer post(struct node *node, size_t size, fi_addr_t source)
{
	struct buffer buffer = { node, op_loose(), guarded_new(size), size };
	struct iovec iov = { buffer.bytes, size };
	struct fi_msg msg = { &iov, NULL, 1, source, buffer.context, 0 };

	if (node->options.rx_flags & FI_MULTI_RECV)
		must(fi_recv(node->ep, buffer.bytes, size, NULL, source, buffer.context));
	else
		must(fi_recvmsg(node->ep, &msg, FI_MULTI_RECV));
	return buffer;
}

static struct op *send_numbered(struct node *from, struct node *to, size_t size, uint64_t number)
{
	return SEND(from, to, size, .untagged = true, .call = CALL_DATA, .data = number);
}

/* The sends lie end to end, in order. Their entries come in any order, and the release is last. */
static void check_filled(struct buffer buffer, struct op **sends, size_t count)
{
	struct completion result = { 0 };

	for (size_t i = 0; i < count; i++) {
		const uint8_t *place = buffer.bytes;
		struct op *send;

		check(!(result.entry.flags & FI_MULTI_RECV));
		result = next_entry(buffer.node);
		check(result.entry.op_context == buffer.context && result.entry.data < count);
		check_equal(result.entry.flags & ~FI_MULTI_RECV,
			    FI_RECV | FI_MSG | FI_REMOTE_CQ_DATA);
		for (size_t before = 0; before < result.entry.data; before++)
			place += sends[before]->transfer.size;
		send = sends[result.entry.data];
		check(!result.entry.err && result.entry.buf == place);
		check_equal(result.entry.len, send->transfer.size);
		check_equal(result.source, address_of(buffer.node, send->node));
		check(pattern_matches(place, result.entry.len, send->pattern, 0));
		succeeds(send);
	}
	if (!(result.entry.flags & FI_MULTI_RECV))
		check_equal(next_entry(buffer.node).entry.flags, FI_MULTI_RECV);
	guarded_free(buffer.bytes, buffer.size);
}

static void fill_by_every_protocol(struct node *a, struct node *b)
{
	struct op *sends[PROTOCOLS + 2];

	/* Each turn puts another protocol last, and has more messages arrive before the buffer. */
	for (size_t turn = 0; turn <= COUNT_OF(sends); turn++) {
		size_t sizes[COUNT_OF(sends)], total = 0, i;
		struct buffer buffer;

		during("turn %zu", turn);
		for (i = 0; i < COUNT_OF(sends); i++)
			total += sizes[i] = i == 1 ? 0 : protocol_size(turn + i);
		for (i = 0; i < turn; i++)
			sends[i] = send_numbered(a, b, sizes[i], i);
		await_unexpected(b, turn);
		buffer = post(b, total + MINIMUM - 1, FI_ADDR_UNSPEC);
		for (; i < COUNT_OF(sends); i++)
			sends[i] = send_numbered(a, b, sizes[i], i);
		check_filled(buffer, sends, COUNT_OF(sends));
	}
}

TOUR_TEST(multi_receive, takes_every_protocol)
{
	struct node *a = NODE();

	fill_by_every_protocol(a, receiver(NODE()));
}

API_TEST(multi_receive, as_the_default_flag_and_by_copied_frames)
{
	struct node *a = NODE(.settings = "ZERO_COPY=0"),
		    *b = receiver(NODE(.rx_flags = FI_MULTI_RECV));

	fill_by_every_protocol(a, b);
	all_pass(a, b);
}

API_TEST(multi_receive, is_released_only_below_the_minimum)
{
	struct node *a = NODE(), *b = receiver(NODE());
	struct buffer first = post(b, SMALL + MINIMUM, FI_ADDR_UNSPEC);
	struct buffer second = post(b, MINIMUM - 1, FI_ADDR_UNSPEC);
	struct op *sends[] = { send_numbered(a, b, SMALL, 0), send_numbered(a, b, 1, 1),
			       send_numbered(a, b, 1, 0), send_numbered(a, b, SMALL, 0) };

	check_filled(first, sends, 2);
	check_filled(second, sends + 2, 1);
	delivers(sends[3], RECEIVE(b, .size = SMALL, .untagged = true));
}

/* Fills two buffers with equal messages, of which each must take count. */
static void fill_two_by_default(size_t room, size_t size, size_t count, enum arrival arrival)
{
	struct node *a = NODE(), *b = NODE();
	struct op *sends[2 * 64 + 1];
	struct buffer buffers[2];

	during("%zu bytes into %zu, arrival %d", size, room, arrival);
	for (size_t i = 0; i < 2 && arrival == EXPECTED; i++)
		buffers[i] = post(b, room, FI_ADDR_UNSPEC);
	for (size_t i = 0; i <= 2 * count; i++)
		sends[i] = send_numbered(a, b, size, i % count);
	await_unexpected(b, arrival == EXPECTED ? 1 : 2 * count + 1);
	for (size_t i = 0; i < 2; i++) {
		if (arrival == UNEXPECTED)
			buffers[i] = post(b, room, FI_ADDR_UNSPEC);
		check_filled(buffers[i], sends + i * count, count);
	}
	delivers(sends[2 * count], RECEIVE(b, size, .untagged = true));
}

API_TEST(multi_receive, keeps_16_kib_free_by_default_as_ofi_rxm_does)
{
	size_t minimum, size = sizeof(minimum);

	for (int arrival = 0; arrival < ARRIVALS; arrival++)
		fill_two_by_default(64 * KIB, 1000, 50, arrival);
	must(fi_getopt(&NODE()->ep->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &minimum, &size));
	check_equal(minimum, 16 * KIB);
}

API_TEST(multi_receive, by_default_fills_small_buffers_and_truncates_nothing_that_could_fit)
{
	for (int arrival = 0; arrival < ARRIVALS; arrival++) {
		fill_two_by_default(4 * KIB, 64, 64, arrival);
		fill_two_by_default(4 * KIB, 1000, 4, arrival);
		fill_two_by_default(20 * KIB, 7000, 2, arrival);
	}
	fill_two_by_default(2 * LARGE + 20 * KIB, LARGE, 2, UNEXPECTED);
}

API_TEST(multi_receive, can_be_directed)
{
	struct node *a = NODE(), *b = receiver(NODE()), *c = NODE();
	struct buffer buffer = post(b, 2 * LARGE, address_of(b, a));
	struct op *other = send_numbered(c, b, SMALL, 0), *sends[2];

	await_unexpected(b, 1);
	sends[0] = send_numbered(a, b, LARGE, 0);
	sends[1] = send_numbered(a, b, LARGE, 1);
	check_filled(buffer, sends, 2);
	delivers(other, RECEIVE(b, .size = SMALL, .untagged = true));
}

API_TEST(multi_receive, truncates_what_does_not_fit_and_is_released)
{
	struct node *a = NODE(), *b = receiver(NODE());

	for (size_t i = 1; i < PROTOCOLS; i++) {
		size_t size = protocol_size(i);
		struct buffer buffer = post(b, size, FI_ADDR_UNSPEC);
		struct op *first = send_numbered(a, b, SMALL, 0),
			  *send = send_numbered(a, b, size, 1);
		struct fi_cq_err_entry entry;

		check_equal(next_entry(b).entry.len, SMALL);
		entry = next_entry(b).entry;
		check(entry.err == FI_ETRUNC && entry.buf == buffer.bytes + SMALL);
		check(entry.len == size - SMALL && entry.olen == SMALL);
		check(pattern_matches(entry.buf, entry.len, send->pattern, 0));
		check(!(entry.flags & FI_MULTI_RECV));
		check_filled(buffer, NULL, 0);
		succeeds(first);
		succeeds(send);
	}
}

API_TEST(multi_receive, the_release_is_told_though_completions_are_selective)
{
	struct node *a = NODE(), *b = receiver(NODE(.selective = true));
	struct buffer buffer = post(b, LARGE + SMALL + MINIMUM - 1, FI_ADDR_UNSPEC);
	struct op *large = send_numbered(a, b, LARGE, 0), *small = send_numbered(a, b, SMALL, 1);
	struct completion result = next_entry(b);

	check(result.entry.op_context == buffer.context && result.entry.flags == FI_MULTI_RECV);
	check(pattern_matches(buffer.bytes, LARGE, large->pattern, 0));
	check(pattern_matches(buffer.bytes + LARGE, SMALL, small->pattern, 0));
	guarded_free(buffer.bytes, buffer.size);
	succeeds(large);
}

API_TEST(multi_receive, a_cancel_waits_for_the_messages_under_way)
{
	struct node *a = NODE(), *b = receiver(NODE());
	struct op *send = send_numbered(a, b, LARGE, 0);
	struct fi_cq_err_entry entry;
	struct buffer buffer;

	await_unexpected(b, 1);
	buffer = post(b, 2 * LARGE, FI_ADDR_UNSPEC);
	must(fi_cancel(&b->ep->fid, buffer.context));
	entry = next_entry(b).entry;
	check(!entry.err && !(entry.flags & FI_MULTI_RECV));
	check(pattern_matches(buffer.bytes, LARGE, send->pattern, 0));
	entry = next_entry(b).entry;
	check(entry.err == FI_ECANCELED && entry.flags & FI_MULTI_RECV);
	delivers(send_numbered(a, b, SMALL, 0), RECEIVE(b, .size = SMALL, .untagged = true));
	succeeds(send);
	guarded_free(buffer.bytes, buffer.size);
}
