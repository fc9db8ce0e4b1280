#include "peer/accept.h"

#include "peer/admission.h"
#include "peer/connect.h"
#include "peer/dial.h"
#include "peer/handshake.h"
#include "peer/identity.h"
#include "peer/integrity.h"
#include "peer/newcomer.h"
#include "peer/session.h"
#include "peer/side.h"
#include "peer/trace.h"
#include "peer/warning.h"

static enum weft_rejection weft_accept_turn_away(struct weft_endpoint *endpoint,
						 const struct weft_addr *origin,
						 enum weft_hello_verdict verdict)
{
	char name[WEFT_ADDR_TEXT] = "an unknown address";

	if (origin)
		weft_addr_text(origin, name);
	if (verdict == WEFT_HELLO_RXM)
		weft_warn_real_rxm(endpoint->worker, name);
	else if (weft_log_limit_allows(&endpoint->worker->strangers, endpoint->worker->now))
		weft_warn(FI_LOG_EP_CTRL, "refused a connection from %s: %s\n", name,
			  weft_hello_verdict_words(verdict));
	if (verdict == WEFT_HELLO_DAMAGED)
		return WEFT_REJECT_DAMAGED;
	/* It may be a plain dial that was damaged. A real stranger reads no reason. */
	return endpoint->worker->params.checksum ? WEFT_REJECT_UNCHECKED : WEFT_REJECT_VERSION;
}

/*
 * Finds the peer for an unknown endpoint that resumes a session: it accepted our dial, but its
 * answer was lost.
 */
static struct weft_peer *weft_accept_find_dialer(const struct weft_endpoint *endpoint,
						 const struct weft_hello *hello)
{
	struct weft_peer *peer = weft_endpoint_find_peer(endpoint, &hello->name);

	if (!peer || peer->holder != peer || peer->conn.local != hello->expected)
		return NULL;
	/* Only our dial to that address can have told the endpoint our session id. */
	peer->naming.proven = true;
	return peer;
}

static enum weft_rejection weft_accept_open_link(struct weft_peer *peer,
						 const struct weft_connreq *connreq,
						 const struct weft_hello *hello)
{
	enum weft_rejection rejection = WEFT_REJECT_BUSY;
	struct weft_hello answer;
	int cause;

	weft_identity_adopt(peer, hello);
	if (!hello->expected && !weft_stream_has_started(&peer->hot->stream))
		weft_session_renumber(peer);
	weft_session_take_hello(peer, hello);

	weft_paths_take_dial(peer, connreq, hello);
	weft_connect_introduce(peer, WEFT_HELLO_ACCEPT, &answer);
	answer.seal = connreq->reject->seal;
	weft_stream_note_hello_sent(&peer->hot->stream, answer.credit);
	cause = connreq->listener->transport->ops->accept(connreq, &answer, peer, &peer->hot->link);
	if (!cause) {
		weft_trace(peer, "accepts its dial as link %#x", peer->hot->link->id);
		peer->hot->link->remote_id = hello->link;
		peer->counters.accepts++;
		return WEFT_REJECT_NONE;
	}

	if (connreq->listener == peer->endpoint->local_listener &&
	    !weft_dial_retries_local(peer, cause))
		rejection = WEFT_REJECT_TRANSPORT;
	weft_connect_fail(peer, cause);
	return rejection;
}

/*
 * Whether the incoming dial wins if it has crossed ours. One that flees a path beats one that does
 * not, which may be on that very path: the break can be all that its sender has heard of.
 */
static bool weft_accept_yields(const struct weft_peer *peer, const struct weft_hello *hello)
{
	bool we_flee = peer->hot->paths && peer->hot->paths->fled;
	bool it_flees = hello->features & WEFT_HELLO_FAILOVER;

	if (peer->naming.probing_address)
		return true;
	/* Version 1.0 compares only the names. */
	if (we_flee != it_flees && hello->features & WEFT_FEATURE_PARKING)
		return it_flees;
	return weft_fsm_yields(&peer->endpoint->name, peer->endpoint->session, hello);
}

static enum weft_rejection weft_accept_lack_room(struct weft_peer *peer,
						 const struct weft_hello *hello)
{
	/* We may have work for the peer too, and no way to dial it. */
	if (hello->session == peer->conn.remote)
		weft_fsm_note_no_room(&peer->conn, peer->worker->now);
	/* Version 1.0 would take "busy" for a refusal, and give us up in seconds. */
	return hello->features & WEFT_FEATURE_PARKING ? WEFT_REJECT_FULL : WEFT_REJECT_CROSSED;
}

/*
 * Has the state machine judge a dial from this peer, crossed or not, and carries the verdict out.
 */
static enum weft_rejection weft_accept_judge(struct weft_peer *peer,
					     const struct weft_connreq *connreq,
					     const struct weft_hello *hello)
{
	struct weft_conn_input input;
	enum weft_conn_state was = peer->conn.state;
	bool yields = weft_accept_yields(peer, hello);
	enum weft_slot slot = WEFT_SLOT_NONE;
	struct weft_verdict verdict;

	if (!peer->hot->slot) {
		if (!weft_admission_take(peer->worker, WEFT_SLOT_ACCEPT))
			return weft_accept_lack_room(peer, hello);
		slot = WEFT_SLOT_ACCEPT;
	}
	if (!weft_peer_warm(peer)) {
		weft_admission_put(peer->worker, slot);
		return WEFT_REJECT_BUSY;
	}
	weft_connect_describe(peer, &input);
	verdict = weft_fsm_request(&peer->conn, &input, hello, yields);
	if (verdict.actions & WEFT_DO_CLOSE && was == WEFT_CONN_UP)
		weft_connect_note_loss(peer, was, FI_WEFT_BROKEN);
	/* The new link takes the slot of one that it replaces. */
	if (verdict.actions & WEFT_DO_ACCEPT)
		slot |= weft_connect_replace_link(peer);
	weft_connect_tear_down(peer, verdict);
	if (verdict.actions & WEFT_DO_ACCEPT) {
		weft_admission_seat(peer, slot);
		verdict.rejection = weft_accept_open_link(peer, connreq, hello);
	} else {
		weft_admission_put(peer->worker, slot);
		weft_peer_check_soon(peer);
	}
	weft_connect_set_timer(peer);
	return verdict.rejection;
}

/* Where a dial came from. One from the second rail in an inserted name is as good as from there. */
static const struct weft_addr *weft_accept_origin(const struct weft_endpoint *endpoint,
						  const struct weft_connreq *connreq,
						  const struct weft_hello *hello)
{
	const struct weft_av_entry *entry;
	struct weft_rail_addr second;

	if (!connreq->origin || weft_addr_same_host(connreq->origin, &hello->name))
		return connreq->origin ? connreq->origin : &hello->name;
	entry = weft_endpoint_av_entry(endpoint, &hello->name);
	return weft_av_second_rail(entry, &second) &&
			       weft_addr_same_host(connreq->origin, &second.addr)
		       ? &hello->name
		       : connreq->origin;
}

/* A checked side dial has its CRC in that field. Its session shows whom it is for. */
static bool weft_accept_is_misdialed(const struct weft_endpoint *endpoint,
				     const struct weft_hello *hello)
{
	return hello->dialed != weft_hello_digest(&endpoint->name) &&
	       !(hello->is_checked && hello->kind == WEFT_HELLO_SIDE_DIAL);
}

static enum weft_rejection weft_accept_admit(struct weft_endpoint *endpoint,
					     const struct weft_connreq *connreq,
					     const struct weft_hello *hello)
{
	enum weft_rejection rejection = hello->expected ? WEFT_REJECT_UNKNOWN : WEFT_REJECT_BUSY;
	const struct weft_addr *origin = weft_accept_origin(endpoint, connreq, hello);
	struct weft_peer *peer;

	/* A dial from ourselves went to a second address of ours; the rejection reveals that. */
	if (weft_accept_is_misdialed(endpoint, hello) || weft_identity_is_own(endpoint, hello))
		return WEFT_REJECT_ALIAS;
	/* An older version's dial to itself, from a predecessor at our address. */
	if (hello->kind == WEFT_HELLO_SELF_DIAL)
		return WEFT_REJECT_BUSY;
	peer = weft_identity_find(endpoint, hello, NULL);
	if (weft_integrity_refuses(endpoint, peer, hello))
		return WEFT_REJECT_UNCHECKED;
	if (hello->kind == WEFT_HELLO_SIDE_DIAL)
		return peer ? weft_side_accept(peer, connreq, hello) : WEFT_REJECT_UNKNOWN;
	if (!peer)
		peer = hello->expected ? weft_accept_find_dialer(endpoint, hello)
				       : weft_newcomer_place(endpoint, hello, origin, &rejection);
	/* No dial from outside may replace our link to ourselves. */
	if (!peer || peer->transport != endpoint->worker->network)
		return rejection;
	if (!hello->expected && weft_fate_is_stale(&peer->fate, hello->session))
		return WEFT_REJECT_CROSSED;
	if (peer->avoids_local && connreq->listener == endpoint->local_listener)
		return WEFT_REJECT_TRANSPORT;
	return weft_accept_judge(peer, connreq, hello);
}

enum weft_rejection weft_accept_take_dial(struct weft_endpoint *endpoint,
					  const struct weft_connreq *connreq)
{
	char name[WEFT_ADDR_TEXT];
	enum weft_rejection rejection;
	struct weft_hello hello;
	enum weft_hello_verdict verdict =
		weft_hello_decode(&hello, connreq->hello, connreq->hello_size);

	/* With a key it may be a stranger's, which must not count against the rail. */
	if (verdict == WEFT_HELLO_DAMAGED && !endpoint->worker->domain->key.is_set) {
		weft_integrity_note_damaged_dial(endpoint, connreq);
		return WEFT_REJECT_DAMAGED;
	}
	if (weft_hello_is_decoded(verdict) && !weft_hello_is_request(&hello))
		verdict = WEFT_HELLO_MALFORMED;
	if (!weft_hello_is_decoded(verdict))
		return weft_accept_turn_away(endpoint, connreq->origin, verdict);
	rejection = weft_handshake_screen(endpoint, connreq, &hello, verdict);
	if (rejection)
		return rejection;
	rejection = weft_accept_admit(endpoint, connreq, &hello);
	if (rejection)
		weft_trace_at(endpoint, NULL, "rejects a dial of %s, for reason %d",
			      weft_addr_text(&hello.name, name), rejection);
	return rejection;
}

void weft_accept_take_connected(struct weft_peer *peer)
{
	weft_connect_established(peer, NULL);
}
