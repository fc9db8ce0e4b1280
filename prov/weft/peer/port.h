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

/* What the receives that name peers must hear of them. */
struct weft_port_hooks {
	/* The peer's identity has changed, and with it the messages that its receives match. */
	void (*regroup)(struct weft_peer *peer);
	/* Fails the receives that name the peer, and returns how many. */
	size_t (*fail_receives)(struct weft_peer *peer, int cause);
};

struct weft_port {
	struct weft_hub *hub;
	const struct weft_port_hooks *hooks;
	struct weft_peer **slots; /* by fi_addr_t; each holds a reference */
	size_t slot_count;
	enum weft_port_state state;
	enum weft_credit credit;
	bool cq_full; /* unread completions take the whole budget, so remote CQ data must wait */
	struct weft_outlet outlets[WEFT_OUTLETS];
	size_t queue_limit;   /* for each peer */
	bool names_sources;   /* FI_SOURCE */
	bool names_strangers; /* FI_SOURCE_ERR */
	uint64_t order;       /* FI_ORDER_* */
	uint64_t serves;      /* of FI_RMA, FI_ATOMIC, FI_REMOTE_READ and FI_REMOTE_WRITE */

	struct weft_av *av;
	struct weft_av_watcher watcher;
	struct weft_hash by_address;   /* every peer that has one */
	struct weft_hash by_id;        /* those whose endpoints have declared another name */
	struct weft_hash by_name;      /* the same, until their sessions end */
	struct weft_hash by_origin;    /* those without an address, by host and declared port */
	struct weft_hash by_last_name; /* and by declared name, which outlasts their sessions */
	uint32_t arrivals;         /* sessions begun by endpoints that any address might lead to */
	struct weft_list unplaced; /* peers that receives name, and that have no session */
	uint64_t searched_at;      /* since when newcomers wait for answers from those, or 0 */
	struct weft_list full;     /* in the hub's list, while cq_full */
	struct weft_list peers;
	struct weft_list throttled; /* peers that were told to hold back */
	struct weft_peer *mirror;   /* the answering side of a connection to ourselves */
	int shortage;               /* the limit that last kept a dial from being accepted, or 0 */
	struct weft_idmap ids;
	struct weft_hash by_context;    /* operations that can be canceled */
	struct weft_list unhashed;      /* and those that began after the last fi_cancel */
	uint64_t session;               /* the latest */
	struct fi_weft_counters former; /* of peers that have been freed */
	struct weft_listener listener;
};

void weft_port_init(struct weft_port *port, struct weft_hub *hub,
		    const struct weft_port_hooks *hooks);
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

/* Has the entry's fi_addr_t lead to the peer at its address. False without memory. */
bool weft_port_fill_slot(struct weft_port *port, const struct weft_av_entry *entry,
			 struct weft_peer *peer);

struct weft_peer *weft_port_find(const struct weft_port *port, const struct weft_addr *address);
/* These find or make a peer, and return NULL without memory. */
struct weft_peer *weft_port_meet(struct weft_port *port, const struct weft_addr *address);
struct weft_peer *weft_port_meet_mirror(struct weft_port *port);

/* The address vector's entry for an address, or NULL. */
static inline const struct weft_av_entry *weft_port_entry(const struct weft_port *port,
							  const struct weft_addr *address)
{
	return port->av ? weft_av_find(port->av, address) : NULL;
}

void weft_port_set_credit(struct weft_port *port, enum weft_credit credit);
/* Sets or clears cq_full, by the unread entries of the receive queue. */
void weft_port_review_cq(struct weft_port *port);

static inline uint64_t weft_port_new_session(struct weft_port *port)
{
	return port->session = weft_session_after(port->session);
}

#endif
