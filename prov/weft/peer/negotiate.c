#include "peer/negotiate.h"

#include "peer/dial.h"
#include "peer/identity.h"
#include "peer/stream.h"

void weft_negotiate(struct weft_peer *peer)
{
	struct weft_settings settings = { .features = WEFT_FEATURES };
	struct weft_frame frame = { .type = WEFT_FRAME_SETTINGS };
	uint8_t bytes[WEFT_SETTINGS_SIZE], *payload;

	if (!peer->stream.settings_due || peer->stream.credit == WEFT_CREDIT_UNHEARD)
		return;
	settings.trailers = peer->transport->trailers;
	settings.keep_alive = !peer->naming.proven || weft_dial_is_forbidden(peer);
	settings.wildcard = peer->endpoint->listener->wildcard &&
			    peer->transport->ops->local_address &&
			    peer->transport->ops->local_address(peer->link, &settings.source);
	frame.payload_size = weft_settings_encode(&settings, bytes);
	payload = weft_stream_write(peer, &frame);
	if (!payload)
		return;
	memcpy(payload, bytes, frame.payload_size);
	peer->stream.settings_due = false;
	/*
	 * Not in one packet with a burst. Linux times its acknowledgements by the longest segment
	 * that it has seen, and a first burst that is longer than all later ones slows those by a
	 * tenth.
	 */
	if (peer->queued > 1)
		weft_stream_flush(peer);
	weft_peer_ready(peer);
}

int weft_negotiate_take(struct weft_peer *peer, const struct weft_frame *frame)
{
	struct weft_stream *stream = &peer->stream;
	struct weft_naming *naming = &peer->naming;
	struct weft_settings settings;

	if (!weft_settings_decode(&settings, frame->payload, frame->payload_size))
		return FI_WEFT_PROTOCOL;
	stream->round_trip = weft_os_now() - stream->met_at;
	weft_peer_start_bulk(peer);
	stream->features |= settings.features & WEFT_FEATURES;
	stream->trailers = settings.trailers;
	stream->keep_alive = settings.keep_alive;
	if (!settings.wildcard || peer->identity != peer)
		return 0;
	/* Nothing translated its dial, and it listens on the address that the dial came from. */
	if (!naming->has_address && weft_addr_same_host(&settings.source, &peer->address))
		naming->proven = true;
	weft_identity_note_arrival(peer->endpoint);
	return 0;
}
