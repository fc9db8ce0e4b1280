#include "transport/core/turns.h"

#include "transport/core/core_data.h"
#include "transport/events.h"

/* A turn lasts until the second maintenance, because the link's owner runs between the two. */
#define WEFT_PACKET_TURN 2

bool weft_turns_hold_packet(struct weft_core_link *link)
{
	if (!link->reads || !weft_link_core(link)->sends_pass_reads)
		return false;
	link->packet_turn = WEFT_PACKET_TURN;
	return true;
}

bool weft_turns_count_down(struct weft_core_link *link)
{
	if (--link->packet_turn)
		return true;
	weft_on_room(&link->base);
	return false;
}

static enum weft_post weft_turns_send(struct weft_link *base, struct weft_packet *packet)
{
	if (weft_turns_hold_packet(weft_core_link_of(base)))
		return WEFT_POST_FULL;
	return base->transport->copies_packets ? weft_core_send_copy(base, packet)
					       : weft_core_send_by_token(base, packet);
}

static bool weft_turns_may_read(struct weft_link *base)
{
	const struct weft_core_link *link = weft_core_link_of(base);

	return !link->reads && !link->packet_turn && weft_core_has_room(base);
}

void weft_turns_enforce(struct weft_core *core)
{
	core->sends_pass_reads = true;
	core->ops.send = weft_turns_send;
	core->ops.has_room = weft_turns_may_read;
}
