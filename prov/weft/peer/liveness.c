#include "peer/liveness.h"

#include "peer/connect.h"

#define WEFT_SAMPLE_MAX WEFT_SECOND
/* More than the bytes of the link probes and acknowledgements that come between two samples. */
#define WEFT_SAMPLE_BYTES 1024

static uint64_t weft_liveness_interval(const struct weft_peer *peer)
{
	uint64_t heartbeat = weft_fsm_heartbeat(&peer->worker->params);

	return weft_max(weft_min(heartbeat / 2, WEFT_SAMPLE_MAX), WEFT_MS);
}

uint64_t weft_liveness_due(const struct weft_peer *peer)
{
	uint64_t last = weft_max(peer->conn.heard, peer->conn.since);

	if (peer->conn.state != WEFT_CONN_UP ||
	    (!peer->hot->stream.oldest && !peer->hot->reading) ||
	    peer->conn.need != WEFT_NEED_PENDING)
		return WEFT_NEVER;
	return weft_max(last, peer->hot->liveness ? peer->hot->liveness->sampled_at : 0) +
	       weft_liveness_interval(peer);
}

static struct weft_link_activity weft_liveness_sample(const struct weft_peer *peer)
{
	const struct fi_weft_counters *rare = peer->rare_counters;
	struct weft_link_activity activity = weft_peer_carrier(peer)->ops->sample(peer->hot->link);

	/* Without byte counts from a socket, count the payload of whole frames. */
	if (!activity.connected)
		activity.received = peer->counters.eager_received_bytes +
				    (rare ? rare->copied_bytes + rare->rma_served_bytes : 0);
	return activity;
}

/*
 * Whether bytes have moved since the last sample. Sent bytes count only if there was a backlog,
 * since a stopped peer's host acknowledges new bytes too, but at once. Received bytes count if we
 * are reading, or if all of ours have arrived and the acknowledgement may be queued behind them.
 */
static bool weft_liveness_moves(const struct weft_peer *peer, const struct weft_link_activity *now)
{
	const struct weft_link_activity *before = &peer->hot->liveness->activity;

	return (before->backlog && now->delivered > before->delivered) ||
	       ((peer->hot->reading || !now->backlog) &&
		now->received >= before->received + WEFT_SAMPLE_BYTES);
}

/*
 * The tcp cores reply to a read before they take a later packet. So if such a packet is
 * acknowledged while the read is outstanding, the reply was dropped.
 */
static bool weft_liveness_has_lost_read(const struct weft_peer *peer)
{
	return peer->hot->reading && weft_peer_carrier(peer)->unreliable_reads &&
	       weft_stream_is_acked(&peer->hot->stream, peer->hot->bulk->read_before);
}

/* Bytes came but no packet did: the core took the answer to our PING for part of a read's reply. */
static bool weft_liveness_has_short_read(const struct weft_peer *peer,
					 const struct weft_link_activity *now)
{
	return peer->hot->reading && now->connected && peer->conn.link_probes &&
	       now->received > peer->hot->liveness->activity.received;
}

/* Reads have stalled. The answer to a PING will show whether their replies are still to come. */
static void weft_liveness_ask(struct weft_peer *peer)
{
	peer->hot->liveness->asked = true;
	weft_fsm_note_question(&peer->conn);
	if (!peer->hot->stream.oldest)
		weft_connect_ping(peer);
}

/* Takes a sample, and returns whether a read is lost. Without memory, the next review retries. */
static bool weft_liveness_resample(struct weft_peer *peer)
{
	struct weft_liveness *liveness =
		peer->hot->liveness ? peer->hot->liveness : weft_os_zalloc(sizeof(*liveness));
	struct weft_link_activity activity = weft_liveness_sample(peer);
	bool follows, asked, lost = false;

	if (!liveness)
		return false;
	peer->hot->liveness = liveness;
	follows = liveness->sampled_at && liveness->sampled_at >= peer->conn.heard;
	asked = follows && liveness->asked;
	liveness->asked = false;
	if (follows && weft_liveness_moves(peer, &activity)) {
		weft_fsm_heard(&peer->conn, peer->worker->now);
	} else if (peer->hot->reading && weft_peer_carrier(peer)->unreliable_reads) {
		lost = asked && weft_liveness_has_short_read(peer, &activity);
		weft_liveness_ask(peer);
	}
	liveness->sampled_at = peer->worker->now;
	liveness->activity = activity;
	return lost;
}

void weft_liveness_review(struct weft_peer *peer)
{
	if (weft_liveness_has_lost_read(peer) ||
	    (peer->worker->now >= weft_liveness_due(peer) && weft_liveness_resample(peer)))
		weft_connect_fail(peer, weft_cause_make(FI_WEFT_BROKEN, 0, EFAULT));
}
