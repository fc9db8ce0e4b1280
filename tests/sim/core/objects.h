/*
 * The objects of the simulated core, and the calls between its source files. Tests use core.h. No
 * object is freed until the world closes, so that any use after fi_close is caught.
 */
#ifndef SIM_OBJECTS_H
#define SIM_OBJECTS_H

#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>

#include "core/core.h"

#define SIM_VERBS_INLINE_SIZE 256
#define SIM_TCP_INJECT_SIZE 128
#define SIM_TCP_HEADER 16
/* The locked memory that mlx5 takes for a queue pair, and for an entry of a CQ and of an srx. */
#define SIM_QUEUE_PAIR_BYTES (24 << 10)
#define SIM_CQ_ENTRY_BYTES 64
#define SIM_SRX_ENTRY_BYTES 32
#define SIM_SOCKET_BUFFER (256 << 10)
/* How long the kernel, or the RDMA CM, retries an unanswered connection request. */
#define SIM_SYN_RETRY_TIME (127 * WEFT_SECOND)
#define SIM_CM_RETRY_TIME (60 * WEFT_SECOND)

/* A posted send, receive or read, and then its completion. */
struct sim_work {
	TAILQ_ENTRY(sim_work) entry;
	void *context;
	uint64_t flags;
	void *buffer;
	size_t length;
	struct iovec trailer; /* the second piece of a read */
	size_t landed;        /* bytes of its reply so far */
	struct sim_region *region;
	bool is_copied; /* the buffer was free again as soon as it was posted */
	int error, status;
	const struct sim_end *end; /* on which it completed */
};

struct sim_works {
	TAILQ_HEAD(, sim_work) list;
	size_t count, limit;
};

struct sim_region {
	struct fid_mr fid;
	struct sim_domain *domain;
	LIST_ENTRY(sim_region) entry;
	char *start;
	size_t length;
	uint64_t access;
	size_t locked; /* bytes charged to its process */
	bool closed;
};

struct sim_eq {
	struct fid_eq fid;
	struct sim_fabric *fabric;
	struct sim_messages events;
	struct sim_message *last_error; /* err_data points into it */
	int descriptor;
	void *watcher;             /* set while the provider has the descriptor in its epoll set */
	TAILQ_ENTRY(sim_eq) entry; /* in its fabric's ready_eqs, while it has events */
	unsigned users;
};

struct sim_cq {
	struct fid_cq fid;
	struct sim_domain *domain;
	struct sim_works entries;
	size_t committed; /* entries that sends in flight and receive queues have reserved */
	size_t locked;    /* bytes charged to its process */
	size_t flushed;   /* error entries, which take no room on the device */
	unsigned users;
};

struct sim_fabric {
	struct fid_fabric fid;
	enum sim_transport transport;
	struct sim_process *process;
	struct sim_service *service;
	TAILQ_HEAD(, sim_eq) ready_eqs; /* the event queues that are not empty */
	struct sim_cq *cq;
	LIST_HEAD(, sim_listener) listeners;
	struct sim_ends readable; /* tcp: sockets with input that progress would take */
	unsigned users;
};

#define SIM_REGION_BUCKETS 64

struct sim_domain {
	struct fid_domain fid;
	struct sim_fabric *fabric;
	struct sim_rail *rail;
	struct sim_domain *previous; /* on its rail */
	bool is_lost;                /* its device has been removed */
	bool takes_gpus;
	LIST_HEAD(, sim_region) regions[SIM_REGION_BUCKETS];
	LIST_HEAD(, sim_region) revoked; /* closed, and no longer readable */
	unsigned users;
};

struct sim_srx {
	struct fid_ep fid;
	struct sim_domain *domain;
	struct sim_works receives;
	size_t locked;           /* bytes charged to its process */
	struct sim_ends starved; /* tcp: ends whose next message waits for a receive */
	unsigned users;
};

struct sim_listener {
	struct fid_pep fid;
	struct sim_fabric *fabric;
	struct sim_eq *eq;
	struct fi_info *info;
	union address address;
	uint16_t pkey; /* 0 if it is bound to an IP address, and so in another port space */
	LIST_ENTRY(sim_listener) entry, sibling; /* of those with its port, and of its fabric's */
	bool listening;
	struct sim_messages requests; /* the backlog, not yet in the event queue */
	struct sim_timer timer;
	unsigned unread; /* requests in the backlog and in the event queue */
};

static inline bool sim_fabric_is_verbs(const struct sim_fabric *fabric)
{
	return fabric->transport == SIM_VERBS;
}

static inline bool sim_end_is_verbs(const struct sim_end *end)
{
	return end->connection->transport == SIM_VERBS;
}

static inline bool sim_is_old(void)
{
	return sim_core.release == SIM_RELEASE_1_17;
}

/* core.c */
void sim_core_each_end(void (*visit)(struct sim_end *end));

/* rail.c */
/* The time from which a message of this size can go from one rail to the other. */
uint64_t sim_rails_open_from(const struct sim_rail *from, const struct sim_rail *to, size_t size);

/* flips.c */
/* May damage a message that is being delivered from one rail to another. */
void sim_flips_strike(const struct sim_channel *channel, struct sim_message *message);

/* fabric.c */
bool sim_fabric_has_events(const struct sim_fabric *fabric);
void sim_fabric_notify(struct sim_fabric *fabric);
/* What a read of an empty queue returns. */
ssize_t sim_found_empty(const struct fid *queue);
/* Returns NULL if the allocation is made to fail. The object must begin with its fid. */
void *sim_object_open(size_t size, size_t class, struct fi_ops *ops, void *context);
void sim_object_close(struct fid *fid, unsigned users);
void sim_object_check(const struct fid *fid);

/* Charges the current process for a verbs queue. Returns the bytes, or SIZE_MAX if it may not. */
size_t sim_queue_lock(const struct sim_fabric *fabric, size_t entries, size_t entry_bytes);

/* region.c */
extern struct fi_ops_mr sim_region_ops;
/* Checks a local buffer against its descriptor, and returns the region if there is one. */
struct sim_region *sim_region_check(const struct sim_domain *domain, void *descriptor,
				    const void *buffer, size_t length, uint64_t access);
/*
 * The memory that a peer's read or write asks for, or NULL if its key, range or access is wrong. A
 * key that belongs to another rail fails the test.
 */
void *sim_region_resolve(struct sim_domain *domain, const struct sim_range *range, uint64_t access);

/* eq.c */
int sim_eq_open(struct fid_fabric *fid, struct fi_eq_attr *attr, struct fid_eq **eq, void *context);
void sim_eq_write(struct sim_eq *eq, struct sim_message *event);
/* The tcp core of 1.17 reads its handshakes in fi_eq_read and in fi_trywait. */
void sim_eq_drive(struct sim_eq *eq);
void sim_eq_purge(struct sim_eq *eq, const struct fid *subject);
/* NULL for any other kind of file descriptor. */
struct sim_eq *sim_eq_find(int descriptor);
void sim_eq_reset(void);

/* cq.c */
int sim_cq_open(struct fid_domain *fid, struct fi_cq_attr *attr, struct fid_cq **cq, void *context);
void sim_cq_write(struct sim_cq *cq, struct sim_work *work);

/* work.c */
void sim_works_init(struct sim_works *works, size_t limit);
void sim_works_add(struct sim_works *works, struct sim_work *work);
/* Takes work, or the first if that is NULL. */
struct sim_work *sim_works_take(struct sim_works *works, struct sim_work *work);
void sim_works_drop(struct sim_works *works);

/* listener.c */
int sim_listener_open(struct fid_fabric *fid, struct fi_info *info, struct fid_pep **pep,
		      void *context);
struct sim_listener *sim_listener_find(const struct sim_connection *connection);
/* It hears no more dials, and over verbs reports this error. */
void sim_listener_lose(struct sim_listener *listener, int error);
void sim_listener_reset(void);
int sim_copy_name(const union address *inner, uint16_t pkey, void *address, size_t *length);
int sim_cm_getopt(enum sim_transport transport, int level, int name, void *value, size_t *length);

/* backlog.c */
void sim_backlog_init(struct sim_listener *listener);
bool sim_backlog_is_full(const struct sim_listener *listener);
void sim_backlog_add(struct sim_listener *listener, struct sim_message *event);
void sim_backlog_refuse(struct sim_listener *listener);

/* endpoint.c */
int sim_end_open(struct fid_domain *fid, struct fi_info *info, struct fid_ep **ep, void *context);

/* connection.c */
struct sim_connection *sim_connection_open(enum sim_transport transport);
void sim_connection_arrive(struct sim_end *end, struct sim_message *message);
void sim_connection_bounce(struct sim_end *end, const struct sim_message *message);
void sim_connection_hear_end(struct sim_end *end);
void sim_connection_event_read(const struct sim_message *event);
void sim_connection_refuse(struct sim_end *acceptor, int status, const void *data, size_t length);
void sim_end_fail_handshake(struct sim_end *end, int error, const struct sim_message *reject);
void sim_end_keep_alive(struct sim_end *end, bool on);
/* Tells the other end, unless it has been told, that this one is gone. */
void sim_connection_leave(struct sim_end *end);
void sim_end_report(struct sim_end *end, uint32_t event, const void *data, size_t length);
/* Its device has been removed, or its address has moved. Over verbs it reports this error. */
void sim_end_lose(struct sim_end *end, int error);

/* transfer.c */
extern struct fi_ops_msg sim_end_msg_ops;
extern struct fi_ops_rma sim_end_rma_ops;
int sim_srx_open(struct fid_domain *fid, struct fi_rx_attr *attr, struct fid_ep **ep,
		 void *context);

/* input.c */
/* Looks at the inbox again, after a message has arrived or a receive was posted. */
void sim_input_kick(struct sim_end *end);
void sim_input_progress(struct sim_fabric *fabric);
void sim_input_drop(struct sim_end *end);
void sim_end_complete(struct sim_end *end, struct sim_work *work);
void sim_end_flush(struct sim_end *end, int status);

/* overrun.c */
/* Hides the provider's tokens if either end of the connection stands for version 1.0. */
void sim_overrun_disguise(struct sim_end *to, struct sim_message *message);
/* verbs: the first message in the end's inbox has found no receive. */
void sim_overrun(struct sim_end *end);
/* verbs: another end, if a message is on its way to one, takes the first receive of the srx. */
void sim_srx_interleave(const struct sim_end *end);
/* verbs: the end's queue pair is about to be destroyed. */
void sim_srx_drop_completions(struct sim_end *end);

/* read.c */
/* Returns false if the request is not allowed. */
bool sim_read_serve(struct sim_end *end, const struct sim_message *request);
void sim_read_land(struct sim_end *end, const struct sim_message *reply);
/* After a truncated read reply, tcp takes the next message's bytes for the rest of the reply. */
void sim_read_swallow(struct sim_end *end, const struct sim_message *message);

/* message.c */
struct sim_message *sim_message_make(enum sim_kind kind, const void *data, size_t length);
/* The bytes that it takes on the wire. */
size_t sim_message_size(const struct sim_message *message);
/* Frees a reply and returns one that holds the bytes of its sources. */
struct sim_message *sim_message_fetch(struct sim_message *reply);
void sim_message_free(struct sim_message *message);
void sim_messages_drop(struct sim_messages *messages);

/* channel.c */
void sim_channel_init(struct sim_channel *channel, struct sim_end *from, struct sim_end *to);
void sim_channel_push(struct sim_channel *channel, struct sim_message *message);
/* As sim_channel_push, but with a given delay, and bypassing tamper and a severed channel. */
void sim_channel_append(struct sim_channel *channel, struct sim_message *message, uint64_t delay);
/* The time from which short messages cross in both directions. */
uint64_t sim_channel_reachable_from(const struct sim_channel *channel);
void sim_channel_release(struct sim_channel *channel);
/* A fault has changed, so a channel that waits for its end looks again. */
void sim_channel_review(struct sim_channel *channel);
/* Drops all but the first kept messages. */
void sim_channel_cut(struct sim_channel *channel, size_t kept);

#endif
