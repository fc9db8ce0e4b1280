/*
 * Applications on the simulated core, and the oracle that checks the provider's guarantees.
 *
 * A site is a place in the network, and an actor is one process that runs there; after a restart
 * the site has a new actor. A test makes actors post operations, and injects faults. Each
 * completion is checked when it is read, and the whole history when the test ends. An operation may
 * fail only if an injected fault excuses it. Every other guarantee of fi_weft(7) must hold whatever
 * happens. The oracle sees only the public interface and the log.
 */
#ifndef SIM_ORACLE_H
#define SIM_ORACLE_H

#include "oracle/buffer.h"
#include "world/node.h"

#define SITE_PORT 7000
#define ATOMIC_SLOTS 64
#define MULTI_RECEIVE_MIN 64
/* A flag beside those of fi_sendmsg: use a call such as fi_inject, which writes no completion. */
#define AS_INJECT (1ULL << 62)

struct site {
	fi_addr_t index;       /* its fi_addr_t, which is the same in every address vector */
	union address address; /* what the other sites insert for it */
	union address name;    /* what fi_getname gives it; behind NAT this is not address */
	bool has_alias;        /* the others insert name too, as a second entry */
	bool is_firewalled;    /* the others insert it with FI_FIREWALL_ADDR */
	/*
	 * Once an actor has opened here, the others insert what fi_getname gave it, as bytes, and
	 * so learn of its first further rail. Only for a site whose address is its name.
	 */
	bool passes_bytes;
	const struct site *housemate; /* its endpoint is in that site's domain; or NULL */
	struct sim_host *host;
	struct actor *actor; /* the latest process there, alive or not */
	bool is_unreliable;  /* a fault allows operations to it to fail */
	bool is_hostile;     /* a fuzzer edits its packets, so its traffic is not checked */
};

enum op_kind {
	OP_SEND,
	OP_READ,
	OP_WRITE,
	OP_ATOMIC,
	OP_RECEIVE,
};

/* What the oracle remembers about one actor's operations to one site. */
struct route {
	struct op *last;     /* the latest that was accepted */
	uint64_t last_error; /* the tick at which a failure was last read */
	/*
	 * Whether the actor uses the site's second entry, and whether it has ever removed the
	 * first.
	 */
	bool uses_alias, was_reinserted;
	bool has_met; /* it has had a connection to the site */
	/*
	 * The site's actor whose name it has inserted as bytes, and the one of whose rails it must
	 * have learned, since an operation between them was answered. Each may be NULL.
	 */
	const struct actor *named, *acquaintance;
};

enum actor_state {
	ACTOR_LIVE,
	ACTOR_CLOSING,
	ACTOR_GONE,
};

struct actor {
	struct site *site;
	struct actor *predecessor; /* the site's process before this one, or NULL */
	struct sim_process *process;
	struct fixture node;
	struct fid_ep *ep;
	struct fid_cntr *counters[OP_WRITE + 1]; /* for sends, reads and writes, by op_kind */
	enum actor_state state;
	bool is_impaired;      /* a fault allows any of its operations to fail */
	bool is_ordered;       /* it has asked for every FI_ORDER_* bit */
	uint64_t opened, gone; /* ticks */
	struct route *routes;  /* by site index */
	/* The heads of three lists: its operations, the sends that it received, and its cancels. */
	struct op *last_opened, *last_taken, *last_canceled;
	struct region *regions;
	/* The target of all atomics to this actor. Each adds 1 to a byte of its own. */
	uint8_t atomic_slots[ATOMIC_SLOTS];
	struct fid_mr *atomic_mr;
};

enum op_state {
	OP_PENDING,
	OP_DONE,
	OP_FAILED,
	OP_REFUSED,   /* the call that posted it returned an error */
	OP_DISCARDED, /* it was pending when its endpoint closed */
};

struct op {
	struct fi_context context;
	uint32_t id; /* from 1; also the stamp of its payload, and its CQ data */
	enum op_kind kind;
	enum op_state state;
	int cause;      /* prov_errno of its failure, or 0 */
	char text[256]; /* from fi_cq_strerror */
	struct actor *actor;
	struct site *site;        /* the peer; NULL for a receive from any source */
	struct op *opened_before; /* its actor's previous operation */
	struct op *earlier;       /* the previous operation on its route */
	uint64_t flags, tag, ignore;
	size_t size;
	struct buffer buffer;
	struct fid_mr *mr; /* of the buffer, while the actor has it registered */
	void *descriptors[BUFFER_PIECES];
	uint64_t posted, canceled, ended; /* ticks */
	/* Whether the peer was connected at posting, and whether its history has been checked. */
	bool had_connection, is_verified;

	uint64_t canceled_at; /* the simulated time of the cancel */
	struct op *canceled_before;
	bool was_aborted; /* canceled in mid-transfer, so it may have taken effect */

	/* For a send, the receive that took it. For a peek that claims, the send that it found. */
	struct op *match, *taken_before;
	size_t offset;    /* of a send's message in a multi-receive buffer */
	fi_addr_t source; /* the source that a send's receive reported */
	uint64_t taken;   /* the tick at which the target read its completion, or 0 */
	bool is_claiming; /* a peek whose FI_CLAIM call has been made */

	/* For reads and writes: the target, and the stamp that it held before this access. */
	struct region *region;
	uint32_t expected;
	enum fi_weft_cause provoked; /* the error that it is made to provoke, or FI_WEFT_OK */
	bool may_be_revoked;         /* its region was closed while it was pending */
	unsigned slot;               /* an atomic's byte in atomic_slots */
	uint8_t fetched[ATOMIC_SLOTS];
};

struct oracle {
	struct site *sites;
	size_t site_count;
	struct op **ops;
	size_t op_count;
	size_t pending[OP_RECEIVE + 1];
	unsigned atomics;
	uint64_t tick;            /* a logical clock that orders what the actors do and see */
	uint64_t time_limit;      /* the longest that anything may take once faults have stopped */
	uint64_t slowest_rate;    /* of any link; transfer time at this rate extends time_limit */
	size_t queue_size;        /* tx_attr->size for actors that start from now on, or 0 */
	size_t budget;            /* FI_OFI_WEFT_MAX_CONNECTIONS for such actors; 0 is auto */
	bool orders;              /* whether such actors ask for every FI_ORDER_* bit */
	unsigned descriptor_rate; /* operations in a thousand whose buffer has a descriptor */
	bool has_forgery;         /* a fuzzer edits packets, so some checks are off */
};

extern struct oracle oracle;

/* These follow sim_world_open and precede sim_world_close. The sites begin empty. */
void oracle_open(unsigned variant, size_t site_count);
/* Calls oracle_settle, closes every actor, and checks for leaks. */
void oracle_close(void);

/* These read every actor's completion queue: once, or repeatedly for the duration. */
void oracle_poll(void);
void oracle_run(uint64_t duration);
/* Polls until op has ended, which it must within the time. Returns its cause. */
enum fi_weft_cause oracle_await(const struct op *op, uint64_t within);

/*
 * Ends all faults and receives every message. Then every operation must end, the traffic must stop,
 * and the history must be correct. Afterwards no earlier fault excuses a failure. Limits stay, and
 * so does a rail's fault that lasts for ever, unless a live actor has an excuse.
 */
void oracle_settle(void);

/*
 * Call after oracle_settle. Connections to dead peers must close, the others only probe, and only
 * parked peers are dialed.
 */
void oracle_idle(uint64_t silence_timeout);

/*
 * Moves the site into a container behind NAT. With a published_port of 0 it cannot be dialed. Call
 * this and site_add_network before any actor starts.
 */
void site_contain(struct site *site, uint32_t gateway, union address name, uint16_t published_port);
/* The site listens on the wildcard, and is known by its address on the new network. */
void site_add_network(struct site *site);
/*
 * Moves the site to the host of another, which is not a container, on a port of its own. Call it
 * after the other's site_add_network, and before any actor starts.
 */
void site_join(struct site *site, const struct site *other);
/*
 * As site_join, and its actor is a second endpoint in the other's domain, with queues and so a
 * worker of its own. The other must start first, and neither may be killed.
 */
void site_share_domain(struct site *site, const struct site *other);
/*
 * Gives the site's host another rail, which actors that start from now on use. It has an address in
 * 10.0.subnet.0/24, and is on the segment of that number. First rails are in subnet 0.
 */
struct sim_rail *site_add_rail(struct site *site, unsigned subnet, enum sim_transport transport);
/* Whether by can tell from the site's dial which entry of its address vector is dialing. */
bool site_is_recognized(const struct site *site, const struct site *by);

/* Opens an endpoint in the process. Returns NULL if an injected allocation failure prevents it. */
struct actor *actor_open(struct site *site, struct sim_process *process);
/* As actor_open, in a new process from site_process. */
struct actor *actor_start(struct site *site);
struct sim_process *site_process(struct site *site);
void actor_close(struct actor *actor);
void actor_kill(struct actor *actor, bool with_host);
void actor_poll(struct actor *actor);
/* Removes the site from its address vector, and inserts it again. */
void actor_reinsert(struct actor *actor, struct site *site);
/* Whether it is alive and not suspended, and so can make a call. */
bool actor_can_act(const struct actor *actor);
/*
 * Whether it can dial the site, or has met it and can count on being dialed again; and
 * actor_is_joined holds.
 */
bool actor_can_reach(struct actor *actor, const struct site *site);
/*
 * Whether a path without a fault joins it to the site, and the provider can know of that path.
 * as_stranger leaves out what only a session tells. Faults of a whole host do not count.
 */
bool actor_is_joined(const struct actor *actor, const struct site *site, bool as_stranger);
/* Whether actor_is_joined would still hold for all that have posted to one another. */
bool oracle_survives(struct sim_rail *rail, enum sim_rail_fault fault);
/* Allows operations to and from the actor to fail. A test calls it along with a lasting fault. */
void actor_impair(struct actor *actor);
struct fi_weft_counters actor_counters(struct actor *actor, const struct site *peer);
struct fi_weft_rail_counters actor_rail_counters(struct actor *actor, size_t rail);
/* The sum of a counter over all live actors. */
#define oracle_total(counter) oracle_sum_counter(offsetof(struct fi_weft_counters, counter))
uint64_t oracle_sum_counter(size_t offset);

/* flags are those of fi_sendmsg and the like, with FI_TAGGED and AS_INJECT. */
struct op *op_send(struct actor *actor, struct site *to, size_t size, uint64_t tag, uint64_t flags);
struct op *op_receive(struct actor *actor, struct site *from, size_t size, uint64_t tag,
		      uint64_t ignore, uint64_t flags);
/*
 * Reads or writes a new region. Unless provoked is FI_WEFT_OK, it is made to fail with that cause.
 */
struct op *op_access(struct actor *actor, struct site *to, enum op_kind kind, size_t size,
		     uint64_t flags, enum fi_weft_cause provoked);
/* Reads or writes the region of an earlier access, ordered after it. NULL if that is too late. */
struct op *op_follow(struct op *access, enum op_kind kind);
/*
 * Reads or writes the region of an earlier access, which is what a lease serves. provoked may be
 * FI_WEFT_BAD_RANGE. If the region is closed, that provokes FI_WEFT_BAD_KEY. Returns NULL unless
 * all the region's accesses have ended as they should.
 */
struct op *op_revisit(struct actor *actor, const struct op *access, enum op_kind kind,
		      uint64_t flags, enum fi_weft_cause provoked);
/* The target closes the region of an access, and reuses its memory. */
void op_revoke(struct op *access);
/* Whether the region of an access is open, and no access to it is pending. */
bool op_region_is_idle(const struct op *access);
/* The registration of the region of an access; NULL once that is closed. */
struct fid_mr *op_region_mr(const struct op *access);
/* With FI_READ it is a fetching atomic. Returns NULL once all ATOMIC_SLOTS are used. */
struct op *op_atomic(struct actor *actor, struct site *to, uint64_t flags);
void op_cancel(struct op *op);

#endif
