/* Binds queues, counters and the address vector to an endpoint. */
#include "api/fid_counter.h"
#include "api/fid_cq.h"
#include "api/fid_ep.h"
#include "api/fid_eq.h"

static const uint64_t weft_binding_flags[WEFT_BINDINGS] = {
	[WEFT_BINDING_SEND] = FI_SEND,
	[WEFT_BINDING_RECEIVE] = FI_RECV,
	[WEFT_BINDING_READ] = FI_READ,
	[WEFT_BINDING_WRITE] = FI_WRITE,
	[WEFT_BINDING_REMOTE_READ] = FI_REMOTE_READ,
	[WEFT_BINDING_REMOTE_WRITE] = FI_REMOTE_WRITE,
};

static int weft_ep_bind_cq(struct weft_fid_ep *ep, struct weft_fid_cq *cq, uint64_t flags)
{
	struct weft_binding *bindings = ep->endpoint.bindings;
	uint64_t forced = flags & FI_SELECTIVE_COMPLETION ? 0 : FI_COMPLETION;

	if (flags & ~(FI_TRANSMIT | FI_RECV | FI_SELECTIVE_COMPLETION) ||
	    !(flags & (FI_TRANSMIT | FI_RECV)))
		return -FI_EBADFLAGS;
	if ((flags & FI_TRANSMIT && bindings[WEFT_BINDING_SEND].cq) ||
	    (flags & FI_RECV && bindings[WEFT_BINDING_RECEIVE].cq))
		return -FI_EINVAL;
	if (flags & FI_TRANSMIT) {
		ep->tx.forced = forced;
		flags |= FI_READ | FI_WRITE;
	}
	if (flags & FI_RECV)
		ep->rx.forced = forced;
	for (size_t i = 0; i < WEFT_BINDINGS; i++) {
		if (flags & weft_binding_flags[i]) {
			bindings[i].cq = &cq->queue;
			cq->waitable.users++;
		}
	}
	return 0;
}

static int weft_ep_bind_counter(struct weft_fid_ep *ep, struct weft_fid_counter *counter,
				uint64_t flags)
{
	struct weft_binding *bindings = ep->endpoint.bindings;
	uint64_t known = 0;

	for (size_t i = 0; i < WEFT_BINDINGS; i++) {
		if (flags & weft_binding_flags[i] && bindings[i].counter)
			return -FI_EINVAL;
		known |= weft_binding_flags[i];
	}
	if (flags & ~known)
		return -FI_EBADFLAGS;
	for (size_t i = 0; i < WEFT_BINDINGS; i++) {
		if (flags & weft_binding_flags[i]) {
			bindings[i].counter = &counter->counter;
			counter->waitable.users++;
		}
	}
	return 0;
}

static int weft_ep_bind_av(struct weft_fid_ep *ep, struct weft_fid_av *av)
{
	if (!av || ep->av)
		return -FI_EINVAL;
	if (av->domain != ep->domain)
		return -FI_EDOMAIN;
	ep->av = av;
	av->users++;
	weft_endpoint_bind(&ep->endpoint, &av->table);
	return 0;
}

static int weft_ep_bind_any(struct weft_fid_ep *ep, struct fid *other, uint64_t flags)
{
	struct weft_waitable *waitable = weft_waitable_of(other);

	if (ep->endpoint.state != WEFT_ENDPOINT_NEW)
		return -FI_EOPBADSTATE;
	if (other->fclass == FI_CLASS_AV)
		return weft_ep_bind_av(ep, weft_av_of(other));
	if (other->fclass == FI_CLASS_EQ)
		return weft_eq_bind(&ep->eq, other);
	if (!waitable || !waitable->domain)
		return -FI_EINVAL;
	if (waitable->domain != ep->endpoint.domain)
		return -FI_EDOMAIN;
	if (other->fclass == FI_CLASS_CQ)
		return weft_ep_bind_cq(ep, weft_owner(waitable, struct weft_fid_cq, waitable),
				       flags);
	return weft_ep_bind_counter(ep, weft_owner(waitable, struct weft_fid_counter, waitable),
				    flags);
}

int weft_ep_bind(struct fid *fid, struct fid *other, uint64_t flags)
{
	struct weft_fid_ep *ep = weft_ep_of(fid);
	int ret;

	if (!other)
		return -FI_EINVAL;
	weft_domain_enter(ep->endpoint.domain);
	ret = weft_ep_bind_any(ep, other, flags);
	weft_ep_derive_flags(ep);
	weft_domain_leave(ep->endpoint.domain);
	return ret;
}

void weft_ep_unbind(struct weft_fid_ep *ep)
{
	for (size_t i = 0; i < WEFT_BINDINGS; i++) {
		const struct weft_binding *binding = &ep->endpoint.bindings[i];

		if (binding->cq)
			weft_owner(binding->cq, struct weft_fid_cq, queue)->waitable.users--;
		weft_counter_release(binding->counter);
	}
	if (ep->av)
		ep->av->users--;
	weft_eq_release(ep->eq);
}
