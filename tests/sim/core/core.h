/*
 * The simulated core: a MSG provider behind libfabric's own tables, which behaves like verbs or
 * like tcp. This is what a test sees of it: its settings, its connections and the faults that can
 * be injected. A call that a real core forbids, or any use of a closed object, fails the test.
 */
#ifndef SIM_CORE_H
#define SIM_CORE_H

#include <sys/queue.h>

#include <rdma/fi_endpoint.h>

#include "core/infiniband.h"
#include "world/process.h"

#define SIM_RELEASE_1_17 FI_VERSION(117, 0)
#define SIM_RELEASE_2_6 FI_VERSION(206, 0)
#define SIM_VERBS_CM_DATA 55
#define SIM_TCP_CM_DATA 256
#define SIM_READ_PIECES 2
/* The RDMA CM's status for a reject: no listener on the port, or a listener that rejected. */
#define SIM_NO_SERVICE 8
#define SIM_CONSUMER_REJECT 28

enum sim_kind {
	SIM_REQUEST,
	SIM_ACCEPT,
	SIM_REJECT,
	SIM_READY, /* verbs: the dialer has read FI_CONNECTED */
	SIM_END,   /* an orderly disconnect */
	SIM_RESET,
	SIM_EVENT, /* a CM event on its way to the event queue */
	SIM_DATA,
	SIM_RECEIPT, /* verbs: the acknowledgement of a send */
	SIM_READ,
	SIM_REPLY,
	SIM_WRITE, /* verbs: an RMA write, with its bytes */
};

/* A piece of the memory that a read asks for. */
struct sim_range {
	uint64_t key, address, length;
	const void *source; /* in a reply: the memory to copy, which is read only at delivery */
};

struct sim_message {
	TAILQ_ENTRY(sim_message) entry;
	enum sim_kind kind;
	uint64_t due;          /* the earliest time of delivery */
	struct sim_work *work; /* the work request that its delivery completes, or NULL */
	struct sim_range ranges[SIM_READ_PIECES];
	size_t missing; /* bytes that a truncated read reply announces but lacks */
	bool is_forged; /* a test has edited it */

	/* The members from here to info are those of a SIM_EVENT. */
	uint32_t event;
	int error, status;
	bool trusts_errno; /* a non-zero errno replaces error when the queue is next driven */
	struct fid *subject;
	struct fi_info *info;

	size_t length;
	unsigned char data[];
};

TAILQ_HEAD(sim_messages, sim_message);
TAILQ_HEAD(sim_ends, sim_end);

/*
 * An ordered queue of messages: one direction of a connection, or the way from an end to its event
 * queue.
 */
struct sim_channel {
	struct sim_timer timer;
	struct sim_messages messages;
	struct sim_end *from, *to;
	size_t count;
	uint64_t written, delivered; /* bytes so far */
	uint64_t acknowledged;       /* the part of delivered that its sender has heard of */
	size_t moved, moving; /* bytes of the first message that have crossed, or are crossing */
	uint64_t stall_at;    /* while the window stays shut: delivered stops at this value */
	uint64_t shortest_delay;
	bool is_blocked; /* its timer waits for the end of an outage */
	bool is_severed; /* the connection was reset, so it drops all but SIM_RESET */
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
	struct sim_rail *rail;           /* that carries its bytes; NULL if the dial led nowhere */
	struct sim_channel wire, events; /* to the other end, and to this end's event queue */
	struct sim_messages inbox;       /* arrived, and not yet handled */
	struct sim_timer retry_timer, keep_alive_timer;
	struct sim_timer not_ready_timer; /* verbs: until its sender repeats a refused message */
	unsigned unanswered_probes;
	/*
	 * The application may post sends once may_send is set. has_left means that the other end
	 * has been sent a disconnect, or needs none.
	 */
	bool enabled, may_send, has_left, was_shut_down;
	bool is_counted; /* among the connections of its process */

	struct sim_domain *domain;
	struct sim_eq *eq;
	struct sim_cq *cq;
	struct sim_srx *srx;
	struct sim_works *transmits, *receives;
	struct sim_work *filling; /* verbs: the shared receive that its next message has taken */
	size_t reserved;          /* entries of the CQ that are set aside for its receives */
	size_t reply_left;        /* bytes that the oldest read still takes from the stream */
	unsigned unfinished;      /* tcp: sends whose completion waits for the wire */
	struct sim_ends *waiting; /* the readable or starved list that it is on, if any */
	TAILQ_ENTRY(sim_end) entry;
};

struct sim_connection {
	struct sim_end dialer, acceptor;
	struct fid handle; /* of the connection request; valid until accept or reject */
	enum sim_transport transport;
	struct sim_path path;
	uint16_t pkey;        /* the dialer's partition key; 0 if it has dialed an IP address */
	bool is_taken;        /* the request has reached a listener's host */
	bool is_for_wildcard; /* that listener takes dials on every rail */
	bool lacks_tokens;    /* an end stands for version 1.0, or a test has edited a message */
	unsigned number;
	struct sim_connection *previous;
};

struct sim_core {
	enum sim_transport transport; /* of each host's first rail */
	uint32_t release;
	uint64_t latency; /* the longest delay of the wire and of the event queue */
	/*
	 * How often, in a thousand, the core does something unusual but legal, such as a short CQ
	 * read.
	 */
	unsigned quirks;
	/* verbs: how long a send is retried before the queue pair fails; 0 is for ever. */
	uint64_t retry_time;
	/* verbs: a closed region can still be read, as with the registration cache. */
	bool keys_linger;
	/* verbs: if not 0, how long fi_endpoint blocks the thread that dials. */
	uint64_t resolve_time;
	bool is_in_thread;    /* one of the provider's short-lived threads is running */
	bool takes_gpus;      /* verbs: the device registers a GPU's memory, and offers FI_HMEM */
	unsigned dmabufs;     /* verbs: how many regions it has registered by such a file */
	bool is_fork_unsafe;  /* verbs: the kernel is older than 5.12 */
	bool is_out_of_srxs;  /* verbs: other processes have taken all that the device has */
	int cq_limit;         /* verbs: the entries that the device allows a CQ */
	int queue_pair_limit; /* verbs: how many the device says that it has */
	int srx_limit;        /* verbs: the entries that it allows an srx; 0 if it has none */
	bool is_infiniband;   /* verbs: the ports are InfiniBand, with no IPoIB; see sim_rail */
	/* verbs: a message that finds no receive ends its connection, and is not repeated. */
	bool is_iwarp;
	/*
	 * verbs: the device is Soft-iWARP. Nothing may follow a read that is in flight, and
	 * libfabric 1.17 does not say which dial has found no listener.
	 */
	bool is_siw;
	/*
	 * verbs: how often, in a thousand, the device takes a shared receive for a message that is
	 * on its way to a queue pair just before that is destroyed. The completion is dropped.
	 */
	unsigned drop_rate;

	/* If it returns true, the channel stalls until sim_channel_step or sim_core_release. */
	bool (*hold)(const struct sim_channel *channel, const struct sim_message *message);
	/*
	 * Sees each handshake and data message. Returns it, or a replacement from sim_message_edit.
	 */
	struct sim_message *(*tamper)(struct sim_end *from, struct sim_message *message);
	/* Runs when a read finds a queue empty, so that a test can act in the middle of a call. */
	void (*found_empty)(const struct fid *queue);
	/* Runs in fi_enable, which over verbs is called without the worker's lock. */
	void (*enabling)(const struct sim_end *end);

	/* Runs in each call that is slow on a card: enabling an endpoint, and exposing or revoking
	 * memory. */
	void (*slow_call)(void);

	struct sim_connection *newest;
	uint64_t sends;    /* so far, of all processes */
	uint64_t flips;    /* bits that rails have flipped */
	uint64_t overruns; /* verbs: messages that have found no receive */
	uint64_t dropped;  /* verbs: completions of shared receives that went with a queue pair */
};

extern struct sim_core sim_core;

/* Call both between sim_world_open and sim_world_close. */
void sim_core_open(enum sim_transport transport, uint32_t release);
void sim_core_close(void);
const char *sim_core_name(enum sim_transport transport);

/* Delivers the first message of a channel now, held or not. */
void sim_channel_step(struct sim_channel *channel);
/* Clears sim_core.hold, and lets every stalled channel run again. */
void sim_core_release(void);

/* Frees message and returns one like it with these bytes. */
struct sim_message *sim_message_edit(struct sim_message *message, const void *data, size_t length);

/* The number of connections whose ends have both read FI_CONNECTED, and are still connected. */
unsigned sim_core_connections_up(void);

/* The receives in the srx of the process's newest connection. */
size_t sim_posted_receives(const struct sim_process *process);

/* Whether either end has a read or a write in flight. */
bool sim_connection_has_rma(const struct sim_connection *connection);

/* This end fails at once. status is the ibv_wc_status that verbs gives its first send. */
void sim_end_break(struct sim_end *end, int status);
/* What is in flight is lost, and each end learns so after its delay, which may be SIM_NEVER. */
void sim_connection_reset(struct sim_connection *connection, uint64_t dialer_delay,
			  uint64_t acceptor_delay);

/*
 * Delivers the resets whose delay was SIM_NEVER. An end that stays unaware for a whole silence
 * timeout is forgotten by its peer, and its next operation may then fail.
 */
void sim_core_reveal_resets(void);
/*
 * Kills a process. Its kernel closes its connections, unless with_host loses the whole host. The
 * caller must still close its objects, with the process as sim_current.
 */
void sim_core_kill(struct sim_process *process, bool with_host);

/* The fault replaces any that the rail has, and lasts for duration, which may be SIM_NEVER. */
void sim_rail_fail(struct sim_rail *rail, enum sim_rail_fault fault, uint64_t duration);
/* As sim_rail_fail for outage, count times, once in each period. */
void sim_rail_flap(struct sim_rail *rail, enum sim_rail_fault fault, uint64_t outage,
		   uint64_t period, unsigned count);
void sim_rail_mend(struct sim_rail *rail);
/*
 * verbs: the rail is a bond, and fails over to another port. Its connections break, and listeners
 * that are bound to its address hear no more dials.
 */
void sim_rail_change_port(struct sim_rail *rail);

#endif
