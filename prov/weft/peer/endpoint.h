/*
 * An endpoint below the API: its listener, its peers, its matching queues, and its completion
 * bindings. The worker's lock must be held.
 */
#ifndef WEFT_ENDPOINT_H
#define WEFT_ENDPOINT_H

#include <pthread.h>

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

/* Calls up into the receive side, about the posted receives that name a peer. */
struct weft_endpoint_hooks {
	/* The peer's identity has changed, and with it the messages that its receives match. */
	void (*regroup)(struct weft_peer *peer);
	/* Fails the receives that name the peer, and returns how many. */
	size_t (*fail_receives)(struct weft_peer *peer, int cause);
};

/* One of an endpoint's rails. */
struct weft_rail {
	struct weft_listener *listener;
	uint64_t sent_bytes, received_bytes; /* of its links that have closed */
	uint64_t failures, recoveries;       /* of its paths */
	uint64_t mismatches;                 /* of checksums, in what has come over it */
};

struct weft_endpoint {
	struct weft_worker *worker; /* the domain's first worker, until weft_endpoint_place */
	struct weft_peer **slots;   /* the peer for each fi_addr_t in use; each holds a reference */
	size_t slot_count;
	enum weft_endpoint_state state;
	enum weft_credit credit; /* what peers may send, given the unexpected messages held */
	bool cq_full; /* unread completions take the whole budget, so remote CQ data must wait */
	bool names_sources;   /* FI_SOURCE */
	bool names_strangers; /* FI_SOURCE_ERR */
	bool uses_gpus;       /* FI_HMEM */
	bool placed;          /* weft_endpoint_place has given it its final worker */
	bool draining;        /* a thread that closes it is waiting for its peers */
	struct weft_binding bindings[WEFT_BINDINGS]; /* completion queues and counters */
	uint64_t caps;                               /* FI_MSG, FI_DIRECTED_RECV and the like */
	struct weft_matcher matcher;

	size_t queue_limit; /* the most operations that may be queued for one peer */
	uint64_t order;     /* FI_ORDER_* */
	uint64_t serves;    /* which of FI_RMA, FI_ATOMIC and FI_REMOTE_READ/WRITE it allows */
	int gpu_access;     /* FI_OPT_FI_HMEM_P2P: whether a card may reach a GPU's memory */
	bool shuns_local;   /* FI_OPT_SHARED_MEMORY_PERMITTED is false */
	struct weft_listener *listener;       /* NULL before it listens, and once it is drained */
	struct weft_listener *local_listener; /* on the worker's local transport; or NULL */
	struct weft_addr name;                /* the listener's address */
	uint64_t session;   /* the latest session id; all share the endpoint's incarnation */
	struct weft_av *av; /* NULL before it is bound, and while it closes */
	struct weft_av_watcher watcher; /* hears of changes to the address vector */
	const struct weft_endpoint_hooks *hooks;

	/* Its peers. */
	struct weft_list peers;      /* all of them */
	struct weft_hash by_address; /* peers made for an address */
	struct weft_hash
		by_incarnation; /* by incarnation: peers that are not at their declared name */
	struct weft_hash
		by_name; /* the peers of by_incarnation by name, until their sessions end */
	struct weft_hash by_origin;    /* peers without an address, by location */
	struct weft_hash by_last_name; /* the peers of by_origin by name, even after a session */
	struct weft_list throttled;    /* peers that were told of reduced credit or a full CQ */
	struct weft_list unplaced;     /* peers with directed receives but no session */

	/*
	 * An unknown endpoint may be the one at an unplaced address, so its dial is put off while
	 * those addresses are probed. This is when that began, or 0.
	 */
	uint64_t searched_at;
	/* Counts new sessions whose endpoint may be the one at an unplaced address. */
	uint32_t arrivals;
	struct fi_weft_counters former; /* the counters of peers that have been freed */

	/* Its ops. */
	struct weft_idmap ids;       /* by wire id */
	struct weft_hash by_context; /* cancelable ops, as of the last fi_cancel */
	struct weft_list unhashed;   /* cancelable ops that began since the last fi_cancel */

	struct weft_list node;  /* in worker->endpoints, once placed */
	struct weft_list full;  /* in worker->full_endpoints, while cq_full */
	uint64_t closing_since; /* when fi_close or exit began */
	pthread_t closer;       /* the thread that began it */

	/* The rails on which it listens, if it does. The first is that of listener. */
	size_t rail_count;
	struct weft_rail rails[WEFT_RAILS_MAX];
	struct weft_rail_addr rail_addrs[WEFT_RAILS_MAX];
};

void weft_endpoint_init(struct weft_endpoint *endpoint, struct weft_worker *worker,
			const struct weft_endpoint_hooks *hooks);
/* Every peer must have been freed. */
void weft_endpoint_fini(struct weft_endpoint *endpoint);

/* Moves a new endpoint to its final worker. That worker's lock and the domain's must be held. */
void weft_endpoint_place(struct weft_endpoint *endpoint, struct weft_worker *worker);

/* sockaddr is as for a transport's listen. Returns 0 or a negative error. */
int weft_endpoint_listen(struct weft_endpoint *endpoint, const union weft_sockaddr *sockaddr);
/* The index of the rail that has this transport; 0 for one that is no rail. */
uint8_t weft_endpoint_rail_of(const struct weft_endpoint *endpoint,
			      const struct weft_transport *transport);
/* Harmless if it is not listening. */
void weft_endpoint_stop_listening(struct weft_endpoint *endpoint);
/* Sets whether new links may go through shared memory. */
void weft_endpoint_permit_local(struct weft_endpoint *endpoint, bool permitted);

void weft_endpoint_bind(struct weft_endpoint *endpoint, struct weft_av *av);
/* Releases the address vector, and the references that the slots hold. */
void weft_endpoint_unbind(struct weft_endpoint *endpoint);

static inline struct weft_peer *weft_endpoint_slot(const struct weft_endpoint *endpoint,
						   fi_addr_t addr)
{
	return weft_likely(addr < endpoint->slot_count) ? endpoint->slots[addr] : NULL;
}

/* Finds or makes the peer at addr. Returns 0, -FI_EINVAL or -FI_ENOMEM. */
int weft_endpoint_resolve(struct weft_endpoint *endpoint, fi_addr_t addr, struct weft_peer **peer);

/* Points the entry's slot at peer, unless the slot is already filled. False without memory. */
bool weft_endpoint_fill_slot(struct weft_endpoint *endpoint, const struct weft_av_entry *entry,
			     struct weft_peer *peer);

/* The peer that was made for an address, which may be an alias; or NULL. */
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

/* The address vector's entry at addr, or NULL. */
static inline const struct weft_av_entry *weft_endpoint_av_at(const struct weft_endpoint *endpoint,
							      fi_addr_t addr)
{
	return endpoint->av ? weft_av_at(endpoint->av, addr) : NULL;
}

/* Sets the credit, and tells the throttled peers if it has improved. */
void weft_endpoint_set_credit(struct weft_endpoint *endpoint, enum weft_credit credit);
/* Sets or clears cq_full, according to the unread entries of the receive CQ. */
void weft_endpoint_review_cq(struct weft_endpoint *endpoint);

/*
 * What a call returns whose operation was not accepted because of error. While one thread exits,
 * the others may go on posting, and many programs abort on an error. So their operations are
 * accepted and discarded, as if they had come just before. That is only for those that would have
 * reported their end: any other, such as an inject, would pass for done.
 */
static inline int weft_endpoint_refuse(const struct weft_endpoint *endpoint, int error,
				       bool reports_end)
{
	bool discards = endpoint->state == WEFT_ENDPOINT_CLOSING && reports_end &&
			!pthread_equal(endpoint->closer, pthread_self());

	return discards ? 0 : error;
}

static inline uint64_t weft_endpoint_new_session(struct weft_endpoint *endpoint)
{
	return endpoint->session = weft_session_after(endpoint->session);
}

#endif
