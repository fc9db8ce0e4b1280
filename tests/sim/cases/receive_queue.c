/*
 * The receive queue of an RDMA device. The simulated core fails any test in which a packet finds no
 * receive, unless a process stands for version 1.0.
 */
#include "cases/cases.h"

#define FULL_PACKET 16000
#define BUFFER_BYTES 16768
#define WINDOW 32
/* Long enough for tokens to be recalled, and for the pools to be trimmed after that. */
#define REST (14 * WEFT_SECOND)

/* Starts an actor on each site, and connects the others to the first, which it returns. */
static struct actor *start_star(void)
{
	struct actor *server = script_start(0);

	for (size_t i = 1; i < oracle.site_count; i++) {
		struct actor *client = script_start(i);

		script_deliver(i % 2 ? client : server, i % 2 ? server : client, SMALL, MOMENT);
	}
	oracle_run(5 * MOMENT);
	return server;
}

/* Returns the last of count sends, each of a whole packet, whose receives are posted. */
static struct op *burst(struct actor *from, struct actor *to, unsigned count)
{
	struct op *send = NULL;

	for (unsigned i = 0; i < count; i++)
		op_receive(to, from->site, FULL_PACKET, 0, 0, 0);
	for (unsigned i = 0; i < count; i++)
		send = op_send(from, to->site, FULL_PACKET, 0,
			       i + 1 < count ? 0 : FI_DELIVERY_COMPLETE);
	return send;
}

/* All the others send a window each while the server is stopped, and then it serves them. */
static void flood(struct actor *server)
{
	size_t first = oracle.op_count;

	for (size_t i = 1; i < oracle.site_count; i++)
		burst(oracle.sites[i].actor, server, WINDOW);
	server->process->suspended_until = sim_now + MOMENT;
	for (size_t i = first; i < oracle.op_count; i++)
		check(!oracle_await(oracle.ops[i], WEFT_SECOND));
}

/* Three senders once emptied the shared queue, and over iWARP that broke their connections. */
static bool incast(unsigned round)
{
	struct actor *server;

	sim_core.is_iwarp = true;
	sim_core.srx_limit = round ? 256 : sim_core.srx_limit;
	server = start_star();
	flood(server);
	flood(server);
	check(!oracle_total(breaks));
	check(!sim_core.newest->dialer.srx || oracle_total(buffer_waits));
	expect_no_warning();
	return !round;
}

/* The buffers of an incast go back, but for one for each peer. */
static bool incast_memory_goes_back(unsigned round)
{
	struct actor *server = start_star();
	size_t before;

	oracle_run(REST);
	before = server->process->bytes;
	flood(server);
	check(server->process->bytes > before + 400 * BUFFER_BYTES);
	oracle_run(REST);
	check(sim_posted_receives(server->process) <= 64);
	/* Those that are left lie in many slabs, until the probes of idle links have used them. */
	oracle_run(SILENCE_TIMEOUT * 3 / 2);
	check(server->process->bytes < before + 100 * BUFFER_BYTES);
	return false;
}

/* How long a stream of 20 windows takes. */
static uint64_t time_stream(struct actor *from, struct actor *to)
{
	uint64_t start = sim_now;

	check(!oracle_await(burst(from, to, 20 * WINDOW), 10 * WEFT_SECOND));
	return sim_now - start;
}

/* Peers that have gone quiet hold all the spare buffers. A busy one gets them, and its speed. */
static bool busy_peer_gets_the_spare_buffers(unsigned round)
{
	struct actor *server, *late = NULL;
	uint64_t alone;

	sim_core.srx_limit = 256;
	sim_core.latency = WEFT_MS;
	server = script_start(0);
	time_stream(script_start(1), server);
	alone = time_stream(oracle.sites[1].actor, server);
	for (size_t i = 2; i < oracle.site_count; i++) {
		late = script_start(i);
		if (i + 1 < oracle.site_count)
			check(!oracle_await(burst(late, server, WINDOW), WEFT_SECOND));
	}
	time_stream(late, server);
	check(time_stream(late, server) < alone + alone / 4);
	return false;
}

/* With no spare buffer at all, both ends still get their packets through, and then fall silent. */
static bool least_tokens_suffice(unsigned round)
{
	struct actor *dialer, *acceptor;
	struct op *sends[2];
	uint64_t before;

	sim_set("SPARE_BUFFERS", "0");
	dialer = script_start(0);
	acceptor = script_start(1);
	script_deliver(dialer, acceptor, SMALL, MOMENT);
	script_advance(round);
	/* The short stream does not wait for the end of the long one. */
	sends[round % 2] = burst(dialer, acceptor, round % 2 ? 200 : 10);
	sends[!(round % 2)] = burst(acceptor, dialer, round % 2 ? 10 : 200);
	check(!oracle_await(sends[0], MOMENT) && sends[1]->state == OP_PENDING);
	check(!oracle_await(sends[1], 5 * MOMENT));
	oracle_run(5 * MOMENT);
	before = sim_core.sends;
	oracle_run(WEFT_SECOND);
	check_equal(sim_core.sends, before);
	return round < 15;
}

/* The probes of a stopped peer use up the tokens. Its link stays, until its address is removed. */
static bool stopped_peer_keeps_its_idle_link(unsigned round)
{
	struct actor *server, *client;

	sim_set("SPARE_BUFFERS", "0");
	server = script_start(0);
	client = script_start(1);
	script_deliver(client, server, SMALL, MOMENT);
	oracle_settle();
	client->process->suspended_until = sim_now + 3 * SILENCE_TIMEOUT;
	sim_run(2 * SILENCE_TIMEOUT);
	check(actor_counters(server, NULL).connections && !actor_counters(server, NULL).breaks);
	if (round) {
		actor_kill(client, true);
		sim_current = server->process;
		check(!fi_av_remove(server->node.av, &client->site->index, 1, 0));
	}
	sim_run(SILENCE_TIMEOUT);
	check_equal(actor_counters(server, NULL).connections, !round);
	return !round;
}

/* Delivers one message, which asks for no acknowledgement. */
static void pass(struct actor *from, struct actor *to)
{
	struct op *receive = op_receive(to, from->site, SMALL, 0, 0, 0);

	op_send(from, to->site, SMALL, 0, 0);
	check(!oracle_await(receive, MOMENT));
}

/* Requests and their answers carry the tokens, and need no packet for them. */
static bool dialogue_needs_no_token_packets(unsigned round)
{
	struct actor *server = start_star(), *client = oracle.sites[oracle.site_count - 1].actor;
	uint64_t before = 0;

	oracle_run(REST);
	for (int i = 0; i < 110; i++) {
		before = i == 10 ? sim_core.sends : before;
		pass(client, server);
		pass(server, client);
	}
	check_equal(sim_core.sends - before, 200);
	return false;
}

/*
 * Version 1.0 sends a window unasked. A few such peers have buffers set aside. More of them overrun
 * the queue, and are stalled or dial again.
 */
static bool old_senders(unsigned round)
{
	struct actor *server = script_start(0);
	size_t count = round ? oracle.site_count - 1 : 12, first;

	sim_core.is_iwarp = round == 2;
	for (size_t i = 1; i <= count; i++) {
		struct sim_process *process = site_process(&oracle.sites[i]);

		process->lacks_tokens = true;
		script_deliver(actor_open(&oracle.sites[i], process), server, SMALL, MOMENT);
	}
	first = oracle.op_count;
	for (size_t i = 1; i <= count; i++)
		burst(oracle.sites[i].actor, server, WINDOW);
	server->process->suspended_until = sim_now + MOMENT;
	for (size_t i = first; i < oracle.op_count; i++)
		check(!oracle_await(oracle.ops[i], 10 * WEFT_SECOND));
	check_equal(sim_core.overruns != 0, round != 0);
	check_equal(oracle_total(breaks) != 0, round == 2);
	return round < 2;
}

static bool hold_data(const struct sim_channel *channel, const struct sim_message *message)
{
	return message->kind == SIM_DATA && channel->to->process == oracle.sites[0].actor->process;
}

/*
 * Links close while packets arrive, and the driver drops their completions. The lost buffers once
 * counted against the queue's size for ever, until the domain was deaf.
 */
static bool completions_go_with_their_queue_pair(unsigned round)
{
	struct actor *server, *client;
	size_t level = 0;

	sim_set("CORE_CQ_SIZE", "256");
	sim_core.is_iwarp = round;
	sim_core.drop_rate = 1000;
	server = script_start(0);
	client = script_start(1);
	for (int i = 0; sim_core.dropped < 400; i++) {
		struct op *send;

		check(i < 400);
		script_deliver(client, server, SMALL, WEFT_SECOND);
		sim_core.hold = hold_data;
		send = burst(client, server, WINDOW);
		oracle_run(WEFT_MS);
		sim_end_break(sim_core.newest->dialer.process == server->process
				      ? &sim_core.newest->dialer
				      : &sim_core.newest->acceptor,
			      0);
		/* The next link has its tokens before any packet shows what is lost. */
		oracle_run(MOMENT);
		server->process->suspended_until = sim_now + MOMENT;
		sim_core_release();
		check(!oracle_await(send, 5 * WEFT_SECOND));
		oracle_run(WEFT_SECOND);
		level = i == 5 ? server->process->bytes : level;
	}
	check(server->process->bytes <= 2 * level);
	return !round;
}

const struct sim_case receive_queue_cases[] = {
	{ CASE(incast), .sites = 41, .only = "verbs-2.6" },
	{ CASE(incast_memory_goes_back), .sites = 41, .only = "verbs-2.6-shared" },
	{ CASE(busy_peer_gets_the_spare_buffers), .sites = 12, .only = "verbs-2.6-shared" },
	{ CASE(least_tokens_suffice), .sites = 2, .only = "verbs-2.6-shared" },
	{ CASE(stopped_peer_keeps_its_idle_link), .sites = 2, .only = "verbs-2.6-shared" },
	{ CASE(dialogue_needs_no_token_packets), .sites = 41, .only = "verbs-2.6" },
	{ CASE(old_senders), .sites = 31, .only = "verbs-2.6-shared" },
	{ CASE(completions_go_with_their_queue_pair), .sites = 2, .only = "verbs-2.6-shared" },
	{ 0 },
};
