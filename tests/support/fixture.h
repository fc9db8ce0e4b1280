/*
 * A libfabric endpoint and the objects under it, opened in steps so that a test can stop between
 * them. Each step returns 0 or -FI_E*, and what it has opened is then closed by fixture_close.
 */
#ifndef SUPPORT_FIXTURE_H
#define SUPPORT_FIXTURE_H

#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_ext_weft.h>

#include "address.h"
#include "check.h"

#define TEST_API FI_VERSION(1, 17)

#define FIXTURE_MEMBERS            \
	struct fi_info *info;      \
	struct fid_fabric *fabric; \
	struct fid_domain *domain; \
	struct fid_av *av;         \
	struct fid_cq *cq;         \
	struct fid_ep *ep

/* It starts zeroed, and is the context of its domain and of its completion queue. */
struct fixture {
	FIXTURE_MEMBERS;
};

/* Embeds a fixture in a structure, where node->cq is then the same as node->fixture.cq. */
#define EMBEDDED_FIXTURE                 \
	union {                          \
		struct fixture fixture;  \
		struct {                 \
			FIXTURE_MEMBERS; \
		};                       \
	}

/* The two calls that lead to a provider. They are libfabric's unless the simulator sets them. */
extern struct fixture_entry_points {
	__typeof__(fi_getinfo) *getinfo;
	__typeof__(fi_fabric) *fabric;
} fixture_entry_points;

/* Hints that name the provider, unless that is NULL. The caller may add to them. */
struct fi_info *fixture_hints(const char *provider, enum fi_ep_type type, uint64_t caps);

/* Sets info, and frees the hints. source is the address to listen on, or NULL. */
int fixture_discover(struct fixture *fixture, uint32_t version, struct fi_info *hints,
		     const union address *source);
/* Opens the fabric too. */
int fixture_open_domain(struct fixture *fixture);
/* With a NULL av, there is no address vector. */
int fixture_open_queues(struct fixture *fixture, struct fi_av_attr *av, struct fi_cq_attr *cq);
int fixture_open_endpoint(struct fixture *fixture);
/* Binds both queues, with further flags for the completion queue. fi_enable is still to call. */
int fixture_bind(struct fixture *fixture, uint64_t cq_flags);

/* Each closes those of its objects that are open, which must succeed. */
void fixture_close_queues(struct fixture *fixture);
void fixture_close(struct fixture *fixture);

/* Closes any libfabric object unless the pointer is NULL, and clears the pointer. */
#define close_object(object) ((object) ? must(fi_close(&(object)->fid)) : (void)0, (object) = NULL)

/* The provider's counters for one peer, or with FI_ADDR_UNSPEC the endpoint's totals. */
struct fi_weft_counters read_counters(struct fid_ep *ep, fi_addr_t peer);
/* Returns false after the endpoint's last rail, and for a plug-in that has no rails. */
bool read_rail_counters(struct fid_ep *ep, size_t rail, struct fi_weft_rail_counters *counters);

#endif
