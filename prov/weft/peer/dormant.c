#include "peer/dormant.h"

#include "peer/side.h"
#include "peer/stats.h"

bool weft_dormant_is_possible(const struct weft_peer *peer)
{
	return peer->conn.rest == WEFT_REST_PARKED && !weft_peer_has_ops(peer) &&
	       !weft_stream_is_busy(&peer->hot->stream) && !peer->hot->hang_up_by;
}

bool weft_dormant_save(struct weft_peer *peer)
{
	struct weft_hot *hot = peer->hot;
	uint8_t packed[WEFT_STATS_PACKED_MAX];
	size_t size = peer->rare_counters ? weft_stats_pack(peer->rare_counters, packed) : 0;
	struct weft_dormant *dormant = weft_os_alloc(sizeof(*dormant) + size);

	if (!dormant)
		return false;
	weft_sides_close(peer, true);
	*dormant = (struct weft_dormant){ .stream = weft_stream_summarize(&hot->stream),
					  .packed_size = (uint32_t)size,
					  .terms = hot->terms,
					  .paths = hot->paths };
	memcpy(dormant->packed, packed, size);
	hot->paths = NULL;
	peer->dormant = dormant;
	weft_os_free(peer->rare_counters);
	peer->rare_counters = NULL;
	weft_history_shorten(&peer->history);
	return true;
}

static void weft_dormant_free(struct weft_peer *peer)
{
	struct weft_dormant *dormant = peer->dormant;

	weft_stats_unpack(weft_peer_rare_counters(peer), dormant->packed, dormant->packed_size);
	peer->dormant = NULL;
	weft_os_free(dormant);
}

void weft_dormant_restore(struct weft_peer *peer)
{
	weft_stream_resume(&peer->hot->stream, &peer->dormant->stream);
	peer->hot->terms = peer->dormant->terms;
	peer->hot->paths = peer->dormant->paths;
	weft_dormant_free(peer);
}

void weft_dormant_discard(struct weft_peer *peer)
{
	weft_os_free(peer->dormant->paths);
	weft_dormant_free(peer);
}
