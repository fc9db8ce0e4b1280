/* Transfers with bad arguments get the error that the manual names, and leave no trace. */
#include "harness/test.h"

#define KINDS 5

/* An untagged send, a tagged one, a write, a read or an atomic. */
static void transmit(size_t kind, struct node *from, const struct region *region,
		     struct transfer transfer)
{
	static uint64_t words[MAX_PIECES];

	during("kind %zu", kind);
	transfer.untagged = !kind;
	if (kind < 2)
		message_send(from, address_of(from, region->node), &transfer);
	else if (kind < 4)
		(kind == 2 ? remote_write : remote_read)(from, region, &transfer);
	else
		ATOMIC(from, region, FI_UINT64, FI_SUM, COUNT_OF(words), sizeof(words[0]), words,
		       .transfer = transfer);
}

#define all_transmit(from, region, ...)             \
	for (size_t kind = 0; kind < KINDS; kind++) \
	FROM_HERE(transmit(kind, from, region, (struct transfer){ .size = SMALL, __VA_ARGS__ }))

#define both_receive(node, ...)                     \
	(RECEIVE(node, .size = SMALL, __VA_ARGS__), \
	 RECEIVE(node, .size = SMALL, .untagged = true, __VA_ARGS__))

static void check_no_trace(struct node *from, const struct region *region)
{
	settle();
	check_equal(totals(region->node).unexpected_depth, 0);
	check(is_blank(region->bytes, region->size));
	passes(from, region->node, SMALL);
	passes(region->node, from, SMALL);
}

API_TEST(refusals, before_the_endpoint_is_enabled)
{
	struct node *b = NODE(), *a = NODE(.stage = STAGE_BOUND);
	struct region *region = region_open(b, LARGE, REMOTE_ACCESS);

	node_insert(a, b);
	all_transmit(a, region, .refusal = FI_EOPBADSTATE);
	both_receive(a, .refusal = FI_EOPBADSTATE);
	RECEIVE(a, .flags = FI_PEEK, .refusal = FI_EOPBADSTATE);
	RECEIVE(a, .flags = FI_CLAIM, .refusal = FI_EOPBADSTATE);
	node_enable(a);
	check_no_trace(a, region);
}

API_TEST(refusals, an_address_that_is_not_in_the_vector)
{
	struct node *a = NODE(), *b = NODE();
	struct region *region = region_open(b, LARGE, REMOTE_ACCESS);
	const fi_addr_t strays[] = { address_of(a, b), 77, (fi_addr_t)1 << 32, FI_ADDR_UNSPEC };

	passes(a, b, SMALL);
	node_remove(a, b);
	for (size_t i = 0; i < COUNT_OF(strays); i++) {
		a->addresses[b->index] = strays[i];
		all_transmit(a, region, .refusal = FI_EINVAL);
		if (strays[i] != FI_ADDR_UNSPEC)
			both_receive(a, .source = b, .refusal = FI_EINVAL);
	}
	node_insert(a, b);
	check_no_trace(a, region);
}

API_TEST(refusals, flags_that_do_not_apply)
{
	static const uint64_t never[] = { FI_MULTICAST, FI_TRIGGER, FI_COMMIT_COMPLETE,
					  1ULL << 60 };
	struct node *a = NODE(), *b = NODE();
	struct region *region = region_open(b, LARGE, REMOTE_ACCESS);

	for (size_t i = 0; i < COUNT_OF(never); i++) {
		all_transmit(a, region, .flags = never[i], .refusal = FI_EBADFLAGS);
		both_receive(a, .flags = never[i], .refusal = FI_EBADFLAGS);
	}
	all_transmit(a, region, .flags = FI_MULTI_RECV, .refusal = FI_EBADFLAGS);
	all_transmit(a, region, .flags = FI_FENCE | FI_MATCH_COMPLETE, .refusal = FI_EBADFLAGS);
	all_transmit(a, region, .flags = FI_PEEK, .refusal = FI_EBADFLAGS);
	both_receive(a, .flags = FI_DISCARD, .refusal = FI_EBADFLAGS);
	both_receive(a, .flags = FI_PEEK | FI_CLAIM | FI_DISCARD, .refusal = FI_EBADFLAGS);
	RECEIVE(a, .untagged = true, .flags = FI_PEEK, .refusal = FI_EBADFLAGS);
	RECEIVE(a, .size = SMALL, .flags = FI_MULTI_RECV, .refusal = FI_EBADFLAGS);
	check_no_trace(a, region);
}

API_TEST(refusals, more_than_is_advertised)
{
	struct node *a = NODE(), *b = NODE();
	struct region *region = region_open(b, LARGE, REMOTE_ACCESS);
	const struct fi_tx_attr *limits = a->info->tx_attr;

	all_transmit(a, region, .pieces = limits->iov_limit + 1, .refusal = FI_EINVAL);
	both_receive(a, .pieces = a->info->rx_attr->iov_limit + 1, .refusal = FI_EINVAL);
	RECEIVE(a, .size = SMALL, .pieces = 2, .untagged = true, .flags = FI_MULTI_RECV,
		.refusal = FI_EINVAL);
	for (size_t kind = 2; kind < KINDS; kind++)
		transmit(kind, a, region,
			 (struct transfer){ SMALL, .call = CALL_MSG,
					    .ranges = limits->rma_iov_limit + 1,
					    .refusal = FI_EINVAL });
	for (size_t i = 0; i < 9; i++) {
		static const enum call calls[] = { CALL_MSG, CALL_INJECT, CALL_INJECT_DATA };

		transmit(i % 3, a, region,
			 (struct transfer){ limits->inject_size + 1, .call = calls[i / 3],
					    .flags = FI_INJECT, .refusal = FI_EMSGSIZE });
	}
	check_no_trace(a, region);
}

API_TEST(refusals, missing_or_impossible_buffers)
{
	struct node *a = NODE(), *b = NODE();
	struct region *region = region_open(b, LARGE, REMOTE_ACCESS);
	fi_addr_t to = address_of(a, b);
	char byte = 0;
	struct iovec endless[] = { { &byte, SIZE_MAX }, { &byte, 2 } };
	struct fi_msg_rma longer = { .msg_iov = &endless[1],
				     .iov_count = 1,
				     .addr = to,
				     .rma_iov = &(struct fi_rma_iov){ 0, 1, region->key },
				     .rma_iov_count = 1 };

	check_equal(fi_send(a->ep, NULL, 1, NULL, to, NULL), -FI_EINVAL);
	check_equal(fi_tinject(a->ep, NULL, 1, to, 0), -FI_EINVAL);
	check_equal(fi_trecv(a->ep, NULL, 1, NULL, to, 0, 0, NULL), -FI_EINVAL);
	check_equal(fi_read(a->ep, NULL, 1, NULL, to, 0, region->key, NULL), -FI_EINVAL);
	check_equal(fi_sendv(a->ep, NULL, NULL, 1, to, NULL), -FI_EINVAL);
	check_equal(fi_recvv(a->ep, NULL, NULL, 1, to, NULL), -FI_EINVAL);
	check_equal(fi_sendv(a->ep, endless, NULL, 2, to, NULL), -FI_EMSGSIZE);
	check_equal(fi_writemsg(a->ep, &longer, 0), -FI_EINVAL);
	check_equal(fi_readmsg(a->ep, &longer, 0), -FI_EINVAL);

	check_equal(fi_sendmsg(a->ep, NULL, 0), -FI_EINVAL);
	check_equal(fi_recvmsg(a->ep, NULL, 0), -FI_EINVAL);
	check_equal(fi_tsendmsg(a->ep, NULL, 0), -FI_EINVAL);
	check_equal(fi_trecvmsg(a->ep, NULL, 0), -FI_EINVAL);
	check_equal(fi_writemsg(a->ep, NULL, 0), -FI_EINVAL);
	check_equal(fi_atomicmsg(a->ep, NULL, 0), -FI_EINVAL);
	check_no_trace(a, region);
}

API_TEST(refusals, a_full_queue_takes_more_once_it_drains)
{
	struct node *a = NODE(.queue_size = 4), *b = NODE(), *c = NODE();
	struct region *region = region_open(b, LARGE, REMOTE_ACCESS);
	struct op *sends[5] = { SEND(a, b, .size = LARGE) };

	await_unexpected(b, 1);
	for (size_t i = 1; i < COUNT_OF(sends); i++)
		sends[i] = SEND(a, b, .size = SMALL, .flags = FI_FENCE);
	all_transmit(a, region, .refusal = FI_EAGAIN);
	all_pass(a, c);
	for (size_t i = 0; i < COUNT_OF(sends); i++)
		delivers(sends[i], RECEIVE(b, .size = LARGE));
	check_no_trace(a, region);
}
