/* An endpoint's life: open, enable, close. */
#include "api/fid_ep.h"

#include <rdma/fi_collective.h>

#include "api/attr.h"
#include "progress/close.h"
#include "receive/directed.h"
#include "receive/store.h"
#include "worker/copier.h"

int weft_ep_listen(struct weft_fid_ep *ep)
{
	struct weft_endpoint *endpoint = &ep->endpoint;
	char text[WEFT_ERR_DATA_SIZE];
	int ret;

	if (endpoint->state != WEFT_ENDPOINT_NEW)
		return endpoint->listener ? 0 : -FI_EOPBADSTATE;
	ret = weft_ep_place(ep);
	if (!ret && endpoint->uses_gpus)
		ret = weft_copier_open(endpoint->worker);
	if (ret || endpoint->listener)
		return ret;
	ret = weft_endpoint_listen(endpoint, ep->source.any.sa_family ? &ep->source : NULL);
	if (ret == -FI_EMFILE)
		weft_warn(FI_LOG_EP_CTRL, "cannot listen: %s\n",
			  weft_cause_text(FI_WEFT_NO_DESCRIPTORS, text, sizeof(text)));
	return ret;
}

static bool weft_ep_lacks_cq(const struct weft_fid_ep *ep)
{
	return (ep->needs & (FI_SEND | FI_READ | FI_WRITE) && !ep->cqs[WEFT_BINDING_SEND]) ||
	       (ep->needs & FI_RECV && !ep->cqs[WEFT_BINDING_RECEIVE]);
}

static int weft_ep_enable(struct weft_fid_ep *ep)
{
	int ret;

	if (!ep->av)
		return -FI_ENOAV;
	if (weft_ep_lacks_cq(ep))
		return -FI_ENOCQ;
	ret = weft_ep_listen(ep);
	if (!ret)
		ep->endpoint.state = WEFT_ENDPOINT_ENABLED;
	return ret;
}

static int weft_ep_control(struct fid *fid, int command, void *arg)
{
	struct weft_fid_ep *ep = weft_ep_of(fid);
	int ret = -FI_ENOSYS;

	weft_ep_enter(ep);
	if (command == FI_ENABLE)
		ret = weft_ep_enable(ep);
	else if (command == FI_GETOPSFLAG || command == FI_SETOPSFLAG)
		ret = weft_ep_control_flags(ep, command, arg);
	weft_ep_leave(ep);
	return ret;
}

static int weft_ep_close(struct fid *fid)
{
	struct weft_fid_ep *ep = weft_ep_of(fid);
	struct weft_worker *worker = ep->endpoint.worker;

	weft_worker_enter(worker);
	weft_close_await_offers(worker, &ep->endpoint);
	weft_close_begin(&ep->endpoint);
	weft_close_drain(&ep->endpoint);
	weft_endpoint_fini(&ep->endpoint);
	weft_worker_leave(worker);
	weft_ep_unbind(ep);
	ep->domain->users--;
	weft_os_free(ep);
	return 0;
}

static struct fi_ops weft_ep_fid_ops =
	WEFT_FID_OPS(weft_ep_close, weft_ep_bind, weft_ep_control, weft_ep_open_ops);

static struct fi_ops_collective weft_collective_ops = {
	.size = sizeof(struct fi_ops_collective),
	.barrier = WEFT_REFUSED,
	.broadcast = WEFT_REFUSED,
	.alltoall = WEFT_REFUSED,
	.allreduce = WEFT_REFUSED,
	.allgather = WEFT_REFUSED,
	.reduce_scatter = WEFT_REFUSED,
	.reduce = WEFT_REFUSED,
	.scatter = WEFT_REFUSED,
	.gather = WEFT_REFUSED,
	.msg = WEFT_REFUSED,
	.barrier2 = WEFT_REFUSED,
};

/* Peers can reach a domain's regions through any of its endpoints. */
static void weft_ep_configure_gpus(struct weft_fid_ep *ep, const struct fi_info *info)
{
	if (!((info->caps | ep->domain->info->caps) & FI_HMEM))
		return;
	ep->endpoint.uses_gpus = true;
	ep->tx.forced = ep->rx.forced = WEFT_MAY_BE_ON_GPU;
}

static void weft_ep_configure(struct weft_fid_ep *ep, const struct fi_info *info)
{
	uint64_t caps = weft_attr_caps(info->caps);
	uint64_t tx = info->tx_attr && info->tx_attr->caps ? info->tx_attr->caps : caps;
	uint64_t rx = info->rx_attr && info->rx_attr->caps ? info->rx_attr->caps : caps;

	ep->endpoint.caps = caps;
	ep->endpoint.serves = weft_attr_served(info);
	ep->endpoint.names_sources = caps & FI_SOURCE;
	ep->endpoint.names_strangers = caps & FI_SOURCE_ERR;
	ep->endpoint.queue_limit =
		info->tx_attr && info->tx_attr->size ? info->tx_attr->size : WEFT_TX_SIZE;
	ep->endpoint.order = info->tx_attr ? info->tx_attr->msg_order : 0;
	ep->takes_descriptors =
		ep->domain->info->domain_attr->mr_mode & (FI_MR_LOCAL | FI_MR_HMEM) ||
		(weft_api_version(ep->domain) >= FI_VERSION(1, 22) &&
		 ep->domain->shared.workers[0]->network->is_device);
	ep->needs = caps & ((weft_attr_caps(tx) & ~FI_RECV) | (weft_attr_caps(rx) & FI_RECV));
	ep->tx.defaults = info->tx_attr ? info->tx_attr->op_flags : 0;
	ep->rx.defaults = info->rx_attr ? info->rx_attr->op_flags : 0;
	weft_ep_configure_gpus(ep, info);
	weft_ep_derive_flags(ep);
	ep->fid.ops = &weft_ep_ops;
	ep->fid.cm = &weft_name_ops;
	ep->fid.msg = &weft_msg_ops;
	ep->fid.tagged = &weft_tagged_ops;
	ep->fid.rma = &weft_rma_ops;
	ep->fid.atomic = &weft_atomic_ops;
	ep->fid.collective = &weft_collective_ops;
}

int weft_ep_open(struct fid_domain *fid, struct fi_info *info, struct fid_ep **result,
		 void *context)
{
	struct weft_fid_domain *domain = weft_fid_domain(fid);
	struct weft_fid_ep *ep;

	if (!info || !result || weft_attr_check(weft_api_version(domain), info))
		return -FI_EINVAL;
	ep = weft_os_zalloc(sizeof(*ep));
	if (!ep)
		return -FI_ENOMEM;
	ep->domain = domain;
	if (info->src_addr && !weft_ep_set_source(ep, info->src_addr, info->src_addrlen)) {
		weft_os_free(ep);
		return -FI_EINVAL;
	}
	weft_fid_init(&ep->fid.fid, FI_CLASS_EP, context, &weft_ep_fid_ops);
	weft_endpoint_init(&ep->endpoint, domain->shared.workers[0], &weft_directed_hooks);
	weft_ep_configure(ep, info);
	weft_store_review_credit(&ep->endpoint);

	domain->users++;
	*result = &ep->fid;
	return 0;
}
