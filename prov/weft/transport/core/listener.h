/*
 * An endpoint's passive endpoint, whose address is its name. Each has an event queue of its own,
 * because the tcp cores keep pointers to a closed passive endpoint for as long as its queue lives.
 *
 * From libfabric 1.18 on such a queue costs six descriptors, so a domain's first listener, usually
 * its only one, shares the domain's queue instead. When that listener closes it loses its socket,
 * but its passive endpoint stays open until the domain closes.
 */
#ifndef WEFT_LISTENER_H
#define WEFT_LISTENER_H

#include "transport/core/core.h"
#include "wire/hello.h"

struct weft_listener {
	struct weft_core *core;
	struct weft_list node;
	struct fid_fabric *own_fabric;
	struct weft_cm_queue cm;
	struct fid_pep *pep;                 /* NULL until it listens */
	const struct weft_cm_event *request; /* from the domain's queue, and not yet read */
	bool starved;  /* the core has had no descriptor for a dial, and that has been logged */
	bool wildcard; /* it listens on every address of the host */
	union weft_sockaddr sockaddr; /* concrete, even if it listens on every address */
	struct weft_addr name;
	uint64_t session; /* any of the endpoint's, so that a reject carries its id */
};

/* source is a socket address or NULL; a wildcard or a zero port is filled in. */
int weft_listener_open(struct weft_listener *listener, struct weft_core *core, const void *source,
		       uint64_t session);
/* Harmless if it is zeroed or closed. */
void weft_listener_close(struct weft_listener *listener);

/* Lists the listeners that may have requests. Returns how many. */
size_t weft_listeners_ready(struct weft_core *core,
			    struct weft_listener *listeners[WEFT_DOORBELL_BATCH]);

/*
 * Reads the domain's event queue. After a WEFT_CM_CONNREQ the caller must at once serve
 * core->sharing_listener, whose next read returns that request.
 */
bool weft_listeners_read_event(struct weft_core *core, struct weft_cm_event *event);
/* Before the domain's event queue closes, when no link or listener is left. */
void weft_listeners_finish(struct weft_core *core);

/* Reads a request, which the caller accepts or rejects, and then frees. */
bool weft_listener_read(struct weft_listener *listener, struct weft_cm_event *event);
void weft_listener_reject(struct weft_listener *listener, struct fi_info *request,
			  enum weft_rejection rejection);

/* Gives the two socket addresses of a dial from here. */
void weft_listener_route(const struct weft_listener *from, const struct weft_addr *to,
			 union weft_sockaddr *source, union weft_sockaddr *destination);

#endif
