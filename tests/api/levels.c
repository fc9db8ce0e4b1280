/*
 * Completion levels: fi_cq(3). Only the sender's queue is read here, so whatever is true at the
 * receiver when an entry appears was true without a later progress call.
 */
#include "harness/test.h"

static const uint64_t acknowledged[] = { FI_TRANSMIT_COMPLETE, FI_DELIVERY_COMPLETE };

/* The completion level is in flags, or is the endpoint's default if they are 0. */
static void arrive_before_completing(struct node *a, struct node *b, uint64_t flags)
{
	struct region *region = region_open(b, LARGE, FI_REMOTE_WRITE);

	for (size_t i = 0; i < PROTOCOLS; i++) {
		size_t size = protocol_size(i);
		struct op *receive = RECEIVE(b, .size = size), *send, *write;

		b->options.unpolled = true;
		send = SEND(a, b, .size = size, .flags = flags);
		succeeds(send);
		check_equal(totals(b).eager_received + totals(b).rendezvous_received, i + 1);
		check(pattern_matches(receive->iov[0].iov_base, size, send->pattern, 0));
		write = WRITE(a, region, .size = size, .flags = flags);
		succeeds(write);
		check(is_written(write, region));
		b->options.unpolled = false;
		delivers(send, receive);
	}
}

TOUR_TEST(levels, transmit_and_delivery_wait_for_the_peer)
{
	needs(BACKEND_SERVICE);
	for (size_t i = 0; i < COUNT_OF(acknowledged); i++) {
		struct node *a = NODE(), *b = NODE(.tx_flags = acknowledged[i]);

		arrive_before_completing(a, b, acknowledged[i]);
		arrive_before_completing(b, a, 0);
	}
}

API_TEST(levels, delivery_does_not_wait_for_a_receive)
{
	struct node *a = NODE(), *b = NODE();

	for (size_t i = 0; i < 4; i++) {
		struct op *send =
			SEND(a, b, .size = i & 1 ? INJECTABLE : 0, .flags = acknowledged[i / 2]);

		succeeds(send);
		check_equal(totals(b).unexpected_depth, 1);
		delivers(send, RECEIVE(b, .size = LARGE));
	}
}

API_TEST(levels, inject_completes_before_any_acknowledgement)
{
	struct node *a = NODE(), *b = NODE();
	struct fi_cq_tagged_entry entry;

	passes(a, b, SMALL);
	must(fi_tsendmsg(a->ep, &(struct fi_msg_tagged){ .addr = address_of(a, b) },
			 FI_INJECT_COMPLETE));
	check_equal(fi_cq_read(a->cq, &entry, 1), 1);
	succeeds(RECEIVE(b, .size = 0));
}

TOUR_TEST(levels, match_waits_for_a_receive_or_a_discard)
{
	struct node *a = NODE(), *b = NODE(), *c = NODE(.tx_flags = FI_MATCH_COMPLETE);

	for (size_t i = 0; i <= PROTOCOLS; i++) {
		size_t size = i < PROTOCOLS ? protocol_size(i) : 0;
		struct op *flagged = SEND(a, b, size, .flags = FI_MATCH_COMPLETE),
			  *usual = SEND(c, b, .size = size);

		await_unexpected(b, 2);
		describes(RECEIVE(b, .flags = FI_PEEK, .source = a), flagged);
		succeeds(SEND(a, b, .tag = 1, .flags = FI_DELIVERY_COMPLETE));
		succeeds(SEND(c, b, .tag = 1, .flags = FI_DELIVERY_COMPLETE));
		check(is_pending(flagged) && is_pending(usual));
		delivers(flagged, RECEIVE(b, size, .source = a));
		describes(RECEIVE(b, .flags = FI_PEEK | FI_DISCARD), usual);
		succeeds(usual);
		succeeds(RECEIVE(b, .tag = 1));
		succeeds(RECEIVE(b, .tag = 1));
	}
}

/* MPICH relies on this, with FI_DELIVERY_COMPLETE as the default level. */
API_TEST(levels, a_counter_tells_when_an_inject_has_reached_the_default_level)
{
	struct fid_cntr *counter;
	struct node *a, *b;

	needs(BACKEND_SERVICE);
	a = NODE(.stage = STAGE_BOUND, .tx_flags = FI_DELIVERY_COMPLETE);
	b = NODE(.unpolled = true);
	counter = counter_bind(a, FI_SEND, FI_WAIT_NONE);
	node_enable(a);
	for (uint64_t count = 1; count < 5; count++) {
		SEND(a, b, .size = SMALL, .call = CALL_INJECT);
		await(fi_cntr_read(counter) == count);
		check_equal(totals(b).unexpected_depth, count);
	}
}
