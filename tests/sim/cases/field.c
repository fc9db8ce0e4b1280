/* Bugs that other projects have had in production. Each comment names the project. */
#include <stdlib.h>
#include <string.h>

#include <infiniband/verbs.h>

#include "cases/cases.h"
#include "wire/frame.h"
#include "wire/packet.h"

static enum sim_kind held_kind;

static bool hold_kind(const struct sim_channel *channel, const struct sim_message *message)
{
	return message->kind == held_kind;
}

/*
 * libfabric: a connection is replaced while its received buffers are still being handled, or lie
 * unexpected, and they are reposted to the closed endpoint or read through it.
 */
static bool stale_endpoint(unsigned round)
{
	struct actor *sender = script_start(0), *receiver = script_start(1);
	unsigned stage = round % 3;
	bool is_under_way;

	script_deliver(sender, receiver, SMALL, MOMENT);
	script_everything(sender, receiver);
	is_under_way = script_advance(round / 3 * 2);
	/* Completions pile up, so that the receiver meets them together with the break. */
	receiver->process->suspended_until = sim_now + WEFT_MS;
	sim_run(WEFT_MS / 2);
	script_reset_all();
	/* No new connection yet, one that is connecting, or one that is established. */
	held_kind = stage ? SIM_ACCEPT : SIM_REQUEST;
	sim_core.hold = stage < 2 ? hold_kind : NULL;
	oracle_run(10 * MOMENT);
	check(sim_core_connections_up() == (stage == 2));
	script_receive_the_unexpected(sender, receiver);
	oracle_run(MOMENT);
	oracle_settle();
	/* A read with the old link's keys would cost the new one. */
	check(actor_counters(sender, NULL).breaks == 1);
	return is_under_way || stage < 2;
}

/* libfabric: retries run out, and the queue pair is not replaced, nor the cause reported. */
static bool retry_exceeded(unsigned round)
{
	const char *words = ibv_wc_status_str(IBV_WC_RETRY_EXC_ERR);
	struct actor *sender = script_start(0), *receiver = script_start(1);
	bool stays_cut = round;
	struct sim_connection *connection;
	struct op *send;

	script_deliver(sender, receiver, SMALL, MOMENT);
	oracle_run(MOMENT);
	connection = sim_core.newest;
	receiver->site->host->silent_until =
		sim_now + (stays_cut ? 2 * SILENCE_TIMEOUT : 5 * WEFT_SECOND);
	if (stays_cut)
		actor_impair(receiver);
	send = op_send(sender, receiver->site, SMALL, 0, FI_DELIVERY_COMPLETE);
	oracle_run(sim_core.retry_time + MOMENT);
	check(connection->dialer.was_shut_down && connection->dialer.state == SIM_CLOSED);
	check(sim_log_count(sender->process, "") == 1);
	check(strstr(sim_log_find(sender->process, words), "10.0.0.2:7000"));
	check(oracle_await(send, SILENCE_TIMEOUT + WEFT_SECOND) ==
	      (stays_cut ? FI_WEFT_SILENT : FI_WEFT_OK));
	if (stays_cut)
		check(FI_WEFT_VERBS_STATUS(send->cause) == IBV_WC_RETRY_EXC_ERR &&
		      strstr(send->text, words));
	else
		check(sim_log_count(sender->process, "") == 1);
	return !round;
}

/* perftest: after rejected connects, more than the one attempt is torn down. */
static bool rejected_connects(unsigned round)
{
	struct actor *dialer = script_start(0), *loaded = script_start(1), *other = script_start(2);
	unsigned refusals = round + 1;
	size_t dials_left_open;
	struct op *send;
	uint64_t start;

	script_deliver(dialer, other, SMALL, MOMENT);
	loaded->process->refusals = refusals;
	send = op_send(dialer, loaded->site, SMALL, 0, FI_DELIVERY_COMPLETE);
	for (start = sim_now; send->state == OP_PENDING; oracle_run(MOMENT)) {
		check(sim_now - start < DIAL_TIMEOUT);
		script_deliver(dialer, other, SMALL, WEFT_MS);
	}
	check(actor_counters(dialer, loaded->site).dials == refusals + 1);
	check(actor_counters(dialer, other->site).dials == 1);
	dials_left_open = 0;
	for (struct sim_connection *each = sim_core.newest; each; each = each->previous)
		dials_left_open += each->dialer.state != SIM_CLOSED;
	check(dials_left_open == 2);
	oracle_settle();
	start = sim_now;
	actor_close(dialer);
	check(sim_now - start < MOMENT);
	expect_no_warning();
	return refusals < 6;
}

#define DOOMED 300

static void start_doomed(struct actor *server)
{
	for (size_t i = 2; i < oracle.site_count; i++)
		op_send(server, script_start(i)->site, SMALL, 0, FI_DELIVERY_COMPLETE);
	oracle_settle();
	for (size_t i = 2; i < oracle.site_count; i++) {
		oracle.sites[i].host->silent_until = sim_now + 20 * MOMENT;
		for (int sends = 0; sends < 4; sends++)
			op_send(server, &oracle.sites[i], 10000, 0, FI_DELIVERY_COMPLETE);
	}
}

/* Ceph: send buffers go down with each dead connection, until a healthy peer gets none. */
static bool lost_send_buffers(unsigned round)
{
	struct actor *server, *healthy;
	size_t level = 0;

	/* With an srx, the sends to the doomed peers then take all of the CQ's room for sends. */
	if (!strcmp(getenv("FI_OFI_WEFT_RECEIVE_MODE") ?: "", "shared"))
		sim_set("CORE_CQ_SIZE", "2k");
	sim_set("DIAL_TIMEOUT", "5ms");
	server = script_start(0);
	healthy = script_start(1);
	for (int wave = 0; wave < 3; wave++) {
		start_doomed(server);
		script_deliver(server, healthy, LARGE, MOMENT);
		server->process->suspended_until = sim_now + 21 * MOMENT;
		for (size_t i = 2; i < oracle.site_count; i++)
			actor_kill(oracle.sites[i].actor, false);
		sim_run(21 * MOMENT);
		for (int polls = 0; actor_counters(server, NULL).connections > DOOMED; polls++) {
			check(polls < 100);
			server->process->suspended_until = sim_now + WEFT_MS;
			sim_run(WEFT_MS / 2);
			actor_poll(server);
		}
		check(actor_counters(server, NULL).connections < DOOMED - 4);
		script_deliver(server, healthy, LARGE, MOMENT);
		oracle_settle();
		check(actor_counters(server, NULL).connections == 1);
		level = wave ? level : server->process->bytes;
		check(server->process->bytes <= level + level / 4);
	}
	return false;
}

enum outcome {
	SUCCESS,
	CANCEL,
	TRUNCATION,
	FAILURE,
	SENDER_CLOSES,
	RECEIVER_CLOSES,
	OUTCOMES
};

static void bring_about(enum outcome outcome, struct op *send, struct actor *receiver)
{
	if (outcome == CANCEL)
		op_cancel(send);
	else if (outcome == FAILURE)
		actor_kill(receiver, false);
	else if (outcome >= SENDER_CLOSES)
		actor_close(outcome == SENDER_CLOSES ? send->actor : receiver);
	else
		op_receive(receiver, NULL, outcome == SUCCESS ? VAST : VAST / 2, 0, 0, 0);
}

/* UCX: the ids of a rendezvous are kept when it ends in any way but the usual one. */
static bool rendezvous_ids(unsigned round)
{
	static const enum fi_weft_cause causes[OUTCOMES] = { [CANCEL] = FI_WEFT_CANCELED,
							     [FAILURE] = FI_WEFT_REFUSED,
							     [RECEIVER_CLOSES] = FI_WEFT_CLOSED };
	enum outcome outcome = round % OUTCOMES;
	struct actor *sender, *receiver;
	struct op *send;

	sim_set("ZERO_COPY", round / OUTCOMES & 2 ? "0" : "1");
	sender = script_start(0);
	receiver = script_start(1);
	if (round / OUTCOMES & 1)
		script_deliver(sender, receiver, SMALL, MOMENT);
	send = op_send(sender, receiver->site, VAST, 0, 0);
	oracle_run(MOMENT);
	check(actor_counters(sender, NULL).wire_ids == 1);
	bring_about(outcome, send, receiver);
	check(oracle_await(send, 2 * DIAL_TIMEOUT) == causes[outcome]);
	oracle_run(MOMENT);
	check(sender->state == ACTOR_GONE || !actor_counters(sender, NULL).wire_ids);
	check(receiver->state == ACTOR_GONE || !actor_counters(receiver, NULL).wire_ids);
	return round + 1 < 4 * OUTCOMES;
}

static struct {
	const struct sim_process *source;
	uint8_t frames[1024];
	size_t size;
	bool is_due;
} echo;

/*
 * Records the frames that one side sends. Once is_due is set, appends them all to its next packet.
 */
static struct sim_message *repeat_frames(struct sim_end *from, struct sim_message *message)
{
	uint8_t packet[2 * sizeof(echo.frames)];
	size_t size = message->length - WEFT_PACKET_HEADER;

	if (from->process != echo.source || message->kind != SIM_DATA ||
	    message->length <= WEFT_PACKET_HEADER)
		return message;
	check(echo.size + message->length <= sizeof(echo.frames));
	if (!echo.is_due) {
		memcpy(echo.frames + echo.size, message->data + WEFT_PACKET_HEADER, size);
		echo.size += size;
		return message;
	}
	memcpy(packet, message->data, message->length);
	memcpy(packet + message->length, echo.frames, echo.size);
	sim_core.tamper = NULL;
	return sim_message_edit(message, packet, message->length + echo.size);
}

/*
 * The replies to a finished rendezvous are repeated after other operations have reused its id slot.
 */
static bool stale_id(unsigned round)
{
	struct actor *sender, *receiver;

	sim_set("ZERO_COPY", round ? "0" : "1");
	sender = script_start(0);
	receiver = script_start(1);
	echo = (typeof(echo)){ .source = receiver->process };
	sim_core.tamper = repeat_frames;
	script_deliver(sender, receiver, LARGE, MOMENT);
	check(echo.size);
	for (int i = 0; i < 80; i++)
		op_send(sender, receiver->site, VAST, 0, 0);
	oracle_run(MOMENT);
	echo.is_due = true;
	script_deliver(receiver, sender, SMALL, MOMENT);
	oracle_run(MOMENT);
	check(!sim_core.tamper && oracle.pending[OP_SEND] == 80);
	check(!actor_counters(sender, NULL).breaks);
	return !round;
}

const struct sim_case field_cases[] = {
	{ CASE(stale_endpoint), .sites = 2 },
	{ CASE(retry_exceeded), .sites = 2, .only = "verbs" },
	{ CASE(rejected_connects), .sites = 3 },
	{ CASE(lost_send_buffers), .sites = 2 + DOOMED },
	{ CASE(rendezvous_ids), .sites = 2 },
	{ CASE(stale_id), .sites = 2 },
	{ 0 },
};
