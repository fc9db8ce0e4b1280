/* One process's endpoint, the libfabric objects around it, and the peers that it knows by rank. */
#ifndef HARNESS_NODE_H
#define HARNESS_NODE_H

#include "sizes.h"
#include "sockets.h"
#include "support/clock.h"
#include "support/environment.h"
#include "support/fixture.h"

#define RANK_LIMIT 256
#define ANY_RANK RANK_LIMIT

/* FI_FIREWALL_ADDR and FI_EFIREWALLADDR of libfabric 2, which older headers lack. */
#define BEHIND_FIREWALL (1ULL << 42)
#define FIREWALL_ERROR 271

/* The memory that a node opens to its peers: a word for atomics, then slots for RMA. */
#define WINDOW_KEY 7
#define WINDOW_SLOTS 4
#define WINDOW_SLOT(slot) (64 + (size_t)(slot)*LARGEST_SIZE)

/* How a node waits for completions. It uses no other way, so a missed wake-up shows. */
enum waiting {
	BY_POLLING,
	BY_SREAD,
	BY_DESCRIPTOR,
	BY_COUNTER,
};

struct node_options {
	enum waiting waiting;
	bool window;
	bool automatic_progress;
	bool as_rxm;            /* needs suite_load_providers_late */
	bool source_errors;     /* FI_SOURCE_ERR */
	uint64_t default_flags; /* tx_attr->op_flags */
	size_t queue_size;      /* tx_attr->size and rx_attr->size */
};

struct node {
	EMBEDDED_FIXTURE;
	unsigned rank;
	struct node_options options;
	bool has_shared_memory; /* the setting with which its domain was opened */
	char *window;           /* the memory that peers may access, if options.window is set */
	struct fid_mr *region;
	struct fid_cntr *counter;        /* only with BY_COUNTER */
	fi_addr_t peers[RANK_LIMIT + 1]; /* by rank; FI_ADDR_UNSPEC unless inserted */
	struct traffic *traffic;

	/* Further endpoints of the same domain, in a list that begins at the actor's own node. */
	struct node *sibling;
	/* Its place in that list. It accesses the window of the peer's node at the same place. */
	unsigned place;
};

void node_open_domain(struct node *node, const union address *address);
void node_open_endpoint(struct node *node, const union address *address);
/* Opens another endpoint in the domain of first, with queues and a window of its own. */
struct node *node_add_sibling(struct node *first, unsigned rank, const union address *address);
/* What fi_getname gives, which may hold more than the address that the endpoint was opened at. */
union address node_name(const struct node *node);
void node_insert(struct node *node, unsigned rank, const union address *address, uint64_t flags);
void node_remove(struct node *node, unsigned rank);
/*
 * Pending operations are discarded, and their buffers freed at once. It first checks by the
 * counters that one transport has carried everything: shared memory if it is on, or else the core.
 */
void node_close_endpoint(struct node *node);
/* Closes its siblings too. */
void node_close(struct node *node);

/*
 * Lets the actors that start from now on use the core although shared memory is on. It is for peers
 * that shared memory cannot reach, and for cases in which a dial may meet a listener that is just
 * opening or closing, or may itself be broken: such a dial goes on through the core.
 */
void allow_core_traffic(void);

/* With ANY_RANK, the endpoint's totals. */
struct fi_weft_counters node_counters(const struct node *node, unsigned rank);

#endif
