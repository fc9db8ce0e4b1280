/* An endpoint as its peers know it: its listener, its connection map, and where it reports. */
#ifndef WEFT_PORT_H
#define WEFT_PORT_H

#include "link/listener.h"
#include "obj/av.h"
#include "obj/outlet.h"
#include "peer/hub.h"
#include "wire/packet.h"

struct weft_peer;

enum weft_port_state {
	WEFT_PORT_NEW,
	WEFT_PORT_ENABLED,
	WEFT_PORT_CLOSING,
};

struct weft_port {
	struct weft_hub *hub;
	struct weft_peer **slots; /* by fi_addr_t; each holds a reference */
	size_t slot_count;
	enum weft_port_state state;
	enum weft_credit credit;
	struct weft_outlet outlets[WEFT_OUTLETS];
	size_t queue_limit;   /* for each peer */
	bool names_sources;   /* FI_SOURCE */
	bool names_strangers; /* FI_SOURCE_ERR */
	uint64_t order;       /* FI_ORDER_* */
	uint64_t serves;      /* of FI_RMA, FI_ATOMIC, FI_REMOTE_READ and FI_REMOTE_WRITE */

	struct weft_av *av;
	struct weft_av_watcher watcher;
	struct weft_hash by_name;
	struct weft_list peers;
	struct weft_list throttled; /* peers that were told to hold back */
	struct weft_peer *mirror;   /* the answering side of a connection to ourselves */
	struct weft_idmap ids;
	uint64_t session;               /* the latest */
	struct fi_weft_counters former; /* of peers that have been freed */
	struct weft_listener listener;
};

void weft_port_init(struct weft_port *port, struct weft_hub *hub);
/* Every peer must have been freed. */
void weft_port_fini(struct weft_port *port);

void weft_port_bind(struct weft_port *port, struct weft_av *av);
/* Lets go of the address vector and of the peers that it kept. */
void weft_port_unbind(struct weft_port *port);

static inline struct weft_peer *weft_port_slot(const struct weft_port *port, fi_addr_t addr)
{
	return addr < port->slot_count ? port->slots[addr] : NULL;
}

/* Finds or makes the peer at addr. Returns 0, -FI_EINVAL or -FI_ENOMEM. */
int weft_port_resolve(struct weft_port *port, fi_addr_t addr, struct weft_peer **peer);

struct weft_peer *weft_port_find(const struct weft_port *port, const struct weft_addr *name);
/* These find or make a peer, and return NULL without memory. */
struct weft_peer *weft_port_meet(struct weft_port *port, const struct weft_addr *name);
struct weft_peer *weft_port_meet_mirror(struct weft_port *port);

/* Files the peer under the name that it has turned out to have; false if that is taken. */
bool weft_port_rename(struct weft_peer *peer, const struct weft_addr *name);

/* Looks for the peer in the address vector: what completions call it, or FI_ADDR_NOTAVAIL. */
fi_addr_t weft_port_identify(struct weft_peer *peer);

void weft_port_set_credit(struct weft_port *port, enum weft_credit credit);

static inline uint64_t weft_port_new_session(struct weft_port *port)
{
	return port->session = weft_session_after(port->session);
}

#endif
