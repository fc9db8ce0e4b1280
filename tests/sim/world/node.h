/* The provider as a simulated process uses it. */
#ifndef SIM_NODE_H
#define SIM_NODE_H

#include <rdma/fi_domain.h>
#include <rdma/fi_ext_weft.h>
#include <rdma/providers/fi_prov.h>

#include "core/core.h"
#include "world/variant.h"

#define SIM_API_VERSION FI_VERSION(1, 17)

/* As fi_getinfo and fi_fabric, in the current process. */
int sim_getinfo(uint32_t version, const char *node, const char *service, uint64_t flags,
		const struct fi_info *hints, struct fi_info **info);
int sim_fabric(struct fi_fabric_attr *attr, struct fid_fabric **fabric);

/* A domain with one address vector and one completion queue. */
struct sim_node {
	struct fi_info *info;
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct fid_av *av;
	struct fid_cq *cq;
};

/* Its endpoints listen at address. orders and queue_size are asked for in tx_attr. A node that
 * fails to open is still to close. */
int sim_node_open(struct sim_node *node, union sim_address address, uint64_t orders,
		  size_t queue_size);
void sim_node_close(struct sim_node *node);

/* Opens and binds an endpoint, which is yet to be enabled. *ep is set even if binding fails. */
int sim_node_endpoint(struct sim_node *node, struct fid_ep **ep);

struct fi_weft_counters sim_counters(struct fid_ep *ep, fi_addr_t peer);

/* Closes an object, if it was opened. */
#define sim_close(object) \
	((object) ? sim_check(!fi_close(&(object)->fid), "cannot close " #object) : (void)0)

#endif
