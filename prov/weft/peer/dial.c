#include "peer/dial.h"

#include "peer/admission.h"
#include "peer/alias.h"
#include "peer/connect.h"
#include "peer/failover.h"
#include "peer/identity.h"
#include "peer/integrity.h"
#include "peer/session.h"
#include "peer/trace.h"
#include "peer/warning.h"

/* The endpoint that answered at an address is assumed to be there for this long. */
#define WEFT_ANSWER_LIFE (10 * WEFT_SECOND)
/* After a dial without an answer for this long, or this many failed dials, an address is taken to
 * lead nowhere. It may then be another name of an endpoint that we know; see weft_alias_guess. */
#define WEFT_NOWHERE_TIME WEFT_SECOND
#define WEFT_NOWHERE_ATTEMPTS 10
/* The user is told when a peer has had no room for this many dials, which take about 20 s. */
#define WEFT_FULL_ATTEMPTS 110
#define WEFT_LOCAL_ATTEMPTS 16
/* With a longer dial timeout than this, a wrong key is told before the peer is given up. */
#define WEFT_MISMATCH_TOLD_AFTER (4 * WEFT_SECOND)

bool weft_dial_is_forbidden(const struct weft_peer *peer)
{
	const struct weft_av_entry *entry = peer->naming.entry;

	if (!peer->endpoint->av)
		return peer->naming.firewalled;
	if (!entry || weft_addr_compare(&peer->route, &peer->address))
		entry = weft_endpoint_av_entry(peer->endpoint, &peer->route);
	if (!entry && !peer->naming.proven)
		entry = weft_alias_entry(peer);
	return entry && entry->firewalled;
}

/*
 * Returns the hello's dialed field, and decides whether the dial is an address probe. A listener
 * that is dialed under the wrong name rejects the dial, and says who it is. A probe gets that
 * answer on purpose: a real dial to an endpoint with which we have a session under another address
 * would end that session.
 */
static uint16_t weft_dial_choose_name(struct weft_peer *peer)
{
	struct weft_naming *naming = &peer->naming;
	bool known =
		peer->conn.remote ||
		(naming->answered_at && peer->worker->now - naming->answered_at < WEFT_ANSWER_LIFE);
	uint16_t digest =
		weft_hello_digest(known && naming->incarnation ? &naming->name : &peer->route);

	naming->probing_address =
		!peer->conn.remote &&
		(!weft_connect_is_pending(peer) ||
		 (!known && weft_identity_is_declared(peer->endpoint, &peer->route)));
	/* Any other digest is a wrong name. */
	return naming->probing_address ? digest ^ 1 : digest;
}

bool weft_dial_retries_local(const struct weft_peer *peer, int cause)
{
	return FI_WEFT_CORE_ERROR(cause) == EBUSY && peer->conn.attempts < WEFT_LOCAL_ATTEMPTS;
}

/* Sends a dial through the local transport, or else on the active path. Returns a cause. */
static int weft_dial_through(struct weft_peer *peer, bool local)
{
	const struct weft_listener *from = peer->endpoint->listener;
	struct weft_transport *transport = local ? peer->worker->local : peer->transport;
	const struct weft_paths *paths = peer->hot->paths;
	const struct weft_addr *to = &peer->route;
	char text[WEFT_ADDR_TEXT];
	struct weft_hello hello;
	int cause;

	if (paths && !local) {
		from = peer->endpoint->rails[paths->active.local].listener;
		transport = from->transport;
		to = weft_paths_address(peer, paths->active);
	}
	weft_connect_introduce(peer, WEFT_HELLO_DIAL, &hello);
	weft_stream_note_hello_sent(&peer->hot->stream, hello.credit);
	hello.dialed = weft_dial_choose_name(peer);
	if (paths && paths->fled)
		hello.features |= WEFT_HELLO_FAILOVER;
	cause = weft_handshake_dial(transport, from, to, &hello, peer, &peer->hot->link);
	if (!cause || !local)
		weft_trace(peer, "dials %s over %s%s", weft_addr_text(to, text),
			   transport->interface,
			   peer->naming.probing_address ? ", to ask who is there" : "");
	return cause;
}

void weft_dial(struct weft_peer *peer)
{
	struct weft_worker *worker = peer->worker;
	int cause = weft_dial_is_forbidden(peer) ? FI_WEFT_FIREWALLED : 0;

	if (!cause && !weft_peer_warm(peer))
		cause = FI_WEFT_NO_MEMORY;
	if (!cause) {
		bool tries_local = worker->local && peer->transport == worker->network &&
				   !peer->avoids_local && !peer->endpoint->shuns_local;

		if (!weft_admission_request(peer))
			return;
		weft_paths_open(peer);
		if (!peer->conn.remote)
			weft_session_renumber(peer);
		else if (peer->conn.cause)
			weft_peer_rare_counters(peer)->redials++;
		if (tries_local)
			cause = weft_dial_through(peer, true);
		if (!tries_local || (cause && !weft_dial_retries_local(peer, cause)))
			cause = weft_dial_through(peer, false);
		peer->counters.dials += !peer->naming.probing_address;
		peer->counters.accepts += peer->transport->is_loopback;
	}
	if (cause)
		weft_connect_fail(peer, cause);
}

/*
 * A local dial has ended without an answer. That proves nothing of the peer, so the same attempt
 * goes on through the network.
 */
static void weft_dial_fall_back(struct weft_peer *peer)
{
	int cause;

	weft_admission_seat(peer, weft_connect_replace_link(peer));
	weft_fsm_note_detour(&peer->conn);
	cause = weft_dial_through(peer, false);
	if (cause)
		weft_connect_break(peer, cause);
}

static void weft_dial_end_search(struct weft_peer *peer)
{
	peer->naming.seeking = false;
	peer->naming.arrivals = peer->endpoint->arrivals;
}

bool weft_dial_take_failure(struct weft_peer *peer, int cause)
{
	bool closed = weft_cause_is_refusal(cause) || cause == FI_WEFT_FIREWALLED ||
		      peer->naming.deserted;
	bool no_route = !closed && weft_cause_is_no_route(cause);
	bool unanswered =
		peer->conn.attempts >= WEFT_NOWHERE_ATTEMPTS && FI_WEFT_CORE_ERROR(cause) != EBUSY;

	peer->naming.seeking = false;
	if (FI_WEFT_CAUSE(cause) == FI_WEFT_KEY_MISMATCH && peer->conn.first_refusal &&
	    peer->worker->now - peer->conn.first_refusal >= WEFT_MISMATCH_TOLD_AFTER)
		weft_warn_silence(peer, cause);
	if (peer->conn.remote)
		return false;
	if (closed)
		weft_dial_end_search(peer);
	if ((closed || no_route || unanswered) && !weft_cause_is_limit(cause) &&
	    weft_alias_guess(peer))
		return true;
	/* Where there are other paths, they get their chance first. */
	if (no_route && !peer->naming.incarnation && weft_peer_has_ops(peer) &&
	    (peer->hot->paths ? peer->conn.attempts == WEFT_NOWHERE_ATTEMPTS
			      : !weft_cause_is_no_route(peer->conn.cause)))
		weft_warn_no_route(peer, cause);
	return false;
}

void weft_dial_choose_route(struct weft_peer *peer)
{
	/* A run of refusals must stay with one address to prove anything. */
	if (peer->conn.remote && !peer->conn.first_refusal)
		weft_alias_next_route(peer);
}

/*
 * A dial to an alias's address has reached another endpoint than expected: drop the aliases. One
 * whose address was removed leaves its route and its work behind. The same dial must not be made
 * again for that work, since it would get the same answer for ever.
 */
static void weft_dial_start_over(struct weft_peer *peer)
{
	bool has_other_route = weft_addr_compare(&peer->route, weft_peer_own_route(peer));

	weft_identity_retire(peer);
	weft_connect_reset(peer);
	weft_alias_split_all(peer, false);
	weft_alias_restore_route(peer);
	if (!has_other_route && weft_peer_has_ops(peer))
		weft_connect_give_up(peer, FI_WEFT_RESTARTED);
	weft_peer_check_soon(peer);
}

/*
 * Records which endpoint has answered a dial made without a session. Returns false if that has
 * disposed of the dial, for example because the peer has become an alias.
 */
static bool weft_dial_learn(struct weft_peer *peer, const struct weft_hello *answer)
{
	struct weft_endpoint *endpoint = peer->endpoint;
	struct weft_naming *naming = &peer->naming;
	struct weft_peer *known = weft_identity_is_own(endpoint, answer)
					  ? weft_endpoint_get_peer(endpoint, &endpoint->name)
					  : weft_identity_find(endpoint, answer, peer);

	weft_dial_end_search(peer);
	if (peer->conn.remote)
		return true;
	if (known != peer &&
	    (!naming->has_address || weft_addr_compare(&peer->route, &peer->address))) {
		weft_dial_start_over(peer);
		return false;
	}
	if (known && known->holder != peer && endpoint->state == WEFT_ENDPOINT_CLOSING) {
		/* Our work would be lost behind a goodbye, so it waits for the next session. */
		if (known->holder->hot->said_goodbye) {
			weft_connect_drop(peer);
			return false;
		}
		/* The holder's goodbye may only have answered ours. */
		weft_fate_revive(&known->holder->fate);
	}
	if (known && known->holder != peer) {
		/*
		 * The address is one of our own. Record our id now, or our first hello to ourselves
		 * would look like a successor's and undo the alias.
		 */
		if (weft_identity_is_own(endpoint, answer) && known->holder == known)
			weft_identity_adopt(known, answer);
		weft_alias_prove(peer, known->holder);
		return false;
	}
	weft_identity_adopt(peer, answer);
	naming->proven = true;
	naming->answered_at = weft_identity_is_overtaken(peer) ? 0 : peer->worker->now;
	return true;
}

/*
 * Another program or protocol version has answered. A session survives that if the address is
 * unproven; without a session, a guess is tried before giving up.
 */
static void weft_dial_take_foreign(struct weft_peer *peer, int cause)
{
	weft_dial_end_search(peer);
	if (peer->conn.remote && !peer->naming.proven)
		weft_connect_break(peer, weft_cause_make(FI_WEFT_BROKEN, 0, ENOPROTOOPT));
	else if (peer->conn.remote || !weft_alias_guess(peer))
		weft_connect_give_up(peer, cause);
}

/*
 * On a detour, only the peer's own answer counts, and a refusal only where the peer has answered
 * before. Anything else shows that the path leads elsewhere: the dial then fails, and this returns
 * true. answer is NULL if there was no valid hello.
 */
static bool weft_dial_has_strayed(struct weft_peer *peer, const struct weft_hello *answer,
				  int cause)
{
	const struct weft_paths *paths = peer->hot->paths;

	if (weft_peer_is_local(peer) || !weft_paths_is_detour(peer))
		return false;
	if (answer ? weft_paths_is_from_peer(peer, paths->active, answer)
		   : cause &&
			     (!weft_cause_is_refusal(cause) ||
			      paths->paths[paths->active.local].proven >> paths->active.remote & 1))
		return false;
	weft_connect_break(peer, weft_cause_make(FI_WEFT_BROKEN, 0, EHOSTUNREACH));
	return true;
}

static void weft_dial_take_connected(struct weft_peer *peer, const uint8_t *hello, size_t size)
{
	struct weft_hello answer;
	bool is_valid = weft_hello_decode(&answer, hello, size) == WEFT_HELLO_VALID;

	if (weft_dial_has_strayed(peer, is_valid ? &answer : NULL, 0))
		return;
	if (!is_valid)
		weft_dial_take_foreign(peer, FI_WEFT_VERSION);
	else if (weft_integrity_refuses(peer->endpoint, peer, &answer))
		weft_connect_break(peer, FI_WEFT_CORRUPT);
	else if (weft_dial_learn(peer, &answer))
		weft_connect_established(peer, &answer);
}

static void weft_dial_take_rejection(struct weft_peer *peer, const struct weft_hello *answer)
{
	bool own_address =
		peer->naming.has_address && !weft_addr_compare(&peer->route, &peer->address);
	bool had_session = peer->conn.remote;
	struct weft_conn_input input;
	struct weft_verdict verdict;

	weft_failover_note_answer(peer);
	if (!weft_dial_learn(peer, answer))
		return;
	if (answer->rejection == WEFT_REJECT_UNCHECKED)
		weft_integrity_take_demand(peer);
	weft_connect_describe(peer, &input);
	verdict = weft_fsm_rejected(&peer->conn, &input, answer);
	if (verdict.cause)
		weft_connect_note(peer, WEFT_HISTORY_DIAL_FAILED, verdict.cause);
	else if (answer->rejection == WEFT_REJECT_CROSSED)
		weft_connect_note(peer, WEFT_HISTORY_CROSSED, 0);
	else if (answer->rejection == WEFT_REJECT_FULL && peer->conn.attempts == WEFT_FULL_ATTEMPTS)
		weft_warn_queued(peer);
	weft_connect_tear_down(peer, verdict);
	/* The answer that ends a session also names the successor. */
	if (had_session && !peer->conn.remote && own_address)
		weft_dial_learn(peer, answer);
	else if (verdict.cause)
		weft_dial_choose_route(peer);
	weft_connect_review(peer);
}

static void weft_dial_take_not_connected(struct weft_peer *peer, int cause, const uint8_t *hello,
					 size_t size)
{
	struct weft_hello answer;
	enum weft_hello_verdict verdict = weft_hello_decode(&answer, hello, size);

	if (weft_dial_has_strayed(peer, verdict == WEFT_HELLO_VALID ? &answer : NULL,
				  verdict == WEFT_HELLO_OTHER_VERSION ? 0 : cause))
		return;
	if (verdict == WEFT_HELLO_VALID && answer.kind == WEFT_HELLO_REJECT)
		weft_dial_take_rejection(peer, &answer);
	else if (weft_peer_is_local(peer) && !weft_dial_retries_local(peer, cause))
		weft_dial_fall_back(peer);
	else if (verdict == WEFT_HELLO_OTHER_VERSION)
		weft_dial_take_foreign(peer, FI_WEFT_VERSION);
	else if (verdict == WEFT_HELLO_RXM)
		weft_dial_take_foreign(peer, WEFT_CAUSE_REAL_RXM);
	else
		weft_connect_break(peer, cause);
}

void weft_dial_take_outcome(struct weft_peer *peer, struct weft_dial_outcome *outcome)
{
	bool was_local = weft_peer_is_local(peer);

	if (!weft_handshake_take_outcome(&peer->hot->link, outcome))
		return;
	if (outcome->connected)
		weft_dial_take_connected(peer, outcome->hello, outcome->size);
	/* A dial proper that cannot be made leaves no link to show that it was a local one. */
	else if (!peer->hot->link && was_local && !weft_dial_retries_local(peer, outcome->cause))
		weft_dial_fall_back(peer);
	else
		weft_dial_take_not_connected(peer, outcome->cause, outcome->hello, outcome->size);
}

/*
 * Keeps a peer in endpoint->unplaced while it has directed receives and no session. Its address is
 * then probed whenever a new endpoint arrives that may be the one listening there.
 */
static void weft_dial_review_receives(struct weft_peer *peer)
{
	struct weft_naming *naming = &peer->naming;
	struct weft_endpoint *endpoint = peer->endpoint;

	weft_list_remove(&naming->unplaced);
	if (weft_peer_is_alias(peer) && !weft_list_empty(&peer->receives))
		weft_peer_check_soon(peer->holder);
	if (weft_list_empty(&peer->receives) || peer->holder->conn.remote)
		return;
	weft_list_append(&endpoint->unplaced, &naming->unplaced);
	if (!weft_peer_is_alias(peer))
		return;
	if (endpoint->worker->params.fail_receives || naming->arrivals != endpoint->arrivals)
		weft_alias_resolve(peer);
	/* Still an alias: the holder has work, and its dial will show who is there. */
	if (weft_peer_is_alias(peer))
		naming->arrivals = endpoint->arrivals;
}

void weft_dial_review(struct weft_peer *peer)
{
	const struct weft_conn *conn = &peer->conn;

	weft_dial_review_receives(peer);
	if (conn->remote || peer->holder != peer)
		return;
	if (!peer->naming.answered_at && weft_connect_is_pending(peer)) {
		/* Without a session, the aliases may no longer lead to one endpoint. */
		weft_alias_split_all(peer, false);
		if (!peer->naming.has_address && weft_peer_has_ops(peer))
			weft_connect_give_up(peer, FI_WEFT_FORGOTTEN);
	}
	if (conn->state == WEFT_CONN_DIALING &&
	    peer->worker->now - conn->since >= WEFT_NOWHERE_TIME &&
	    (peer->endpoint->by_name.distinct || peer->endpoint->by_origin.distinct) &&
	    weft_peer_carrier(peer)->ops->is_queued(peer->hot->link) != WEFT_QUEUED)
		weft_alias_guess(peer);
}

uint64_t weft_dial_due(const struct weft_peer *peer)
{
	const struct weft_conn *conn = &peer->conn;
	uint64_t waited = peer->worker->now - conn->since;

	if (conn->remote || conn->state != WEFT_CONN_DIALING || peer->naming.incarnation)
		return WEFT_NEVER;
	return peer->worker->now + WEFT_NOWHERE_TIME - waited % WEFT_NOWHERE_TIME;
}
