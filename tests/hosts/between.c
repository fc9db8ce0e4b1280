/*
 * What "util/run card" checks between two real hosts. It needs no privilege and disturbs nothing
 * but its own processes. Name one case at a time, and the same on both hosts.
 */
#include <stdlib.h>
#include <string.h>

#include <rdma/fi_rma.h>

#include "partner.h"

#define FETCHES 4
#define AFTER_RESTART 1000 /* the number of the first message to and from a successor */

/* A read or a write without CQ data, which a card can serve by itself. */
struct access {
	bool writes;
	unsigned writer; /* the rank that, with number, names the payload */
	uint32_t number;
	size_t size;
	uint64_t offset, key;
	int error; /* on return, that of the completion */
};

static struct access access_numbered(unsigned writer, uint32_t number, size_t size)
{
	return (struct access){ .writer = writer,
				.number = number,
				.size = size,
				.offset = WINDOW_SLOT(0),
				.key = WINDOW_KEY };
}

/* Nothing else may be pending, since this reads the queue itself. */
static void access_step(struct node *node, void *argument)
{
	struct access *access = argument;
	const uint64_t pattern = pattern_of(access->writer, access->number);
	struct iovec buffer = { allocate(access->size + 1), access->size };
	struct fi_rma_iov remote = { access->offset, access->size, access->key };
	struct fi_msg_rma message = { .msg_iov = &buffer,
				      .iov_count = 1,
				      .addr = node->peers[!node->rank],
				      .rma_iov = &remote,
				      .rma_iov_count = 1,
				      .context = access };
	struct fi_cq_tagged_entry entry;
	struct fi_cq_err_entry error = { 0 };
	ssize_t count;

	if (access->writes) {
		pattern_fill(buffer.iov_base, access->size, pattern, 0);
		must(fi_writemsg(node->ep, &message, FI_DELIVERY_COMPLETE));
	} else {
		must(fi_readmsg(node->ep, &message, 0));
	}
	for (double limit = now() + WAIT_SECONDS;
	     (count = fi_cq_read(node->cq, &entry, 1)) == -FI_EAGAIN; nap(0.0001))
		require(now() < limit, "an access of %zu bytes never ended", access->size);
	if (count == -FI_EAVAIL)
		check(fi_cq_readerr(node->cq, &error, 0) == 1 && error.op_context == access);
	else
		check(count == 1 && entry.op_context == access);
	access->error = error.err;
	if (!access->writes && !access->error)
		pattern_check(buffer.iov_base, access->size, pattern);
	free(buffer.iov_base);
}

static void expect_access(struct access access, bool writes, int error)
{
	access.writes = writes;
	actor_run(own, access_step, &access, sizeof(access));
	require(access.error == error, "a %s of %zu bytes ended in \"%s\", not \"%s\"",
		writes ? "write" : "read", access.size, fi_strerror(access.error),
		fi_strerror(error));
}

static void window_step(struct node *node, void *argument)
{
	const struct access *access = argument;

	pattern_check(node->window + access->offset, access->size,
		      pattern_of(access->writer, access->number));
}

static void expect_in_window(struct access access)
{
	actor_run(own, window_step, &access, sizeof(access));
}

/* Each writes to the other, finds the other's bytes in its own memory, and reads its own back. */
static void write_and_read(uint32_t number, size_t size)
{
	expect_access(access_numbered(own->rank, number, size), true, 0);
	partner_meet();
	expect_in_window(access_numbered(partner.rank, number, size));
	expect_access(access_numbered(own->rank, number, size), false, 0);
	partner_meet();
}

static void finish_together(void)
{
	finish(own);
	partner_meet();
}

static void greet(uint32_t first)
{
	post(own, RECEIVE, &partner, 1, .size = 8, .first = first);
	post(own, SEND, &partner, 1, .size = 8, .first = first);
	finish_together();
}

static void expect_no_break(void)
{
	expect_drained(own);
	check_equal(counters(own).breaks, 0);
	partner_meet();
}

static void messages_of_every_size(void)
{
	const unsigned count = scaled(1, 20, 200) * SIZE_COUNT;

	partner_join();
	/* Both dial at once, and the messages arrive before their receives. */
	post(own, SEND, &partner, SIZE_COUNT, .size = ALL_SIZES);
	await_unexpected(own, SIZE_COUNT);
	post(own, RECEIVE, &partner, SIZE_COUNT, .size = ALL_SIZES, .backwards = true);
	finish_together();
	post(own, RECEIVE, &partner, count, .size = ALL_SIZES);
	partner_meet();
	post(own, SEND, &partner, count, .size = ALL_SIZES, .flags = FI_DELIVERY_COMPLETE);
	finish_together();
	expect_no_break();
}

static void a_flood_of_short_messages(void)
{
	const unsigned count = scaled(2000, 100000, 1000000);

	partner_join();
	post(own, SEND, &partner, count, .size = 200, .inject = true);
	post(own, RECEIVE, &partner, count, .size = 200, .window = 64);
	finish_together();
	expect_no_break();
}

static void writes_and_reads_of_every_size(void)
{
	partner_join();
	for (uint32_t number = 0; number < scaled(1, 4, 40) * SIZE_COUNT; number++)
		write_and_read(number, payload_size(ALL_SIZES, number));
	expect_no_break();
}

static void close_region_step(struct node *node, void *unused)
{
	close_object(node->region);
}

static void a_bad_access_fails_alone(void)
{
	struct access no_key, too_far;

	partner_join();
	write_and_read(0, 8);
	no_key = too_far = access_numbered(own->rank, 1, 8);
	no_key.key++;
	too_far.offset = WINDOW_SLOT(WINDOW_SLOTS) - 4;
	for (int writes = 0; writes < 2; writes++) {
		expect_access(no_key, writes, FI_ENOKEY);
		expect_access(too_far, writes, FI_EACCES);
	}
	write_and_read(2, LARGE);
	actor_order(own, close_region_step, NULL, 0);
	partner_meet();
	for (int writes = 0; writes < 2; writes++)
		expect_access(access_numbered(own->rank, 3, LARGE), writes, FI_ENOKEY);
	partner_meet();
	expect_in_window(access_numbered(partner.rank, 2, LARGE));
	greet(0);
	check_equal(counters(own).breaks, 0);
	partner_meet();
}

/* Over iWARP the completion of a write says nothing of its arrival, so writes stay in software. */
static void native_writes_step(struct node *node, void *answer)
{
	const char *setting = getenv("FI_OFI_WEFT_NATIVE_WRITES");

	*(bool *)answer =
		setting && !strcmp(setting, "1") && !strstr(node->info->fabric_attr->name, "iWARP");
}

static void access_stopped_target(uint32_t number, size_t size, bool writes)
{
	const struct access access = access_numbered(0, number + writes, size);

	write_and_read(number, size);
	if (own->rank == 1)
		actor_stop(own);
	partner_meet();
	if (own->rank == 0 && writes)
		expect_access(access, true, 0);
	if (own->rank == 0)
		expect_access(access, false, 0);
	partner_meet();
	if (own->rank == 1) {
		actor_continue(own);
		expect_in_window(access);
	}
	partner_meet();
}

static void the_card_serves_a_stopped_target(void)
{
	bool writes = false;

	if (over_sockets())
		skip("only an RDMA device can do that");
	partner_join();
	actor_run(own, native_writes_step, &writes, sizeof(writes));
	access_stopped_target(0, 8, writes);
	access_stopped_target(2, LARGE, writes);
	expect_no_break();
}

static void broken_connections_are_invisible(void)
{
	const unsigned rounds = scaled(4, 40, 400);

	partner_join();
	for (unsigned round = 0; round < rounds; round++) {
		/* The fetch ends only over a live connection, so the reset has one to break. */
		post(own, FETCH_ADD, &partner, 1);
		finish_together();
		post(own, RECEIVE, &partner, SIZE_COUNT / 2, .size = ALL_SIZES);
		post(own, SEND, &partner, SIZE_COUNT / 2, .size = ALL_SIZES);
		post(own, FETCH_ADD, &partner, FETCHES);
		post(own, round % 2 ? READ : WRITE, &partner, WINDOW_SLOTS, .size = ALL_SIZES,
		     .flags = round % 2 ? 0 : FI_DELIVERY_COMPLETE);
		if (own->rank == round / 2 % 2)
			check(reset_connections(own) > 0);
		finish_together();
	}
	expect_drained(own);
	eventually(counters(own).breaks >= rounds / 2);
	check_equal(counters(own).atomics_served, rounds * (1 + FETCHES));
	partner_meet();
}

static void a_killed_peer_is_reported_and_replaced(void)
{
	partner_join();
	greet(0);
	if (own->rank == 1)
		actor_kill(own);
	partner_meet();
	if (own->rank == 0) {
		post(own, SEND, &partner, 1, .size = LARGE);
		expect_failures(own, &partner, 1, FI_ECONNREFUSED);
	}
	partner_meet();
	if (own->rank == 1) {
		own = actor_succeed(own);
		open_endpoint(own, NULL);
		make_known(own, &partner);
	}
	partner_meet();
	greet(AFTER_RESTART);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(messages_of_every_size),
		CASE(a_flood_of_short_messages),
		CASE(writes_and_reads_of_every_size),
		CASE(a_bad_access_fails_alone),
		CASE(the_card_serves_a_stopped_target),
		CASE(broken_connections_are_invisible),
		CASE(a_killed_peer_is_reported_and_replaced),
	};

	set_parameter("SHM", "0");
	return suite_main(argc, argv, cases, COUNT_OF(cases), 1);
}
