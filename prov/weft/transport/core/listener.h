/*
 * A listener over a core: the passive endpoint whose address is the name of one of our endpoints.
 *
 * Most listeners have an event queue of their own, because the tcp cores keep pointers to a closed
 * passive endpoint for as long as its queue lives. Such a queue costs three to six file
 * descriptors, so a few listeners share the queue of the core's links instead. When one of those
 * closes over tcp, it is retired: it loses its socket, but its passive endpoint stays open until
 * the transport closes.
 */
#ifndef WEFT_LISTENER_H
#define WEFT_LISTENER_H

#include "transport/core/core.h"
#include "util/os.h"

/* How often a listener that has lost its address tries to bind it again. */
#define WEFT_REBIND_INTERVAL (100 * WEFT_MS)

struct weft_core_listener {
	struct weft_listener base;
	struct weft_core *core;
	struct weft_list node;         /* in the core's list: listeners, or sharing */
	struct fid_fabric *own_fabric; /* only over net, whose event queues are fabric-wide */
	struct weft_cm_queue cm;       /* zeroed if it shares the core's */
	struct fid_pep *pep;           /* NULL while it fails to bind its address again */
	struct weft_list stale;        /* in the core's list of that name */
	uint64_t session; /* any session id of the endpoint, to identify it in rejections */
};

static inline struct weft_core_listener *weft_core_listener_of(const struct weft_listener *base)
{
	return weft_owner(base, struct weft_core_listener, base);
}

/* See struct weft_transport_ops. */
int weft_listener_open(struct weft_transport *transport, const union weft_sockaddr *sockaddr,
		       uint64_t session, void *owner, struct weft_listener **result);
void weft_listener_close(struct weft_listener *base);

/* Decides how many listeners may share the core's event queue. That queue must be open. */
void weft_listeners_plan_sharing(struct weft_core *core, bool is_first_worker);

/* Lists the listeners whose own queues may have requests. Returns how many. */
size_t weft_listeners_ready(struct weft_core *core,
			    struct weft_core_listener *listeners[WEFT_LISTENER_BATCH]);

/*
 * Reads a connection request from the listener's own queue, and returns whether there was one. The
 * caller accepts or rejects it, and frees event->request.
 */
bool weft_listener_read(struct weft_core_listener *listener, struct weft_cm_event *event);

/*
 * Reads an event from the core's shared queue, and returns whether there was one. For a connection
 * request, event->fid->context is the listener.
 */
bool weft_listeners_read_event(struct weft_core *core, struct weft_cm_event *event);

/*
 * Gives new passive endpoints to the listeners whose address has moved, as it does when a bond
 * fails over. The old ones stay bound to the old port of the device, and peers would be refused.
 */
void weft_listeners_rebind(struct weft_core *core);

/*
 * Closes the retired passive endpoints. No link or listener may be left, and core->cm is still
 * open.
 */
void weft_listeners_finish(struct weft_core *core);

/* Rejects a connection request with a hello that says why. handle is from the request's fi_info. */
void weft_listener_reject_with(struct weft_listener *base, fid_t handle,
			       const struct weft_hello *hello);
void weft_listener_reject_busy(struct weft_listener *base, fid_t handle);

/* Gives the two socket addresses of a dial from this listener's endpoint. */
void weft_listener_route(const struct weft_core_listener *from, const struct weft_addr *to,
			 union weft_sockaddr *source, union weft_sockaddr *destination);

#endif
