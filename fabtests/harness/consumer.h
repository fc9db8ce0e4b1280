/* For cases that open their own objects, and call libfabric in the way of some real program. */
#ifndef HARNESS_CONSUMER_H
#define HARNESS_CONSUMER_H

#include "node.h"

/* Repeats a call for as long as it returns -FI_EAGAIN. It must then succeed. */
#define until_accepted(call)                                      \
	do {                                                      \
		ssize_t result_;                                  \
                                                                  \
		eventually((result_ = (call)) != -FI_EAGAIN);     \
		check_zero_at(HERE, #call, result_, fi_strerror); \
	} while (0)

/* ofi_rxm over the core under test, as in "tcp;ofi_rxm". */
const char *rxm_name(void);

/* The local address with port 0, for an endpoint that takes any port. */
union address any_port(void);
union address endpoint_name(struct fid_ep *ep);
/* Inserts one address, which must succeed. */
fi_addr_t insert_name(struct fid_av *av, const union address *name);

/* Polls the queue for one entry, which must not be an error. */
void poll_completion(struct fid_cq *cq, void *entry);

/* By its counters, the endpoint has received at least so many bytes through the expected transport.
 */
void expect_carried(struct fid_ep *ep, size_t bytes);

#endif
