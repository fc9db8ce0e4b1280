/* The provider's own counters: fi_ext_weft.h. Those of faults are checked where faults are made. */
#include "harness/test.h"
#include "support/environment.h"

TOUR_TEST(statistics, traffic_is_counted_by_protocol_and_peer)
{
	struct node *a = NODE(), *b = NODE(), *c = NODE(.settings = "ZERO_COPY=0");
	struct region *region = region_open(b, LARGE, REMOTE_ACCESS);
	struct fi_weft_counters counted = traffic(a, b);
	uint64_t one = 1;

	check(!memcmp(&counted, &(struct fi_weft_counters){ 0 }, sizeof(counted)));
	passes(a, b, SMALL);
	passes(a, b, INJECTABLE);
	passes(a, b, LARGE);
	passes(c, b, LARGE + 1);
	succeeds(WRITE(a, region, .size = SMALL));
	succeeds(READ(a, region, .size = LARGE));
	succeeds(ATOMIC(a, region, ONE_WORD, .op = FI_SUM, .operand = &one));

	counted = traffic(a, b);
	check(counted.eager_sent == 2 && counted.eager_sent_bytes == SMALL + INJECTABLE);
	check(counted.rendezvous_sent == 1 && counted.rendezvous_sent_bytes == LARGE);
	check(counted.rma_started == 2 && counted.rma_started_bytes == SMALL + LARGE);
	check_equal(counted.atomics_started, 1);
	/* With checksums, a region's bytes go in packets. */
	check_equal(links_are_checked() ? counted.copied_bytes : counted.direct_bytes, LARGE);
	check_equal(counted.checked_connections, links_are_checked());
	check(counted.dials == 1 && counted.connections == 1 && counted.peers == 1);
	check(!counted.accepts && !counted.eager_received && !counted.rma_served);

	counted = traffic(b, a);
	check(counted.eager_received == 2 && counted.eager_received_bytes == SMALL + INJECTABLE);
	check(counted.rendezvous_received == 1 && counted.rendezvous_received_bytes == LARGE);
	/* Over verbs the write earns a lease, and the read does not reach the target's process. */
	check_equal(counted.rma_served + traffic(a, b).rma_native, 2);
	check_equal(counted.rma_served_bytes + traffic(a, b).rma_native_bytes, SMALL + LARGE);
	check(counted.atomics_served == 1 && counted.accepts == 1 && !counted.copied_bytes);

	counted = totals(b);
	check(counted.rendezvous_received == 2 && counted.connections == 2 && counted.peers == 2);
	check(counted.direct_bytes == LARGE && counted.copied_bytes == LARGE + 1);
	check(!counted.breaks && !counted.redials && !counted.replays && !counted.failures);
}

static void check_transport_bytes(struct node *a, struct node *b, bool is_local)
{
	const uint64_t payload = INJECTABLE + LARGE;
	struct fi_weft_counters sender, receiver;
	uint64_t sent, received;

	passes(a, b, INJECTABLE);
	passes(a, b, LARGE);
	sender = traffic(a, b);
	receiver = traffic(b, a);
	sent = is_local ? sender.shm_sent_bytes : sender.core_sent_bytes;
	received = is_local ? receiver.shm_received_bytes : receiver.core_received_bytes;
	/* The rest is headers. */
	check(sent > payload && sent < payload + KIB);
	check(received > payload && received < payload + KIB);
	check_equal(sender.shm_sent_bytes + sender.core_sent_bytes, sent);
	check_equal(receiver.shm_received_bytes + receiver.core_received_bytes, received);
	check(receiver.shm_single_copy_bytes == 0 ||
	      (is_local && receiver.shm_single_copy_bytes == LARGE));
	check(sender.shm_connections == is_local && receiver.shm_connections == is_local);
}

TOUR_TEST(statistics, bytes_are_counted_by_transport)
{
	struct node *a = NODE(), *b = NODE(), *remote = NODE(.settings = "SHM=0");
	struct fi_weft_counters before;

	check_transport_bytes(a, remote, false);
	/* The simulator decides by itself which pairs are local. */
	if (!backend_has(BACKEND_SIMULATED))
		check_transport_bytes(a, b, a->has_shared_memory);

	/* The totals keep the bytes of links that have ended. */
	before = totals(a);
	node_close_endpoint(b);
	node_close_endpoint(remote);
	await(!totals(a).connections);
	check(totals(a).core_sent_bytes >= before.core_sent_bytes);
	check(totals(a).shm_sent_bytes >= before.shm_sent_bytes && !totals(a).shm_connections);
}

API_TEST(statistics, gauges_tell_the_present_state)
{
	struct node *a = NODE(), *b = NODE();
	struct op *small = SEND(a, b, .size = INJECTABLE), *large = SEND(a, b, .size = LARGE);

	await_unexpected(b, 2);
	check(totals(b).unexpected_bytes > INJECTABLE &&
	      totals(b).unexpected_bytes < 2 * INJECTABLE);
	check(totals(a).pending_ops == 1 && totals(a).wire_ids == 1);
	delivers(small, RECEIVE(b, .size = LARGE));
	delivers(large, RECEIVE(b, .size = LARGE));
	check(!totals(b).unexpected_depth && !totals(b).unexpected_bytes);
	await(!totals(a).unacked_packets && !totals(b).unacked_packets);
}

API_TEST(statistics, totals_outlive_the_peer)
{
	struct node *a = NODE(), *b = NODE(.empty_av = true);

	passes(a, b, SMALL);
	node_close_endpoint(a);
	await(!totals(b).peers);
	check(totals(b).eager_received == 1 && !totals(b).connections);
}

static uint64_t packets_for_a_burst(const char *settings)
{
	struct node *a = NODE(.settings = settings), *b = NODE();
	struct fi_weft_counters before;
	struct op *sends[8]; /* fewer than any window, beyond which frames queue and coalesce */

	passes(a, b, SMALL);
	before = totals(a);
	for (size_t i = 0; i < COUNT_OF(sends); i++)
		sends[i] =
			SEND(a, b, .size = SMALL, .flags = i + 1 < COUNT_OF(sends) ? FI_MORE : 0);
	for (size_t i = 0; i < COUNT_OF(sends); i++)
		delivers(sends[i], RECEIVE(b, .size = SMALL));
	check_equal(totals(a).frames_sent - before.frames_sent, COUNT_OF(sends));
	/* If this thread is held up in mid-burst, the timer cuts the burst. */
	return totals(a).packets_sent - before.packets_sent - totals(a).timer_flushes;
}

API_TEST(statistics, show_that_a_burst_is_packed)
{
	check(packets_for_a_burst("") <= 1);
	check_equal(packets_for_a_burst("PACKING=0"), 8);
}

API_TEST(statistics, show_a_spent_budget)
{
	struct node *a = NODE(), *b = NODE(.settings = "UNEXPECTED_BUDGET=8k");
	struct op *first = SEND(a, b, .size = INJECTABLE, .flags = FI_DELIVERY_COMPLETE), *second;

	succeeds(first);
	second = SEND(a, b, .size = INJECTABLE);
	await_unexpected(b, 2);
	check(totals(a).credit_stalls == 1 && is_pending(second));
	check(totals(b).unexpected_bytes < 2 * INJECTABLE);
	delivers(first, RECEIVE(b, .size = LARGE));
	delivers(second, RECEIVE(b, .size = LARGE));
	check_warnings("FI_OFI_WEFT_UNEXPECTED_BUDGET", 1);
}

API_TEST(statistics, suit_older_and_newer_callers)
{
	struct node *a = NODE();
	struct fi_weft_counters counters[2];
	struct fi_weft_counter_ops *ops;

	check_equal(fi_open_ops(&a->ep->fid, "weft_counters_v0", 0, (void **)&ops, NULL),
		    -FI_ENOSYS);
	check_equal(fi_open_ops(&a->ep->fid, FI_WEFT_COUNTER_OPS, 1, (void **)&ops, NULL),
		    -FI_EBADFLAGS);
	must(fi_open_ops(&a->ep->fid, FI_WEFT_COUNTER_OPS, 0, (void **)&ops, NULL));
	check_equal(ops->size, sizeof(*ops));
	passes(a, a, SMALL);

	memset(counters, BLANK, sizeof(counters));
	check_equal(ops->read(a->ep, 77, counters, sizeof(counters)), -FI_EINVAL);
	must(ops->read(a->ep, FI_ADDR_UNSPEC, counters, sizeof(uint64_t)));
	check(counters[0].eager_sent == 1 &&
	      is_blank(&counters[0].eager_sent_bytes, sizeof(uint64_t)));
	must(ops->read(a->ep, address_of(a, a), counters, sizeof(counters)));
	check(counters[0].eager_received == 1 && counters[0].connections == 2);
	check(!memcmp(&counters[1], &(struct fi_weft_counters){ 0 }, sizeof(counters[1])));
}
