/*
 * The tcp cores' sockets, which most versions do not hand out, but which we must reach to make up
 * for the cores' defects. They stay the core's to close. The worker's lock must be held.
 */
#ifndef WEFT_SOCKET_H
#define WEFT_SOCKET_H

#include "transport/core/core.h"

/* The descriptor that the core's next socket will get: the lowest free one. -1 without sockets. */
int weft_socket_predict(const struct weft_core *core);
/* Has the next searches look at this descriptor first, however many others the process has. */
void weft_socket_hint(struct weft_core *core, int fd);

/* Call it before the core may open a socket. */
static inline void weft_socket_expect(struct weft_core *core)
{
	weft_socket_hint(core, weft_socket_predict(core));
}

/* Sets the options of a listening socket, which the sockets accepted from it inherit. */
void weft_socket_adopt_listener(struct weft_core *core, struct fid_pep *pep);

/* Returns the socket of a connected endpoint, or -1 if it has none or is already disconnected. */
int weft_socket_adopt(struct weft_core *core, struct fid_ep *ep);

/* Shuts the socket down, discards what it has received, and has the core find that out. */
void weft_socket_abort(struct weft_core *core, int socket);

/* Call it while the completion queue is new, and serves no endpoint. */
void weft_socket_mute_completions(struct weft_core *core);

/* Ends a passive endpoint's listening and frees its port, without closing it. */
void weft_socket_retire_listener(struct weft_core *core, struct fid_pep *pep);

#endif
