/* A node is an endpoint with all that it needs. What a test leaves open is closed at its end. */
#ifndef API_NODE_H
#define API_NODE_H

#include "support/fixture.h"
#include "util/fi_compat.h"

#define MAX_NODES 64
#define USUAL_CAPS \
	(FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC | FI_DIRECTED_RECV | FI_SOURCE | FI_MULTI_RECV)

/* Settings with which every endpoint that has its own queue gets a worker, on any core and host. */
#define MANY_WORKERS "WORKERS=8"

/* Where NODE stops in opening an endpoint. The test takes the remaining steps itself. */
enum stage {
	STAGE_ENABLED,
	STAGE_DOMAIN,
	STAGE_UNBOUND, /* the queues and the endpoint are open */
	STAGE_BOUND,
};

/* For each member, zero gives the default. */
struct options {
	enum stage stage;
	const char *host;
	uint16_t port;
	const char *settings; /* such as "EAGER_LIMIT=0 PACKING=0" */
	uint32_t version;
	uint64_t caps, without_caps; /* added to and removed from USUAL_CAPS */
	uint64_t order;              /* added to FI_ORDER_SAS */
	uint64_t tx_flags, rx_flags;
	size_t queue_size;
	int mr_mode;
	enum fi_threading threading;
	enum fi_progress progress;
	struct fi_av_attr av;
	struct fi_cq_attr cq; /* the format is FI_CQ_FORMAT_TAGGED unless given */
	bool selective;
	bool empty_av;          /* the address vector stays empty */
	bool unpolled;          /* the test reads the completion queue itself */
	struct node *domain_of; /* shares that node's domain */
	struct node *queues_of; /* shares its domain, address vector and completion queue */
};

struct node {
	EMBEDDED_FIXTURE;
	struct options options;
	bool has_shared_memory; /* the setting with which its domain was opened */
	size_t index;
	union address name;
	size_t name_size;
	fi_addr_t addresses[MAX_NODES];
};

extern struct node *nodes[MAX_NODES];
extern size_t node_count;

#define NODE(...) FROM_HERE(node_open(&(struct options){ __VA_ARGS__ }))
struct node *node_open(const struct options *options);
void node_open_queues(struct node *node);
void node_open_endpoint(struct node *node);
void node_bind(struct node *node);
/* Calls fi_getname, which also places the endpoint on a worker. */
void node_learn_name(struct node *node);
/*
 * Also inserts the node into all address vectors, and all nodes into its own, except with empty_av.
 */
void node_enable(struct node *node);
/* It first checks that shared memory, if that is on, or else the core has carried everything. */
void node_close_endpoint(struct node *node);
/*
 * A port that no other socket is given until the test ends, for a node that will be reopened. In
 * the simulator, where nothing else takes ports, it is 0.
 */
uint16_t reserve_port(void);
/* A new endpoint, on the address of the closed one. Its port must come from reserve_port. */
void node_reopen_endpoint(struct node *node);

/* Lets this test's nodes use the core although shared memory is on. */
void allow_core_traffic(void);

/* Calls fi_getinfo as NODE does, and returns its result. */
int node_discover(struct fixture *fixture, const struct options *options);

fi_addr_t node_insert(struct node *node, const struct node *peer);
void node_remove(struct node *node, const struct node *peer);

/* The peer's fi_addr_t in the node's address vector: FI_ADDR_NOTAVAIL unless it was inserted. */
static inline fi_addr_t address_of(const struct node *node, const struct node *peer)
{
	return node->addresses[peer->index];
}

/* Whether text contains the node's TCP port. */
bool names_node(const char *text, const struct node *node);

struct fid_cq *cq_open(struct node *node, struct fi_cq_attr *attr);
struct fid_cntr *counter_open(struct node *node, enum fi_wait_obj wait);
/* Opens a counter and binds it to an endpoint that is not yet enabled. */
struct fid_cntr *counter_bind(struct node *node, uint64_t events, enum fi_wait_obj wait);

/* The provider's own counters: for the whole endpoint, or for a peer. */
struct fi_weft_counters totals(const struct node *node);
struct fi_weft_counters traffic(const struct node *node, const struct node *peer);

/* keep has an object closed at the end of the test. release closes such an object now. */
void keep(struct fid *fid);
void release(struct fid *fid);

void nodes_close(void);

#endif
