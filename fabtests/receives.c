/* With FI_OFI_WEFT_FAIL_RECEIVES, the receives that name a peer end with it, and no others do. */
#include "harness/script.h"

static struct actor *waiter, *peer, *bystander;

static void begin(void)
{
	const struct node_options sleepy = { .waiting = BY_SREAD };

	set_parameter("FAIL_RECEIVES", "1");
	start_pair(&waiter, &peer, &sleepy);
	bystander = start_node(&sleepy);
	introduce(waiter, bystander);
	make_contact(peer, waiter);
	post(waiter, RECEIVE, peer, 2, .size = 8);
	post(waiter, RECEIVE, bystander, 1, .size = 8);
	post_batch(waiter,
		   &(struct batch){ .kind = RECEIVE, .rank = ANY_RANK, .count = 1, .size = 8 });
	actor_await(waiter);
}

static void end(int error)
{
	for (double limit = now() + 20; watch(waiter, 0.05).failed < 2;)
		require(now() < limit, "the receives stay posted");
	post(bystander, SEND, waiter, 2, .size = 8);
	finish(bystander);
	check(expect_failures(waiter, peer, 2, error).succeeded == 2);
}

static void when_it_is_killed(void)
{
	set_parameter("DIAL_TIMEOUT", "300ms");
	set_parameter("SILENCE_TIMEOUT", "8s");
	begin();
	actor_kill(peer);
	end(FI_ECONNREFUSED);
}

static void when_it_stays_silent(void)
{
	set_parameter("SILENCE_TIMEOUT", "3s");
	begin();
	actor_stop(peer);
	end(FI_ETIMEDOUT);
	actor_kill(peer);
}

static void when_it_closes(void)
{
	begin();
	actor_dismiss(peer);
	end(FI_ESHUTDOWN);
}

static void when_it_restarts(void)
{
	allow_core_traffic();
	set_parameter("DIAL_TIMEOUT", "60s");
	begin();
	actor_kill(peer);
	peer = actor_succeed(peer);
	open_endpoint(peer, NULL);
	make_known(peer, waiter);
	post(peer, FETCH_ADD, waiter, 1);
	end(FI_ECONNRESET);
}

static void not_while_it_computes(void)
{
	set_parameter("SILENCE_TIMEOUT", "3s");
	begin();
	/* A receive has dialed the bystander. A local dial that is reset would go on through the
	 * core. */
	eventually(counters(waiter).connections == 2);
	check(reset_connections(waiter) >= 1);
	check(watch(waiter, 5).pending == 4);
	post(peer, SEND, waiter, 2, .size = 8);
	post(bystander, SEND, waiter, 2, .size = 8, .flags = FI_DELIVERY_COMPLETE);
	finish_both(peer, bystander);
	finish(waiter);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = {
		CASE(when_it_is_killed), CASE(when_it_stays_silent),  CASE(when_it_closes),
		CASE(when_it_restarts),  CASE(not_while_it_computes),
	};

	return suite_main(argc, argv, cases, COUNT_OF(cases), COUNT_OF(cases));
}
