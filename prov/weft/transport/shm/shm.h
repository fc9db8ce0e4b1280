/*
 * The transport between processes of one user in one network namespace. A link is a unix socket and
 * a segment of shared memory with a ring for each direction. The socket carries the handshake,
 * wakes a sleeping peer, and ends when the peer does. The worker's lock must be held throughout.
 *
 *   shm.c       the transport as a whole: its table, sleeping and trimming
 *   shm_cm.c    listeners, dials and accepts
 *   shm_link.c  a link's resources, and which links are polled
 *   shm_data.c  sending and polling
 *   shm_read.c  RMA reads: in a single copy, or else through the ring
 */
#ifndef WEFT_SHM_H
#define WEFT_SHM_H

#include <sys/types.h>

#include "transport/shm/bell.h"
#include "transport/transport.h"
#include "util/idmap.h"

struct weft_shm {
	struct weft_transport transport;

	/* The data path. */
	struct weft_bell *bell;   /* NULL until the first link */
	struct weft_list watched; /* the links that each poll looks at */
	unsigned watched_count;
	bool armed; /* the service thread may be asleep, and relies on the bell and the sockets */
	bool reporting; /* an event is being handled, so a link that is closed is freed later */
	struct weft_list closed;    /* such links */
	struct weft_idmap slots;    /* links, by their slot in the bell */
	struct weft_idmap exposed;  /* memory that peers may fetch, by key */
	struct weft_pool exposures; /* of struct weft_shm_exposure */
	struct weft_pool reads;     /* of struct weft_shm_read */

	struct weft_list established; /* links, in the order in which is_crowded looks at them */
	struct weft_list grown;       /* links whose ring has more than the least memory */
	size_t growth;                /* the memory that those rings have beyond the least */
	struct weft_list callers;     /* accepted sockets whose greeting is yet to come */
	size_t caller_count;
	unsigned uncrowded; /* calls of is_crowded since one returned true */
	uint32_t lifeline;  /* what the bell's lifeline was set to; peers can change it there */
	uint32_t last_id;   /* the id given to the latest link */
	int set;            /* the set of all sockets, or -1 until there is one */
	int bell_file;      /* the memory of bell, to pass to peers; or -1 */
	const char *ports;  /* whose port numbers the endpoints' names have: "verbs" or "tcp" */
};

enum weft_shm_socket_kind {
	WEFT_SHM_LISTENER,
	WEFT_SHM_CALLER,
	WEFT_SHM_LINK,
};

/* A member of the set of sockets. It is part of a struct of its kind. */
struct weft_shm_socket {
	enum weft_shm_socket_kind kind;
	int fd; /* or -1 */
};

static inline struct weft_shm *weft_shm_of(const struct weft_transport *transport)
{
	return weft_owner(transport, struct weft_shm, transport);
}

/* Defers pthread_cancel, as a send or a poll must before any system call. */
static inline void weft_shm_guard(struct weft_shm *shm)
{
	weft_thread_cancel_defer(&shm->transport.runtime->guard);
}

/* There may be work that no file descriptor announces, so a sleeping service thread must look. */
static inline void weft_shm_disarm(struct weft_shm *shm)
{
	if (weft_likely(!shm->armed))
		return;
	shm->armed = false;
	shm->transport.runtime->deferred |= WEFT_DEFERRED_WAKE;
	if (shm->bell)
		atomic_fetch_and(&shm->bell->rung, ~WEFT_BELL_ASLEEP);
}

/* Puts fd into the set, as this socket. Returns 0, or closes fd and returns a negative error. */
int weft_shm_socket_adopt(struct weft_shm *shm, struct weft_shm_socket *socket, int fd);
/* Takes the socket out of the set, and closes it. Harmless if it is closed. */
void weft_shm_socket_end(struct weft_shm *shm, struct weft_shm_socket *socket);

#endif
