/* fi_cancel, of receives and of transmissions. */
#include "harness/test.h"

static void cancel(struct op *op)
{
	must(fi_cancel(&op->node->ep->fid, op));
}

TOUR_TEST(cancel, a_receive_leaves_the_others_in_order)
{
	struct node *a = NODE(), *b = NODE();
	struct op *receives[60];

	for (int untagged = 0; untagged < 2; untagged++) {
		for (size_t i = 0; i < COUNT_OF(receives); i++)
			receives[i] =
				RECEIVE(b, SMALL, .untagged = untagged, .source = i & 1 ? a : NULL);
		/* A message that passes over all of them makes the provider index them by hash. */
		passes(a, b, SMALL);
		for (size_t i = 0; i < COUNT_OF(receives); i += 3) {
			cancel(receives[i]);
			check_equal(is_canceled(receives[i])->entry.len, 0);
			cancel(receives[i]);
		}
		for (size_t i = 0; i < COUNT_OF(receives); i++) {
			if (i % 3)
				delivers(SEND(a, b, SMALL, .untagged = untagged), receives[i]);
		}
	}
}

API_TEST(cancel, is_too_late_for_a_matched_receive_and_a_sent_message)
{
	struct node *a = NODE(), *b = NODE();

	for (size_t i = 0; i < PROTOCOLS; i++) {
		struct op *send = SEND(a, b, .size = protocol_size(i)), *receive;

		await_unexpected(b, 1);
		receive = RECEIVE(b, .size = LARGE);
		cancel(receive);
		cancel(send);
		delivers(send, receive);
	}
}

API_TEST(cancel, needs_a_context)
{
	struct node *a = NODE(), *b = NODE();

	must(fi_recv(b->ep, NULL, 0, NULL, FI_ADDR_UNSPEC, NULL));
	must(fi_cancel(&b->ep->fid, NULL));
	must(fi_cancel(&b->ep->fid, b));
	must(fi_send(a->ep, NULL, 0, NULL, address_of(a, b), NULL));
	must(fi_cancel(&a->ep->fid, NULL));
	check_equal(next_entry(a).entry.err, 0);
	check_equal(next_entry(b).entry.err, 0);
}

API_TEST(cancel, each_call_ends_one_of_several_with_a_context)
{
	static char memory[LARGE];
	struct node *a = NODE(), *b = NODE();
	struct op *context = op_loose();

	for (int i = 0; i < 3; i++) {
		must(fi_tsend(a->ep, memory, LARGE, NULL, address_of(a, b), 1, context));
		must(fi_trecv(b->ep, NULL, 0, NULL, FI_ADDR_UNSPEC, 2, 0, context));
	}
	await_unexpected(b, 3);
	for (int calls = 2; calls > 0; calls--) {
		for (int i = 0; i < calls; i++) {
			must(fi_cancel(&a->ep->fid, context));
			must(fi_cancel(&b->ep->fid, context));
		}
		for (int i = 0; i < calls; i++) {
			check_equal(next_entry(a).entry.err, FI_ECANCELED);
			check_equal(next_entry(b).entry.err, FI_ECANCELED);
		}
		settle();
		check_equal(loose_count(a) + loose_count(b), 0);
	}
}

TOUR_TEST(cancel, an_unmatched_send_is_withdrawn)
{
	struct node *a = NODE(), *b = NODE();
	struct node *targets[] = { b, a };

	for (size_t i = 0; i < 2 * PROTOCOLS; i++) {
		struct node *to = targets[i / PROTOCOLS];
		size_t size = protocol_size(i);
		struct op *before = SEND(a, to, .size = LARGE);
		struct op *send = SEND(a, to, size, .flags = size < LARGE ? FI_MATCH_COMPLETE : 0);
		struct op *after = SEND(a, to, .size = SMALL);

		await_unexpected(to, 3);
		cancel(send);
		cancel(send);
		is_canceled(send);
		check_equal(totals(to).unexpected_depth, 2);
		delivers(before, RECEIVE(to, .size = LARGE));
		delivers(after, RECEIVE(to, .size = LARGE));
	}
}

API_TEST(cancel, a_claimed_message_stays)
{
	struct node *a = NODE(), *b = NODE();
	struct op *send = SEND(a, b, .size = LARGE), *claim;

	await_unexpected(b, 1);
	claim = RECEIVE(b, .flags = FI_PEEK | FI_CLAIM);
	describes(claim, send);
	cancel(send);
	passes(a, b, SMALL);
	delivers(send, RECEIVE(b, .size = LARGE, .flags = FI_CLAIM, .context = claim));
}

TOUR_TEST(cancel, queued_work_never_starts)
{
	struct node *a = NODE(), *b = NODE();
	struct region *region = region_open(b, LARGE, REMOTE_ACCESS);
	uint64_t one = 1;
	struct op *first = SEND(a, b, .size = LARGE);
	struct op *fence = SEND(a, b, .size = 1, .flags = FI_FENCE);
	struct op *queued[] = { SEND(a, b, .size = SMALL, .flags = FI_INJECT),
				SEND(a, b, .size = LARGE), WRITE(a, region, .size = SMALL),
				READ(a, region, .size = LARGE),
				ATOMIC(a, region, ONE_WORD, .op = FI_SUM, .operand = &one) };
	struct op *last = SEND(a, b, .size = SMALL, .tag = 1);

	await_unexpected(b, 1);
	for (size_t i = 0; i < COUNT_OF(queued); i++) {
		cancel(queued[i]);
		is_canceled(queued[i]);
	}
	cancel(fence);
	is_canceled(fence);
	delivers(first, RECEIVE(b, .size = LARGE));
	delivers(last, RECEIVE(b, .size = LARGE, .ignore = ANY_TAG));
	check(is_blank(region->bytes, LARGE));
}

TOUR_TEST(cancel, a_race_with_the_receive_has_one_winner)
{
	struct node *a = NODE(), *b = NODE();

	for (int turn = 0; turn < 24; turn++) {
		struct op *send = SEND(a, b, .size = LARGE), *receive;

		for (int i = 0; i < turn % 3; i++)
			progress();
		cancel(send);
		for (int i = 0; i < turn % 4; i++)
			progress();
		receive = RECEIVE(b, .size = LARGE);
		if (outcome(send)->entry.err) {
			is_canceled(send);
			send = SEND(a, b, .size = SMALL);
		}
		delivers(send, receive);
	}
}
