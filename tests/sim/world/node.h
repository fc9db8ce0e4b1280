/* The provider as a simulated process uses it, and the worlds in which that can happen. */
#ifndef SIM_NODE_H
#define SIM_NODE_H

#include <rdma/fi_domain.h>
#include <rdma/fi_ext_weft.h>
#include <rdma/providers/fi_prov.h>

#include "core/core.h"

#define SIM_API_VERSION FI_VERSION(1, 17)
#define SIM_VARIANTS 8

/* Either manner, in either release, with shared receives or with each link's own. */
const char *sim_variant_name(unsigned variant);
/* By its name. Fails the test if there is none. */
unsigned sim_variant_find(const char *name);

/* These follow sim_world_open and precede sim_world_close. */
void sim_variant_open(unsigned variant);
void sim_variant_close(void);

/* Sets FI_OFI_WEFT_name for the domains that open from now on. */
void sim_set(const char *name, const char *value);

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

/* orders and queue_size are asked for in tx_attr. A node that fails to open is still to close. */
int sim_node_open(struct sim_node *node, uint16_t port, uint64_t orders, size_t queue_size);
void sim_node_close(struct sim_node *node);

/* Opens and binds an endpoint, which is yet to be enabled. *ep is set even if binding fails. */
int sim_node_endpoint(struct sim_node *node, struct fid_ep **ep);

struct fi_weft_counters sim_counters(struct fid_ep *ep, fi_addr_t peer);

/* Closes an object, if it was opened. */
#define sim_close(object) \
	((object) ? sim_check(!fi_close(&(object)->fid), "cannot close " #object) : (void)0)

#endif
