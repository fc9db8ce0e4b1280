/*
 * How local links come and go. An endpoint listens on a socket that is named after its address, so
 * a dial finds out at once whether the peer is local. Whoever cannot take part, for whatever
 * reason, closes the socket without a hello; the dialer then goes through the core.
 *
 * The dialer sends its greeting only when the acceptor *invites* it. Files in transit count against
 * one limit for all the user's programs, so none must wait at a process that is stopped.
 */
#ifndef WEFT_SHM_CM_H
#define WEFT_SHM_CM_H

#include "transport/shm/shm.h"

/* The transport's operations of these names. */
int weft_shm_listen(struct weft_transport *transport, const union weft_sockaddr *sockaddr,
		    uint64_t session, void *owner, struct weft_listener **result);
void weft_shm_close_listener(struct weft_listener *base);
int weft_shm_dial(struct weft_transport *transport, const struct weft_listener *from,
		  const struct weft_addr *to, struct weft_hello *hello, void *owner,
		  struct weft_link **result);
int weft_shm_accept(const struct weft_connreq *connreq, struct weft_hello *hello, void *owner,
		    struct weft_link **result);
size_t weft_shm_poll_connections(struct weft_transport *transport);

#endif
