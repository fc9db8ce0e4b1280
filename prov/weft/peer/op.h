/*
 * An operation that depends on a peer: the application's, one that we serve, or an answer that we
 * owe. A short send that completes within its call needs none.
 *
 * An op moves by steps. To take one, it waits in a pending queue of its peer; peer/scheduler.c
 * calls the step, which writes a frame or posts a read, or says what it waits for. While an op
 * waits for a frame from the peer, it is in no queue, and is found by its wire id.
 */
#ifndef WEFT_OP_H
#define WEFT_OP_H

#include "flow/chunk_ring.h"
#include "peer/peer.h"

/* As a cause: ends an operation without a report, because its endpoint is closing. */
#define WEFT_DISCARDED (-1)

/* Beside the operation flags: a call such as fi_inject, which has no context to report. */
#define WEFT_NO_CONTEXT (1ULL << 60)

/* The completion levels that wait for the peer's acknowledgement. */
#define WEFT_ACKED_LEVELS (FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE)

struct weft_op;
struct weft_registration;

/* Takes the op's next step and returns WEFT_NOT_BLOCKED, or says what it waits for. The link is up.
 */
typedef enum weft_blocker weft_step(struct weft_op *op);

/* What an op expects from the peer, which decides the frames that may name its id. */
enum weft_role {
	WEFT_ROLE_NONE,    /* none may */
	WEFT_ROLE_REQUEST, /* a short write, or an atomic without a result: DONE */
	WEFT_ROLE_FETCH,   /* a short read, or an atomic with a result: DONE with the data */
	WEFT_ROLE_READER,  /* a long read that is yet to be granted: GRANT, or DONE with an error */
	WEFT_ROLE_SOURCE,  /* it gives the data of a long transfer: PULL and DONE */
	WEFT_ROLE_SINK,    /* it takes that data: DATA, or DONE with an error */
};

/* Where a send, read, write or atomic of the application's stands. */
enum weft_phase {
	WEFT_PHASE_OTHER,    /* the op is none of those, or has ended */
	WEFT_PHASE_QUEUED,   /* it has not started */
	WEFT_PHASE_WITHHELD, /* likewise, and it has been set aside until the peer gives credit */
	WEFT_PHASE_STARTED,
};

/* What the application asks to transmit. */
struct weft_tx_request {
	const struct iovec *iov;
	void *const *desc; /* the application's descriptor for each element of iov; or NULL */
	size_t count;      /* of iov */
	size_t size;       /* bytes in iov */
	fi_addr_t addr;
	void *context;
	uint64_t flags; /* the operation's, and WEFT_NO_CONTEXT */
	struct weft_envelope envelope;
};

/* The ranges of the target's regions that an RMA or atomic is for. */
struct weft_targets {
	size_t count;
	struct weft_range ranges[WEFT_IOV_LIMIT];
};

/* The arm of a source; see protocol/source.h. */
struct weft_source {
	bool pulled; /* the sink has asked for DATA frames */
	size_t sent; /* once pulled: the offset of the next of those */
	size_t end;  /* and the offset at which they end */
};

/* The arm of a sink; see protocol/sink.h. */
struct weft_sink {
	bool pulling;                              /* it has asked for DATA frames */
	struct weft_chunk_ring chunks;             /* what has arrived, and the reads in flight */
	struct weft_range sources[WEFT_IOV_LIMIT]; /* the memory that the source has exposed */
};

struct weft_op {
	/* The head, which starts zeroed. */
	struct weft_list node; /* in a pending queue of its peer, or its withheld or unacked list */
	struct weft_list member; /* in its peer's list of ops */
	struct weft_list
		listed; /* in the worker's served or canceled list, or the endpoint's unhashed */
	struct weft_peer *peer;
	weft_step *step;                  /* the next */
	void (*lost)(struct weft_op *op); /* called when the link has been closed; may be NULL */
	void (*report)(struct weft_op *op,
		       int cause); /* called once, when it completes; may be NULL */
	void *owner;               /* for report: the application's context, or a receive */
	void *context;             /* by which fi_cancel finds it, or NULL */
	fi_addr_t addr;            /* to which the application posted it */
	uint64_t cancel_at;        /* when it is ended by force; 0 unless it has been canceled */
	uint64_t flags;            /* as in its request */
	uint64_t kind;             /* the flags of its completion, such as FI_SEND | FI_TAGGED */
	uint64_t id;               /* by which the peer's frames name it; 0 until it needs one */
	uint64_t remote;           /* the id of its other half, at the peer */
	struct weft_envelope envelope;
	size_t size;    /* bytes in iov */
	size_t offered; /* for a receive: the size of the whole message, which may be more */
	void *copy;     /* a buffer of its own, or NULL */
	struct weft_registration *registration; /* of iov, or NULL; see peer/registration.h */
	uint32_t copy_size;
	uint32_t requested; /* its share of the peer's load of that name */
	enum weft_role role : 8;
	enum weft_phase phase : 8;
	uint8_t count;  /* of iov and desc */
	bool bulk;      /* a long read or write, which later frames can overtake */
	bool hashed;    /* it is in the endpoint's by_context */
	bool abandoned; /* it was ended by force, has no memory, and only awaits the peer's answer
			 */
	bool addressed; /* it has had a link, so it is for that process and for no successor */
	struct weft_targets targets; /* only their count is zeroed */

	struct weft_hash_node by_context;
	struct iovec iov[WEFT_IOV_LIMIT]; /* its memory, without empty elements */
	void *desc[WEFT_IOV_LIMIT];       /* the application's descriptor for each, or NULL */

	/* An arm for each protocol, which that protocol sets up when it takes the op over. */
	union {
		struct {
			uint32_t sequence; /* of the packet whose acknowledgement it awaits */
		} eager;
		struct {
			uint32_t code; /* form, datatype and operation, as the frame carries them */
		} atomic;
		struct {
			enum fi_weft_cause code; /* to send in the DONE frame */
		} answer;
		struct weft_source source; /* with WEFT_ROLE_SOURCE */
		struct weft_sink sink;     /* with WEFT_ROLE_SINK */
	};
};

/* These return NULL without memory. The second also reserves the operation's completion. */
struct weft_op *weft_op_open(struct weft_peer *peer);
struct weft_op *weft_op_accept(struct weft_peer *peer, const struct weft_tx_request *request,
			       uint64_t kind);

/* Takes the non-empty elements of the first size bytes. desc may be NULL. */
void weft_op_set_memory(struct weft_op *op, const struct iovec *iov, void *const *desc,
			size_t count, size_t size);
/* Gives the operation a buffer of its own. */
bool weft_op_reserve_copy(struct weft_op *op, size_t size);

/* Gives it a wire id, if it has none. Returns as a step does. */
enum weft_blocker weft_op_assign_id(struct weft_op *op);
/* NULL if the id is stale, or another peer's. */
struct weft_op *weft_op_find(const struct weft_peer *peer, uint64_t id);

/* Puts it at the end of a pending queue, to take this step. */
void weft_op_schedule(struct weft_op *op, enum weft_pending_queue queue, weft_step *step);

/* Takes it out of its queue, to wait for a frame. */
static inline void weft_op_park(struct weft_op *op)
{
	weft_list_remove(&op->node);
}

/* After a chunk of a long transfer: the others in its queue go first, so that none starves. */
static inline void weft_op_take_turn(struct weft_op *op, enum weft_pending_queue queue, bool last)
{
	if (last)
		weft_op_park(op);
	else
		weft_list_move(&op->peer->hot->queues[queue], &op->node);
}

/* Whether it is the application's, and has not started. */
static inline bool weft_op_is_waiting(const struct weft_op *op)
{
	return op->phase == WEFT_PHASE_QUEUED || op->phase == WEFT_PHASE_WITHHELD;
}

/* Whether it may wait for the peer to fetch its data, which a closing endpoint cannot. */
static inline bool weft_op_can_be_fetched(const struct weft_op *op)
{
	return op->peer->endpoint->state != WEFT_ENDPOINT_CLOSING;
}

/* Changes its phase, and the peer's load with it. */
void weft_op_enter(struct weft_op *op, enum weft_phase phase);

/* Whether a transport may touch its memory until the link is closed. */
bool weft_op_is_exposed(const struct weft_op *op);

/* Whether it is a source or a sink whose data moves in DATA frames. */
static inline bool weft_op_is_pulled(const struct weft_op *op)
{
	return op->role == WEFT_ROLE_SOURCE ? op->source.pulled
					    : op->role == WEFT_ROLE_SINK && op->sink.pulling;
}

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

/* Puts an operation that has not started at the end of the queue of another peer, which is hot. */
void weft_op_move(struct weft_op *op, struct weft_peer *peer);

/* Lets it go on without the application, which will hear no more of it. */
void weft_op_detach(struct weft_op *op);

/* Frees its id and its registration, and reports. What remains can still carry an answer. */
void weft_op_complete(struct weft_op *op, int cause);
/* Completes it, and frees it. */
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
