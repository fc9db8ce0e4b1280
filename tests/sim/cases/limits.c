/* Running short: of memory, of locked memory, of queue entries. */
#include "api/fid_ep.h"
#include "cases/cases.h"
#include "transport/core/core_link.h"

/* One side's nth allocation fails, for every n from opening to closing. */
static bool each_allocation_fails(unsigned round)
{
	struct sim_process *process = site_process(&oracle.sites[0]);
	struct actor *rich = script_start(1), *poor;

	process->failing_request = round / 2 + 1;
	poor = actor_open(&oracle.sites[0], process);
	if (!poor)
		return true;
	/* Either side dials. */
	script_everything(round % 2 ? rich : poor, round % 2 ? poor : rich);
	oracle_run(MOMENT);
	script_everything(round % 2 ? poor : rich, round % 2 ? rich : poor);
	script_advance(10);
	script_reset_all();
	script_receive_the_unexpected(rich, poor);
	script_receive_the_unexpected(poor, rich);
	oracle_run(WEFT_SECOND);
	op_send(poor, rich->site, SMALL, 0, AS_INJECT);
	actor_close(poor);
	return process->denials || round % 2 == 0;
}

/* The application's buffers cannot be pinned, on one side or the other: they are copied. */
static bool unpinnable_buffers(unsigned round)
{
	struct actor *sender, *receiver, *limited;

	sender = script_start(0);
	receiver = script_start(1);
	limited = round ? sender : receiver;
	script_deliver(sender, receiver, 16000, MOMENT);
	script_deliver(sender, receiver, VAST, MOMENT);
	check(actor_counters(receiver, NULL).direct_bytes == VAST);
	limited->process->pinning_denial_rate = 1000;
	script_deliver(sender, receiver, VAST, WEFT_SECOND);
	check(limited->process->denials && actor_counters(receiver, NULL).copied_bytes == VAST);
	return !round;
}

/*
 * More peers than the device's queue has room for, with the default budget or one that is too high.
 * All are served in turn, and the queue never overruns.
 */
static bool small_device(unsigned round)
{
	struct actor *server;

	sim_core.cq_limit = 256;
	oracle.budget = round ? 1000 : 0;
	server = script_start(0);
	for (size_t i = 1; i < oracle.site_count; i++)
		op_send(server, script_start(i)->site, SMALL, 0, FI_DELIVERY_COMPLETE);
	for (size_t i = 0; i < oracle.op_count; i++)
		check(!oracle_await(oracle.ops[i], SILENCE_TIMEOUT));
	check(actor_counters(server, NULL).parks);
	/* Only a user whose setting cannot be met is told, with the variable that would help. */
	check_equal(sim_log_count_unconditional(server->process, "FI_OFI_WEFT_CORE_CQ_SIZE"),
		    round);
	actor_close(server);
	return !round;
}

/* Both sides flood with the smallest queues, and receive only afterwards. */
static bool mutual_flood(unsigned round)
{
	static const size_t sizes[] = { SMALL, 10000, 40000, LARGE };
	struct actor *actors[2];

	sim_set("CORE_CQ_SIZE", "256");
	sim_set("UNEXPECTED_BUDGET", "64k");
	sim_set("ZERO_COPY", round & 1 ? "0" : "1");
	sim_set("UNEXPECTED_CAP", round & 2 ? "128k" : "0");
	actors[0] = script_start(0);
	actors[1] = script_start(1);
	for (unsigned i = 0; i < 300; i++)
		op_send(actors[i % 2], actors[!(i % 2)]->site, RANDOM_PICK(sizes), 0, 0);
	oracle_run(MOMENT);
	return round < 3;
}

/* Only messages wait for credit; RMA and atomics do not. */
static bool cap_spares_the_rest(unsigned round)
{
	struct actor *sender, *receiver;

	sim_set("UNEXPECTED_CAP", "64k");
	sender = script_start(0);
	receiver = script_start(1);
	for (int i = 0; i < 40; i++) {
		op_send(sender, receiver->site, 10000, 0, 0);
		oracle_run(WEFT_MS);
	}
	check(oracle.pending[OP_SEND] && actor_counters(receiver, NULL).unexpected_depth < 40);
	check(!oracle_await(op_access(sender, receiver->site, OP_WRITE, LARGE, 0, FI_WEFT_OK),
			    MOMENT));
	check(!oracle_await(op_atomic(sender, receiver->site, FI_READ), MOMENT));
	/* A receiver that grants no credit must not be taken for dead. */
	oracle_run(2 * SILENCE_TIMEOUT);
	return false;
}

/* Sends that were queued before the accept obey the credit, too. */
static bool credit_holds_from_the_start(unsigned round)
{
	struct actor *sender, *receiver;

	sim_set("UNEXPECTED_BUDGET", "0");
	sim_set("UNEXPECTED_CAP", "64k");
	sender = script_start(0);
	receiver = script_start(1);
	/* The sender accepts the dial, or makes it. */
	if (round)
		op_atomic(receiver, sender->site, 0);
	for (int i = 0; i < 400; i++)
		op_send(sender, receiver->site, 8 << 10, 0, 0);
	oracle_run(MOMENT);
	check(actor_counters(receiver, NULL).unexpected_bytes < 256 << 10);
	return !round;
}

/* Clients come and go, half of them killed. Once their state has expired, nothing of it is left. */
static bool client_churn(unsigned round)
{
	struct actor *server = script_start(0);
	size_t level = 0, objects = 0;

	for (size_t wave = 0; wave < 4; wave++) {
		for (size_t i = 1 + 25 * wave; i <= 25 * (wave + 1); i++) {
			struct actor *client = script_start(i);

			/* The first makes the server use every pool, and each keeps a slab. */
			script_deliver(client, server, i == 1 ? VAST : SMALL, MOMENT);
			op_send(client, server->site, VAST, 0, 0);
			script_advance(i % 8);
			if (i % 2)
				actor_kill(client, false);
			else
				actor_close(client);
		}
		oracle_settle();
		oracle_run(SILENCE_TIMEOUT + WEFT_SECOND);
		for (size_t i = 1 + 25 * wave; i <= 25 * (wave + 1); i++) {
			sim_current = server->process;
			check(!fi_av_remove(server->node.av, &oracle.sites[i].index, 1, 0));
		}
		oracle_run(MOMENT);
		check(actor_counters(server, NULL).peers == 0);
		/* Pools are trimmed a little later. */
		oracle_run(10 * WEFT_SECOND);
		level = wave ? level : server->process->bytes;
		objects = wave ? objects : server->process->core_objects;
		check(server->process->bytes <= level + level / 8 &&
		      server->process->core_objects <= objects + 2);
	}
	return false;
}

/*
 * Advances the provider's sequence numbers directly, since no test can send four billion packets.
 */
static void age_stream(struct actor *actor, const struct actor *other, uint32_t packets)
{
	struct weft_stream *stream =
		&weft_endpoint_slot(&weft_ep(actor->ep)->endpoint, other->site->index)->hot->stream;

	stream->acked += packets;
	stream->sent += packets;
	stream->next_sequence += packets;
	stream->expected += packets;
	stream->ack_sent += packets;
	stream->ack_sent_before += packets;
}

/* The connection breaks while the sequence numbers pass through zero. */
static bool sequence_wraps(unsigned round)
{
	struct actor *first = script_start(0), *second = script_start(1);
	bool is_under_way;

	script_deliver(first, second, SMALL, MOMENT);
	oracle_settle();
	age_stream(first, second, -(2 + round % 4));
	age_stream(second, first, -(2 + round % 4));
	script_everything(first, second);
	script_everything(second, first);
	is_under_way = script_advance(round);
	script_reset_all();
	oracle_settle();
	check(actor_counters(first, NULL).breaks == 1);
	return is_under_way;
}

/* Bounds the size of a peer and its link. With 100,000 peers, each byte of it costs 0.1 MB. */
static bool short_messages_need_a_small_peer(unsigned round)
{
	struct actor *actors[] = { script_start(0), script_start(1) };

	script_deliver(actors[0], actors[1], SMALL, MOMENT);
	script_deliver(actors[1], actors[0], SMALL, MOMENT);
	oracle_settle();
	for (size_t i = 0; i < weft_count(actors); i++) {
		const struct weft_list *peers = &weft_ep(actors[i]->ep)->endpoint.peers;
		const struct weft_peer *peer = weft_owner(peers->next, struct weft_peer, member);

		check(!weft_list_empty(peers) && peer->hot->link);
		check(!peer->hot->bulk && !peer->hot->liveness && !peer->rare_counters &&
		      !peer->history.earlier);
		check(sizeof(*peer) + peer->worker->hot_parts.stride +
			      sizeof(struct weft_core_link) <=
		      1296);
	}
	return false;
}

const struct sim_case limit_cases[] = {
	{ CASE(each_allocation_fails), .sites = 2 },
	{ CASE(unpinnable_buffers), .sites = 2, .only = "verbs" },
	{ CASE(small_device), .sites = 140, .only = "verbs" },
	{ CASE(mutual_flood), .sites = 2 },
	{ CASE(cap_spares_the_rest), .sites = 2 },
	{ CASE(credit_holds_from_the_start), .sites = 2 },
	{ CASE(client_churn), .sites = 101 },
	{ CASE(short_messages_need_a_small_peer), .sites = 2 },
	{ CASE(sequence_wraps), .sites = 2 },
	{ 0 },
};
