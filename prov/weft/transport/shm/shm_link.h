/*
 * One link through shared memory: its socket, its rings, and the peer's bell.
 *
 * A link is *watched* while it has traffic or work of its own: each poll then looks at its ring,
 * and the peer need not ring our bell. A link that stays quiet is no longer watched, and costs a
 * poll nothing.
 */
#ifndef WEFT_SHM_LINK_H
#define WEFT_SHM_LINK_H

#include "transport/shm/greeting.h"
#include "transport/shm/shm.h"

struct weft_shm_link {
	struct weft_link base;

	/* The data path. */
	struct weft_list watch; /* in shm->watched */
	struct weft_ring_reader in;
	struct weft_ring_writer out;
	unsigned idle; /* grows with each poll that finds nothing here */
	bool has_work; /* it has failed, or has reads to move that do not wait for room */
	bool blocked;  /* something waits for room in out */
	bool refused;  /* the owner waits for weft_on_room */
	uint32_t peer_slot;
	struct weft_bell *peer_bell; /* NULL until the peer's greeting */

	/* Reads, each list oldest first; see transport/shm/shm_read.h. */
	struct weft_list copies;   /* ours, to be tried in a single copy */
	struct weft_list unasked;  /* ours, whose FETCH is yet to be written */
	struct weft_list fetching; /* ours, which wait for DATA */
	struct weft_list serving;  /* the peer's, which wait for our DATA */
	unsigned serving_count;
	uint32_t peer_lifeline; /* the value of the lifeline in the peer's bell, while it holds */
	bool is_foreign;        /* the peer is in another process */
	pid_t pid;              /* the peer's process, or 0 if we cannot read its memory */

	struct weft_shm_socket socket;
	struct weft_list member; /* in shm->established or shm->closed */
	struct weft_list grown;  /* in shm->grown */
	struct weft_hello dial;  /* a dialer's hello, which waits for the acceptor's invitation */
	bool is_invited;         /* that has come */
	void *segment;           /* the dialer's ring, then the acceptor's; or NULL */
	uint32_t slot_id;        /* its id in shm->slots; the index is its slot in our bell */
};

static inline struct weft_shm_link *weft_shm_link_of(const struct weft_link *link)
{
	return weft_owner(link, struct weft_shm_link, base);
}

static inline struct weft_shm *weft_link_shm(const struct weft_shm_link *link)
{
	return weft_shm_of(link->base.transport);
}

/*
 * Makes a link of a connected socket, which it takes over even if it fails. Returns NULL if the
 * other end is another user's, or resources are short.
 */
struct weft_shm_link *weft_shm_link_open(struct weft_shm *shm, int socket);
/* Maps the link's segment. Returns 0 or a negative error. */
int weft_shm_link_map(struct weft_shm_link *link, int file, uint32_t ring_size, bool is_dialer);
/* Takes in the peer's greeting, and maps its bell. Returns 0 or a negative error. */
int weft_shm_link_meet(struct weft_shm_link *link, const struct weft_greeting *greeting,
		       int bell_file);
/* Fills in the hello's link, packet size and window. */
void weft_shm_link_describe(const struct weft_shm_link *link, struct weft_hello *hello);
/* Sends our greeting. segment_file is -1 in an answer. */
int weft_shm_link_greet(struct weft_shm_link *link, const struct weft_hello *hello,
			int segment_file);

void weft_shm_link_establish(struct weft_link *base, uint32_t remote_id);
void weft_shm_link_close(struct weft_link *base);
/* Frees the links that were closed while an event was being handled. */
void weft_shm_free_closed(struct weft_shm *shm);

/* Notes a failure, which the next poll reports. */
void weft_shm_link_fail(struct weft_shm_link *link, int cause);

/* Has each poll look at an established link, from now until it is quiet. */
void weft_shm_link_watch(struct weft_shm_link *link);
/* Stops watching the link, unless it has something to do. Returns whether it did. */
bool weft_shm_link_unwatch(struct weft_shm_link *link);

static inline void weft_shm_link_schedule(struct weft_shm_link *link)
{
	link->has_work = true;
	weft_shm_link_watch(link);
}

/* Whether the room that the link waits for may have come. */
static inline bool weft_shm_link_is_unblocked(const struct weft_shm_link *link)
{
	return link->blocked && !atomic_load(&link->out.ring->wants_room);
}

/* Wakes the peer's service thread, and has the peer look at the link. */
void weft_shm_link_knock(const struct weft_shm_link *link);

/* Makes sure that the peer will look at the link, after we have written something there. */
static inline void weft_shm_link_notify(const struct weft_shm_link *link)
{
	/* The peer clears watched and then looks once more, so one of us sees the other. */
	__sync_synchronize();
	if (weft_unlikely(!atomic_load_explicit(&link->out.ring->watched, memory_order_relaxed)) &&
	    weft_bell_ring(link->peer_bell, link->peer_slot))
		weft_shm_link_knock(link);
}

/* Takes a step towards giving back the memory that the link's ring has grown by. */
void weft_shm_link_trim(struct weft_shm_link *link);

/* The slow path of weft_shm_link_reserve. */
bool weft_shm_link_make_room(struct weft_shm_link *link, uint32_t size);

/* Makes room in the ring for a record. If it cannot, the link is blocked or has failed. */
static inline bool weft_shm_link_reserve(struct weft_shm_link *link, uint32_t size)
{
	return weft_likely(weft_ring_has_room(&link->out, size)) ||
	       weft_shm_link_make_room(link, size);
}

#endif
