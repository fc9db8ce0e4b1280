#include "peer/side.h"

#include "peer/admission.h"
#include "peer/connect.h"
#include "peer/integrity.h"
#include "peer/op.h"
#include "peer/output.h"
#include "peer/stats.h"
#include "peer/trace.h"

/* The wait after the peer has turned a side dial down. */
#define WEFT_SIDE_RETRY WEFT_SECOND
/* The wait between the probes of a path that answers, which is short enough to see it flap. */
#define WEFT_PROBE_GAP (250 * WEFT_MS)
/* The waits between a silent path's dials are an eighth of its silence, and at most these. */
#define WEFT_SEARCH_GAP_MAX (2 * WEFT_SECOND)
#define WEFT_FAILED_GAP_MAX (30 * WEFT_SECOND)

static void weft_side_enter(struct weft_peer *peer, struct weft_path *path,
			    enum weft_side_state state)
{
	path->state = state;
	path->since = path->used_at = peer->worker->now;
}

/* Has the chunks that the rail's link was reading read again. */
static void weft_side_requeue(struct weft_peer *peer, unsigned rail)
{
	weft_list_each (node, &peer->hot->ops) {
		struct weft_op *op = weft_owner(node, struct weft_op, member);

		if (op->role == WEFT_ROLE_SINK && op->stripe &&
		    weft_chunk_table_lose_link(&op->stripe->chunks, rail) && !op->sink.asking)
			weft_op_schedule(op, WEFT_PENDING_READS, op->step);
	}
}

static enum weft_blocker weft_side_drop_step(struct weft_op *op)
{
	const struct weft_frame frame = { .type = WEFT_FRAME_DROP, .link = op->remote };

	return weft_output_last_frame(op, &frame);
}

/*
 * On a dead rail the peer does not see the close, and its core may be in the middle of a reply. It
 * must close its end before a DONE gives that memory back, so it is told on the main link.
 */
static void weft_side_announce_drop(struct weft_peer *peer, const struct weft_link *link)
{
	struct weft_op *op = weft_op_open(peer);

	if (!op)
		return;
	op->remote = link->remote_id;
	weft_op_schedule(op, WEFT_PENDING_ANSWERS, weft_side_drop_step);
}

int weft_side_take_drop(struct weft_peer *peer, const struct weft_frame *frame)
{
	if (!peer->hot->paths)
		return 0;
	weft_each_path (path, peer) {
		if (path->link && path->link->id == frame->link)
			weft_side_close(peer, path);
	}
	return 0;
}

void weft_side_close(struct weft_peer *peer, struct weft_path *path)
{
	struct weft_chunk_sums *sums = weft_hot_sums(peer->hot);
	bool is_unverified = sums && weft_chunk_sums_forget_link(sums, weft_path_rail(peer, path));

	if (path->reading && peer->conn.state == WEFT_CONN_UP)
		weft_side_announce_drop(peer, path->link);
	if (path->link) {
		weft_trace(peer, "closes extra link %#x", path->link->id);
		weft_stats_retire_link(peer, path->link);
		weft_handshake_close_link(path->link);
	}
	if (path->reading || is_unverified)
		weft_side_requeue(peer, weft_path_rail(peer, path));
	if (path->state == WEFT_SIDE_UP)
		weft_peer_wake(peer, WEFT_AWAITS_READ);
	weft_admission_put(peer->worker, path->slot);
	path->link = NULL;
	path->state = WEFT_SIDE_NONE;
	path->slot = WEFT_SLOT_NONE;
	path->reading = 0;
}

bool weft_sides_close(struct weft_peer *peer, bool probes_too)
{
	bool any = false;

	if (!peer->hot->paths)
		return false;
	weft_each_path (path, peer) {
		if (path->state == WEFT_SIDE_NONE ||
		    (path->state == WEFT_SIDE_PROBING && !probes_too))
			continue;
		weft_side_close(peer, path);
		any = true;
	}
	return any;
}

bool weft_sides_are_reading(const struct weft_peer *peer)
{
	size_t reading = 0;

	if (peer->hot->paths) {
		weft_each_path (path, peer)
			reading += path->reading;
	}
	return reading;
}

/* A dial has ended without an answer from the peer. */
static void weft_side_miss(struct weft_peer *peer, struct weft_path *path)
{
	uint64_t now = peer->worker->now, began = peer->hot->paths->search.began_at, gap = 0;

	weft_side_close(peer, path);
	path->misses++;
	if (began)
		gap = weft_min((now - began) / 8, WEFT_SEARCH_GAP_MAX);
	else if (path->failed)
		gap = weft_min((now - path->changed_at) / 8, WEFT_FAILED_GAP_MAX);
	path->dial_at = now + weft_max(gap, weft_paths_tick(peer));
	if (path->target != path->partner)
		return;
	path->good_since = 0;
	if (!path->failed && !path->doubted_at)
		path->doubted_at = now;
}

bool weft_side_dial(struct weft_peer *peer, struct weft_pair pair, enum weft_side_state state)
{
	struct weft_listener *from = peer->endpoint->rails[pair.local].listener;
	enum weft_slot slot = state == WEFT_SIDE_PROBING ? WEFT_SLOT_PROBE : WEFT_SLOT_SIDE;
	struct weft_path *path = &peer->hot->paths->paths[pair.local];
	char text[WEFT_ADDR_TEXT];
	struct weft_hello hello;
	int cause;

	path->dial_at = peer->worker->now + weft_paths_tick(peer);
	if (!weft_admission_take(peer->worker, slot))
		return false;
	path->slot = slot;
	path->target = pair.remote;
	weft_side_enter(peer, path, state);
	weft_connect_introduce(peer, WEFT_HELLO_DIAL, &hello);
	hello.dialed = weft_hello_digest(peer->conn.remote ? &peer->naming.name : &peer->route);
	if (state == WEFT_SIDE_PROBING) {
		/* Nobody has this name, and even one that did would not know this session. */
		hello.dialed ^= 1;
		hello.expected = ~hello.expected;
	} else {
		hello.kind = WEFT_HELLO_SIDE_DIAL;
		hello.generation = peer->hot->link->remote_id;
	}
	weft_trace(peer, "dials %s over %s, %s",
		   weft_addr_text(weft_paths_address(peer, pair), text), from->transport->interface,
		   state == WEFT_SIDE_PROBING ? "to probe the path" : "for a side link");
	cause = weft_handshake_dial(from->transport, from, weft_paths_address(peer, pair), &hello,
				    peer, &path->link);
	if (weft_cause_is_limit(cause))
		weft_side_close(peer, path);
	else if (cause)
		weft_side_miss(peer, path);
	return true;
}

/* Whether the rail's present link stays, against a side dial of the peer's. */
static bool weft_side_is_kept(const struct weft_peer *peer, const struct weft_path *path,
			      const struct weft_hello *hello)
{
	/* A young link has most likely won against this very dial. An old one has been lost. */
	if (path->state == WEFT_SIDE_UP)
		return peer->worker->now - path->since < WEFT_SIDE_RETRY;
	return path->state == WEFT_SIDE_DIALING &&
	       !weft_fsm_yields(&peer->endpoint->name, peer->endpoint->session, hello);
}

enum weft_rejection weft_side_accept(struct weft_peer *peer, const struct weft_connreq *connreq,
				     const struct weft_hello *hello)
{
	struct weft_transport *transport = connreq->listener->transport;
	uint8_t rail = weft_endpoint_rail_of(peer->endpoint, transport);
	struct weft_hello answer;
	struct weft_path *path;

	if (peer->conn.state != WEFT_CONN_UP || !peer->hot->paths || weft_peer_is_local(peer) ||
	    transport == peer->worker->local || hello->session != peer->conn.remote ||
	    hello->expected != peer->conn.local || hello->generation != peer->hot->link->id)
		return WEFT_REJECT_BUSY;
	path = &peer->hot->paths->paths[rail];
	if (weft_side_is_kept(peer, path, hello))
		return WEFT_REJECT_CROSSED;
	weft_side_close(peer, path);
	if (!weft_admission_take(peer->worker, WEFT_SLOT_SIDE))
		return WEFT_REJECT_BUSY;
	path->slot = WEFT_SLOT_SIDE;
	path->target = weft_paths_find_remote(peer, rail, connreq->origin);
	weft_side_enter(peer, path, WEFT_SIDE_ACCEPTING);
	weft_connect_introduce(peer, WEFT_HELLO_ACCEPT, &answer);
	answer.seal = connreq->reject->seal;
	if (transport->ops->accept(connreq, &answer, peer, &path->link)) {
		weft_side_close(peer, path);
		return WEFT_REJECT_BUSY;
	}
	path->link->remote_id = hello->link;
	weft_peer_check_soon(peer);
	return WEFT_REJECT_NONE;
}

static void weft_side_establish(struct weft_peer *peer, struct weft_path *path, uint32_t remote_id)
{
	weft_trace(peer, "side link %#x is up", path->link->id);
	weft_integrity_take_link(peer, path->link);
	path->link->transport->ops->establish(path->link, remote_id);
	weft_side_enter(peer, path, WEFT_SIDE_UP);
	path->flight = (struct weft_flight){ .round_trip = peer->hot->terms.round_trip };
	peer->hot->paths->side_epoch++;
	weft_paths_note_answer(peer, weft_path_link_pair(peer, path));
}

/*
 * Whether a dial's outcome is a reason to use its path. From our name to the peer's address, a
 * refusal or a stranger's answer is one too: the main link's dial will draw the conclusion.
 */
static bool weft_side_has_news(const struct weft_path *path, struct weft_pair pair, int cause,
			       bool is_hello)
{
	return !pair.local && !pair.remote &&
	       (is_hello || (!path->failed && weft_cause_is_refusal(cause)));
}

/* The network retransmits a dial, so a late answer shows an outage. Probation then starts anew. */
static void weft_side_time_answer(struct weft_peer *peer, struct weft_path *path)
{
	uint64_t took = peer->worker->now - path->since + 1;

	if (!path->probe_time || took < path->probe_time)
		path->probe_time = took;
	else if (took > 4 * path->probe_time + 2 * weft_paths_tick(peer))
		path->good_since = 0;
}

static void weft_side_take_answer(struct weft_peer *peer, struct weft_path *path,
				  const struct weft_dial_outcome *outcome)
{
	int cause = outcome->cause;
	struct weft_pair pair = weft_path_link_pair(peer, path);
	struct weft_hello answer;
	bool is_hello =
		weft_hello_decode(&answer, outcome->hello, outcome->size) == WEFT_HELLO_VALID;
	bool is_peer = is_hello && weft_paths_is_from_peer(peer, pair, &answer);
	bool is_damaged = FI_WEFT_CAUSE(cause) == FI_WEFT_CORRUPT;

	/* Even a damaged answer shows a search that the path is better than a dead one. */
	if (is_peer || is_damaged || weft_side_has_news(path, pair, cause, is_hello))
		path->answered |= 1U << pair.remote;
	if (is_damaged) {
		weft_side_fail(peer, path, cause);
	} else if (!is_peer) {
		if (weft_cause_is_limit(cause) || FI_WEFT_CORE_ERROR(cause) == EBUSY ||
		    weft_paths_was_hung_up_on(peer, pair, cause))
			weft_side_close(peer, path);
		else
			weft_side_miss(peer, path);
	} else if (outcome->connected && path->state == WEFT_SIDE_DIALING &&
		   answer.kind == WEFT_HELLO_ACCEPT) {
		weft_side_establish(peer, path, answer.link);
	} else {
		weft_side_time_answer(peer, path);
		weft_paths_note_answer(peer, pair);
		path->dial_at =
			peer->worker->now +
			(path->state == WEFT_SIDE_PROBING ? WEFT_PROBE_GAP : WEFT_SIDE_RETRY);
		weft_side_close(peer, path);
	}
}

void weft_side_fail(struct weft_peer *peer, struct weft_path *path, int cause)
{
	path->dial_at = peer->worker->now + weft_paths_tick(peer);
	if (FI_WEFT_CAUSE(cause) == FI_WEFT_CORRUPT)
		weft_integrity_note_mismatch(peer, path, cause);
	weft_side_close(peer, path);
}

void weft_side_take_event(struct weft_link *link, struct weft_dial_outcome *outcome)
{
	struct weft_peer *peer = link->owner;
	struct weft_path *path =
		&peer->hot->paths->paths[weft_endpoint_rail_of(peer->endpoint, link->transport)];

	weft_assert(path->link == link);
	weft_peer_check_soon(peer);
	if (path->state == WEFT_SIDE_PROBING || path->state == WEFT_SIDE_DIALING) {
		if (!weft_handshake_take_outcome(&path->link, outcome))
			return;
		weft_side_take_answer(peer, path, outcome);
	} else if (outcome->connected) {
		weft_side_establish(peer, path, link->remote_id);
	} else {
		/* The peer may have closed it on purpose. If not, the next dial will show. */
		weft_side_fail(peer, path, outcome->cause);
	}
}

void weft_side_time_out(struct weft_peer *peer, struct weft_path *path)
{
	if (path->state == WEFT_SIDE_ACCEPTING)
		weft_side_close(peer, path);
	else
		weft_side_miss(peer, path);
}
