#include "peer/park.h"

#include "peer/connect.h"
#include "peer/failover.h"
#include "peer/op.h"
#include "peer/output.h"
#include "peer/side.h"
#include "peer/trace.h"

/* A handshake is given up when no byte has moved for this long, or after so many such periods. */
#define WEFT_PARK_PERIOD (500 * WEFT_MS)
#define WEFT_PARK_PERIODS 60
/* More than the link probes and their answers in one period. */
#define WEFT_PARK_BYTES 512
/* What comes on a link that carries no frame: an acknowledgement, and the handshake. */
#define WEFT_CALL_BYTES (3 * WEFT_PACKET_HEADER)
#define WEFT_IDLE_CALLS_MAX 8

static bool weft_park_is_understood(const struct weft_peer *peer)
{
	return peer->hot->terms.features & WEFT_FEATURE_PARKING;
}

static void weft_park_enter(struct weft_peer *peer, unsigned bits)
{
	struct weft_hot *hot = peer->hot;

	if (!hot->parking) {
		weft_trace(peer, "parks link %#x", hot->link->id);
		peer->worker->domain->budget.closing += hot->slot != WEFT_SLOT_NONE;
		hot->park_by = peer->worker->now + WEFT_PARK_PERIOD;
		hot->park_periods = 0;
		hot->park_acked = false;
		hot->park_bytes = 0;
		hot->hanging_up = true;
	}
	hot->parking |= (uint8_t)(WEFT_PARKING | bits);
	weft_peer_ready(peer);
	weft_peer_check_soon(peer);
}

void weft_park_begin(struct weft_peer *peer, bool to_move)
{
	weft_park_enter(peer, to_move ? WEFT_PARKING_WE_MOVE : 0);
}

void weft_park_take(struct weft_peer *peer, unsigned flags)
{
	if (flags & WEFT_PACKET_HANG_UP)
		peer->hot->hanging_up = true;
	else if (weft_park_is_understood(peer) && !peer->transport->is_loopback)
		weft_park_enter(peer,
				WEFT_PARKING_HEARD |
					(flags & WEFT_PACKET_MOVE ? WEFT_PARKING_PEER_MOVES : 0));
}

void weft_park_forget(struct weft_peer *peer)
{
	peer->worker->domain->budget.closing -= peer->hot->slot != WEFT_SLOT_NONE;
	peer->hot->parking = 0;
}

/* Whether reads are in flight or unverified, or a transfer is yet to get its one read on this link.
 */
static bool weft_park_awaits_reads(const struct weft_peer *peer)
{
	const struct weft_chunk_sums *sums = weft_hot_sums(peer->hot);

	if (peer->hot->reading || weft_sides_are_reading(peer) || (sums && sums->used))
		return true;
	if (weft_park_stops_reads(peer->hot))
		return false;
	weft_list_each (node, &peer->hot->ops) {
		const struct weft_op *op = weft_owner(node, struct weft_op, member);

		if (op->role == WEFT_ROLE_SINK && op->lost)
			return true;
	}
	return false;
}

/* Version 1.0 only acknowledges the packet, and takes the close for a break. */
static void weft_park_send(struct weft_peer *peer)
{
	struct weft_hot *hot = peer->hot;
	unsigned flags = WEFT_PACKET_PARK;

	if (hot->parking & WEFT_PARKING_WE_MOVE)
		flags |= WEFT_PACKET_MOVE;
	if (!weft_park_is_understood(peer))
		flags = WEFT_PACKET_HANG_UP | WEFT_PACKET_ACK_NOW;
	if (!weft_output_signal(peer, flags))
		return;
	weft_fsm_note_question(&peer->conn);
	hot->parking |= WEFT_PARKING_SENT;
	if (!(hot->parking & WEFT_PARKING_HEARD))
		hot->parking |= WEFT_PARKING_CLOSES;
	if (!weft_park_is_understood(peer))
		weft_peer_block(peer, WEFT_AWAITS_ACK | WEFT_AWAITS_TIMER);
}

static void weft_park_finish(struct weft_peer *peer)
{
	struct weft_terms *terms = &peer->hot->terms;
	unsigned parking = peer->hot->parking;
	uint64_t now = peer->worker->now, earliest = now;

	/* Let the peer's dial come first, or ours would take the old path. */
	if (parking & WEFT_PARKING_PEER_MOVES && !(parking & WEFT_PARKING_WE_MOVE))
		earliest += weft_paths_tick(peer);
	if (!(parking & (WEFT_PARKING_WE_MOVE | WEFT_PARKING_PEER_MOVES)))
		weft_peer_rare_counters(peer)->parks++;
	weft_failover_note_park(peer);
	terms->has_parked = true;
	terms->idle_calls = peer->hot->link->bytes_received > WEFT_CALL_BYTES
				    ? 0
				    : weft_min(terms->idle_calls + 1, WEFT_IDLE_CALLS_MAX);
	if (!terms->dialable && weft_park_is_understood(peer))
		terms->call_by = now + weft_fsm_call_time(&peer->worker->params);
	weft_connect_tear_down(
		peer, weft_fsm_park(&peer->conn, now, earliest, parking & WEFT_PARKING_WE_MOVE));
	/* The timer gives the hot part back. */
	weft_peer_check_soon(peer);
}

void weft_park_step(struct weft_peer *peer)
{
	struct weft_hot *hot = peer->hot;

	if (!(hot->parking & WEFT_PARKING_SENT)) {
		if (!weft_park_awaits_reads(peer)) {
			weft_park_send(peer);
			return;
		}
		weft_peer_block(peer, WEFT_AWAITS_READ | WEFT_AWAITS_OP);
		/* If the reads stall and the link is closed after all, the peer knows why. */
		if (!(hot->parking & (WEFT_PARKING_HEARD | WEFT_PARKING_WARNED)) &&
		    weft_output_signal(peer, WEFT_PACKET_PARK | WEFT_PACKET_HANG_UP))
			hot->parking |= WEFT_PARKING_WARNED;
		return;
	}
	if (!weft_park_is_understood(peer) && peer->conn.link_probes) {
		weft_peer_block(peer, WEFT_AWAITS_TIMER);
		return;
	}
	if (!(hot->parking & WEFT_PARKING_CLOSES) ||
	    (weft_park_is_understood(peer) && !(hot->parking & WEFT_PARKING_HEARD)))
		return;
	/* What came with the answer is acknowledged too, or the peer would dial just to ask. */
	if (hot->stream.ack_sent != hot->stream.expected && !hot->park_acked)
		hot->park_acked = weft_output_signal(peer, 0);
	if (hot->park_acked && hot->link->sends && !hot->stream.oldest) {
		weft_peer_block(peer, WEFT_AWAITS_TIMER);
		return;
	}
	hot->link->drained = !hot->park_acked;
	weft_park_finish(peer);
	weft_connect_review(peer);
}

void weft_park_expire(struct weft_peer *peer)
{
	struct weft_hot *hot = peer->hot;
	struct weft_link_activity activity = weft_peer_carrier(peer)->ops->sample(hot->link);
	uint32_t bytes =
		(uint32_t)(activity.delivered + activity.received + hot->link->bytes_received);

	if (bytes - hot->park_bytes >= WEFT_PARK_BYTES && ++hot->park_periods < WEFT_PARK_PERIODS) {
		hot->park_bytes = bytes;
		hot->park_by = peer->worker->now + WEFT_PARK_PERIOD;
	} else if (weft_connect_is_pending(peer)) {
		/* The peer's silence must go on counting. */
		weft_failover_note_park(peer);
		weft_connect_drop(peer);
	} else {
		weft_park_finish(peer);
	}
}

bool weft_park_take_end(struct weft_peer *peer, int cause)
{
	if (peer->conn.state != WEFT_CONN_UP || !(peer->hot->parking & WEFT_PARKING_HEARD) ||
	    FI_WEFT_CAUSE(cause) != FI_WEFT_BROKEN)
		return false;
	weft_park_finish(peer);
	return true;
}
