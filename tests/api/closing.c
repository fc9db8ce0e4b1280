/* What a closing endpoint does with one-sided work and with shared buffers. */
#include "harness/test.h"

/* It once lent the write's memory to the target, and freed it without waiting. */
API_TEST(leftovers, a_queued_write_that_reports_nothing_arrives_whatever_the_eager_limit)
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

/* The release of a buffer once outlived the discarded message that had filled it. */
API_TEST(leftovers, a_multi_receive_buffer_that_is_being_filled_leaves_no_entry)
{
	struct node *a = NODE(), *b = NODE();
	size_t size = huge_size();
	struct iovec iov = { guarded_new(size), size };
	const struct fi_msg msg = { .msg_iov = &iov, .iov_count = 1, .addr = FI_ADDR_UNSPEC };
	struct op *send = SEND(a, b, size, .untagged = true);
	struct fi_cq_tagged_entry entry;

	allow_warnings();
	await_unexpected(b, 1);
	must(fi_recvmsg(b->ep, &msg, FI_MULTI_RECV));
	node_close_endpoint(b);
	/* Unless the message was quicker than the close. */
	if (fi_cq_read(b->cq, &entry, 1) != -FI_EAGAIN)
		check_equal(entry.len, size);
	outcome(send);
	guarded_free(iov.iov_base, size);
}
