/*
 * An operation that depends on a peer: the application's, one that we serve, or an answer that we
 * owe. It is its own entry in the lane where it waits, and carries the step to take there.
 */
#ifndef WEFT_OP_H
#define WEFT_OP_H

#include "peer/peer.h"

/* Ends an operation without a report: its endpoint is closing. */
#define WEFT_DISCARDED (-1)

/* Beside the operation flags: a call such as fi_inject, which has no context to report. */
#define WEFT_NO_CONTEXT (1ULL << 60)

#define WEFT_ACKED_LEVELS (FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE)

/* Which frames a peer may send to an operation's id. */
enum weft_role {
	WEFT_ROLE_NONE,
	WEFT_ROLE_REQUEST, /* DONE */
	WEFT_ROLE_FETCH,   /* DONE with size bytes */
	WEFT_ROLE_READER,  /* GRANT, or DONE with an error */
	WEFT_ROLE_SOURCE,  /* PULL and DONE */
	WEFT_ROLE_SINK,    /* DATA, or DONE with an error */
};

enum weft_phase {
	WEFT_PHASE_OTHER, /* not the application's transmission, or no longer */
	WEFT_PHASE_QUEUED,
	WEFT_PHASE_WITHHELD,
	WEFT_PHASE_STARTED,
};

/* What the application asks to transmit. */
struct weft_tx_request {
	const struct iovec *iov;
	size_t count;
	size_t size;
	fi_addr_t addr;
	void *context;
	uint64_t flags;
	struct weft_envelope envelope;
};

struct weft_op {
	struct weft_list node;
	struct weft_list member;
	/* In the hub's served or canceled list, or among the port's operations not yet hashed. */
	struct weft_list listed;
	struct weft_peer *peer;
	/* Returns false if it must wait. The link is up. */
	bool (*step)(struct weft_op *op);
	/* The link has been closed. May be NULL. */
	void (*lost)(struct weft_op *op);
	/* Called once, unless it is NULL. */
	void (*report)(struct weft_op *op, int cause);
	void *owner;        /* report's */
	void *context;      /* by which the application can cancel it, or NULL */
	fi_addr_t addr;     /* to which the application posted it */
	uint64_t cancel_at; /* when it is ended by force; 0 unless it has been canceled */

	enum weft_role role;
	enum weft_phase phase;
	bool bulk;
	bool streaming; /* in DATA frames */
	bool hashed;    /* by its context */
	bool abandoned; /* it was ended by force, has no memory, and only awaits the peer's answer
			 */
	bool addressed; /* it has had a link, so it is for that process and for no successor */
	uint32_t sequence;
	uint64_t flags;
	uint64_t kind; /* the flags of its completion */
	uint64_t id;
	uint64_t remote; /* the peer's id for the other half */
	uint64_t code;
	struct weft_envelope envelope;
	size_t size;
	size_t offered; /* the whole message's size */
	size_t asked, done;
	size_t requested;
	void *copy;
	size_t copy_size;
	size_t count, mr_count, target_count;

	/* Not zeroed. */
	struct weft_hash_node by_context;
	struct iovec iov[WEFT_IOV_LIMIT];
	void *mrs[WEFT_IOV_LIMIT];
	struct weft_range targets[WEFT_IOV_LIMIT];
	struct weft_range sources[WEFT_IOV_LIMIT];
};

/* These return NULL without memory. The second also reserves the operation's completion. */
struct weft_op *weft_op_open(struct weft_peer *peer);
struct weft_op *weft_op_accept(struct weft_peer *peer, const struct weft_tx_request *request,
			       uint64_t kind);

/* Takes the non-empty elements of the first size bytes. */
void weft_op_set_memory(struct weft_op *op, const struct iovec *iov, size_t count, size_t size);
/* Gives the operation a buffer of its own. */
bool weft_op_reserve_copy(struct weft_op *op, size_t size);

/* Gives it a wire id, if it has none. If that fails, the peer's timer tries again. */
bool weft_op_assign_id(struct weft_op *op);
/* NULL if the id is stale, or another peer's. */
struct weft_op *weft_op_find(const struct weft_peer *peer, uint64_t id);

void weft_op_schedule(struct weft_op *op, enum weft_pending_queue queue,
		      bool (*step)(struct weft_op *op));
/* Takes it out of its lane, to wait for a frame. */
static inline void weft_op_park(struct weft_op *op)
{
	weft_list_remove(&op->node);
}

/* After a chunk of a long transfer: the others in its lane go first, so that none starves. */
static inline void weft_op_take_turn(struct weft_op *op, enum weft_pending_queue queue, bool last)
{
	if (last)
		weft_op_park(op);
	else
		weft_list_move(&op->peer->queues[queue], &op->node);
}

/* Whether it is the application's, and has not started. */
static inline bool weft_op_is_waiting(const struct weft_op *op)
{
	return op->phase == WEFT_PHASE_QUEUED || op->phase == WEFT_PHASE_WITHHELD;
}

/* A closing endpoint has kept only short sends and writes, and cannot wait for their peer. */
static inline bool weft_op_can_be_fetched(const struct weft_op *op)
{
	return op->peer->endpoint->state != WEFT_ENDPOINT_CLOSING;
}

/* Moves an operation of the application's on, keeping the peer's accounts. */
void weft_op_enter(struct weft_op *op, enum weft_phase phase);

/* Registers all of its memory, or none. ranges, unless NULL, gets how a peer reads it. */
bool weft_op_register(struct weft_op *op, uint64_t access, struct weft_range *ranges);
void weft_op_deregister(struct weft_op *op);
/* Whether the core may touch its memory until the link is closed. */
bool weft_op_is_exposed(const struct weft_op *op);

/* Lets fi_cancel find it. It is hashed only once that is called. */
static inline void weft_op_set_context(struct weft_op *op, void *context)
{
	op->context = context;
	if (context)
		weft_list_append(&op->peer->endpoint->unhashed, &op->listed);
}

/* The oldest operation with this context that has not been canceled, or NULL. */
struct weft_op *weft_op_find_context(struct weft_endpoint *endpoint, const void *context);
/* Makes it unknown to fi_cancel. */
void weft_op_unlist(struct weft_op *op);

/* Puts an operation that has not started at the end of another peer's queue. */
void weft_op_move(struct weft_op *op, struct weft_peer *peer);

/* Lets it go on without the application, which will hear no more of it. */
void weft_op_detach(struct weft_op *op);

/* Frees its id, registrations and place, and reports. What remains can still carry an answer. */
void weft_op_complete(struct weft_op *op, int cause);
void weft_op_end(struct weft_op *op, int cause);

/* Where a transmission with these completion flags is reported. */
static inline const struct weft_binding *weft_op_binding(const struct weft_endpoint *endpoint,
							 uint64_t kind)
{
	if (kind & FI_SEND)
		return &endpoint->bindings[WEFT_BINDING_SEND];
	return &endpoint->bindings[kind & FI_READ ? WEFT_BINDING_READ : WEFT_BINDING_WRITE];
}

#endif
