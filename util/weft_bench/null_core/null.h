/*
 * A core provider that stands in for verbs inside one process, so that callgrind can count what a
 * utility provider itself spends on a message. It has the attributes of verbs, delivers each send
 * at once, and does no RMA. Its own instructions are subtracted, so it is plain rather than fast.
 *
 * One lock guards all of its objects, since a send touches those of another domain.
 */
#ifndef NULL_CORE_H
#define NULL_CORE_H

#include <netinet/in.h>
#include <pthread.h>
#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <stdbool.h>
#include <sys/queue.h>

#define NULL_OWNER(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

enum {
	NULL_CM_DATA_SIZE = 55,
	NULL_INJECT_SIZE = 256,
};

/* An event, a completion, a posted receive, or a message that has found no receive yet. */
struct null_item {
	STAILQ_ENTRY(null_item) next;
	struct fi_cq_data_entry entry;
	uint32_t event;
	int error;
	struct fid *fid; /* what an event is about, or who awaits a message's completion */
	struct fi_info *request;
	size_t size;
	char bytes[];
};

STAILQ_HEAD(null_items, null_item);

/* An event or completion queue. As on a card, the descriptor is signalled only once armed. */
struct null_queue {
	union {
		struct fid fid;
		struct fid_eq eq;
		struct fid_cq cq;
	};
	struct null_items items;
	size_t entry_size;
	int fd;
	bool armed;
};

/* A connected endpoint or a shared receive context. */
struct null_endpoint {
	struct fid_ep ep;
	struct null_queue *eq, *transmit_cq, *receive_cq;
	struct null_endpoint *peer;
	struct null_endpoint *receiver; /* itself, or its shared context */
	struct null_items receives, messages;
	bool selective;
	uint64_t op_flags;
};

static inline struct null_endpoint *null_endpoint_of(struct fid *fid)
{
	return NULL_OWNER(fid, struct null_endpoint, ep.fid);
}

extern pthread_mutex_t null_lock;

/* provider.c */
void *null_allocate(size_t size); /* zeroed; aborts if there is no memory */
int null_free(struct fid *fid);
int null_no_ops(struct fid *fid, const char *name, uint64_t flags, void **ops, void *context);

/* queues.c; the first three need the lock */
struct null_item *null_items_pop(struct null_items *items);
void null_queue_push(struct null_queue *queue, struct null_item *item);
void null_queue_purge(struct null_queue *queue, const struct fid *fid);
int null_eq_open(struct fid_fabric *fabric, struct fi_eq_attr *attr, struct fid_eq **eq,
		 void *context);
int null_cq_open(struct fid_domain *domain, struct fi_cq_attr *attr, struct fid_cq **cq,
		 void *context);
int null_trywait(struct fid_fabric *fabric, struct fid **fids, int count);

/* connections.c */
int null_passive_ep(struct fid_fabric *fabric, struct fi_info *info, struct fid_pep **pep,
		    void *context);
int null_endpoint(struct fid_domain *domain, struct fi_info *info, struct fid_ep **ep,
		  void *context);
int null_srx_context(struct fid_domain *domain, struct fi_rx_attr *attr, struct fid_ep **ep,
		     void *context);

/* messages.c; the function needs the lock */
extern struct fi_ops_msg null_message_ops;
void null_messages_flush(struct null_endpoint *endpoint);

#endif
