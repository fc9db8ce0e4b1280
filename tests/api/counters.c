/* Completion counters, local and remote: fi_cntr(3). */
#include "harness/test.h"

enum event {
	SENT,
	RECEIVED,
	READS,
	WRITES,
	READS_SERVED,
	WRITES_SERVED,
	EVENTS
};

struct counted {
	struct node *node;
	struct fid_cntr *counters[EVENTS];
	uint64_t successes[EVENTS], errors[EVENTS]; /* the values that the counters must have */
};

static struct counted count_all(struct node *node)
{
	static const uint64_t flags[EVENTS] = { FI_SEND,  FI_RECV,        FI_READ,
						FI_WRITE, FI_REMOTE_READ, FI_REMOTE_WRITE };
	struct counted counted = { .node = node };

	for (enum event event = 0; event < EVENTS; event++)
		counted.counters[event] = counter_bind(node, flags[event], FI_WAIT_NONE);
	node_enable(node);
	return counted;
}

#define COUNTED(...) count_all(NODE(.stage = STAGE_BOUND, .caps = FI_RMA_EVENT, __VA_ARGS__))

static void check_counts(const struct counted *counted)
{
	for (enum event event = 0; event < EVENTS; event++) {
		struct fid_cntr *counter = counted->counters[event];

		during("event %d of node %zu", event, counted->node->index);
		await(fi_cntr_read(counter) >= counted->successes[event]);
		check_equal(fi_cntr_read(counter), counted->successes[event]);
		check_equal(fi_cntr_readerr(counter), counted->errors[event]);
	}
}

TOUR_TEST(counters, each_counts_its_own_events_once)
{
	struct counted a = COUNTED(), b = COUNTED();
	struct region *region = region_open(b.node, LARGE, REMOTE_ACCESS);
	uint64_t one = 1, result;

	/* A rendezvous reads remote memory internally, which must not count as RMA. */
	all_pass(a.node, b.node);
	delivers(SEND(a.node, b.node, SMALL, .untagged = true, .call = CALL_INJECT),
		 RECEIVE(b.node, SMALL, .untagged = true));
	a.successes[SENT] = b.successes[RECEIVED] = PROTOCOLS * ARRIVALS + 1;
	check_counts(&a);
	check_counts(&b);

	for (size_t i = 0; i < PROTOCOLS; i++)
		succeeds(WRITE(a.node, region, .size = protocol_size(i), .pieces = 2, .ranges = 3));
	WRITE(a.node, region, .size = SMALL, .call = CALL_INJECT);
	succeeds(ATOMIC(a.node, region, ONE_WORD, .op = FI_SUM, .operand = &one));
	a.successes[WRITES] = b.successes[WRITES_SERVED] = PROTOCOLS + 2;
	check_counts(&a);
	check_counts(&b);

	for (size_t i = 0; i < PROTOCOLS; i++)
		succeeds(READ(a.node, region, .size = protocol_size(i), .pieces = 3, .ranges = 2));
	succeeds(
		ATOMIC(a.node, region, ONE_WORD, .op = FI_SUM, .operand = &one, .result = &result));
	succeeds(ATOMIC(a.node, region, ONE_WORD, .op = FI_CSWAP, .operand = &one, .compare = &one,
			.result = &result));
	a.successes[READS] = b.successes[READS_SERVED] = PROTOCOLS + 2;
	check_counts(&a);
	check_counts(&b);
}

API_TEST(counters, failures_count_as_errors_and_peeks_as_nothing)
{
	struct counted a = COUNTED(), b = COUNTED();
	struct region *region = region_open(b.node, 1, REMOTE_ACCESS);
	struct op *send = SEND(a.node, b.node, .size = LARGE), *receive = RECEIVE(b.node, .tag = 1);

	await_unexpected(b.node, 1);
	describes(RECEIVE(b.node, .flags = FI_PEEK), send);
	fails(RECEIVE(b.node, .flags = FI_PEEK, .tag = 2), FI_ENOMSG, FI_WEFT_NO_MATCH);
	must(fi_cancel(&a.node->ep->fid, send));
	must(fi_cancel(&b.node->ep->fid, receive));
	is_canceled(send);
	is_canceled(receive);
	delivers(SEND(a.node, b.node, .size = SMALL), RECEIVE(b.node, .size = 1));
	fails(WRITE(a.node, region, .size = LARGE), FI_EACCES, FI_WEFT_BAD_RANGE);
	fails(READ(a.node, region, .size = 2), FI_EACCES, FI_WEFT_BAD_RANGE);

	a.successes[SENT] = a.errors[SENT] = a.errors[WRITES] = a.errors[READS] = 1;
	b.errors[RECEIVED] = 2;
	check_counts(&a);
	check_counts(&b);
}

API_TEST(counters, alone_drive_progress_and_tell_that_data_is_in_place)
{
	struct counted a = COUNTED(.selective = true, .unpolled = true);
	struct counted b = COUNTED(.selective = true, .unpolled = true);
	struct region *region = region_open(b.node, LARGE, FI_REMOTE_WRITE);
	struct fi_cq_tagged_entry entry;

	for (size_t i = 0; i < PROTOCOLS; i++) {
		size_t size = protocol_size(i);
		struct op *receive = RECEIVE(b.node, size, .silent = true);
		struct op *send = SEND(a.node, b.node, size, .silent = true);
		struct op *write = WRITE(a.node, region, size, .silent = true);

		await(fi_cntr_read(a.counters[SENT]) + fi_cntr_read(b.counters[RECEIVED]) ==
		      2 * (i + 1));
		check(pattern_matches(receive->iov[0].iov_base, size, send->pattern, 0));
		await(fi_cntr_read(a.counters[WRITES]) + fi_cntr_read(b.counters[WRITES_SERVED]) ==
		      2 * (i + 1));
		check(is_written(write, region));
	}
	check_equal(fi_cq_read(a.node->cq, &entry, 1), -FI_EAGAIN);
	check_equal(fi_cq_read(b.node->cq, &entry, 1), -FI_EAGAIN);
}

API_TEST(counters, one_may_serve_several_events_and_endpoints)
{
	struct node *a = NODE(.stage = STAGE_BOUND),
		    *b = NODE(.stage = STAGE_BOUND, .domain_of = a);
	struct fid_cntr *counter = counter_bind(a, FI_SEND | FI_RECV, FI_WAIT_NONE);

	must(fi_ep_bind(b->ep, &counter->fid, FI_RECV));
	node_enable(a);
	node_enable(b);
	passes(a, b, LARGE);
	passes(b, a, SMALL);
	check_equal(fi_cntr_read(counter), 3);
}

API_TEST(counters, a_regions_counter_counts_what_changes_it)
{
	struct node *a = NODE(), *b = NODE(.caps = FI_RMA_EVENT);
	struct fid_cntr *counter = counter_open(b, FI_WAIT_NONE);
	struct region *region = region_open(b, LARGE, REMOTE_ACCESS);
	struct region *other = region_open(b, LARGE, REMOTE_ACCESS);
	uint64_t one = 1, result;

	check_equal(fi_mr_bind(region->mr, &counter->fid, FI_SEND), -FI_EBADFLAGS);
	check_equal(fi_mr_bind(region->mr, &b->cq->fid, FI_REMOTE_WRITE), -FI_EINVAL);
	check_equal(fi_mr_bind(region->mr, &counter_open(a, FI_WAIT_NONE)->fid, FI_REMOTE_WRITE),
		    -FI_EINVAL);
	must(fi_mr_bind(region->mr, &counter->fid, FI_REMOTE_WRITE));
	check_equal(fi_close(&counter->fid), -FI_EBUSY);

	for (size_t i = 0; i < PROTOCOLS; i++) {
		struct op *write =
			WRITE(a, region, .size = protocol_size(i), .call = CALL_MSG, .ranges = 2);

		await(fi_cntr_read(counter) == i + 1);
		check(is_written(write, region));
		succeeds(READ(a, region, .size = protocol_size(i)));
		succeeds(WRITE(a, other, .size = protocol_size(i)));
	}
	succeeds(ATOMIC(a, region, ONE_WORD, .op = FI_ATOMIC_READ, .result = &result));
	succeeds(ATOMIC(a, region, ONE_WORD, .op = FI_SUM, .operand = &one, .result = &result));
	check_equal(fi_cntr_read(counter), PROTOCOLS + 1);
}

API_TEST(counters, the_applications_own_changes)
{
	struct node *a = NODE(.stage = STAGE_DOMAIN);
	struct fid_cntr *counter = counter_open(a, FI_WAIT_UNSPEC);
	uint64_t flags = 1;

	must(fi_cntr_set(counter, 1ULL << 40));
	must(fi_cntr_add(counter, 2));
	must(fi_cntr_wait(counter, (1ULL << 40) + 2, 0));
	check_equal(fi_cntr_wait(counter, (1ULL << 40) + 3, 0), -FI_ETIMEDOUT);
	must(fi_cntr_seterr(counter, 5));
	check_equal(fi_cntr_wait(counter, UINT64_MAX, 0), -FI_ETIMEDOUT);
	must(fi_cntr_adderr(counter, 1));
	check_equal(fi_cntr_wait(counter, UINT64_MAX, 0), -FI_EAVAIL);
	check_equal(fi_cntr_wait(counter, UINT64_MAX, 0), -FI_ETIMEDOUT);
	check_equal(fi_cntr_readerr(counter), 6);
	check_equal(fi_cntr_read(counter), (1ULL << 40) + 2);

	check_equal(fi_control(&counter->fid, FI_SETOPSFLAG, &flags), -FI_EBADFLAGS);
	must(fi_control(&counter->fid, FI_GETOPSFLAG, &flags));
	check_equal(flags, 0);
	check_equal(fi_cntr_open(a->domain, &(struct fi_cntr_attr){ .flags = 1 }, &counter, NULL),
		    -FI_EBADFLAGS);
	check_equal(fi_cntr_open(a->domain, &(struct fi_cntr_attr){ .events = 9 }, &counter, NULL),
		    -FI_ENOSYS);
	check_equal(fi_cntr_open(a->domain, NULL, &counter, NULL), -FI_EINVAL);
}
