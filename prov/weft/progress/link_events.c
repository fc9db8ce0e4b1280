/* Where the events of transport/events.h arrive that begin or end a link. */
#include "peer/accept.h"
#include "peer/connect.h"
#include "peer/dial.h"
#include "peer/side.h"
#include "transport/events.h"

enum weft_rejection weft_on_connreq(const struct weft_connreq *connreq)
{
	return weft_accept_take_dial(connreq->listener->owner, connreq);
}

/* A dial or an accept has ended, in either way. */
static void weft_link_take_outcome(struct weft_link *link, struct weft_dial_outcome outcome)
{
	struct weft_peer *peer = link->owner;

	if (link != peer->hot->link)
		weft_side_take_event(link, &outcome);
	else if (peer->conn.state == WEFT_CONN_DIALING)
		weft_dial_take_outcome(peer, &outcome);
	else if (outcome.connected)
		weft_accept_take_connected(peer);
	else
		weft_connect_break(peer, outcome.cause);
}

void weft_on_connected(struct weft_link *link, const uint8_t *hello, size_t size)
{
	weft_link_take_outcome(link, (struct weft_dial_outcome){
					     .connected = true, .hello = hello, .size = size });
}

void weft_on_not_connected(struct weft_link *link, int cause, const uint8_t *hello, size_t size)
{
	weft_link_take_outcome(
		link, (struct weft_dial_outcome){ .cause = cause, .hello = hello, .size = size });
}

void weft_on_link_failed(struct weft_link *link)
{
	struct weft_peer *peer = link->owner;

	if (link != peer->hot->link)
		weft_side_take_event(link, &(struct weft_dial_outcome){ .cause = link->failure });
	else
		weft_connect_break(peer, link->failure);
}
