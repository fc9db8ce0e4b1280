/* Which receive gets which message: tags, sources and the order of both sides. */
#include "harness/test.h"

#define DEEP 300

API_TEST(matching, every_bit_of_a_tag_counts_unless_ignored)
{
	struct node *a = NODE(), *b = NODE();
	struct op *receives[64];

	for (int bit = 0; bit < 64; bit++)
		receives[bit] = RECEIVE(b, .size = SMALL, .tag = 1ULL << bit);
	for (int bit = 64; bit--;)
		delivers(SEND(a, b, .size = SMALL, .tag = 1ULL << bit), receives[bit]);
	for (int bit = 0; bit < 64; bit++)
		receives[bit] = RECEIVE(b, .size = SMALL, .tag = ANY_TAG, .ignore = 1ULL << bit);
	for (int bit = 64; bit--;)
		delivers(SEND(a, b, .size = SMALL, .tag = ~(1ULL << bit)), receives[bit]);
}

API_TEST(matching, tagged_and_untagged_never_meet)
{
	struct node *a = NODE(), *b = NODE();

	for (size_t i = 0; i < 2 * PROTOCOLS; i++) {
		struct transfer one = { protocol_size(i / 2), .untagged = i & 1,
					.ignore = ANY_TAG };
		struct transfer other = { one.size, .untagged = !one.untagged, .ignore = ANY_TAG };
		struct op *receive = message_receive(b, &one);
		struct op *send = message_send(a, address_of(a, b), &other);

		await_unexpected(b, 1);
		delivers(message_send(a, address_of(a, b), &one), receive);
		exchange(a, b, EXPECTED, &one, &one);
		delivers(send, message_receive(b, &other));
	}
}

TOUR_TEST(matching, a_directed_receive_takes_only_its_sender)
{
	struct node *a = NODE(), *b = NODE(), *c = NODE();

	for (size_t i = 0; i < 2 * PROTOCOLS; i++) {
		size_t size = protocol_size(i / 2);
		struct op *receive = RECEIVE(c, size, .untagged = i & 1, .source = b);
		struct op *send = SEND(a, c, size, .untagged = i & 1), *own;

		await_unexpected(c, 1);
		delivers(SEND(b, c, size, .untagged = i & 1), receive);
		own = SEND(c, c, size, .untagged = i & 1);
		await_unexpected(c, 2);
		delivers(own, RECEIVE(c, size, .untagged = i & 1, .source = c));
		delivers(send, RECEIVE(c, size, .untagged = i & 1, .source = a));
	}
}

API_TEST(matching, the_source_is_ignored_without_the_capability)
{
	struct node *a = NODE(), *b = NODE(.without_caps = FI_DIRECTED_RECV);

	delivers(SEND(a, b, .size = SMALL), RECEIVE(b, .size = SMALL, .source = b));
	delivers(SEND(a, b, .size = SMALL, .untagged = true),
		 RECEIVE(b, .size = SMALL, .untagged = true, .source = b));
}

static void keep_order(const char *settings)
{
	struct node *a = NODE(.settings = settings), *b = NODE(.settings = settings);
	struct op *sends[24], *receives[COUNT_OF(sends)];

	/* The first round is queued behind the dial. */
	for (size_t round = 0; round < 4; round++) {
		bool early = round & 1, untagged = round & 2;

		during("\"%s\", round %zu", settings, round);
		for (size_t i = 0; early && i < COUNT_OF(sends); i++)
			receives[i] = RECEIVE(b, LARGE, .untagged = untagged);
		for (size_t i = 0; i < COUNT_OF(sends); i++)
			sends[i] = SEND(a, b, protocol_size(i * i / 3), .untagged = untagged,
					.flags = i % 5 == 4 ? FI_DELIVERY_COMPLETE : 0);
		await(early || totals(b).unexpected_depth == COUNT_OF(sends));
		for (size_t i = 0; i < COUNT_OF(sends); i++)
			delivers(sends[i],
				 early ? receives[i] : RECEIVE(b, LARGE, .untagged = untagged));
	}
}

TOUR_TEST(matching, sends_keep_their_order_across_protocols)
{
	keep_order("");
}

API_TEST(matching, sends_keep_their_order_under_every_setting)
{
	keep_order("PACKING=0 ZERO_COPY=0");
	keep_order("RECEIVE_MODE=link EAGER_LIMIT=100");
	keep_order("RECEIVE_MODE=shared UNEXPECTED_BUDGET=20k");
	check_warnings("", 1);
}

static bool is_match(const struct op *send, const struct op *receive)
{
	const struct transfer *request = &receive->transfer;

	return !((send->transfer.tag ^ request->tag) & ~request->ignore) &&
	       (!request->source || request->source == send->node);
}

/* The reference model: removes and returns the oldest waiting op that matches the new one. */
static struct op *take_partner(struct op **waiting, size_t *count, const struct op *op)
{
	for (size_t i = 0; i < *count; i++) {
		struct op *partner = waiting[i];

		if (op->kind & FI_SEND ? is_match(op, partner) : is_match(partner, op)) {
			memmove(waiting + i, waiting + i + 1, (--*count - i) * sizeof(void *));
			return partner;
		}
	}
	return NULL;
}

/* The queues get deep enough to be hashed, and have more masks than there are indexes for. */
API_TEST(matching, deep_queues_match_as_plain_lists_do)
{
	struct node *senders[] = { NODE(), NODE(), NULL }, *c = NODE();
	struct op *sends[4 * DEEP], *receives[4 * DEEP];
	size_t send_count = 0, receive_count = 0;
	uint64_t sent = 0;

	for (unsigned turn = 0; turn < 4 * DEEP; turn++) {
		bool sending = (random_below(8) > 0) == (turn / DEEP == 0 || turn / DEEP == 3);
		struct op *op, *partner;

		during("turn %u", turn);
		if (sending) {
			struct node *from = senders[random_below(2)];

			op = SEND(from, c, .size = SMALL, .tag = random_below(128));
			sent++;
			await(totals(c).eager_received == sent);
			partner = take_partner(receives, &receive_count, op);
		} else {
			op = RECEIVE(c, .size = SMALL, .tag = random_below(128),
				     .source = senders[random_below(3)],
				     .ignore = random_below(2) ? 0 : random_below(32));
			partner = take_partner(sends, &send_count, op);
		}
		if (partner)
			delivers(sending ? op : partner, sending ? partner : op);
		else if (sending)
			sends[send_count++] = op;
		else
			receives[receive_count++] = op;
		check_equal(totals(c).unexpected_depth, send_count);
	}
	for (size_t i = 0; i < receive_count; i++)
		check(is_pending(receives[i]));
}
