/* Peers that compute or are stopped: which of them count as dead, and what completes meanwhile. */
#include "harness/script.h"

#define DEADLINE 2.0

static struct actor *waiter, *absent;

static void begin_with_deadline(void)
{
	set_parameter("SILENCE_TIMEOUT", "2s");
	set_parameter("DIAL_TIMEOUT", "2s");
	start_pair(&waiter, &absent, NULL);
}

static void receive_at_last(void)
{
	post(absent, RECEIVE, waiter, 2, .size = LARGE);
	finish_both(waiter, absent);
	check(counters(waiter).failures == 0 && counters(absent).failures == 0);
}

/* The peer makes no libfabric call at all, so its service thread must accept the connection. */
static void a_computing_peer_is_not_dead(void)
{
	begin_with_deadline();
	post(waiter, SEND, absent, 2, .size = LARGE);
	check(watch(waiter, 3 * DEADLINE).pending == 2);
	receive_at_last();
}

static void suspension_counts_towards_no_deadline(void)
{
	begin_with_deadline();
	post(waiter, SEND, absent, 2, .size = LARGE);
	await_unexpected(absent, 2);
	actor_stop(absent);
	actor_stop(waiter);
	nap(3 * DEADLINE);
	/* The waiter resumes first, so it reads the clock before it hears from its peer. */
	actor_continue(waiter);
	check(watch(waiter, 0.05).pending == 2);
	actor_continue(absent);
	receive_at_last();
}

static void a_silent_peer_is_given_up(void)
{
	struct statistics stats;
	double started;

	begin_with_deadline();
	/* The silence may be counted from the last acknowledgement, which comes after this. */
	started = now();
	exchange(waiter, absent, 1, 8);
	expect_drained(waiter);
	expect_drained(absent);
	actor_stop(absent);
	post(waiter, SEND, absent, 2, .size = LARGE);
	stats = expect_failures(waiter, absent, 2, FI_ETIMEDOUT);
	check(FI_WEFT_CAUSE(stats.prov_errno) == FI_WEFT_SILENT);
	require(now() - started >= DEADLINE, "given up after only %.2f s", now() - started);
	expect_drained(waiter);
	actor_continue(absent);
}

static void silence_with_nothing_pending_is_no_fault(void)
{
	begin_with_deadline();
	exchange(waiter, absent, 1, 8);
	expect_drained(waiter);
	expect_drained(absent);
	actor_stop(absent);
	watch(waiter, 2 * DEADLINE);
	actor_continue(absent);
	exchange(waiter, absent, 1, 8);
	check(counters(waiter).breaks == 0);
	expect_quiet(waiter);
}

/* Guards against counting silence from the last packet, when nothing was pending since. */
static void idle_time_is_not_silence(void)
{
	set_parameter("SILENCE_TIMEOUT", "8s");
	start_pair(&waiter, &absent, &(struct node_options){ .waiting = BY_SREAD });
	make_contact(waiter, absent);
	watch(waiter, 3.6);
	actor_stop(absent);
	post(waiter, SEND, absent, 2, .size = LARGE);
	require(watch(waiter, 5.6).pending == 2, "given up before the silence timeout");
	actor_continue(absent);
	receive_at_last();
}

static void complete_only_after_continuing(uint64_t flags, uint64_t default_flags)
{
	start_pair(&waiter, &absent,
		   &(struct node_options){ .window = true, .default_flags = default_flags });
	exchange(waiter, absent, 1, 8);
	post(absent, RECEIVE, waiter, 5, .size = ALL_SIZES);
	actor_await(absent);
	actor_stop(absent);
	post(waiter, SEND, absent, 5, .size = ALL_SIZES, .flags = flags);
	post(waiter, WRITE, absent, 4, .size = ALL_SIZES, .flags = flags);
	check(watch(waiter, 0.7).pending == 9);
	actor_continue(absent);
	finish_both(waiter, absent);
	post(waiter, READ, absent, 4, .size = ALL_SIZES);
	finish(waiter);
}

static void transmit_complete_as_a_flag(void)
{
	complete_only_after_continuing(FI_TRANSMIT_COMPLETE, 0);
}

static void delivery_complete_as_a_flag(void)
{
	complete_only_after_continuing(FI_DELIVERY_COMPLETE, 0);
}

static void transmit_complete_as_the_default(void)
{
	complete_only_after_continuing(0, FI_TRANSMIT_COMPLETE);
}

static void delivery_complete_as_the_default(void)
{
	complete_only_after_continuing(0, FI_DELIVERY_COMPLETE);
}

static void inspect_window(struct node *node, void *argument)
{
	uint32_t sequence = *(uint32_t *)argument;

	pattern_check(node->window + WINDOW_SLOT(sequence % WINDOW_SLOTS),
		      payload_size(ALL_SIZES, sequence), pattern_of(!node->rank, sequence));
}

/* The target learns of each completion through its pipe, and makes no libfabric call. */
static void a_delivered_write_is_in_memory(void)
{
	start_pair(&waiter, &absent, &(struct node_options){ .window = true });
	for (uint32_t sequence = 0; sequence < SIZE_COUNT; sequence++) {
		post(waiter, WRITE, absent, 1, .size = ALL_SIZES, .flags = FI_DELIVERY_COMPLETE);
		finish(waiter);
		actor_await(waiter);
		actor_run(absent, inspect_window, &sequence, sizeof(sequence));
	}
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(idle_time_is_not_silence),
		CASE(a_computing_peer_is_not_dead),
		CASE(suspension_counts_towards_no_deadline),
		CASE(silence_with_nothing_pending_is_no_fault),
		CASE(a_silent_peer_is_given_up),
		CASE(transmit_complete_as_a_flag),
		CASE(delivery_complete_as_a_flag),
		CASE(transmit_complete_as_the_default),
		CASE(delivery_complete_as_the_default),
		CASE(a_delivered_write_is_in_memory),
	};

	return suite_main(argc, argv, cases, COUNT_OF(cases), 6);
}
