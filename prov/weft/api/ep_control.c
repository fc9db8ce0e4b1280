/* An endpoint's default flags, fi_cancel, and our counters. */
#include "api/fid_ep.h"
#include "peer/stats.h"
#include "protocol/cancel.h"
#include "receive/match.h"
#include "send/transmit.h"

/*
 * Private: fi_open_ops with this name passes through libfabric's hooks, and returns our endpoint.
 */
#define WEFT_ENDPOINT_ITSELF "ofi_weft endpoint"

void weft_ep_derive_flags(struct weft_fid_ep *ep)
{
	/* An inject writes no completion, so its completion level matters only to a counter. */
	bool counted = ep->endpoint.bindings[WEFT_BINDING_SEND].counter;

	ep->tx.usual = ep->tx.defaults | ep->tx.forced;
	ep->rx.usual = ep->rx.defaults | ep->rx.forced;
	ep->inject_flags = FI_INJECT | WEFT_NO_CONTEXT | (ep->tx.forced & WEFT_MAY_BE_ON_GPU) |
			   (counted ? ep->tx.defaults & WEFT_ACKED_LEVELS : 0);
}

int weft_ep_control_flags(struct weft_fid_ep *ep, int command, uint64_t *flags)
{
	uint64_t side = flags ? *flags & (FI_TRANSMIT | FI_RECV) : 0;
	struct weft_direction *direction = side == FI_TRANSMIT ? &ep->tx : &ep->rx;

	if (side != FI_TRANSMIT && side != FI_RECV)
		return -FI_EINVAL;
	if (command == FI_GETOPSFLAG) {
		*flags = direction->defaults;
		return 0;
	}
	if (*flags & ~side & ~(side == FI_TRANSMIT ? WEFT_TX_DEFAULTS : WEFT_RX_DEFAULTS))
		return -FI_EBADFLAGS;
	direction->defaults = *flags & ~side;
	weft_ep_derive_flags(ep);
	return 0;
}

/* The multi-receive buffer that an operation is filling a part of, or NULL. */
static const struct weft_receive *weft_ep_buffer_of(const struct weft_op *op)
{
	return op && op->kind == FI_RECV ? ((const struct weft_receive *)op->owner)->parent : NULL;
}

/* Cancels one receive or transmission with this context, if there is one. */
static int weft_ep_cancel_context(struct weft_endpoint *endpoint, const void *context)
{
	struct weft_receive *receive = weft_match_find(endpoint, context);
	struct weft_op *op;
	int ret = 0;

	if (receive) {
		bool filling = receive->children;

		weft_receive_end(endpoint, receive, FI_WEFT_CANCELED);
		if (!filling)
			return 0;
	}
	op = weft_op_find_context(endpoint, context);
	if (op && !weft_ep_buffer_of(op))
		return weft_cancel_begin(op);
	/* A multi-receive buffer is free only when every transfer into it has ended. */
	for (; weft_ep_buffer_of(op) && !ret; op = weft_op_find_context(endpoint, context))
		ret = weft_cancel_begin(op);
	return ret;
}

static ssize_t weft_ep_cancel(fid_t fid, void *context)
{
	struct weft_endpoint *endpoint = &weft_ep_of(fid)->endpoint;
	struct weft_worker *worker = endpoint->worker;
	int ret = 0;

	/* fi_endpoint(3): what was posted without a context cannot be canceled. */
	if (!context)
		return 0;
	weft_worker_enter(worker);
	if (endpoint->state == WEFT_ENDPOINT_ENABLED)
		ret = weft_ep_cancel_context(endpoint, context);
	weft_worker_leave(worker);
	return ret;
}

struct fi_ops_ep weft_ep_ops = {
	.size = sizeof(struct fi_ops_ep),
	.cancel = weft_ep_cancel,
	.getopt = weft_ep_get_option,
	.setopt = weft_ep_set_option,
	.tx_ctx = WEFT_REFUSED,
	.rx_ctx = WEFT_REFUSED,
	.rx_size_left = WEFT_REFUSED,
	.tx_size_left = WEFT_REFUSED,
};

static int weft_ep_sum_counters(struct weft_endpoint *endpoint, fi_addr_t addr,
				struct fi_weft_counters *sum)
{
	const struct weft_av_entry *entry = weft_endpoint_av_at(endpoint, addr);
	const struct weft_peer *peer = weft_endpoint_slot(endpoint, addr);

	if (addr == FI_ADDR_UNSPEC) {
		weft_stats_add_endpoint(sum, endpoint);
		return 0;
	}
	if (!entry)
		return -FI_EINVAL;
	if (!peer)
		peer = weft_endpoint_find_peer(endpoint, &entry->addr);
	if (peer)
		weft_stats_add_peer(sum, peer);
	return 0;
}

/* Under FI_HOOK the application holds a wrapper. NULL if fid leads to no endpoint of ours. */
static struct weft_fid_ep *weft_ep_unwrap(struct fid_ep *fid)
{
	void *own = NULL;

	if (!fid || fid->fid.fclass != FI_CLASS_EP || !fid->fid.ops->ops_open ||
	    fi_open_ops(&fid->fid, WEFT_ENDPOINT_ITSELF, 0, &own, NULL))
		return NULL;
	return own;
}

/* The application's struct may be from an earlier or a later release. */
static void weft_ep_copy_counters(void *theirs, size_t their_size, const void *ours,
				  size_t our_size)
{
	memset(theirs, 0, their_size);
	memcpy(theirs, ours, weft_min(their_size, our_size));
}

static int weft_ep_read_counters(struct fid_ep *fid, fi_addr_t addr,
				 struct fi_weft_counters *counters, size_t size)
{
	struct fi_weft_counters sum = { 0 };
	struct weft_fid_ep *ep = weft_ep_unwrap(fid);
	int ret;

	if (!ep || !counters)
		return -FI_EINVAL;
	weft_ep_enter(ep);
	ret = weft_ep_sum_counters(&ep->endpoint, addr, &sum);
	weft_ep_leave(ep);
	if (ret)
		return ret;
	weft_ep_copy_counters(counters, size, &sum, sizeof(sum));
	return 0;
}

static int weft_ep_read_rail(struct fid_ep *fid, size_t rail,
			     struct fi_weft_rail_counters *counters, size_t size)
{
	struct weft_fid_ep *ep = weft_ep_unwrap(fid);
	struct fi_weft_rail_counters sum;
	bool exists;

	if (!ep || !counters)
		return -FI_EINVAL;
	weft_ep_enter(ep);
	exists = rail < ep->endpoint.rail_count;
	if (exists)
		weft_stats_read_rail(&sum, &ep->endpoint, rail);
	weft_ep_leave(ep);
	if (!exists)
		return -FI_ENODATA;
	weft_ep_copy_counters(counters, size, &sum, sizeof(sum));
	return 0;
}

int weft_ep_open_ops(struct fid *fid, const char *name, uint64_t flags, void **ops, void *context)
{
	static struct fi_weft_counter_ops counter_ops = { sizeof(counter_ops),
							  weft_ep_read_counters };
	static struct fi_weft_rail_ops rail_ops = { sizeof(rail_ops), weft_ep_read_rail };
	bool is_rails;

	if (!name || !ops)
		return -FI_EINVAL;
	if (!strcmp(name, WEFT_ENDPOINT_ITSELF)) {
		*ops = weft_ep_of(fid);
		return 0;
	}
	is_rails = !strcmp(name, FI_WEFT_RAIL_OPS);
	if (!is_rails && strcmp(name, FI_WEFT_COUNTER_OPS) != 0)
		return -FI_ENOSYS;
	if (flags)
		return -FI_EBADFLAGS;
	*ops = is_rails ? (void *)&rail_ops : &counter_ops;
	return 0;
}
