/* What a closing endpoint does with the work that is pending. */
#include "harness/test.h"

TOUR_TEST(closing, discards_what_is_pending)
{
	/*
	 * The nodes share a domain, so the goodbye does not depend on another thread's scheduling.
	 */
	struct node *a = NODE(), *b = NODE(.domain_of = a), *c = NODE(.queues_of = a);
	struct op *unexpected = SEND(b, a, .size = LARGE, .tag = 1);
	struct op *pending[] = {
		RECEIVE(a, .size = LARGE, .tag = 2),
		RECEIVE(a, .size = LARGE, .untagged = true, .flags = FI_MULTI_RECV),
		SEND(a, b, .size = LARGE, .tag = 3), SEND(a, b, .size = SMALL, .flags = FI_FENCE)
	};

	await_unexpected(a, 1);
	await_unexpected(b, 1);
	node_close_endpoint(a);
	for (size_t i = 0; i < COUNT_OF(pending); i++)
		op_abandon(pending[i]);
	fails(unexpected, FI_ESHUTDOWN, FI_WEFT_CLOSED);
	fails(RECEIVE(b, .size = LARGE, .tag = 3), FI_ESHUTDOWN, FI_WEFT_CLOSED);
	all_pass(b, c);
	allow_warnings();
}

/* Guards against a close that exposes the write's memory to the target, and frees it too soon. */
API_TEST(closing, a_queued_write_that_reports_nothing_arrives_whatever_the_eager_limit)
{
	struct node *a, *b;
	struct region *region;
	struct op *unmatched;
	uint8_t bytes[INJECTABLE];
	unsigned pattern = pattern_new();

	needs(BACKEND_SERVICE);
	a = NODE(.settings = "EAGER_LIMIT=0", .selective = true), b = NODE();
	region = region_open(b, sizeof(bytes), REMOTE_ACCESS);
	pattern_fill(bytes, sizeof(bytes), pattern, 0);
	/* The fence keeps it queued, behind a send that is never matched. */
	unmatched = SEND(a, b, 0, .flags = FI_COMPLETION | FI_MATCH_COMPLETE);
	await_unexpected(b, 1);
	WRITE(a, region, sizeof(bytes), .memory = bytes, .flags = FI_FENCE, .silent = true);
	node_close_endpoint(a);
	op_abandon(unmatched);
	await(totals(b).rma_served == 1);
	check(pattern_matches(region->bytes, sizeof(bytes), pattern, 0));
}

/* Guards against a buffer's release entry that outlives the discarded message that filled it. */
API_TEST(closing, a_multi_receive_buffer_that_is_being_filled_leaves_no_entry)
{
	struct node *a = NODE(), *b = NODE();
	size_t size = huge_size();
	struct iovec iov = { guarded_new(size), size };
	const struct fi_msg msg = { .msg_iov = &iov, .iov_count = 1, .addr = FI_ADDR_UNSPEC };
	struct op *send = SEND(a, b, size, .untagged = true);
	struct fi_cq_tagged_entry entry;
	ssize_t count;

	allow_warnings();
	await_unexpected(b, 1);
	must(fi_recvmsg(b->ep, &msg, FI_MULTI_RECV));
	node_close_endpoint(b);
	/* There is an entry only if the message completed before the close. */
	count = fi_cq_read(b->cq, &entry, 1);
	check(count == -FI_EAGAIN || (count == 1 && entry.len == size));
	check(outcome(send)->entry.err || count == 1);
	guarded_free(iov.iov_base, size);
}
