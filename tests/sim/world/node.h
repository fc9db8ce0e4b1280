/* The provider as a simulated process uses it. */
#ifndef SIM_NODE_H
#define SIM_NODE_H

#include <rdma/providers/fi_prov.h>

#include "core/core.h"
#include "local/local.h"
#include "support/fixture.h"
#include "world/variant.h"

struct weft_shm_link;

/* Makes fixtures call the provider directly, in the current process, and not through libfabric. */
void sim_node_install(void);

/*
 * Opens a domain with an address vector and a completion queue. Its endpoints listen at address.
 * orders and queue_size are asked for in tx_attr. Call fixture_close even if this fails.
 */
int sim_node_open(struct fixture *node, union address address, uint64_t orders, size_t queue_size,
		  enum fi_wait_obj wait);

/* Gives node queues of its own, in a domain that another has opened. */
int sim_node_open_queues(struct fixture *node, enum fi_wait_obj wait);

/* Opens and binds a further endpoint, which the caller enables, and closes even after a failure. */
int sim_node_endpoint(const struct fixture *node, struct fid_ep **ep);

/* Whether the endpoint has a link to itself, of which the core knows nothing. */
bool sim_node_is_linked_to_itself(struct fid_ep *ep);

/* The endpoint's established local link to a peer, or NULL. For tests that play a hostile peer. */
struct weft_shm_link *sim_node_local_link(struct fid_ep *ep, fi_addr_t peer);
/* If there is such a link, with room, writes a record there that the provider knows nothing of. */
void sim_node_forge_record(struct fid_ep *ep, fi_addr_t peer, unsigned kind, const void *bytes,
			   size_t size);

#endif
