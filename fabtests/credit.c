/* Flow control: how much a sender may send to a receiver that has posted no receive. */
#include <rdma/fi_rma.h>

#include "harness/script.h"

#define FLOOD 600000

struct flood {
	unsigned rank;
	uint32_t accepted;
};

static struct actor *sender, *receiver;

/* MPI programs whose ranks all send before they receive rely on this. */
static void unmatched_sends_of_128_kib_complete(void)
{
	static const size_t sizes[] = { 17 * KIB, 80 * KIB, 128 * KIB };
	struct actor *pair[2];

	start_pair(&pair[0], &pair[1], NULL);
	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		double limit = now() + 20;

		for (unsigned side = 0; side < 2; side++)
			post(pair[side], SEND, pair[!side], 1, .size = sizes[i]);
		while (watch(pair[0], 0.01).pending || watch(pair[1], 0.01).pending)
			require(now() < limit, "%zu bytes wait for their receive", sizes[i]);
		for (unsigned side = 0; side < 2; side++)
			post(pair[side], RECEIVE, pair[!side], 1, .size = sizes[i]);
		finish_both(pair[0], pair[1]);
	}
}

/* Guards against a dialer that assumes credit until the acceptor has said otherwise. */
static void credit_holds_from_the_first_packet(void)
{
	const unsigned count = 400;
	struct fi_weft_counters held;

	set_parameter("UNEXPECTED_BUDGET", "0");
	set_parameter("UNEXPECTED_CAP", "64k");
	start_pair(&sender, &receiver, NULL);
	actor_stop(receiver);
	post(sender, SEND, receiver, count, .size = 8 * KIB);
	actor_await(sender);
	actor_continue(receiver);
	eventually(counters(receiver).unexpected_depth > 0);
	watch(sender, 0.5);
	held = counters(receiver);
	note("the receiver holds %lu messages in %lu KiB", (unsigned long)held.unexpected_depth,
	     (unsigned long)(held.unexpected_bytes / KIB));
	check(counters(sender).eager_sent == 0);
	check(held.unexpected_bytes <= 128 * KIB);
	post(receiver, RECEIVE, sender, count, .size = 8 * KIB);
	finish_both(sender, receiver);
}

/* Writes until the provider has returned -FI_EAGAIN for a whole second. */
static void write_until_blocked(struct node *node, void *argument)
{
	struct flood *flood = argument;

	for (double limit = now() + 1; flood->accepted < FLOOD && now() < limit;) {
		uint32_t sequence = flood->accepted;
		ssize_t posted = fi_inject_writedata(
			node->ep, &sequence, sizeof(sequence), sequence, node->peers[flood->rank],
			WINDOW_SLOT(sequence % WINDOW_SLOTS), WINDOW_KEY);

		if (posted == -FI_EAGAIN) {
			traffic_poll(node);
			continue;
		}
		must(posted);
		flood->accepted++;
		limit = now() + 1;
	}
}

/* The bound is the setting and a connection's window, which holds some 100,000 of these. */
static void bound_remote_completions(const char *parameter)
{
	struct flood flood = { 0 };

	set_parameter(parameter, "256k");
	start_pair(&sender, &receiver, &(struct node_options){ .window = true });
	make_contact(sender, receiver);
	flood.rank = receiver->rank;
	actor_run(sender, write_until_blocked, &flood, sizeof(flood));
	note("held back after %u writes", flood.accepted);
	check(flood.accepted > 1000 && flood.accepted < FLOOD / 3);
	eventually(watch(receiver, 0.05).remote_writes == flood.accepted);
	post(sender, WRITE, receiver, 1, .size = 8, .first = flood.accepted);
	finish(sender);
	expect_drained(sender);
}

static void unread_cq_data_stays_within_the_budget(void)
{
	bound_remote_completions("UNEXPECTED_BUDGET");
}

static void unread_cq_data_stays_within_the_cap(void)
{
	bound_remote_completions("UNEXPECTED_CAP");
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(unmatched_sends_of_128_kib_complete),
		CASE(credit_holds_from_the_first_packet),
		CASE(unread_cq_data_stays_within_the_budget),
		CASE(unread_cq_data_stays_within_the_cap),
	};

	return suite_main(argc, argv, cases, COUNT_OF(cases), 2);
}
