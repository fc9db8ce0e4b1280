/*
 * Offers between local peers. A message that the tcp core would send whole may be offered instead,
 * and the application must not be able to tell. What an offer exposes is for its receiver alone.
 */
#include "cases/local.h"
#include "transport/shm/shm_read.h"
#include "world/exit.h"

/* Within the eager limit over tcp, and long enough for a single copy to be quicker. */
#define MIDDLING 40000

static struct actor *sender, *receiver;

/* Returns a send that has gone as an offer, since its receiver is polling the ring. */
static struct op *offer_to_a_poller(void)
{
	struct op *send;

	oracle_run(MOMENT);
	op_send(sender, receiver->site, SMALL, 1, FI_TAGGED);
	actor_poll(sender);
	actor_poll(receiver);
	send = op_send(sender, receiver->site, MIDDLING, 0, 0);
	actor_poll(sender);
	check(send->state == OP_PENDING && actor_counters(sender, NULL).rendezvous_sent == 1);
	return send;
}

static void start_connected(const char *receivers_eager_limit)
{
	script_share_host(oracle.site_count);
	sender = script_start(0);
	sim_set("EAGER_LIMIT", receivers_eager_limit);
	receiver = script_start(1);
	script_deliver(sender, receiver, SMALL, MOMENT);
}

static bool send_to_a_sleeper_completes_in_its_call(unsigned round)
{
	struct op *send;

	start_connected("");
	sim_run(5 * MOMENT);
	receiver->process->suspended_until = sim_now + WEFT_SECOND;
	send = op_send(sender, receiver->site, MIDDLING, 0, 0);
	check(!oracle_await(send, 0) && !actor_counters(sender, NULL).rendezvous_sent);
	return false;
}

/* No receive is posted, and it makes no difference that the receiver has set its eager limit. */
static bool quick_offer_is_fetched_at_once(unsigned round)
{
	start_connected(round ? "48k" : "");
	check(!oracle_await(offer_to_a_poller(), 100 * WEFT_US));
	check_equal(actor_counters(receiver, NULL).shm_single_copy_bytes, MIDDLING);
	return !round;
}

static void expect_the_message(void)
{
	sender->state = ACTOR_GONE;
	check(!oracle_await(op_receive(receiver, NULL, MIDDLING, 0, 0, 0), MOMENT));
}

/* The sender closes, or exits, without having seen its send complete. */
static bool quick_offer_outlives_its_sender(unsigned round)
{
	start_connected("");
	offer_to_a_poller();
	if (round) {
		sim_exit(sender->process, expect_the_message);
	} else {
		actor_close(sender);
		expect_the_message();
	}
	return !round;
}

/* A third process asks, with the right key, for what the sender has offered to the receiver. */
static bool fetch_is_only_for_its_link(unsigned round)
{
	const struct weft_shm_exposure *exposure;
	struct weft_shm_link *link;
	uint8_t bytes[24], *cursor = bytes;
	struct actor *thief;

	start_connected("");
	thief = script_start(2);
	script_deliver(thief, sender, SMALL, MOMENT);
	op_send(sender, receiver->site, VAST, 0, 0);
	oracle_run(5 * MOMENT);
	link = sim_node_local_link(sender->ep, receiver->site->index);
	exposure = weft_idmap_at(&weft_link_shm(link)->exposed, 0);
	check(exposure);
	weft_put(&cursor, (uintptr_t)exposure->memory.iov_base, 8);
	weft_put(&cursor, exposure->memory.iov_len, 8);
	weft_put(&cursor, exposure->key, 8);

	sim_current = thief->process;
	sim_node_forge_record(thief->ep, sender->site->index, WEFT_RECORD_FETCH, bytes,
			      sizeof(bytes));
	thief->process->suspended_until = sim_now + 2 * MOMENT;
	sim_run(MOMENT);
	check(!sim_node_local_link(sender->ep, thief->site->index));
	check(!weft_ring_peek(&sim_node_local_link(thief->ep, sender->site->index)->in));
	expect_link(sender, receiver, true);
	return false;
}

const struct sim_case local_offer_cases[] = {
	{ CASE(send_to_a_sleeper_completes_in_its_call), .sites = 2, .only = "tcp" },
	{ CASE(quick_offer_is_fetched_at_once), .sites = 2, .only = "tcp" },
	{ CASE(quick_offer_outlives_its_sender), .sites = 2, .only = "tcp" },
	{ CASE(fetch_is_only_for_its_link), .sites = 3 },
	{ 0 },
};
