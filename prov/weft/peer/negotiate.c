#include "peer/negotiate.h"

#include "peer/dial.h"
#include "peer/identity.h"
#include "peer/integrity.h"
#include "peer/output.h"
#include "peer/paths.h"

_Static_assert(WEFT_FEATURES <= UINT16_MAX, "struct weft_terms holds every feature bit");

void weft_negotiate_take_hello(struct weft_peer *peer, const struct weft_hello *hello)
{
	const struct weft_transport_limits *limits = &peer->transport->limits;
	struct weft_stream *stream = &peer->hot->stream;
	struct weft_terms *terms = &peer->hot->terms;

	terms->met_at = weft_os_now();
	/* A new session's dialer has yet to be heard. Version 1.0 has no credit in its hello. */
	if (!hello->expected && !weft_stream_has_started(stream))
		weft_stream_take_credit(stream, WEFT_CREDIT_UNHEARD, stream->peer_cq_full);
	else if (hello->expected && (hello->features || stream->peer_credit == WEFT_CREDIT_UNHEARD))
		weft_stream_take_credit(stream, (uint8_t)hello->credit, stream->peer_cq_full);
	if (weft_stream_has_started(stream)) {
		weft_integrity_take_hello(peer, hello, false);
		return;
	}
	weft_stream_start(stream, weft_min(hello->packet_size, (uint32_t)limits->packet_size),
			  hello->window, (uint32_t)limits->window_bytes);
	terms->features = hello->features & WEFT_FEATURES;
	terms->settings_due = terms->features & WEFT_FEATURE_SETTINGS;
	terms->eager_limit =
		weft_min(limits->eager_limit, stream->packet_size - WEFT_PACKET_OVERHEAD);
	weft_integrity_take_hello(peer, hello, true);
}

void weft_negotiate_take_link(struct weft_peer *peer)
{
	const struct weft_transport *carrier = weft_peer_carrier(peer);
	struct weft_hot *hot = peer->hot;

	weft_stream_set_cork_size(&hot->stream, carrier->limits.cork_size);
	hot->coalescer.short_limit = hot->terms.eager_limit;
	if (carrier->ops->send_in_place)
		hot->coalescer.short_limit =
			weft_min(hot->terms.eager_limit, hot->stream.cork_size);
}

void weft_negotiate(struct weft_peer *peer)
{
	struct weft_settings settings = { .features = WEFT_FEATURES };
	struct weft_frame frame = { .type = WEFT_FRAME_SETTINGS };
	uint8_t bytes[WEFT_SETTINGS_SIZE], *payload;
	enum weft_blocker blocker;

	if (!peer->hot->terms.settings_due || peer->hot->stream.peer_credit == WEFT_CREDIT_UNHEARD)
		return;
	if (!peer->worker->params.zero_copy || weft_integrity_is_on(peer))
		settings.features &= ~WEFT_FEATURE_LEASE;
	/* An eager limit that the user has set bounds the messages that we take whole. */
	if (peer->worker->params.eager_limit != WEFT_PARAM_AUTO)
		settings.features &= ~WEFT_FEATURE_PARTS;
	if (peer->transport == peer->worker->network) {
		settings.trailers = peer->worker->runtime.trailers;
		settings.rail_count = peer->endpoint->rail_count - 1;
		memcpy(settings.rails, peer->endpoint->rail_addrs + 1,
		       settings.rail_count * sizeof(*settings.rails));
	}
	settings.keep_alive = !peer->naming.proven || weft_dial_is_forbidden(peer);
	settings.wildcard =
		peer->endpoint->listener->wildcard && !weft_peer_carrier(peer)->rail &&
		weft_peer_carrier(peer)->ops->local_address &&
		weft_peer_carrier(peer)->ops->local_address(peer->hot->link, &settings.source);
	frame.payload_size = weft_settings_encode(&settings, bytes);
	blocker = weft_output_frame(peer, &frame, &payload);
	if (blocker) {
		weft_peer_block(peer, blocker);
		return;
	}
	memcpy(payload, bytes, frame.payload_size);
	peer->hot->terms.settings_due = false;
	/*
	 * Keep SETTINGS out of the packet of a burst. Linux times its acknowledgements by the
	 * longest segment that it has seen, and a first burst that is longer than all later ones
	 * slows those by a tenth. A list of rails must also get through where long packets do not.
	 */
	if (peer->hot->load.queued > 1 || settings.rail_count)
		weft_output_flush(peer);
	weft_peer_ready(peer);
}

int weft_negotiate_take(struct weft_peer *peer, const struct weft_frame *frame)
{
	struct weft_terms *terms = &peer->hot->terms;
	struct weft_naming *naming = &peer->naming;
	struct weft_settings settings;

	if (!weft_settings_decode(&settings, frame->payload, frame->payload_size))
		return FI_WEFT_PROTOCOL;
	/* Reads in flight depend on the first, so a second changes nothing. */
	if (terms->has_settings)
		return 0;
	terms->has_settings = true;
	terms->round_trip = weft_os_now() - terms->met_at;
	weft_peer_seed_bulk(peer);
	/* What a card reads or writes under a lease has no checksum. */
	if (weft_integrity_is_on(peer))
		settings.features &= ~WEFT_FEATURE_LEASE;
	terms->features |= settings.features & WEFT_FEATURES;
	terms->trailers = settings.trailers;
	terms->keep_alive = settings.keep_alive;
	weft_paths_learn(peer, &settings);
	if (!settings.wildcard || peer->holder != peer)
		return 0;
	/* The peer's dial was not translated, and it listens on the address that it came from. */
	if (!naming->has_address && weft_addr_same_host(&settings.source, &peer->address))
		naming->proven = true;
	weft_identity_note_arrival(peer->endpoint);
	return 0;
}
