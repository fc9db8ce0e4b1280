/*
 * The tcp cores' sockets, which most versions do not hand out, but which we must reach to make up
 * for the cores' defects. They stay the core's to close. The worker's lock must be held.
 */
#ifndef WEFT_SOCKET_H
#define WEFT_SOCKET_H

#include "transport/core/core.h"

/* The file descriptor that the core's next socket will get: the lowest free one. -1 over verbs. */
int weft_socket_predict(const struct weft_core *core);
/*
 * Makes searches for a socket try this file descriptor first, so that they need not scan them all.
 */
void weft_socket_hint(struct weft_core *core, int fd);

/* Records the hint for the core's next socket. Call it before the core may open one. */
static inline void weft_socket_expect(struct weft_core *core)
{
	weft_socket_hint(core, weft_socket_predict(core));
}

/* Whether a new socket can be bound to the address, whose port is 0. */
bool weft_socket_can_bind(const union weft_sockaddr *address);

/* Sets the options of a listening socket, which the sockets accepted from it inherit. */
void weft_socket_adopt_listener(struct weft_core *core, struct fid_pep *pep);

/* With a key, an accepted socket has inherited a filter that passes only hellos. This ends that. */
void weft_socket_lift_filter(const struct weft_core *core, int socket);

/* Returns the socket of a connected endpoint, or -1 if it has none or is already disconnected. */
int weft_socket_adopt(struct weft_core *core, struct fid_ep *ep);

/* Shuts the socket down, discards what it has received, and has the core find that out. */
void weft_socket_abort(struct weft_core *core, int socket);

/*
 * Has the socket's close reset the connection. Otherwise its port would be taken for a minute, and
 * a domain that parks hundreds of links a second would run out.
 */
void weft_socket_skip_time_wait(int socket);

/*
 * Stops the tcp core's completion queue from making system calls for each completion. Call it while
 * the queue is new, and bound to no endpoint.
 */
void weft_socket_mute_completions(struct weft_core *core);

/* Ends a passive endpoint's listening and frees its port, without closing it. */
void weft_socket_retire_listener(struct weft_core *core, struct fid_pep *pep);

#endif
