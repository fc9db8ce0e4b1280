/* An endpoint as its peers know it: its listener, its connection map, and where it reports. */
#ifndef WEFT_ENDPOINT_H
#define WEFT_ENDPOINT_H

#include "matching/inbox.h"
#include "storage/av_table.h"
#include "storage/binding.h"
#include "transport/core/listener.h"
#include "wire/packet.h"
#include "worker/worker.h"

struct weft_domain;
struct weft_peer;

enum weft_endpoint_state {
	WEFT_ENDPOINT_NEW,
	WEFT_ENDPOINT_ENABLED,
	WEFT_ENDPOINT_CLOSING,
};

/* What the receives that name peers must hear of them. */
struct weft_endpoint_hooks {
	/* The peer's identity has changed, and with it the messages that its receives match. */
	void (*regroup)(struct weft_peer *peer);
	/* Fails the receives that name the peer, and returns how many. */
	size_t (*fail_receives)(struct weft_peer *peer, int cause);
};

struct weft_endpoint {
	struct weft_worker *worker;
	const struct weft_endpoint_hooks *hooks;
	struct weft_peer **slots; /* by fi_addr_t; each holds a reference */
	size_t slot_count;
	enum weft_endpoint_state state;
	enum weft_credit credit;
	bool cq_full; /* unread completions take the whole budget, so remote CQ data must wait */
	struct weft_binding bindings[WEFT_BINDINGS];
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
	struct weft_domain *domain;
	uint64_t caps;
	struct weft_list node;
	uint64_t closing_since;
	bool draining;
	struct weft_matcher matcher;
};

void weft_endpoint_init(struct weft_endpoint *endpoint, struct weft_worker *worker,
			const struct weft_endpoint_hooks *hooks);
/* Every peer must have been freed. */
void weft_endpoint_fini(struct weft_endpoint *endpoint);

void weft_endpoint_bind(struct weft_endpoint *endpoint, struct weft_av *av);
/* Lets go of the address vector and of the peers that it kept. */
void weft_endpoint_unbind(struct weft_endpoint *endpoint);

static inline struct weft_peer *weft_endpoint_slot(const struct weft_endpoint *endpoint,
						   fi_addr_t addr)
{
	return addr < endpoint->slot_count ? endpoint->slots[addr] : NULL;
}

/* Finds or makes the peer at addr. Returns 0, -FI_EINVAL or -FI_ENOMEM. */
int weft_endpoint_resolve(struct weft_endpoint *endpoint, fi_addr_t addr, struct weft_peer **peer);

/* Has the entry's fi_addr_t lead to the peer at its address. False without memory. */
bool weft_endpoint_fill_slot(struct weft_endpoint *endpoint, const struct weft_av_entry *entry,
			     struct weft_peer *peer);

struct weft_peer *weft_endpoint_find_peer(const struct weft_endpoint *endpoint,
					  const struct weft_addr *address);
/* These find or make a peer, and return NULL without memory. */
struct weft_peer *weft_endpoint_get_peer(struct weft_endpoint *endpoint,
					 const struct weft_addr *address);
struct weft_peer *weft_endpoint_meet_mirror(struct weft_endpoint *endpoint);

/* The address vector's entry for an address, or NULL. */
static inline const struct weft_av_entry *
weft_endpoint_av_entry(const struct weft_endpoint *endpoint, const struct weft_addr *address)
{
	return endpoint->av ? weft_av_find(endpoint->av, address) : NULL;
}

void weft_endpoint_set_credit(struct weft_endpoint *endpoint, enum weft_credit credit);
/* Sets or clears cq_full, by the unread entries of the receive queue. */
void weft_endpoint_review_cq(struct weft_endpoint *endpoint);

static inline uint64_t weft_endpoint_new_session(struct weft_endpoint *endpoint)
{
	return endpoint->session = weft_session_after(endpoint->session);
}

#endif
