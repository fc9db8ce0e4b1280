/* Binds queues, counters and the address vector to an endpoint, and places it on a worker. */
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
	uint64_t forced = flags & FI_SELECTIVE_COMPLETION ? 0 : FI_COMPLETION;

	if (flags & ~(FI_TRANSMIT | FI_RECV | FI_SELECTIVE_COMPLETION) ||
	    !(flags & (FI_TRANSMIT | FI_RECV)))
		return -FI_EBADFLAGS;
	if ((flags & FI_TRANSMIT && ep->cqs[WEFT_BINDING_SEND]) ||
	    (flags & FI_RECV && ep->cqs[WEFT_BINDING_RECEIVE]))
		return -FI_EINVAL;
	if (flags & FI_TRANSMIT) {
		ep->tx.forced |= forced;
		flags |= FI_READ | FI_WRITE;
	}
	if (flags & FI_RECV)
		ep->rx.forced |= forced;
	for (size_t i = 0; i < WEFT_BINDINGS; i++) {
		if (flags & weft_binding_flags[i]) {
			ep->cqs[i] = cq;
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
	if (waitable->domain != &ep->domain->shared)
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
	weft_ep_enter(ep);
	ret = weft_ep_bind_any(ep, other, flags);
	weft_ep_derive_flags(ep);
	weft_ep_leave(ep);
	return ret;
}

static struct weft_waitable *weft_ep_counter_at(const struct weft_fid_ep *ep, size_t binding)
{
	struct weft_counter *counter = ep->endpoint.bindings[binding].counter;

	return counter ? &weft_owner(counter, struct weft_fid_counter, counter)->waitable : NULL;
}

/*
 * An endpoint joins the worker of its queues, or else of its counters. One that is asked for its
 * name before it has a queue goes to the first worker, where a queue that it may share is likely to
 * be.
 */
static struct weft_worker *weft_ep_choose_worker(struct weft_fid_ep *ep)
{
	struct weft_domain *domain = &ep->domain->shared;
	uint64_t of_cqs = 0, of_counters = 0, set;
	bool has_cq = false;

	for (size_t i = 0; i < WEFT_BINDINGS; i++) {
		const struct weft_waitable *counter = weft_ep_counter_at(ep, i);

		has_cq |= ep->cqs[i] != NULL;
		of_cqs |= ep->cqs[i] ? ep->cqs[i]->waitable.workers : 0;
		of_counters |= counter ? counter->workers : 0;
	}
	set = of_cqs ? of_cqs : of_counters;
	if (set)
		return domain->workers[__builtin_ctzll(set)];
	return has_cq ? weft_workers_choose(domain) : domain->workers[0];
}

int weft_ep_place(struct weft_fid_ep *ep)
{
	struct weft_endpoint *endpoint = &ep->endpoint;

	if (!endpoint->placed) {
		struct weft_worker *worker;

		/* Opening a worker is slow, so the first worker's lock is released meanwhile. */
		weft_worker_leave(endpoint->worker);
		worker = weft_ep_choose_worker(ep);
		weft_worker_enter(worker);
		weft_endpoint_place(endpoint, worker);
	}
	for (size_t i = 0; i < WEFT_BINDINGS; i++) {
		struct weft_waitable *counter = weft_ep_counter_at(ep, i);

		if (counter)
			counter->workers |= 1ULL << endpoint->worker->index;
		if (ep->cqs[i] &&
		    !(endpoint->bindings[i].cq = weft_cq_attach(ep->cqs[i], endpoint->worker)))
			return -FI_ENOMEM;
	}
	return 0;
}

void weft_ep_unbind(struct weft_fid_ep *ep)
{
	for (size_t i = 0; i < WEFT_BINDINGS; i++) {
		if (ep->cqs[i])
			ep->cqs[i]->waitable.users--;
		weft_counter_release(ep->endpoint.bindings[i].counter);
	}
	if (ep->av)
		ep->av->users--;
	weft_eq_release(ep->eq);
}
