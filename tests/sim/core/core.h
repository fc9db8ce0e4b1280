/*
 * The simulated core: a MSG provider behind libfabric's own tables, in the manner of verbs or of
 * tcp. This is what a test sees of it: its settings, its connections and the faults that it can
 * suffer. A call that a real core forbids, or any use of a closed object, fails the test.
 */
#ifndef SIM_CORE_H
#define SIM_CORE_H

#include <sys/queue.h>

#include <rdma/fi_endpoint.h>

#include "core/path.h"
#include "world/process.h"

#define SIM_RELEASE_1_17 FI_VERSION(117, 0)
#define SIM_RELEASE_2_6 FI_VERSION(206, 0)
#define SIM_VERBS_CM_DATA 55
#define SIM_TCP_CM_DATA 256
#define SIM_READ_PIECES 2
/* The CM status of a reject over verbs: nobody listens, or somebody does and says no. */
#define SIM_NO_SERVICE 8
#define SIM_CONSUMER_REJECT 28

enum sim_manner {
	SIM_VERBS, /* the device moves data; queues are fixed; memory is registered */
	SIM_TCP,   /* data moves only during progress; sends never push back */
};

enum sim_kind {
	SIM_REQUEST,
	SIM_ACCEPT,
	SIM_REJECT,
	SIM_READY, /* verbs: the dialer has read FI_CONNECTED */
	SIM_END,   /* an orderly disconnect */
	SIM_RESET,
	SIM_EVENT, /* on its way to the event queue */
	SIM_DATA,
	SIM_RECEIPT, /* verbs: a send was placed */
	SIM_READ,
	SIM_REPLY,
};

/* A piece of the memory that a read asks for. */
struct sim_range {
	uint64_t key, address, length;
	const void *source; /* in a reply, whose bytes are fetched at the last moment */
};

struct sim_message {
	TAILQ_ENTRY(sim_message) entry;
	enum sim_kind kind;
	uint64_t due;
	struct sim_work *work; /* which it will complete, if its end lasts */
	struct sim_range ranges[SIM_READ_PIECES];
	size_t missing; /* the bytes that a reply announces and does not bring */
	bool is_forged;

	uint32_t event;
	int error, status;
	bool trusts_errno; /* for its error, when the queue is next driven */
	struct fid *subject;
	struct fi_info *info;

	size_t length;
	unsigned char data[];
};

TAILQ_HEAD(sim_messages, sim_message);
TAILQ_HEAD(sim_ends, sim_end);

/* Messages in order, from one end to the other, or from an end to its event queue. */
struct sim_lane {
	struct sim_timer timer;
	struct sim_messages messages;
	struct sim_end *from, *to;
	size_t count;
	uint64_t written, delivered; /* bytes so far */
	size_t moved, moving; /* of the first message: bytes that have crossed, or are crossing */
	uint64_t stall_at; /* while a process is stopped, the count at which the buffers are full */
	uint64_t shortest_delay;
	bool is_severed; /* it carries nothing more but a reset */
};

enum sim_state {
	SIM_UNUSED,
	SIM_REQUESTED, /* a listener has the request, and has not answered */
	SIM_OPEN,
	SIM_CONNECTING,
	SIM_CONNECTED,
	SIM_BROKEN,
	SIM_CLOSED,
};

/* One end of a connection, and the MSG endpoint on it once there is one. */
struct sim_end {
	struct fid_ep fid;
	enum sim_state state;
	struct sim_connection *connection;
	struct sim_end *other;
	struct sim_process *process;
	struct sim_host *host;
	struct sim_lane wire, events;
	struct sim_messages inbox;
	struct sim_timer retry_timer, keep_alive_timer;
	unsigned unanswered_probes;
	bool enabled, may_send, has_left, was_shut_down;

	struct sim_domain *domain;
	struct sim_eq *eq;
	struct sim_cq *cq;
	struct sim_srx *srx;
	struct sim_works *transmits, *receives;
	size_t reserved;          /* of the CQ, for receives */
	size_t reply_left;        /* bytes that the oldest read still takes from the stream */
	unsigned unfinished;      /* tcp: sends whose completion waits for the wire */
	struct sim_ends *waiting; /* the list that it is on, if any */
	TAILQ_ENTRY(sim_end) entry;
};

struct sim_connection {
	struct sim_end dialer, acceptor;
	struct fid handle; /* of the request: open from its event until accepted or rejected */
	struct sim_path path;
	bool is_taken; /* the request has reached a listener's host */
	unsigned number;
	struct sim_connection *previous;
};

struct sim_core {
	enum sim_manner manner;
	uint32_t release;
	uint64_t latency; /* the longest, of the wire and of the event queue */
	/* In a thousand: how often the core does something unusual that it has the right to. */
	unsigned quirks;
	/* verbs: how long a send is retried before the queue pair fails; 0 is for ever. */
	uint64_t retry_time;
	/* verbs: a closed region can still be read, as with the registration cache. */
	bool keys_linger;
	/* verbs 1.17: if not 0, how long fi_endpoint blocks, and so a dial's thread lasts. */
	uint64_t resolve_time;
	int cq_limit; /* verbs: the entries that the device allows a CQ */

	/* Keeps the first message of a lane, and so the rest, until sim_lane_step or _release. */
	bool (*hold)(const struct sim_lane *lane, const struct sim_message *message);
	/* Sees what is put on the wire. To change it, returns one from sim_message_edit. */
	struct sim_message *(*tamper)(struct sim_end *from, struct sim_message *message);
	/* The world goes on in the middle of a call: runs when a read has found a queue empty. */
	void (*found_empty)(const struct fid *queue);

	struct sim_connection *newest;
	uint64_t sends; /* so far, of all processes */
};

extern struct sim_core sim_core;

/* Both come between the opening and closing of a world. */
void sim_core_open(enum sim_manner manner, uint32_t release);
void sim_core_close(void);
const char *sim_core_name(void);

/* Delivers the first message of a lane now, held or not. */
void sim_lane_step(struct sim_lane *lane);
/* Ends all holding. */
void sim_core_release(void);

/* Frees message and returns one like it with these bytes. */
struct sim_message *sim_message_edit(struct sim_message *message, const void *data, size_t length);

/* On how many both ends have read FI_CONNECTED, and neither has broken or closed since. */
unsigned sim_core_connections_up(void);

/* This end fails at once. status is the ibv_wc_status that verbs gives its first send. */
void sim_end_break(struct sim_end *end, int status);
/* What is in flight is lost, and each end learns so after its delay, which may be SIM_NEVER. */
void sim_connection_reset(struct sim_connection *connection, uint64_t dialer_delay,
			  uint64_t acceptor_delay);

/*
 * Tells the ends that were never to learn of a reset. One that stays ignorant for the whole silence
 * deadline is forgotten by its peer, and its next operation may fail.
 */
void sim_core_reveal_resets(void);
/*
 * Makes a process dead to the world. Its kernel disconnects for it, unless the whole host is lost.
 * Its objects are still to be closed, with the process as the current one.
 */
void sim_core_kill(struct sim_process *process, bool with_host);

#endif
