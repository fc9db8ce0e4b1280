/* An endpoint reaches its own name without its core. Over a tcp core, a connection is a socket. */
#include "harness/test.h"
#include "harness/threads.h"
#include "support/environment.h"
#include "support/process.h"

static struct node *self;
static size_t sockets;

static void open_self(const struct options *options)
{
	if (!over_sockets())
		skip("needs a core whose connections are sockets");
	self = node_open(options);
	sockets = count_descriptors("socket:");
}

#define check_no_connection() check_equal(count_descriptors("socket:"), sockets)

API_TEST(self, messages_of_every_size_need_no_connection)
{
	open_self(&(struct options){ 0 });
	for (size_t size = 0; size != NO_MORE_SIZES; size = next_size(size)) {
		const struct transfer sending = { .size = size, .pieces = 3 };

		for (enum arrival arrival = 0; arrival < ARRIVALS; arrival++)
			exchange(self, self, arrival, &sending, &(struct transfer){ .size = size });
	}
	check(totals(self).eager_sent && totals(self).rendezvous_sent);
	check_no_connection();
}

API_TEST(self, rma_and_atomics_need_no_connection)
{
	uint64_t word = 5, operand = 2, result;
	struct region *region;

	open_self(&(struct options){ 0 });
	region = region_open(self, huge_size(), REMOTE_ACCESS);
	for (size_t size = 1; size != NO_MORE_SIZES; size = next_size(size)) {
		struct op *write = WRITE(self, region, .size = size);

		succeeds(write);
		check(is_written(write, region));
		reads(READ(self, region, .size = size), write->pattern);
	}
	memcpy(region->bytes, &word, sizeof(word));
	succeeds(ATOMIC(self, region, ONE_WORD, .op = FI_SUM, .operand = &operand));
	succeeds(ATOMIC(self, region, ONE_WORD, .op = FI_ATOMIC_READ, .result = &result));
	check_equal(result, word + operand);
	fails(READ(self, region, .size = 1, .offset = region->size), FI_EACCES, FI_WEFT_BAD_RANGE);
	check_no_connection();
}

API_TEST(self, a_cancel_needs_no_connection)
{
	open_self(&(struct options){ 0 });
	for (size_t i = 0; i < PROTOCOLS; i++) {
		struct op *send = SEND(self, self, protocol_size(i), .flags = FI_MATCH_COMPLETE);

		await_unexpected(self, 1);
		must(fi_cancel(&self->ep->fid, send));
		is_canceled(send);
		check_equal(totals(self).unexpected_depth, 0);
	}
	all_pass(self, self);
	check_no_connection();
}

/* Taking a region back may break the link, and the new one must not go through the core either. */
API_TEST(self, a_region_that_closes_in_mid_transfer_needs_no_connection)
{
	open_self(&(struct options){ 0 });
	for (int turn = 0; turn < 6; turn++) {
		struct region *region = region_open(self, huge_size(), REMOTE_ACCESS);
		unsigned pattern = region_fill(region);
		struct op *op = turn & 1 ? READ(self, region, .size = region->size)
					 : WRITE(self, region, .size = region->size);

		for (int i = 0; i < turn / 2; i++)
			progress();
		release(&region->mr->fid);
		memset(region->bytes, BLANK, region->size);
		if (outcome(op)->entry.err)
			fails(op, FI_ENOKEY, FI_WEFT_BAD_KEY);
		else if (turn & 1)
			reads(op, pattern);
		passes(self, self, LARGE);
		check(is_blank(region->bytes, region->size));
	}
	check_no_connection();
	allow_warnings();
}

API_TEST(self, a_close_discards_pending_work_and_needs_no_connection)
{
	struct op *pending[4];

	open_self(&(struct options){ .port = reserve_port() });
	pending[0] = SEND(self, self, .size = huge_size());
	await_unexpected(self, 1);
	pending[1] = RECEIVE(self, SMALL, .tag = 1);
	pending[2] = SEND(self, self, SMALL, .tag = 1, .flags = FI_FENCE);
	pending[3] = READ(self, region_open(self, LARGE, REMOTE_ACCESS), LARGE, .flags = FI_FENCE);
	check_no_connection();
	node_close_endpoint(self);
	for (size_t i = 0; i < COUNT_OF(pending); i++)
		op_abandon(pending[i]);
	check(count_descriptors("socket:") <= sockets);
	node_reopen_endpoint(self);
	sockets = count_descriptors("socket:");
	all_pass(self, self);
	check_no_connection();
}

static void sleep_for_entry(size_t index)
{
	struct fi_cq_tagged_entry entry;

	check_equal(fi_cq_sread(self->cq, &entry, 1, NULL, WAIT_LIMIT_MS), 1);
}

/* No descriptor announces this work, so the send itself must wake the service thread. */
API_TEST(self, a_send_wakes_a_sleeper_without_a_connection)
{
	static char memory[2][LARGE];

	open_self(&(struct options){ .threading = FI_THREAD_SAFE,
				     .selective = true,
				     .rx_flags = FI_COMPLETION,
				     .unpolled = true,
				     .cq.wait_obj = FI_WAIT_UNSPEC });
	for (size_t i = 0; i < PROTOCOLS; i++) {
		must(fi_recv(self->ep, memory[0], LARGE, NULL, FI_ADDR_UNSPEC, NULL));
		start_thread(0, sleep_for_entry);
		await_sleep(0);
		backend_pause(SHORT_MS * MILLISECOND);
		must(fi_send(self->ep, memory[1], protocol_size(i), NULL, address_of(self, self),
			     NULL));
		finish_thread(0);
	}
	check_no_connection();
}
