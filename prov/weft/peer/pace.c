#include "peer/pace.h"

/* Calls that are closer than this are back to back. */
#define WEFT_BURST_GAP (50 * WEFT_US)
/* A burst this long is worth packing whatever follows it. */
#define WEFT_BURST_LONG 256
#define WEFT_PENALTY_MAX 1024

static void weft_pace_hold(struct weft_peer *peer, enum weft_hold hold, uint64_t now)
{
	struct weft_hub *hub = peer->hub;

	peer->pace.hold = hold;
	peer->pace.at = now;
	if (atomic_load_explicit(&hub->held_since, memory_order_relaxed))
		return;
	atomic_store_explicit(&hub->held_lately, true, memory_order_relaxed);
	/* The thread clears watched before it looks at held_since, so one of us sees the other. */
	hub->held_since = now;
	hub->alarm |= !hub->watched;
}

/* Returns whether the frame is held. */
static bool weft_pace_join_burst(struct weft_peer *peer, bool more)
{
	struct weft_pace *pace = &peer->pace;
	uint64_t now = weft_os_now();

	if (!more && now - pace->at >= WEFT_BURST_GAP) {
		pace->frames = 0;
		return false;
	}
	if (weft_list_empty(&pace->node))
		weft_list_append(&peer->hub->held, &pace->node);
	if (++pace->frames < WEFT_BURST_LONG && pace->doubt && !more)
		return false;
	weft_pace_hold(peer, more ? WEFT_HOLD_MORE : WEFT_HOLD_BURST, now);
	return true;
}

void weft_pace_decide(struct weft_peer *peer, bool more)
{
	struct weft_pace *pace = &peer->pace;
	struct weft_hub *hub = peer->hub;
	bool follows = pace->epoch == hub->epoch;

	pace->epoch = hub->epoch;
	if (weft_unlikely(pace->hold == WEFT_HOLD_MORE)) {
		pace->frames++;
		if (more)
			return;
		pace->hold = WEFT_HOLD_NONE;
	} else if ((follows || more) && hub->params.packing && weft_pace_join_burst(peer, more)) {
		return;
	}
	weft_stream_flush(peer);
	pace->at = weft_os_now();
}

/* A hold was worth it if it took no longer than sending each frame by itself would have. */
static void weft_pace_judge_hold(struct weft_peer *peer, uint64_t now)
{
	struct weft_pace *pace = &peer->pace;
	uint64_t held = now - weft_min(pace->at, now), allowed = WEFT_BURST_GAP;

	weft_stream_flush(peer);
	if (held > allowed)
		allowed += pace->frames * (weft_os_now() - now + WEFT_US);
	if (held <= allowed) {
		pace->penalty -= pace->penalty > 0;
		return;
	}
	pace->penalty = weft_min(2 * pace->penalty + 2, WEFT_PENALTY_MAX);
	pace->doubt = pace->penalty;
}

void weft_pace_release(struct weft_hub *hub, bool by_timer)
{
	uint64_t now = weft_os_now();
	struct weft_list *node;

	atomic_store_explicit(&hub->held_since, 0, memory_order_relaxed);
	while ((node = weft_list_pop(&hub->held))) {
		struct weft_peer *peer = weft_owner(node, struct weft_peer, pace.node);
		struct weft_pace *pace = &peer->pace;

		if (pace->hold && peer->stream.open) {
			if (by_timer)
				weft_peer_rare_counters(peer)->timer_flushes++;
			weft_pace_judge_hold(peer, now);
		} else if (!pace->hold && pace->doubt) {
			pace->doubt =
				now - pace->at < WEFT_BURST_GAP ? pace->doubt - 1 : pace->penalty;
		}
		pace->hold = WEFT_HOLD_NONE;
		pace->frames = 0;
	}
}
