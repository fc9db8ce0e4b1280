/* An endpoint's name: the address of its listener, which opens when the name is first needed. */
#include <rdma/fi_cm.h>

#include "api/fid_ep.h"
#include "discovery/infiniband.h"

bool weft_ep_set_source(struct weft_fid_ep *ep, const void *sockaddr, size_t size)
{
	const union weft_sockaddr *own = weft_domain_address(ep->domain);
	union weft_sockaddr source;

	if (!weft_sockaddr_read(&source, sockaddr, size) ||
	    source.any.sa_family != own->any.sa_family)
		return false;
	ep->source = own->any.sa_family == AF_IB ? weft_ib_complete(&source, &own->ib) : source;
	return true;
}

/* Listens at a new address. If that fails, it goes back to the old one. */
static int weft_ep_rename(struct weft_fid_ep *ep, const void *sockaddr, size_t size)
{
	const struct weft_listener *listener = ep->endpoint.listener;
	bool was_listening = listener;
	const union weft_sockaddr former = was_listening ? listener->sockaddr : ep->source;
	int ret;

	if (!weft_ep_set_source(ep, sockaddr, size))
		return -FI_EINVAL;
	weft_endpoint_stop_listening(&ep->endpoint);
	ret = weft_ep_listen(ep);
	if (!ret)
		return 0;
	ep->source = former;
	if (was_listening)
		weft_ep_listen(ep);
	return ret;
}

static int weft_ep_set_name(fid_t fid, void *sockaddr, size_t size)
{
	struct weft_fid_ep *ep = weft_ep_of(fid);
	int ret = -FI_EOPBADSTATE;

	weft_ep_enter(ep);
	if (ep->endpoint.state == WEFT_ENDPOINT_NEW)
		ret = weft_ep_rename(ep, sockaddr, size);
	weft_ep_leave(ep);
	return ret;
}

static int weft_ep_get_name(fid_t fid, void *sockaddr, size_t *size)
{
	struct weft_fid_ep *ep = weft_ep_of(fid);
	int ret;

	if (!size)
		return -FI_EINVAL;
	weft_ep_enter(ep);
	ret = weft_ep_listen(ep);
	if (!ret) {
		union weft_sockaddr name = ep->endpoint.listener->sockaddr;

		/*
		 * The listener may have been given another endpoint's name, with its second rail.
		 */
		if (name.any.sa_family == AF_INET)
			memset(name.v4.sin_zero, 0, sizeof(name.v4.sin_zero));
		if (ep->endpoint.rail_count > 1)
			weft_rail_addr_embed(&name, &ep->endpoint.rail_addrs[1]);
		ret = weft_copy_out(sockaddr, size, &name, weft_sockaddr_size(&name));
	}
	weft_ep_leave(ep);
	return ret;
}

struct fi_ops_cm weft_name_ops = {
	.size = sizeof(struct fi_ops_cm),
	.setname = weft_ep_set_name,
	.getname = weft_ep_get_name,
	.getpeer = WEFT_REFUSED,
	.connect = WEFT_REFUSED,
	.listen = WEFT_REFUSED,
	.accept = WEFT_REFUSED,
	.reject = WEFT_REFUSED,
	.shutdown = WEFT_REFUSED,
	.join = WEFT_REFUSED,
};
