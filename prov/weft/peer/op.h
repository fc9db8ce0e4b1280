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
#include "flow/chunk_table.h"
#include "peer/peer.h"

/* As a cause: ends an operation without a completion, as when its endpoint is closing. */
#define WEFT_DISCARDED (-1)

/* An internal operation flag: the call, such as fi_inject, has no context to report. */
#define WEFT_NO_CONTEXT (1ULL << 60)

/*
 * Another, which every operation of an endpoint with FI_HMEM has. It keeps them off the short ways
 * that touch their memory. As a low bit that libfabric leaves unused, it costs those no
 * instruction.
 */
#define WEFT_MAY_BE_ON_GPU (1ULL << 7)

/* The completion levels that wait for the peer's acknowledgement. */
#define WEFT_ACKED_LEVELS (FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE)

struct weft_lease;
struct weft_op;
struct weft_registration;

/*
 * Takes the op's next step and returns WEFT_NOT_BLOCKED, or returns what the step waits for. It is
 * called only while the link is up.
 */
typedef enum weft_blocker weft_step(struct weft_op *op);

/* What an op expects from the peer, which decides the frames that may name its id. */
enum weft_role {
	WEFT_ROLE_NONE,    /* no frame */
	WEFT_ROLE_REQUEST, /* a short write, or an atomic without a result: DONE */
	WEFT_ROLE_FETCH,   /* a short read, or an atomic with a result: DONE with the data */
	WEFT_ROLE_READER,  /* a long read that is yet to be granted: GRANT, or DONE with an error */
	WEFT_ROLE_SOURCE,  /* the sending side of a long transfer: PULL and DONE */
	WEFT_ROLE_SINK,    /* the receiving side: DATA, or DONE with an error */
	WEFT_ROLE_NATIVE,  /* a read or write under a lease: no frame */
};

/* How far a send, read, write or atomic of the application's has come. */
enum weft_phase {
	WEFT_PHASE_OTHER,    /* not such an operation, not yet queued, or completed */
	WEFT_PHASE_QUEUED,   /* not started */
	WEFT_PHASE_WITHHELD, /* a send that is set aside until the peer gives credit */
	WEFT_PHASE_STARTED,
};

/* What the application asks to transmit. */
struct weft_tx_request {
	const struct iovec *iov;
	void *const *desc; /* the application's descriptor for each element of iov; or NULL */
	size_t count;      /* elements in iov */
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

/* An op's state as the source of a long transfer; see protocol/source.h. */
struct weft_source {
	bool pulled; /* the sink has asked for DATA frames */
	size_t sent; /* once pulled: the offset of the next DATA frame */
	size_t end;  /* once pulled: the offset at which the DATA frames end */
};

/* An op's state as the sink of a long transfer; see protocol/sink.h. */
struct weft_sink {
	bool pulling;   /* it has asked for DATA frames */
	bool asking;    /* it waits for keys, or is about to ask for them */
	bool has_asked; /* it has asked since the main link came up, at this side_epoch */
	uint8_t side_epoch;
	bool has_read;     /* one of its reads has completed on the present link */
	uint8_t fruitless; /* links in a row that were lost in its reads before any completed */
	struct weft_chunk_ring chunks;             /* what has arrived, and the reads in flight */
	struct weft_range sources[WEFT_IOV_LIMIT]; /* the memory that the source has exposed */
};

/* An op's state as a read or write under a lease; see protocol/native.h. */
struct weft_native {
	struct weft_lease *lease;
	weft_step *start;    /* the step that started it, which it takes again after a break */
	size_t issued, done; /* bytes that have been posted, and bytes that have completed */
	struct weft_range ranges[WEFT_IOV_LIMIT]; /* its targets, as the peer's device names them */
};

/* How a sink reads the source's memory through one side link. */
struct weft_side_keys {
	uint32_t link; /* the id of that link; 0 for none */
	struct weft_range sources[WEFT_IOV_LIMIT];
};

/* What either end of a transfer needs to use side links, by rail; see protocol/stripe.h. */
struct weft_stripe {
	struct weft_registration *registrations[WEFT_RAILS_MAX];
	/* Only for a sink. Of its ring of chunks, only the member issued is then still used. */
	struct weft_side_keys keys[WEFT_RAILS_MAX];
	struct weft_chunk_table chunks;
};

/* The segments that go one way between us and a peer; see protocol/segment.h. */
struct weft_pipeline {
	struct weft_hash_node node; /* in worker->pipelines_by_peer */
	struct weft_peer *peer;
	bool is_outgoing;
	size_t users;              /* its segments, and the transfers that they are cut from */
	size_t active;             /* segments that have memory */
	struct weft_list segments; /* the owner of each is its transfer */
	struct weft_list waiting;  /* users whose step needs room for one more active segment */
	void (*leave)(struct weft_op *op); /* called when a user completes */
};

struct weft_op {
	/* weft_op_open zeroes the members from here to targets.count. */
	struct weft_list node; /* in a pending queue of its peer, or its withheld or unacked list */
	struct weft_list member; /* in its peer's list of ops */
	struct weft_list
		listed; /* in worker->served or ->canceled, endpoint->unhashed, or a pipeline */
	struct weft_peer *peer;
	weft_step *step;                  /* the next step */
	void (*lost)(struct weft_op *op); /* called when the link has been closed; may be NULL */
	void (*report)(struct weft_op *op, int cause); /* called once, on completion; may be NULL */
	void *owner;        /* for report: the application's context, or a receive */
	void *context;      /* the key for fi_cancel, or NULL */
	fi_addr_t addr;     /* the destination that the application gave */
	uint64_t cancel_at; /* when it is ended by force; 0 unless it has been canceled */
	uint64_t flags;     /* as in struct weft_tx_request */
	uint32_t kind;      /* the flags of its completion, such as FI_SEND | FI_TAGGED */
	uint32_t copy_size; /* bytes in copy */
	uint64_t id;        /* our wire id, which the peer's frames carry; or 0 */
	uint64_t remote;    /* the wire id of the peer's op for the same transfer */
	struct weft_envelope envelope;
	size_t size; /* bytes in iov */
	union {
		size_t offered; /* for a receive: the size of the whole message, which may be more
				 */
		size_t offset;  /* for a segment: its place in its transfer */
	};
	void *copy; /* owned copy of data, operands or an answer; or NULL */
	struct weft_registration *registration; /* of iov, or NULL; see peer/registration.h */
	struct weft_stripe *stripe; /* NULL unless it uses side links; goes with registration */
	uint32_t requested;         /* this op's share of hot->load.requested */
	enum weft_role role : 4;
	enum weft_phase phase : 4;
	uint8_t count;      /* elements in iov and desc */
	bool bulk : 1;      /* a long or native read or write, which later frames can overtake */
	bool hashed : 1;    /* in endpoint->by_context */
	bool abandoned : 1; /* canceled by force: iov is off limits, but the peer has yet to answer
			     */
	bool had_link : 1; /* a link has closed under it, so it is for that process and no successor
			    */
	bool is_staged : 1;   /* copy is a transport's stage, and not from the heap */
	bool in_software : 1; /* a read or write that must not use a lease */
	bool reissued : 1;    /* it lost its lease with a link, and may have taken effect already */
	bool on_gpu : 1;      /* some of iov is a GPU's memory */
	bool copy_failed : 1; /* a segment of it could not be copied to or from that memory */
	bool in_pipeline : 1;
	bool is_segment : 1;
	bool has_bounce : 1;         /* a segment whose memory is a bounce buffer */
	struct weft_targets targets; /* for an RMA or atomic */

	struct weft_pipeline *pipeline; /* with in_pipeline */
	uint64_t stamp;                 /* when it was opened; see weft_worker_stamp */
	struct weft_hash_node by_context;
	struct iovec iov[WEFT_IOV_LIMIT]; /* its memory, without empty elements */
	void *desc[WEFT_IOV_LIMIT];       /* the application's descriptor for each, or NULL */

	/* State for each protocol, which that protocol sets up when it takes the op over. */
	union {
		struct {
			uint32_t sequence; /* of the packet whose acknowledgement it awaits */
		} eager;                   /* also a quiet write, and the refusal of one */
		struct {
			uint32_t code; /* form, datatype and operation, as the frame carries them */
		} atomic;
		struct {
			enum fi_weft_cause code; /* to send in the DONE frame */
		} answer;
		struct {
			uint64_t key;  /* of the region */
			uint32_t link; /* the peer's id of the link that the lease is for */
		} lease;               /* for a LEASE or a RETURN that is yet to be sent */
		struct {
			uint64_t offset, size, checksum;
		} sum;                     /* for a SUM that is yet to be sent */
		struct weft_source source; /* with WEFT_ROLE_SOURCE */
		struct weft_sink sink;     /* with WEFT_ROLE_SINK */
		struct weft_native native; /* with WEFT_ROLE_NATIVE */
	};
};

/* Makes an op that depends on the peer. Returns NULL without memory. */
struct weft_op *weft_op_open(struct weft_peer *peer);
/* The same, with size bytes in op->copy. */
struct weft_op *weft_op_open_with_copy(struct weft_peer *peer, size_t size);
/* Makes the op for an application's request, and reserves its completion. NULL without memory. */
struct weft_op *weft_op_accept(struct weft_peer *peer, const struct weft_tx_request *request,
			       uint64_t kind);

/* Sets op->iov to the first size bytes of iov, without empty elements. desc may be NULL. */
void weft_op_set_memory(struct weft_op *op, const struct iovec *iov, void *const *desc,
			size_t count, size_t size);
/* Sets op->iov to size bytes of another op's memory, from offset on. That must be the host's. */
void weft_op_set_part(struct weft_op *op, const struct weft_op *whole, size_t offset, size_t size);
/* Allocates op->copy, unless size is 0. False without memory. */
bool weft_op_reserve_copy(struct weft_op *op, size_t size);

/* Frees op->copy, if there is one. */
void weft_op_free_copy(struct weft_op *op);

/* Gives the op a wire id, if it has none. Returns as a step does. */
enum weft_blocker weft_op_assign_id(struct weft_op *op);
/*
 * The op with this wire id. NULL if the id is stale or another peer's, or the op expects no frame.
 */
struct weft_op *weft_op_find(const struct weft_peer *peer, uint64_t id);

/* Puts the op at the end of a pending queue, to take this step. */
void weft_op_schedule(struct weft_op *op, enum weft_pending_queue queue, weft_step *step);

/* Takes the op out of its queue, to wait for a frame or a read. */
static inline void weft_op_park(struct weft_op *op)
{
	weft_list_remove(&op->node);
}

/* Has the op, whose frame is in the open packet, end when that packet is acknowledged. */
static inline void weft_op_await_ack(struct weft_op *op)
{
	op->eager.sequence = weft_stream_ask_for_ack(&op->peer->hot->stream);
	weft_list_move(&op->peer->hot->unacked, &op->node);
}

/*
 * After a chunk of a long transfer: moves the op to the back of its queue, so that no transfer
 * starves, or parks it after the last chunk.
 */
static inline void weft_op_take_turn(struct weft_op *op, enum weft_pending_queue queue, bool last)
{
	if (last)
		weft_op_park(op);
	else
		weft_list_move(&op->peer->hot->queues[queue], &op->node);
}

/* Whether the op is the application's, and has not started. */
static inline bool weft_op_is_waiting(const struct weft_op *op)
{
	return op->phase == WEFT_PHASE_QUEUED || op->phase == WEFT_PHASE_WITHHELD;
}

/* Whether the op is waiting, and has had no effect at its peer. */
static inline bool weft_op_is_unsent(const struct weft_op *op)
{
	return weft_op_is_waiting(op) && !op->reissued;
}

/* Whether the op is under a lease, with chunks that the transport has yet to complete. */
static inline bool weft_op_is_on_device(const struct weft_op *op)
{
	return op->role == WEFT_ROLE_NATIVE && op->native.issued != op->native.done;
}

/* Whether the op may wait for the peer to fetch its data. A closing endpoint cannot wait. */
static inline bool weft_op_can_be_fetched(const struct weft_op *op)
{
	return op->peer->endpoint->state != WEFT_ENDPOINT_CLOSING;
}

/* Changes the op's phase, and updates the peer's load. */
void weft_op_enter(struct weft_op *op, enum weft_phase phase);

/* Whether a transport may touch the op's memory, or a segment's, until the link is closed. */
bool weft_op_is_exposed(const struct weft_op *op);

/* Whether the op is a source or a sink whose data moves in DATA frames or in segments. */
static inline bool weft_op_is_pulled(const struct weft_op *op)
{
	return op->role == WEFT_ROLE_SOURCE ? op->source.pulled
					    : op->role == WEFT_ROLE_SINK && op->sink.pulling;
}

/* Lets fi_cancel find the op. Hashing is put off until fi_cancel is called. */
static inline void weft_op_set_context(struct weft_op *op, void *context)
{
	op->context = context;
	if (context)
		weft_list_append(&op->peer->endpoint->unhashed, &op->listed);
}

/* The oldest operation with this context that has not been canceled, or NULL. */
struct weft_op *weft_op_find_context(struct weft_endpoint *endpoint, const void *context);
/* Hides the op from fi_cancel, and takes it out of the worker's served or canceled list. */
void weft_op_unlist(struct weft_op *op);

/* Puts an operation that has not started at the end of the queue of another peer, which is hot. */
void weft_op_move(struct weft_op *op, struct weft_peer *peer);

/* Lets the op go on without the application, which gets no completion for it. */
void weft_op_detach(struct weft_op *op);

/*
 * Releases the op's wire id and registration, and calls its report. The op stays allocated, so that
 * it can still send an answer.
 */
void weft_op_complete(struct weft_op *op, int cause);
/* Completes the op, and frees it. */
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
