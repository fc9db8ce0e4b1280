#include "transport/core/checked.h"

#include "transport/core/core_data.h"
#include "transport/core/tokens.h"
#include "transport/core/turns.h"

static bool weft_checked_fits(const struct weft_packet_pools *pools,
			      const struct weft_packet *packet)
{
	return sizeof(*packet) + packet->size + WEFT_CHECKSUM_SIZE <=
	       pools->classes[packet->pool].size;
}

/* The packet is of the core's own pools, and has room for its checksum. */
static enum weft_post weft_checked_post(struct weft_core_link *link, struct weft_packet *packet)
{
	bool has_tokens = link->base.transport->is_device;
	enum weft_post posted = has_tokens ? weft_tokens_claim(link, packet) : WEFT_POSTED;

	if (!posted)
		posted = weft_core_post_packet(link, packet);
	if (!posted && has_tokens)
		weft_tokens_spend(link);
	return posted;
}

static enum weft_post weft_checked_send(struct weft_link *base, struct weft_packet *packet)
{
	struct weft_core_link *link = weft_core_link_of(base);
	struct weft_packet_pools *pools = &base->transport->packets;
	struct weft_packet *copy;
	enum weft_post posted;

	if (!base->is_checked)
		return weft_link_core(link)->send_unchecked(base, packet);
	if (weft_turns_hold_packet(link) || !weft_core_has_room(base))
		return WEFT_POST_FULL;
	if (!base->transport->copies_packets && weft_checked_fits(pools, packet))
		return weft_checked_post(link, packet);
	copy = weft_packet_get(pools, packet->size + WEFT_CHECKSUM_SIZE);
	if (!copy)
		return WEFT_POST_RETRY;
	copy->size = packet->size;
	memcpy(copy->bytes, packet->bytes, packet->size);
	posted = weft_checked_post(link, copy);
	weft_packet_put(pools, copy);
	return posted;
}

void weft_checked_start(struct weft_core *core)
{
	if (core->send_unchecked)
		return;
	core->send_unchecked = core->ops.send;
	core->ops.send = weft_checked_send;
	core->ops.poll = weft_core_poll_checked;
}

/* Whether a packet of this size, without its checksum, can be one of the core's. */
static bool weft_checked_is_packet(const struct weft_core *core, size_t size)
{
	return (size >= WEFT_PACKET_HEADER && size <= core->transport.limits.packet_size) ||
	       (core->transport.is_device && size == WEFT_TOKEN_PACKET);
}

/* After a mismatch the link's numbers stay out of step, so no later packet passes either. */
static bool weft_checked_verify(struct weft_core_link *link, const uint8_t *bytes, size_t *size,
				uint64_t stamp)
{
	struct weft_link *base = &link->base;

	if (stamp != weft_stamp_make(base->id, base->number_expected) ||
	    weft_take(&bytes, 4) != base->id) {
		weft_core_link_fail(link, FI_WEFT_CORRUPT);
		return false;
	}
	base->number_expected++;
	*size -= WEFT_CHECKSUM_SIZE;
	if (weft_checked_is_packet(weft_link_core(link), *size))
		return true;
	weft_core_link_fail(link, FI_WEFT_PROTOCOL);
	return false;
}

static struct weft_core_link *weft_checked_find(const struct weft_core *core, uint64_t id)
{
	struct weft_core_link *link = weft_idmap_find(&core->transport.runtime->links, id);

	return link && weft_link_core(link) == core ? link : NULL;
}

/*
 * A stamp outweighs the id in front. So a packet whose id was damaged fails its own link, and never
 * reaches another, even one that is not checked.
 */
struct weft_core_link *weft_checked_route(struct weft_core *core, const uint8_t *bytes,
					  size_t *size, struct weft_core_link *own)
{
	uint64_t stamp = weft_stamp_recover(bytes, *size);
	struct weft_core_link *link = own ?: weft_checked_find(core, weft_stamp_link(stamp));
	const uint8_t *cursor = bytes;

	if (!link && *size >= WEFT_TOKEN_PACKET)
		link = weft_checked_find(core, weft_take(&cursor, 4));
	if (!link || !link->base.owner)
		return NULL;
	if (!link->base.established)
		return link;
	if (link->base.is_checked)
		return weft_checked_verify(link, bytes, size, stamp) ? link : NULL;
	if (weft_checked_is_packet(core, *size) && weft_take(&bytes, 4) == link->base.id)
		return link;
	if (own)
		weft_core_link_fail(own, FI_WEFT_PROTOCOL);
	return NULL;
}

bool weft_checked_take_early(struct weft_core_link *link, const uint8_t *bytes, size_t *size)
{
	if (link->base.is_checked)
		return weft_checked_verify(link, bytes, size, weft_stamp_recover(bytes, *size));
	return weft_checked_is_packet(weft_link_core(link), *size);
}
