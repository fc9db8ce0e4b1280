/*
 * An endpoint's passive endpoint, whose address is its name.
 *
 * Most have an event queue of their own, because the tcp cores keep pointers to a closed passive
 * endpoint for as long as its queue lives. Such a queue costs three to six file descriptors, so a
 * few listeners share the queue of the core's links instead. When one of those closes over tcp, it
 * is retired: it loses its socket, but its passive endpoint stays open until the transport closes.
 */
#ifndef WEFT_LISTENER_H
#define WEFT_LISTENER_H

#include "transport/core/core.h"

struct weft_core_listener {
	struct weft_listener base;
	struct weft_core *core;
	struct weft_list node;         /* in the core's list: listeners, or sharing */
	struct fid_fabric *own_fabric; /* only over net, whose event queues are fabric-wide */
	struct weft_cm_queue cm;       /* zeroed if it shares the core's */
	struct fid_pep *pep;
	bool starved; /* it has warned that the process has no file descriptor for a dial */
	struct weft_addr name; /* base.sockaddr, as hellos carry it */
	uint64_t session;      /* any of the endpoint's, so that a rejection carries its id */
};

static inline struct weft_core_listener *weft_core_listener_of(const struct weft_listener *base)
{
	return weft_owner(base, struct weft_core_listener, base);
}

/* Operations of the transport's table. */
int weft_listener_open(struct weft_transport *transport, const union weft_sockaddr *sockaddr,
		       uint64_t session, void *owner, struct weft_listener **result);
void weft_listener_close(struct weft_listener *base);

/* Decides how many listeners may share the core's event queue, once that is open. */
void weft_listeners_plan_sharing(struct weft_core *core, bool is_first_worker);

/* Lists the listeners whose own queues may have requests. Returns how many. */
size_t weft_listeners_ready(struct weft_core *core,
			    struct weft_core_listener *listeners[WEFT_LISTENER_BATCH]);

/* Reads a request from the listener's own queue. The caller answers it, and frees it. */
bool weft_listener_read(struct weft_core_listener *listener, struct weft_cm_event *event);

/* Reads the core's queue. A request is for the listener that is the context of its fid. */
bool weft_listeners_read_event(struct weft_core *core, struct weft_cm_event *event);

/* Before the core's event queue closes, when no link or listener is left. */
void weft_listeners_finish(struct weft_core *core);

/* handle is that of the request's fi_info. */
void weft_listener_reject(struct weft_listener *base, fid_t handle, enum weft_rejection rejection);

/* Gives the two socket addresses of a dial from this listener's endpoint. */
void weft_listener_route(const struct weft_core_listener *from, const struct weft_addr *to,
			 union weft_sockaddr *source, union weft_sockaddr *destination);

#endif
