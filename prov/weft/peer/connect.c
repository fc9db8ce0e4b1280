#include "peer/connect.h"

#include "peer/admission.h"
#include "peer/alias.h"
#include "peer/dial.h"
#include "peer/failover.h"
#include "peer/handshake.h"
#include "peer/integrity.h"
#include "peer/lease.h"
#include "peer/liveness.h"
#include "peer/loan.h"
#include "peer/negotiate.h"
#include "peer/op.h"
#include "peer/output.h"
#include "peer/park.h"
#include "peer/session.h"
#include "peer/side.h"
#include "peer/stats.h"
#include "peer/trace.h"
#include "peer/warning.h"

/* A peer without pending work uses its far_timer for a deadline further off than this. */
#define WEFT_TIMER_FAR (2 * WEFT_SECOND)

void weft_connect_note(struct weft_peer *peer, enum weft_history_event event, int cause)
{
	char text[WEFT_ERR_DATA_SIZE];

	weft_history_add(&peer->history, peer->worker->now, event, cause);
	weft_trace(peer, "%s%s%s", weft_history_event_words(event), cause ? ": " : "",
		   cause ? weft_cause_text(cause, text, sizeof(text)) : "");
}

/*
 * Whether the link broke before the peer had sent a packet, because the peer most likely closed it
 * on purpose. A local dialer does so if it cannot use our answer, and either side if it is short of
 * slots and we are slow. That is no break.
 */
static bool weft_connect_was_declined(const struct weft_peer *peer, int cause)
{
	if (peer->hot->link->bytes_received || FI_WEFT_CAUSE(cause) != FI_WEFT_BROKEN)
		return false;
	return (weft_peer_is_local(peer) && !peer->conn.dialer) ||
	       (peer->hot->terms.has_parked && FI_WEFT_CORE_ERROR(cause) != ETIMEDOUT);
}

/*
 * Whether the link was accepted for a new session, and broke before the dialer had sent a packet.
 * The dialer has then most likely given its dial up, which is no cause for a warning.
 */
static bool weft_connect_was_abandoned(const struct weft_peer *peer, int cause)
{
	return peer->hot->stream.peer_credit == WEFT_CREDIT_UNHEARD &&
	       FI_WEFT_CAUSE(cause) == FI_WEFT_BROKEN;
}

void weft_connect_note_loss(struct weft_peer *peer, enum weft_conn_state was, int cause)
{
	char name[WEFT_ADDR_TEXT], text[WEFT_ERR_DATA_SIZE];

	if (was == WEFT_CONN_DIALING)
		weft_connect_note(peer, WEFT_HISTORY_DIAL_FAILED, cause);
	if (was == WEFT_CONN_ACCEPTING)
		weft_connect_note(peer, WEFT_HISTORY_ACCEPT_FAILED, cause);
	if (was != WEFT_CONN_UP || peer->hot->hanging_up || weft_connect_was_declined(peer, cause))
		return;
	weft_connect_note(peer, WEFT_HISTORY_LOST, cause);
	weft_peer_rare_counters(peer)->breaks++;
	/* Once we have said goodbye, the peer may hang up. */
	if (!peer->hot->said_goodbye && !weft_connect_was_abandoned(peer, cause) &&
	    weft_log_limit_allows(&peer->worker->breaks, peer->worker->now))
		weft_warn(FI_LOG_EP_CTRL, "lost the connection to peer %s: %s\n",
			  weft_addr_text(&peer->route, name),
			  weft_cause_text(cause, text, sizeof(text)));
}

/* Counts a main link that has been established, or with -1 one that is closing. */
static void weft_connect_count_link(struct weft_peer *peer, int change)
{
	struct weft_budget *budget = &peer->worker->domain->budget;
	struct weft_transport *carrier = weft_peer_carrier(peer);

	if (carrier->is_loopback)
		return;
	carrier->main_links += (size_t)change;
	if (carrier->rail)
		carrier->resting = false;
	budget->unlinked_at = peer->worker->read_at;
	budget->established += (size_t)change;
}

void weft_connect_close_link(struct weft_peer *peer)
{
	weft_admission_put(peer->worker, weft_connect_replace_link(peer));
}

/* The ops learn that the established link has closed, with all its side links. */
static void weft_connect_forget_link(struct weft_peer *peer)
{
	peer->link_epoch++;
	peer->hot->reading = 0;
	weft_leases_close(peer);
	weft_loans_close(peer);
	weft_os_free(weft_hot_sums(peer->hot));
	weft_os_free(peer->hot->bulk);
	weft_os_free(peer->hot->liveness);
	peer->hot->bulk = NULL;
	peer->hot->liveness = NULL;
	if (!peer->fate.departed)
		peer->naming.unlinked_at = peer->worker->now;
	/* The result of a challenge is valid only until a link comes or goes. */
	peer->naming.challenged_at = 0;
	weft_list_each (node, &peer->hot->ops) {
		struct weft_op *op = weft_owner(node, struct weft_op, member);

		/* Work posted after a goodbye is meant for the next endpoint at this address. */
		op->had_link |= !peer->fate.departed;
		if (op->lost)
			op->lost(op);
	}
}

enum weft_slot weft_connect_replace_link(struct weft_peer *peer)
{
	struct weft_link *link = peer->hot->link;
	bool established = link && link->established;

	if (!link)
		return weft_admission_unseat(peer);
	weft_trace(peer, "closes link %#x", link->id);
	if (peer->hot->parking)
		weft_park_forget(peer);
	if (established) {
		weft_sides_close(peer, false);
		weft_connect_count_link(peer, -1);
	}
	weft_stats_retire_link(peer, link);
	weft_output_recover(peer);
	weft_handshake_close_link(link);
	peer->hot->link = NULL;
	if (established)
		weft_connect_forget_link(peer);
	return weft_admission_unseat(peer);
}

void weft_connect_tear_down(struct weft_peer *peer, struct weft_verdict verdict)
{
	if (verdict.actions & WEFT_DO_CLOSE)
		weft_connect_close_link(peer);
	if (verdict.actions & WEFT_DO_END)
		weft_session_end(peer, &verdict);
}

void weft_connect_fail(struct weft_peer *peer, int cause)
{
	struct weft_conn_input input;
	enum weft_conn_state was = peer->conn.state;
	bool lacked_room;

	if (peer->hot->parking && weft_park_take_end(peer, cause))
		return;
	if (FI_WEFT_CAUSE(cause) == FI_WEFT_CORRUPT)
		weft_integrity_note_mismatch(peer, NULL, cause);
	lacked_room = was != WEFT_CONN_UP && weft_admission_absorbs(peer, cause);
	if (lacked_room)
		cause = weft_cause_make(FI_WEFT_BROKEN, 0, EBUSY);
	if (was == WEFT_CONN_DIALING)
		weft_failover_note_failure(peer, cause);
	weft_connect_describe(peer, &input);
	input.lacked_room = lacked_room;
	weft_connect_note_loss(peer, was, cause);
	if (weft_peer_is_local(peer) && FI_WEFT_CAUSE(cause) != FI_WEFT_BROKEN)
		peer->avoids_local = true;
	if (was == WEFT_CONN_ACCEPTING && weft_cause_is_limit(cause))
		weft_warn_not_accepted(peer, cause);
	if (was == WEFT_CONN_DIALING && weft_dial_take_failure(peer, cause))
		return;
	weft_connect_tear_down(peer, weft_fsm_down(&peer->conn, &input, cause));
	if (was == WEFT_CONN_DIALING)
		weft_dial_choose_route(peer);
	if (was == WEFT_CONN_UP || FI_WEFT_CAUSE(cause) == FI_WEFT_CORRUPT)
		weft_failover_note_break(peer);
}

void weft_connect_introduce(struct weft_peer *peer, enum weft_hello_kind kind,
			    struct weft_hello *hello)
{
	const struct weft_endpoint *endpoint = peer->endpoint;

	*hello = (struct weft_hello){ .kind = kind,
				      .credit = endpoint->credit,
				      .features = WEFT_FEATURES,
				      .name = endpoint->name,
				      .session = peer->conn.local,
				      .expected = peer->conn.remote,
				      .generation = peer->conn.generation };
	weft_integrity_introduce(peer, hello);
}

void weft_connect_ping(struct weft_peer *peer)
{
	const struct weft_frame ping = { .type = WEFT_FRAME_PING };
	enum weft_blocker blocker = weft_output_frame(peer, &ping, NULL);

	if (blocker) {
		weft_peer_block(peer, blocker);
		return;
	}
	weft_stream_ask_for_ack(&peer->hot->stream);
	weft_output_flush(peer);
}

void weft_connect_probe(struct weft_peer *peer)
{
	weft_fsm_note_question(&peer->conn);
	peer->hot->probe_due = true;
	weft_peer_ready(peer);
}

/* Sets the peer's timer to the earliest of its deadlines. due is the state machine's. */
static void weft_connect_schedule(struct weft_peer *peer, uint64_t due, bool pending)
{
	struct weft_worker *worker = peer->worker;
	uint64_t other =
		peer->conn.state == WEFT_CONN_UP ? weft_liveness_due(peer) : weft_dial_due(peer);

	due = weft_peer_is_unused(peer) ? 0 : weft_min(due, other);
	if (weft_peer_is_challenged(peer))
		due = weft_min(due, peer->naming.challenged_at + WEFT_CHALLENGE_LIFE);
	if (peer->hot->paths)
		due = weft_min(due, weft_failover_due(peer));
	if (peer->hot->parking)
		due = weft_min(due, peer->hot->park_by);
	if (peer->hot->stream.ack_deadline)
		due = weft_min(due, peer->hot->stream.ack_deadline);
	due = weft_max(due, worker->now);
	if (peer->timer_is_soon) {
		if (due < peer->timer.due)
			weft_worker_set_timer(worker, &peer->timer, due);
	} else if (pending || due - worker->now <= WEFT_TIMER_FAR) {
		weft_worker_set_timer(worker, &peer->timer, due);
	} else {
		weft_worker_set_timer(worker, &peer->timer, WEFT_NEVER);
		weft_worker_set_far_timer(worker, &peer->far_timer, due);
	}
}

void weft_connect_set_timer(struct weft_peer *peer)
{
	struct weft_conn_input input;

	weft_connect_describe(peer, &input);
	weft_connect_schedule(peer, weft_fsm_due(&peer->conn, &input), input.pending);
}

/*
 * Whether the peer's host has taken our link probes. A stopped process leaves a verbs link without
 * tokens, and then its host gets the benefit of the doubt, unless its address has been removed.
 */
static bool weft_connect_host_answers(struct weft_peer *peer, const struct weft_conn_input *input)
{
	struct weft_link_activity activity = weft_peer_carrier(peer)->ops->sample(peer->hot->link);

	return !activity.backlog && !(activity.is_muted && input->removed);
}

/* Querying the link costs system calls, so it is done only when a deadline depends on it. */
static struct weft_verdict weft_connect_tick(struct weft_peer *peer, struct weft_conn_input *input)
{
	if (peer->hot->link && weft_fsm_is_due(&peer->conn, input)) {
		if (!peer->hot->link->established)
			input->queued = weft_peer_carrier(peer)->ops->is_queued(peer->hot->link) !=
					WEFT_NOT_QUEUED;
		else if (!input->pending && peer->conn.link_probes)
			input->delivered = weft_connect_host_answers(peer, input);
	}
	return weft_fsm_tick(&peer->conn, input);
}

static __attribute__((noinline)) void weft_connect_act(struct weft_peer *peer,
						       struct weft_conn_input *input)
{
	enum weft_conn_state was = peer->conn.state;
	struct weft_verdict verdict = weft_connect_tick(peer, input);

	if (verdict.actions & WEFT_DO_WARN)
		weft_warn_silence(peer, verdict.cause);
	if ((verdict.actions & (WEFT_DO_CLOSE | WEFT_DO_END)) == WEFT_DO_CLOSE) {
		weft_connect_note_loss(peer, was, verdict.cause);
		if (was == WEFT_CONN_DIALING)
			weft_failover_note_failure(peer, verdict.cause);
	}
	weft_connect_tear_down(peer, verdict);
	if (was == WEFT_CONN_DIALING && peer->conn.state != was) {
		peer->naming.seeking = false;
		weft_dial_choose_route(peer);
	}
	if (verdict.actions & WEFT_DO_DIAL)
		weft_dial(peer);
	if (verdict.actions & WEFT_DO_PING)
		weft_connect_ping(peer);
	if (verdict.actions & WEFT_DO_PROBE)
		weft_connect_probe(peer);
	weft_connect_set_timer(peer);
}

/* Connected, with no work, directed receive or alias: the usual state after traffic. */
static bool weft_connect_is_idle(const struct weft_peer *peer)
{
	return peer->conn.state == WEFT_CONN_UP && peer->endpoint->state == WEFT_ENDPOINT_ENABLED &&
	       !weft_stream_is_busy(&peer->hot->stream) && !weft_peer_has_ops(peer) &&
	       weft_list_empty(&peer->receives) && weft_list_empty(&peer->naming.aliases) &&
	       weft_list_empty(&peer->naming.unplaced);
}

void weft_connect_review(struct weft_peer *peer)
{
	struct weft_conn_input input;
	uint64_t due;

	if (weft_connect_is_idle(peer)) {
		due = weft_fsm_idle_due(&peer->conn, &peer->worker->params,
					peer->hot->terms.keep_alive);
		if (peer->worker->now < due) {
			weft_connect_schedule(peer, due, false);
			return;
		}
	}
	weft_dial_review(peer);
	weft_connect_describe(peer, &input);
	weft_fsm_watch(&peer->conn, &input);
	due = weft_fsm_due(&peer->conn, &input);
	if (input.now < due)
		weft_connect_schedule(peer, due, input.pending);
	else
		weft_connect_act(peer, &input);
}

static void weft_connect_take_into_use(struct weft_peer *peer, uint32_t remote_link, bool dialed)
{
	weft_integrity_take_link(peer, peer->hot->link);
	weft_peer_carrier(peer)->ops->establish(peer->hot->link, remote_link);
	weft_connect_note(peer, dialed ? WEFT_HISTORY_DIALED : WEFT_HISTORY_ACCEPTED, 0);

	weft_connect_count_link(peer, 1);
	weft_paths_take_link(peer);
	peer->hot->terms.dialable |= dialed || weft_peer_is_local(peer);
	peer->hot->terms.call_by = 0;
	peer->avoids_local = false;
	peer->naming.seeking = false;
	peer->naming.challenged_at = 0;
	weft_session_check_partner(peer);
	weft_stream_rewind(&peer->hot->stream, peer->endpoint->credit);
	weft_negotiate_take_link(peer);
	peer->hot->said_goodbye = peer->hot->hanging_up = peer->hot->probe_due = false;
	/* The acceptor of a new session starts nothing until it has a packet from us. */
	if (dialed)
		weft_stream_hasten_ack(&peer->hot->stream);
	weft_peer_ready(peer);
	weft_negotiate(peer);
}

void weft_connect_established(struct weft_peer *peer, const struct weft_hello *answer)
{
	struct weft_conn_input input;
	struct weft_verdict verdict;

	weft_connect_describe(peer, &input);
	verdict = weft_fsm_connected(&peer->conn, &input, answer);
	if (verdict.actions) {
		weft_connect_note(peer, WEFT_HISTORY_DIAL_FAILED, verdict.cause);
		weft_connect_tear_down(peer, verdict);
	} else {
		if (answer)
			weft_session_take_hello(peer, answer);
		weft_connect_take_into_use(peer, answer ? answer->link : peer->hot->link->remote_id,
					   answer);
	}
	weft_connect_review(peer);
}

void weft_connect_break(struct weft_peer *peer, int cause)
{
	weft_connect_fail(peer, cause);
	weft_connect_review(peer);
}

void weft_connect_drop(struct weft_peer *peer)
{
	struct weft_conn_input input;

	weft_connect_describe(peer, &input);
	weft_connect_tear_down(peer, weft_fsm_down(&peer->conn, &input, FI_WEFT_BROKEN));
	weft_connect_set_timer(peer);
}

void weft_connect_reset(struct weft_peer *peer)
{
	weft_fsm_end(&peer->conn, peer->worker->now, 0);
	weft_connect_close_link(peer);
}

void weft_connect_goodbye(struct weft_peer *peer)
{
	struct weft_conn_input input;

	weft_connect_describe(peer, &input);
	weft_connect_note(peer, WEFT_HISTORY_GOODBYE, 0);
	weft_fate_goodbye(&peer->fate, peer->conn.remote);
	peer->naming.unlinked_at = peer->worker->now;

	/*
	 * The peer has promised to read no more of our memory, but only closing the link stops our
	 * own reads.
	 */
	weft_sides_close(peer, true);
	if (peer->hot->parking)
		weft_park_forget(peer);
	if (peer->hot->reading) {
		weft_connect_give_up(peer, FI_WEFT_CLOSED);
		return;
	}
	weft_leases_close(peer);
	weft_loans_close(peer);
	weft_fsm_goodbye(&peer->conn, &input);
	weft_session_abandon(peer, FI_WEFT_CLOSED, peer->conn.remote, true);
	weft_peer_ready(peer);
	weft_connect_review(peer);
}

void weft_connect_give_up(struct weft_peer *peer, int cause)
{
	struct weft_conn_input input;

	weft_connect_describe(peer, &input);
	weft_connect_tear_down(peer, weft_fsm_give_up(&peer->conn, &input, cause));
	weft_connect_set_timer(peer);
}
