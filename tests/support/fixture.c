#include "fixture.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <stdio.h>
#include <string.h>

#include "gpu.h"
#include "relocation.h"

struct fixture_entry_points fixture_entry_points = { fi_getinfo, fi_fabric };

struct fi_info *fixture_hints(const char *provider, enum fi_ep_type type, uint64_t caps)
{
	struct fi_info *hints = fi_allocinfo();

	check(hints);
	hints->fabric_attr->prov_name = provider ? strdup(provider) : NULL;
	hints->ep_attr->type = type;
	hints->caps = caps;
	if (type == FI_EP_RDM && (relocation || gpu_mode() != GPU_UNUSED)) {
		gpu_load();
		hints->caps |= FI_HMEM;
	}
	return hints;
}

int fixture_discover(struct fixture *fixture, uint32_t version, struct fi_info *hints,
		     const union address *source)
{
	char host[NI_MAXHOST], port[NI_MAXSERV];
	int ret;

	if (source && source->any.sa_family == AF_IB) {
		hints->addr_format = FI_SOCKADDR_IB;
		check(inet_ntop(AF_INET6, &source->ib.gid, host, sizeof(host)));
		snprintf(port, sizeof(port), "%u", address_port(source));
	} else if (source) {
		check(!getnameinfo(&source->any, address_size(source), host, sizeof(host), port,
				   sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV));
	}
	ret = fixture_entry_points.getinfo(version, source ? host : NULL, source ? port : NULL,
					   source ? FI_SOURCE : 0, hints, &fixture->info);
	fi_freeinfo(hints);
	return ret;
}

int fixture_open_domain(struct fixture *fixture)
{
	int ret = fixture_entry_points.fabric(fixture->info->fabric_attr, &fixture->fabric, NULL)
			  ?: fi_domain(fixture->fabric, fixture->info, &fixture->domain, fixture);

	if (!ret && relocation && fixture->info->caps & FI_HMEM)
		relocate_domain(fixture);
	return ret;
}

int fixture_open_queues(struct fixture *fixture, struct fi_av_attr *av, struct fi_cq_attr *cq)
{
	int ret = av ? fi_av_open(fixture->domain, av, &fixture->av, NULL) : 0;

	return ret ?: fi_cq_open(fixture->domain, cq, &fixture->cq, fixture);
}

int fixture_open_endpoint(struct fixture *fixture)
{
	int ret = fi_endpoint(fixture->domain, fixture->info, &fixture->ep, NULL);

	if (!ret && relocation && fixture->info->caps & FI_HMEM)
		relocate_endpoint(fixture);
	return ret;
}

int fixture_bind(struct fixture *fixture, uint64_t cq_flags)
{
	int ret = fixture->av ? fi_ep_bind(fixture->ep, &fixture->av->fid, 0) : 0;

	return ret ?: fi_ep_bind(fixture->ep, &fixture->cq->fid, FI_TRANSMIT | FI_RECV | cq_flags);
}

void fixture_close_queues(struct fixture *fixture)
{
	close_object(fixture->cq);
	close_object(fixture->av);
}

void fixture_close(struct fixture *fixture)
{
	close_object(fixture->ep);
	fixture_close_queues(fixture);
	close_object(fixture->domain);
	close_object(fixture->fabric);
	fi_freeinfo(fixture->info);
	fixture->info = NULL;
}

struct fi_weft_counters read_counters(struct fid_ep *ep, fi_addr_t peer)
{
	struct fi_weft_counter_ops *ops;
	struct fi_weft_counters counters;

	must(fi_open_ops(&ep->fid, FI_WEFT_COUNTER_OPS, 0, (void **)&ops, NULL));
	must(ops->read(ep, peer, &counters, sizeof(counters)));
	return counters;
}

bool read_rail_counters(struct fid_ep *ep, size_t rail, struct fi_weft_rail_counters *counters)
{
	struct fi_weft_rail_ops *ops;
	int ret = fi_open_ops(&ep->fid, FI_WEFT_RAIL_OPS, 0, (void **)&ops, NULL);

	if (ret == -FI_ENOSYS)
		return false;
	must(ret);
	ret = ops->read(ep, rail, counters, sizeof(*counters));
	check(ret == 0 || ret == -FI_ENODATA);
	return ret == 0;
}
