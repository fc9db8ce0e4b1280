#include "peer/session.h"

#include "peer/alias.h"
#include "peer/connect.h"
#include "peer/dormant.h"
#include "peer/identity.h"
#include "peer/negotiate.h"
#include "peer/op.h"
#include "peer/paths.h"
#include "peer/trace.h"
#include "peer/warning.h"

/* Returns how many of the application's operations failed. */
static size_t weft_session_fail_ops(struct weft_peer *peer, int cause, bool queued)
{
	size_t failed = 0;

	weft_list_each_safe (node, &peer->hot->ops) {
		struct weft_op *op = weft_owner(node, struct weft_op, member);
		bool waits = weft_op_is_unsent(op);

		if (waits && !queued && !weft_fate_fails_queued(cause, op->had_link))
			continue;
		if (op->flags & WEFT_NO_CONTEXT && peer->fate.departed)
			weft_peer_rare_counters(peer)->dropped_injects++;
		else if (op->kind & (FI_SEND | FI_RECV | FI_READ | FI_WRITE))
			failed += waits || op->report;
		weft_op_end(op, cause);
	}
	return failed;
}

/* An inject has no completion, but its failure has an error entry. */
static void weft_session_fail_injects(struct weft_peer *peer,
				      const struct weft_abandoned *abandoned, int cause)
{
	const struct weft_binding *binding = &peer->endpoint->bindings[WEFT_BINDING_SEND];

	for (size_t tagged = 0; tagged < 2; tagged++) {
		const struct fi_cq_tagged_entry entry = { .flags = FI_SEND |
								   (tagged ? FI_TAGGED : FI_MSG) };

		for (size_t i = 0; i < abandoned->injects[tagged] && weft_cq_reserve(binding->cq);
		     i++)
			weft_binding_write_error(binding, &entry, FI_ADDR_NOTAVAIL, cause,
						 weft_alias_shown(peer), 0);
	}
}

/* Returns how many failed. */
static size_t weft_session_fail_receives(struct weft_peer *peer, int cause)
{
	const struct weft_endpoint_hooks *hooks = peer->endpoint->hooks;
	size_t failed;

	if (!peer->worker->params.fail_receives || peer->holder != peer)
		return 0;
	failed = hooks->fail_receives(peer, cause);
	weft_list_each (node, &peer->naming.aliases)
		failed += hooks->fail_receives(weft_alias_at(node), cause);
	return failed;
}

static void weft_session_log(struct weft_peer *peer, int cause, size_t failed, size_t completed)
{
	weft_warn_given_up(peer, cause, failed, completed);
	weft_connect_note(peer, WEFT_HISTORY_GIVEN_UP, cause);
}

void weft_session_abandon(struct weft_peer *peer, int cause, uint64_t former, bool all)
{
	struct weft_abandoned abandoned =
		weft_stream_abandon(&peer->hot->stream, &peer->transport->packets);
	size_t failed = weft_session_fail_ops(peer, cause, all), receives = 0;

	if (all || (former && cause == FI_WEFT_RESTARTED))
		receives = weft_session_fail_receives(peer, cause);
	weft_fate_abandon(&peer->fate, former, cause, abandoned.completed);
	if (peer->fate.departed) {
		if (abandoned.completed)
			weft_peer_rare_counters(peer)->dropped_injects += abandoned.completed;
		abandoned = (struct weft_abandoned){ 0 };
	}

	/* Queued work must not succeed after work before it was lost. */
	if (failed || abandoned.completed)
		failed += weft_session_fail_ops(peer, cause, true);
	failed += receives;
	if (!failed && !abandoned.completed) {
		/* Receives that name the peer stay posted and may wait for ever, so warn. */
		if (all && !peer->fate.departed && weft_alias_is_awaited(peer))
			weft_session_log(peer, cause, 0, 0);
		return;
	}

	if (peer->endpoint->state != WEFT_ENDPOINT_CLOSING)
		weft_session_fail_injects(peer, &abandoned, cause);
	weft_peer_rare_counters(peer)->failures++;
	weft_peer_rare_counters(peer)->failed_ops +=
		failed + abandoned.injects[0] + abandoned.injects[1];
	weft_session_log(peer, cause, failed, abandoned.completed);
}

static void weft_session_reset_hot(struct weft_peer *peer)
{
	struct weft_hot *hot = peer->hot;

	weft_trace(peer, "the session ends");
	weft_paths_close(peer);
	hot->stream = (struct weft_stream){ 0 };
	hot->terms = (struct weft_terms){ 0 };
	hot->said_goodbye = hot->hanging_up = hot->probe_due = false;
	hot->shortage = 0;
	weft_list_remove(&hot->throttled);
	/* The timer gives the hot part back, unless work is left. */
	weft_peer_check_soon(peer);
}

void weft_session_end(struct weft_peer *peer, const struct weft_verdict *verdict)
{
	weft_session_abandon(peer, verdict->cause, verdict->former,
			     verdict->actions & WEFT_DO_GIVE_UP);
	weft_fate_end(&peer->fate, verdict->former, verdict->cause);
	if (weft_peer_is_hot(peer))
		weft_session_reset_hot(peer);
	else if (peer->dormant)
		weft_dormant_discard(peer);
	if (verdict->former || verdict->actions & WEFT_DO_GIVE_UP) {
		weft_identity_retire(peer);
		peer->route = *weft_peer_own_route(peer);
		peer->naming.proven = peer->naming.has_address;
		peer->naming.challenged_at = 0;
		weft_list_each (node, &peer->naming.aliases) {
			weft_alias_at(node)->naming.vacated_at = peer->naming.unlinked_at;
			weft_peer_check_soon(weft_alias_at(node));
		}
	}
	/* A session id that never led to a session can be used again. */
	if (verdict->former)
		weft_fsm_set_session(&peer->conn, weft_endpoint_new_session(peer->endpoint));
}

void weft_session_renumber(struct weft_peer *peer)
{
	if (peer->naming.renumber)
		weft_fsm_set_session(&peer->conn, weft_endpoint_new_session(peer->endpoint));
	peer->naming.renumber = false;
}

void weft_session_take_hello(struct weft_peer *peer, const struct weft_hello *hello)
{
	bool first = !weft_stream_has_started(&peer->hot->stream);

	weft_negotiate_take_hello(peer, hello);
	if (!first || peer->holder != peer)
		return;
	peer->naming.met_at = peer->worker->now;
	weft_alias_claim(peer);
	if (peer->naming.declared || !weft_alias_entry(peer))
		weft_identity_note_arrival(peer->endpoint);
}

void weft_session_check_partner(struct weft_peer *peer)
{
	struct weft_fate_verdict verdict = weft_fate_meet(&peer->fate, peer->conn.remote);
	char name[WEFT_ADDR_TEXT];

	if (verdict.fail_queued)
		weft_session_abandon(peer, FI_WEFT_RESTARTED, 0, false);
	if (verdict.has_gap && weft_log_limit_allows(&peer->worker->failures, peer->worker->now))
		weft_warn(FI_LOG_EP_CTRL, "peer %s is back, but %s\n",
			  weft_addr_text(&peer->route, name), weft_cause_words(FI_WEFT_GAP));
}
