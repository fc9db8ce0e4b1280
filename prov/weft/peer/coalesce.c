#include "peer/coalesce.h"

/* A send by itself is taken to cost at least this part of the burst gap. */
#define WEFT_BURST_GAP_SENDS 50
/* No cork that is shorter than this, or than the burst gap, counts as a loss. */
#define WEFT_CORK_FREE (2 * WEFT_US)
/* A burst of this many frames is corked even during a back-off. */
#define WEFT_BURST_LONG 256
#define WEFT_CORK_BACKOFF_MAX 1024

/* Calls that are closer than this are back to back. */
static uint64_t weft_coalesce_gap(const struct weft_peer *peer)
{
	return (peer->hot->link ? weft_peer_carrier(peer) : peer->transport)->limits.burst_gap;
}

static void weft_coalesce_cork(struct weft_peer *peer, enum weft_cork cork, uint64_t now)
{
	struct weft_worker *worker = peer->worker;

	peer->hot->coalescer.cork = (uint8_t)cork;
	peer->hot->coalescer.at = now;
	if (atomic_load_explicit(&worker->service.corked_since, memory_order_relaxed))
		return;
	atomic_store_explicit(&worker->service.corked_lately, true, memory_order_relaxed);
	/*
	 * The service thread clears watched before it reads corked_since, so either it sees this
	 * cork or we wake it.
	 */
	worker->service.corked_since = now;
	if (!worker->service.watched)
		weft_worker_wake(worker);
}

/* Returns whether the frame is corked. */
static bool weft_coalesce_join_burst(struct weft_peer *peer, bool more)
{
	struct weft_coalescer *coalescer = &peer->hot->coalescer;
	uint64_t now = weft_os_now();

	if (!more && now - coalescer->at >= weft_coalesce_gap(peer)) {
		coalescer->frames = 0;
		return false;
	}
	if (weft_list_empty(&coalescer->node))
		weft_list_append(&peer->worker->corked, &coalescer->node);
	if (++coalescer->frames < WEFT_BURST_LONG && coalescer->backoff && !more)
		return false;
	weft_coalesce_cork(peer, more ? WEFT_CORK_MORE : WEFT_CORK_BURST, now);
	return true;
}

void weft_coalesce_decide(struct weft_peer *peer, bool more)
{
	struct weft_coalescer *coalescer = &peer->hot->coalescer;
	struct weft_worker *worker = peer->worker;
	bool follows = coalescer->epoch == worker->epoch;

	coalescer->epoch = worker->epoch;
	if (follows)
		coalescer->lones = 0;
	if (weft_unlikely(coalescer->cork == WEFT_CORK_MORE)) {
		coalescer->frames++;
		if (more)
			return;
		coalescer->cork = WEFT_CORK_NONE;
	} else if ((follows || more) && worker->params.packing &&
		   weft_coalesce_join_burst(peer, more)) {
		return;
	}
	weft_output_flush(peer);
	coalescer->at = weft_os_now();
}

void weft_coalesce_flush_ripe(struct weft_peer *peer)
{
	const struct weft_list *node = &peer->hot->coalescer.node;
	struct weft_worker *worker = peer->worker;
	bool is_long = peer->hot->stream.open->size >= WEFT_PACKET_MIN;

	weft_output_flush(peer);
	/*
	 * If no other peer is corked, no frame is waiting now. Otherwise the service thread would
	 * take the lock from a sender of long packets, every WEFT_CORK_MAX.
	 */
	if (is_long && worker->corked.next == node && worker->corked.prev == node &&
	    atomic_load_explicit(&worker->service.corked_since, memory_order_relaxed))
		atomic_store_explicit(&worker->service.corked_since, weft_os_now(),
				      memory_order_relaxed);
}

/*
 * Flushes, and adjusts the back-off. A cork paid off if it lasted no longer than sending each frame
 * by itself would have taken.
 */
static void weft_coalesce_judge_cork(struct weft_peer *peer, uint64_t now)
{
	struct weft_coalescer *coalescer = &peer->hot->coalescer;
	uint64_t corked = now - weft_min(coalescer->at, now);
	uint64_t gap = weft_coalesce_gap(peer), allowed = weft_min(gap, WEFT_CORK_FREE);

	weft_output_flush(peer);
	if (corked > allowed)
		allowed += coalescer->frames * (weft_os_now() - now + gap / WEFT_BURST_GAP_SENDS);
	if (corked <= allowed) {
		coalescer->next_backoff -= weft_min(coalescer->frames, coalescer->next_backoff);
		return;
	}
	coalescer->next_backoff = weft_min(2 * coalescer->next_backoff + 2, WEFT_CORK_BACKOFF_MAX);
	coalescer->backoff = coalescer->next_backoff;
}

/* A burst went uncorked. If the poll is prompt, each send that a cork would have saved counts. */
static void weft_coalesce_judge_burst(struct weft_peer *peer, uint64_t now)
{
	struct weft_coalescer *coalescer = &peer->hot->coalescer;

	if (now - coalescer->at < weft_coalesce_gap(peer))
		coalescer->backoff -= weft_min(weft_max(coalescer->frames, 1), coalescer->backoff);
	else
		coalescer->backoff = coalescer->next_backoff;
}

void weft_coalesce_uncork(struct weft_worker *worker, bool by_timer)
{
	uint64_t now = weft_os_now();
	struct weft_list *node;

	atomic_store_explicit(&worker->service.corked_since, 0, memory_order_relaxed);
	while ((node = weft_list_pop(&worker->corked))) {
		struct weft_peer *peer = weft_owner(node, struct weft_hot, coalescer.node)->peer;
		struct weft_coalescer *coalescer = &peer->hot->coalescer;

		if (coalescer->cork && peer->hot->stream.open) {
			if (by_timer)
				weft_peer_rare_counters(peer)->timer_flushes++;
			weft_coalesce_judge_cork(peer, now);
		} else if (!coalescer->cork && coalescer->backoff) {
			weft_coalesce_judge_burst(peer, now);
		}
		coalescer->cork = WEFT_CORK_NONE;
		coalescer->frames = 0;
	}
}
