/*
 * A transport is one way to reach peers: a core provider on one interface (transport/core), memory
 * shared within a host (transport/shm), or the endpoint's own memory (transport/self). It makes
 * links, which carry packets in order and serve RMA reads. It promises nothing across links; the
 * session above replays what a broken link lost.
 *
 * A peer's *home* transport gives its session the packets and the limits. The worker's *local*
 * transport is nobody's home: it is a shortcut that each dial of the network's peers tries first.
 * So one session can have links of either, in turn. The same goes for a worker's further *rails*:
 * cores on other interfaces than the network's. See peer/paths.h.
 *
 * This table is all that the layers above know of a transport. To add one, fill in
 * struct weft_transport_ops, report through transport/events.h, and open it in progress/workers.c.
 * The worker's lock must be held, unless an operation says otherwise.
 *
 * Besides its operations, a transport has these duties:
 * - It keeps link->sends, link->failure and link->established true, and clears link->owner on
 * close.
 * - It holds back packets that arrive before establish, and reports them right after it.
 * - If weft_on_connreq rejects a dial, it answers with connreq->reject.
 * - A link whose hello is an inquiry is never established, and must deliver and expose nothing.
 * - It counts links that await poll_connections in its runtime's handshakes, or that is called
 * rarely.
 * - It sets idle only if no work can arrive except through its own operations.
 * - Before a system call in send or poll, it defers thread cancellation with its runtime's guard.
 * transport/self shows the least that works, and transport/core listeners and failures.
 */
#ifndef WEFT_TRANSPORT_H
#define WEFT_TRANSPORT_H

#include <sys/uio.h>

#include <rdma/fabric.h>

#include "diag/cause.h"
#include "gpu/gpu.h"
#include "transport/packet_pool.h"
#include "transport/runtime.h"
#include "transport/stage.h"
#include "wire/frame.h"
#include "wire/hello.h"

/* The most file descriptors that one transport gives the service thread to sleep on. */
#define WEFT_TRANSPORT_FDS 3

/*
 * An offer names the link on which its keys are valid, so the links of one session need distinct
 * ids. The local transport's go up to this. The cores' lie above, and come from their runtime's
 * map.
 */
#define WEFT_LINK_INDEX_BITS 20
#define WEFT_LOCAL_LINK_ID_MAX ((1U << WEFT_LINK_INDEX_BITS) - 1)

/*
 * One connection. A transport's own struct begins with it. Its owner closes it exactly once and
 * then forgets it; the transport frees it when the work posted on it has come back.
 */
struct weft_link {
	struct weft_transport *transport;
	void *owner;        /* the peer; NULL once the link is closed */
	uint32_t id;        /* our id for it, which the other end puts in its packets */
	uint32_t remote_id; /* the other end's id for it, which we put in our packets */
	unsigned sends;     /* packets and reads that are posted and have not completed */
	int failure;        /* the cause, if it has failed and weft_on_link_failed is yet to come */
	bool established;   /* the owner has called establish */
	bool drained;       /* the owner is closing it, and needs nothing more to be delivered */
	/* The owner sets these before establish. Only a core's link can be checked. */
	bool is_checked; /* its packets end in a checksum; see wire/checksum.h */
	uint16_t number_next, number_expected; /* for the stamps of packets, out and in */
	uint64_t bytes_sent, bytes_received;   /* the owner counts these; see peer/stats.h */
};

/* Where an endpoint accepts connections. A transport's own struct begins with it. */
struct weft_listener {
	struct weft_transport *transport;
	void *owner;                  /* the endpoint */
	union weft_sockaddr sockaddr; /* the endpoint's name: concrete, even if wildcard is set */
	bool wildcard;                /* it listens on every address of the host */
	/* The name for rejections to carry. The owner sets it on a further rail. */
	struct weft_addr name;
};

/* A dial that has reached a listener. It is valid during weft_on_connreq only. */
struct weft_connreq {
	struct weft_listener *listener;
	void *handle;         /* the transport's own record of the request */
	const uint8_t *hello; /* untrusted bytes */
	size_t hello_size;
	const struct weft_addr *origin; /* where it came from, or NULL if that is unknown */
	struct weft_hello *reject;      /* the answer if it is rejected; the handler completes it */
};

/*
 * The hello with which a listener rejects a dial. session is as for a transport's listen. Every
 * dialer can read a checked one.
 */
static inline struct weft_hello weft_listener_rejection(const struct weft_listener *listener,
							uint64_t session,
							enum weft_rejection rejection)
{
	return (struct weft_hello){ .kind = WEFT_HELLO_REJECT,
				    .rejection = rejection,
				    .name = listener->name,
				    .session = session,
				    .is_checked = true };
}

/*
 * An RMA read of one chunk of a transfer, or with is_write the same chunk moved the other way.
 * weft_on_read gets a copy of it on completion.
 */
struct weft_read {
	void *owner;       /* the op */
	unsigned chunk;    /* its slot in the op's ring of chunks */
	bool striped;      /* the slot is one of the op's table of chunks instead */
	bool is_write;     /* only on a transport with confirms_writes */
	bool single_copy;  /* set on completion: it came straight from a local process's memory */
	size_t offset;     /* of the chunk in its transfer */
	struct iovec into; /* local memory */
	void *mr;          /* the registration of into, or NULL if the transport needs none */
	struct weft_range from; /* as the peer's transport has exposed it */
	size_t in_flight;       /* bytes in the link's reads when it was posted, its own included */
	uint64_t posted_at;     /* on the system's clock; 0 with reads_by_copy */
};

/* The last bytes of a packet, while they are still in the application's memory. */
struct weft_payload {
	const struct iovec *iov;
	size_t size;
};

/* The result of posting a packet or a read. */
enum weft_post {
	WEFT_POSTED,
	WEFT_POST_FULL,  /* weft_on_room or weft_on_link_failed will follow */
	WEFT_POST_RETRY, /* no event may follow: try again in a moment */
	/* As WEFT_POST_FULL: a packet with frames begins to wait for a buffer at the other end. */
	WEFT_POST_NO_BUFFER,
};

/* Whether an unanswered dial or accept is waiting in a queue at the peer's host. */
enum weft_queued {
	WEFT_NOT_QUEUED,
	WEFT_PERHAPS_QUEUED, /* unknown, but the transport repeats the request and times it out */
	WEFT_QUEUED,         /* that host has acknowledged the hello */
};

/*
 * A link's progress in bytes, which shows that a slow link is alive before a whole packet arrives.
 */
struct weft_link_activity {
	bool connected;        /* the peer's host has answered, and the byte counts are known */
	bool is_muted;         /* nothing can be sent until the peer's process has made room */
	bool is_window_closed; /* tcp: the peer's host answers, but its socket is full */
	uint64_t backlog;      /* bytes sent but not acknowledged; without counts, 0 or 1 */
	uint64_t delivered;    /* bytes that the peer's host has acknowledged */
	uint64_t received;     /* bytes from the peer's host, partial packets included */
};

/* Operations that return a cause return 0 for success. Those marked optional may be NULL. */
struct weft_transport_ops {
	/*
	 * The data path.
	 */

	/* Posts a packet. packet->work.link stays set for as long as its bytes are needed. */
	enum weft_post (*send)(struct weft_link *link, struct weft_packet *packet);
	/*
	 * Optional. As send, but takes the packet's last bytes from payload, and sets
	 * packet->place. If the packet is unacknowledged when the link is to close, recover fills
	 * those bytes in. They may then be wrong only if the peer has taken the packet, and will
	 * ignore its replay.
	 */
	enum weft_post (*send_in_place)(struct weft_link *link, struct weft_packet *packet,
					const struct weft_payload *payload);
	void (*recover)(struct weft_link *link, struct weft_packet *packet);
	/* Reports packets, completed reads and room. Returns the number of completions. */
	size_t (*poll)(struct weft_transport *transport);
	/* Whether a read may be posted now. If not, an event follows as for WEFT_POST_FULL. */
	bool (*has_room)(struct weft_link *link);
	/*
	 * Optional. Whether the peer would get this many bytes sooner by a read than in a packet.
	 */
	bool (*prefers_read)(const struct weft_link *link, size_t size);
	/* Posts a read. Reads may complete in any order. trailers is from the peer's SETTINGS. */
	enum weft_post (*read)(struct weft_link *link, const struct weft_read *read,
			       const struct weft_trailer_table *trailers);
	/*
	 * Registers memory for some of FI_READ, FI_WRITE and their remote forms, and sets range to
	 * how a peer names it. Returns the registration, or NULL. With slow_registration, this and
	 * deregister_memory are called without the lock. link is the id of the link that it is for,
	 * or 0 for any.
	 */
	void *(*register_memory)(struct weft_transport *transport, uint32_t link,
				 const struct iovec *memory, uint64_t access,
				 struct weft_range *range);
	/* Optional. The same for a GPU's memory, if reads can reach that. */
	void *(*register_gpu_memory)(struct weft_transport *transport, const struct iovec *memory,
				     struct weft_gpu gpu, const struct weft_dmabuf *dmabuf,
				     uint64_t access, struct weft_range *range);
	void (*deregister_memory)(void *mr);

	/*
	 * Links.
	 */

	/* Whether it takes the peer at address, for the endpoint with this name. NULL takes any. */
	bool (*reaches)(const struct weft_addr *name, const struct weft_addr *address);
	/*
	 * Starts a connection: fills in the hello's link, packet size and window, and sends it.
	 * Returns a cause.
	 */
	int (*dial)(struct weft_transport *transport, const struct weft_listener *from,
		    const struct weft_addr *to, struct weft_hello *hello, void *owner,
		    struct weft_link **link);
	/* The owner takes the link into use, in answer to weft_on_connected. */
	void (*establish)(struct weft_link *link, uint32_t remote_id);
	/* When it returns, the transport touches no memory of the application's for this link. */
	void (*close_link)(struct weft_link *link);
	/* Asks about a link that is not established. It may make system calls. */
	enum weft_queued (*is_queued)(struct weft_link *link);
	/* Reads the link's progress. It may make system calls. */
	struct weft_link_activity (*sample)(const struct weft_link *link);
	/* Optional. The address of our end of an established link; false if it is unknown. */
	bool (*local_address)(const struct weft_link *link, struct weft_addr *address);

	/*
	 * Listeners. Only a worker's network and local transports need these four. The local one
	 * is given the address at which the network's listens.
	 */

	/*
	 * Opens a listener. sockaddr may be NULL, a wildcard or without a port. session is any
	 * session id of the endpoint, for rejections to carry. Returns 0 or a negative error.
	 */
	int (*listen)(struct weft_transport *transport, const union weft_sockaddr *sockaddr,
		      uint64_t session, void *owner, struct weft_listener **listener);
	void (*close_listener)(struct weft_listener *listener);
	/* Accepts a request, and answers with the hello, filled in as by dial. Returns a cause. */
	int (*accept)(const struct weft_connreq *connreq, struct weft_hello *hello, void *owner,
		      struct weft_link **link);
	/* Reports dials, their answers and disconnections. Returns the number of events. */
	size_t (*poll_connections)(struct weft_transport *transport);

	/*
	 * The transport as a whole.
	 */

	/*
	 * Optional. Reports failed links and replaces buffers, after the transport has set its
	 * runtime's needs_maintenance. Returns the number of completions.
	 */
	size_t (*maintain)(struct weft_transport *transport);
	/*
	 * The service thread is about to sleep. Fills in the file descriptors that announce work,
	 * leaving the rest -1, and returns the longest sleep: 0 if there is work now, or
	 * WEFT_NEVER.
	 */
	uint64_t (*arm)(struct weft_transport *transport, int fds[WEFT_TRANSPORT_FDS]);
	/*
	 * Moves idle memory to the runtime's garbage. Returns whether a later call may find more.
	 */
	bool (*trim)(struct weft_transport *transport);
	/* A home transport's. Turns the error with which a pool failed to grow into a cause. */
	int (*explain_shortage)(const struct weft_transport *transport, int error);
	/* The local transport's. Whether a peer seems to be waiting for this thread's processor. */
	bool (*is_crowded)(struct weft_transport *transport);
	/* Optional. Waits for the transport's own threads, at exit. Every link has been closed. */
	void (*join_threads)(struct weft_transport *transport);
	/* Frees the transport, without the lock. Every link and listener has been closed. */
	void (*close)(struct weft_transport *transport);
};

/* Fixed when a transport opens. */
struct weft_transport_limits {
	size_t packet_size;  /* the longest packet, either way */
	size_t eager_limit;  /* the longest message that is sent without waiting for its receive */
	size_t window_bytes; /* buffer memory that one peer's unacknowledged packets may take */
	size_t read_chunk;   /* the longest RMA read */
	size_t cork_size;    /* a corked packet is sent once it is about this long */
	uint64_t burst_gap;  /* sends that are closer in time than this may be corked */
	unsigned window;     /* packets that a peer may leave unacknowledged */
	unsigned workers;    /* the most workers that a domain can afford with this transport */
	size_t pinned_bytes; /* the most that a domain's regions may keep registered */
	size_t connections;  /* the most links that its device allows; SIZE_MAX without a device */
};

/* What all transports have. A transport's own struct begins with it. */
struct weft_transport {
	const struct weft_transport_ops *ops;
	struct weft_transport *next; /* in the worker's list */
	bool idle;                   /* poll would find nothing, and need not be called */
	/* These three are a core's; see progress/glance.h and weft_transport_note_traffic. */
	bool resting;        /* poll is called only now and then */
	bool used;           /* it has had traffic since the worker last cleared this */
	bool poll_is_costly; /* poll makes a system call */
	bool is_loopback; /* each link is both ends of a connection, and the counters count both */
	bool needs_local_mr;    /* the memory that a read fills must be registered */
	bool slow_registration; /* registering pins pages, and is safe without the lock */
	/*
	 * Replies to reads overtake packets, and may be dropped without an error. A read is then
	 * safe only with a trailer from the peer's table; see transport/core/trailer.h.
	 */
	bool unreliable_reads;
	/* Reads are copies that poll makes, so they queue in no network and need no pacing. */
	bool reads_by_copy;
	bool is_device;       /* its core is verbs */
	bool confirms_writes; /* it writes too, and a completion shows that the peer's device has
				 the bytes */
	bool copies_packets;  /* a further rail: send keeps a copy, and never holds the packet */
	bool standby;         /* a further rail that is used only when no other works */
	unsigned rail;        /* its place among the domain's rails; 0 for the network */
	size_t main_links;    /* established links that carry a stream; the owners count these */
	struct weft_runtime *runtime; /* its worker's */
	struct weft_packet_pools
		packets;           /* a home transport's send buffers, registered if need be */
	struct weft_stages stages; /* a device's registered buffers for short reads and writes */
	struct weft_transport_limits limits;
	bool has_trailers;           /* peers can read its runtime's table of trailers through it */
	const char *interface;       /* the name of its interface or device, for messages */
	const char *ports;           /* whose port numbers its addresses have: "verbs" or "tcp" */
	union weft_sockaddr address; /* of a core's offer: the family, scope and partition */
};

/* The network transport calls this when it posts work, and when some has completed. */
static inline void weft_transport_note_traffic(struct weft_transport *transport)
{
	transport->resting = false;
	transport->used = true;
}

/* Calls register_gpu_memory, if that may work. dmabuf may be NULL. */
static inline void *weft_transport_register_gpu(struct weft_transport *transport,
						const struct iovec *memory, struct weft_gpu gpu,
						const struct weft_dmabuf *dmabuf, uint64_t access,
						struct weft_range *range)
{
	if (!transport->ops->register_gpu_memory || gpu.migrates)
		return NULL;
	return transport->ops->register_gpu_memory(transport, memory, gpu, dmabuf, access, range);
}

/*
 * The transports that exist. Each returns 0 or a negative error, and needs no lock.
 */

/*
 * info is the application's, and names the core. is_first is false for a domain's later workers.
 * For a further rail, info is that rail's, and network is the worker's first core; else it is NULL.
 */
int weft_core_open(struct weft_runtime *runtime, const struct fi_info *info,
		   const struct weft_params *params, bool is_first,
		   const struct weft_transport *network, struct weft_transport **transport);

/* network is the home of the peers that it will reach. */
int weft_shm_open(const struct weft_transport *network, struct weft_transport **transport);

/* limits are the network transport's, so that a message to oneself behaves like any other. */
int weft_self_open(struct weft_runtime *runtime, const struct weft_transport_limits *limits,
		   struct weft_transport **transport);

#endif
