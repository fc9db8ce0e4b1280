/* An endpoint below the API: its listener, its peers, its matching queues, and where it reports. */
#ifndef WEFT_ENDPOINT_H
#define WEFT_ENDPOINT_H

#include "matching/inbox.h"
#include "storage/av_table.h"
#include "storage/binding.h"
#include "util/idmap.h"
#include "wire/packet.h"
#include "worker/worker.h"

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
	struct weft_worker
		*worker; /* the domain's first, until it is placed when it begins to listen */
	struct weft_peer *
		*slots; /* the peer for each fi_addr_t that has been used; each holds a reference */
	size_t slot_count;
	enum weft_endpoint_state state;
	enum weft_credit
		credit; /* what peers may send, given the unexpected messages that it holds */
	bool cq_full;   /* unread completions take the whole budget, so remote CQ data must wait */
	bool names_sources;   /* FI_SOURCE */
	bool names_strangers; /* FI_SOURCE_ERR */
	bool placed;          /* it has the worker that it keeps */
	bool draining;        /* a thread is waiting for its peers, in order to close it */
	struct weft_binding bindings[WEFT_BINDINGS]; /* its queues and counters */
	uint64_t caps;                               /* FI_MSG, FI_DIRECTED_RECV and the like */
	struct weft_matcher matcher;

	size_t queue_limit; /* operations that may wait for one peer */
	uint64_t order;     /* FI_ORDER_* */
	uint64_t serves;    /* of FI_RMA, FI_ATOMIC, FI_REMOTE_READ and FI_REMOTE_WRITE */
	struct weft_listener *listener; /* NULL before it listens, and once it is drained */
	struct weft_addr name;          /* the listener's address */
	uint64_t session; /* the id last given to a session; all share the endpoint's incarnation */
	struct weft_av *av;             /* NULL before it is bound, and while it closes */
	struct weft_av_watcher watcher; /* hears of changes to the address vector */
	const struct weft_endpoint_hooks *hooks;

	/* Its peers. */
	struct weft_list peers;      /* all of them */
	struct weft_hash by_address; /* those that were made for an address */
	struct weft_hash
		by_id; /* those that declare another name than their address, by incarnation */
	struct weft_hash by_name;      /* the same by that name, until their sessions end */
	struct weft_hash by_origin;    /* those without an address, by host and declared port */
	struct weft_hash by_last_name; /* the same by declared name, also after their sessions */
	struct weft_list throttled;    /* those that were told to hold back */
	struct weft_list unplaced;     /* those that receives name, and that have no session */
	uint64_t searched_at; /* since when newcomers wait for answers from the unplaced, or 0 */
	uint32_t arrivals;    /* sessions begun by endpoints that any address might lead to */
	struct fi_weft_counters former; /* the counts of peers that have been freed */

	/* Its ops. */
	struct weft_idmap ids;       /* by the id that frames carry */
	struct weft_hash by_context; /* those that can be canceled, as of the last fi_cancel */
	struct weft_list unhashed;   /* those that can be canceled and began after it */

	struct weft_list node;  /* in the worker's list, once it is placed */
	struct weft_list full;  /* in the worker's list, while cq_full */
	uint64_t closing_since; /* when fi_close or exit began */
};

void weft_endpoint_init(struct weft_endpoint *endpoint, struct weft_worker *worker,
			const struct weft_endpoint_hooks *hooks);
/* Every peer must have been freed. */
void weft_endpoint_fini(struct weft_endpoint *endpoint);

/* Moves a new endpoint to the worker that it keeps. That worker's lock and the domain's are held.
 */
void weft_endpoint_place(struct weft_endpoint *endpoint, struct weft_worker *worker);

/* sockaddr is as for a transport's listen. Returns 0 or a negative error. */
int weft_endpoint_listen(struct weft_endpoint *endpoint, const union weft_sockaddr *sockaddr);
/* Harmless if it is not listening. */
void weft_endpoint_stop_listening(struct weft_endpoint *endpoint);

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
/* Finds or makes the peer at an address. Returns NULL without memory. */
struct weft_peer *weft_endpoint_get_peer(struct weft_endpoint *endpoint,
					 const struct weft_addr *address);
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
