/*
 * Applications on the simulated core, and the oracle that holds the provider to its promises.
 *
 * A site is a place in the network, and an actor is one process that has had it. A test makes
 * actors post operations and suffer faults. Each completion is judged when it is read, and the
 * whole history when the test ends. An operation may fail only if a fault has excused it; all else
 * that the promises say holds whatever happens. The oracle sees only the public interface.
 */
#ifndef SIM_ORACLE_H
#define SIM_ORACLE_H

#include "oracle/buffer.h"
#include "world/node.h"

#define SITE_PORT 7000
#define LEDGER_SIZE 64
#define MULTI_RECEIVE_MIN 64
/* With the flags of fi_sendmsg: by a call such as fi_inject, which leaves no completion. */
#define SILENTLY (1ULL << 62)

struct site {
	fi_addr_t index;       /* in every address vector */
	union address address; /* by which the others know it */
	union address name;    /* which it declares */
	bool has_alias;        /* its name is in every address vector too */
	bool is_firewalled;    /* the others insert it with FI_FIREWALL_ADDR */
	struct sim_host *host;
	struct actor *actor; /* the latest, living or not */
	bool is_unreliable;  /* so operations to it may fail */
	bool is_hostile;     /* what it sends is forged, so it proves nothing */
};

enum op_kind {
	OP_SEND,
	OP_READ,
	OP_WRITE,
	OP_ATOMIC,
	OP_RECEIVE,
};

/* The operations of one actor on one site. */
struct route {
	struct op *last;
	uint64_t last_error; /* the tick at which one was read */
	bool uses_alias, was_reinserted;
	bool has_met; /* it has had a connection to the site */
};

enum actor_state {
	ACTOR_LIVE,
	ACTOR_CLOSING,
	ACTOR_GONE,
};

struct actor {
	struct site *site;
	struct actor *predecessor;
	struct sim_process *process;
	struct fixture node;
	struct fid_ep *ep;
	struct fid_cntr *counters[OP_WRITE + 1];
	enum actor_state state;
	bool is_impaired; /* so any of its operations may fail */
	bool is_ordered;  /* it has asked for every order */
	uint64_t opened, gone;
	struct route *routes;
	struct op *last_opened, *last_taken, *last_canceled;
	struct region *regions;
	/* Every atomic adds 1 to an element of its own. */
	uint8_t ledger[LEDGER_SIZE];
	struct fid_mr *ledger_mr;
};

enum op_state {
	OP_PENDING,
	OP_DONE,
	OP_FAILED,
	OP_REFUSED,
	OP_DISCARDED, /* with its endpoint */
};

struct op {
	struct fi_context context;
	uint32_t id;
	enum op_kind kind;
	enum op_state state;
	int cause;
	char text[256]; /* of its failure */
	struct actor *actor;
	struct site *site;        /* NULL: from any */
	struct op *opened_before; /* by its actor */
	struct op *earlier;       /* on its route */
	uint64_t flags, tag, ignore;
	size_t size;
	struct buffer buffer;
	uint64_t posted, canceled, ended; /* ticks */
	bool had_connection, is_judged;

	uint64_t canceled_at; /* the time */
	struct op *canceled_before;
	bool was_cut_short; /* canceled when under way, so it may have taken effect */

	/* A send: where its message went. A peek that claims: which message. */
	struct op *match, *taken_before;
	size_t offset;
	fi_addr_t source; /* that its receive reported */
	uint64_t taken;
	bool is_claiming;

	struct region *region;
	uint32_t expected;
	enum fi_weft_cause flaw; /* why the target must refuse it */
	bool may_be_revoked;
	unsigned slot; /* of the ledger */
	uint8_t fetched[LEDGER_SIZE];
};

struct oracle {
	struct site *sites;
	size_t site_count;
	struct op **ops;
	size_t op_count;
	size_t pending[OP_RECEIVE + 1];
	unsigned atomics;
	uint64_t tick;         /* orders what the actors do and see */
	uint64_t patience;     /* the longest that anything may take once faults have stopped */
	uint64_t slowest_rate; /* of any link; the time that the bytes need adds to the patience */
	size_t queue_size;     /* for the actors to come; 0 is the default */
	bool orders;           /* likewise: whether they ask for every order */
	bool has_forgery;
};

extern struct oracle oracle;

/* These follow sim_world_open and precede sim_world_close. The sites begin empty. */
void oracle_open(unsigned variant, size_t site_count);
/* Does oracle_settle, closes every actor, and looks for leaks. */
void oracle_close(void);

/* Polls every actor once, or for a while. */
void oracle_poll(void);
void oracle_run(uint64_t duration);
/* Polls until op has ended, which it must within the time. Returns its cause. */
enum fi_weft_cause oracle_await(const struct op *op, uint64_t within);

/*
 * Ends all faults, receives every message, and demands that every operation ends, that the world
 * comes to rest, and that the history keeps the promises. Then no fault excuses anything any
 * longer.
 */
void oracle_settle(void);

/* After oracle_settle: links to the dead must go, and those to the living cost next to nothing. */
void oracle_idle(uint64_t silence_timeout);

/* These two come before any actor starts. A published_port of 0 leaves the container no way in. */
void site_contain(struct site *site, uint32_t gateway, union address name, uint16_t published_port);
/* The site listens on the wildcard, and is known by its address on the new network. */
void site_add_network(struct site *site);
/* Whether its dials show which entry of the other's address vector it is. */
bool site_is_recognized(const struct site *site, const struct site *by);

/* Returns NULL if a denied request kept it from opening. */
struct actor *actor_open(struct site *site, struct sim_process *process);
/* In a new process. */
struct actor *actor_start(struct site *site);
struct sim_process *site_process(struct site *site);
void actor_close(struct actor *actor);
void actor_kill(struct actor *actor, bool with_host);
void actor_poll(struct actor *actor);
/* Removes the site from its address vector, and inserts it again. */
void actor_reinsert(struct actor *actor, struct site *site);
/* Whether it is there, and running, to make a call. */
bool actor_can_act(const struct actor *actor);
/* Whether it can dial the site, or has met it and can count on being dialed again. */
bool actor_can_reach(struct actor *actor, const struct site *site);
/* Excuses failures of operations to and from it. */
void actor_impair(struct actor *actor);
struct fi_weft_counters actor_counters(struct actor *actor, const struct site *peer);

/* flags are those of fi_sendmsg and the like, with FI_TAGGED and SILENTLY. */
struct op *op_send(struct actor *actor, struct site *to, size_t size, uint64_t tag, uint64_t flags);
struct op *op_receive(struct actor *actor, struct site *from, size_t size, uint64_t tag,
		      uint64_t ignore, uint64_t flags);
/* Reads or writes a region that is made for it, or fails with flaw. */
struct op *op_access(struct actor *actor, struct site *to, enum op_kind kind, size_t size,
		     uint64_t flags, enum fi_weft_cause flaw);
/* Reads or writes the region of an earlier access, in order. NULL if it has gone. */
struct op *op_follow(struct op *access, enum op_kind kind);
/* The target closes the region of an access, and reuses its memory. */
void op_revoke(struct op *access);
/* With FI_READ it fetches. NULL if the ledger is full. */
struct op *op_atomic(struct actor *actor, struct site *to, uint64_t flags);
void op_cancel(struct op *op);

#endif
