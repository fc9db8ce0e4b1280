/* The calls of fi_rma(3): they check their arguments, and pass one form to send/transmit.h. */
#include <rdma/fi_rma.h>

#include "api/fid_ep.h"
#include "send/transmit.h"

static ssize_t weft_rma_post(struct fid_ep *ep, const struct fi_msg_rma *msg, uint64_t kind,
			     uint64_t flags)
{
	struct weft_endpoint *endpoint = &weft_ep(ep)->endpoint;
	struct weft_worker *worker = endpoint->worker;
	struct weft_targets targets = { .count = msg->rma_iov_count };
	struct weft_tx_request request = {
		.iov = msg->msg_iov,
		.desc = msg->desc,
		.count = msg->iov_count,
		.addr = msg->addr,
		.context = msg->context,
		.flags = flags & ~(kind == FI_READ ? FI_INJECT | FI_REMOTE_CQ_DATA : 0),
		.envelope.data = msg->data,
	};
	int ret = weft_ep_prepare(&request);

	if (ret)
		return ret;
	if (targets.count > WEFT_IOV_LIMIT || (targets.count && !msg->rma_iov))
		return -FI_EINVAL;
	for (size_t i = 0; i < targets.count; i++)
		targets.ranges[i] = (struct weft_range){ msg->rma_iov[i].addr, msg->rma_iov[i].len,
							 msg->rma_iov[i].key };
	if (!weft_targets_fit(&targets, request.size))
		return -FI_EINVAL;
	weft_worker_enter(worker);
	ret = weft_transmit_rma(endpoint, &request, kind, &targets);
	weft_worker_leave(worker);
	return ret;
}

static ssize_t weft_rma_post_msg(struct fid_ep *ep, const struct fi_msg_rma *msg, uint64_t kind,
				 uint64_t flags)
{
	struct fi_msg_rma checked;

	if (!msg)
		return -FI_EINVAL;
	if (!weft_ep_admits_transmit(ep, &flags))
		return -FI_EBADFLAGS;
	checked = *msg;
	checked.desc = weft_ep_descriptors(ep, msg->desc);
	return weft_rma_post(ep, &checked, kind, flags);
}

/* For the calls that name one remote address: its range is as long as the local data. */
static ssize_t weft_rma_post_at(struct fid_ep *ep, struct fi_msg_rma msg, uint64_t address,
				uint64_t key, uint64_t kind, uint64_t flags)
{
	const struct fi_rma_iov range = { address, SIZE_MAX, key };

	msg.rma_iov = &range;
	msg.rma_iov_count = 1;
	return weft_rma_post(ep, &msg, kind, flags);
}

static ssize_t weft_rma_readv(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			      fi_addr_t addr, uint64_t address, uint64_t key, void *context)
{
	const struct fi_msg_rma msg = { .msg_iov = iov,
					.desc = weft_ep_descriptors(ep, desc),
					.iov_count = count,
					.addr = addr,
					.context = context };

	return weft_rma_post_at(ep, msg, address, key, FI_READ, weft_ep_tx_flags(ep));
}

static ssize_t weft_rma_read(struct fid_ep *ep, void *buf, size_t len, void *desc, fi_addr_t addr,
			     uint64_t address, uint64_t key, void *context)
{
	const struct iovec iov = { buf, len };
	const struct fi_msg_rma msg = {
		.msg_iov = &iov, .desc = &desc, .iov_count = 1, .addr = addr, .context = context
	};

	return weft_rma_post_at(ep, msg, address, key, FI_READ, weft_ep_tx_flags(ep));
}

static ssize_t weft_rma_readmsg(struct fid_ep *ep, const struct fi_msg_rma *msg, uint64_t flags)
{
	return weft_rma_post_msg(ep, msg, FI_READ, flags);
}

static ssize_t weft_rma_writev(struct fid_ep *ep, const struct iovec *iov, void **desc,
			       size_t count, fi_addr_t addr, uint64_t address, uint64_t key,
			       void *context)
{
	const struct fi_msg_rma msg = { .msg_iov = iov,
					.desc = weft_ep_descriptors(ep, desc),
					.iov_count = count,
					.addr = addr,
					.context = context };

	return weft_rma_post_at(ep, msg, address, key, FI_WRITE, weft_ep_tx_flags(ep));
}

static ssize_t weft_rma_write_one(struct fid_ep *ep, const void *buf, size_t len, void *desc,
				  uint64_t data, fi_addr_t addr, uint64_t address, uint64_t key,
				  void *context, uint64_t flags)
{
	const struct iovec iov = { (void *)buf, len };
	const struct fi_msg_rma msg = { .msg_iov = &iov,
					.desc = &desc,
					.iov_count = 1,
					.addr = addr,
					.context = context,
					.data = data };

	return weft_rma_post_at(ep, msg, address, key, FI_WRITE, flags);
}

static ssize_t weft_rma_write(struct fid_ep *ep, const void *buf, size_t len, void *desc,
			      fi_addr_t addr, uint64_t address, uint64_t key, void *context)
{
	return weft_rma_write_one(ep, buf, len, desc, 0, addr, address, key, context,
				  weft_ep_tx_flags(ep));
}

static ssize_t weft_rma_writemsg(struct fid_ep *ep, const struct fi_msg_rma *msg, uint64_t flags)
{
	return weft_rma_post_msg(ep, msg, FI_WRITE, flags);
}

static ssize_t weft_rma_writedata(struct fid_ep *ep, const void *buf, size_t len, void *desc,
				  uint64_t data, fi_addr_t addr, uint64_t address, uint64_t key,
				  void *context)
{
	return weft_rma_write_one(ep, buf, len, desc, data, addr, address, key, context,
				  weft_ep_tx_flags(ep) | FI_REMOTE_CQ_DATA);
}

static ssize_t weft_rma_inject(struct fid_ep *ep, const void *buf, size_t len, fi_addr_t addr,
			       uint64_t address, uint64_t key)
{
	return weft_rma_write_one(ep, buf, len, NULL, 0, addr, address, key, NULL,
				  weft_ep_inject_flags(ep));
}

static ssize_t weft_rma_injectdata(struct fid_ep *ep, const void *buf, size_t len, uint64_t data,
				   fi_addr_t addr, uint64_t address, uint64_t key)
{
	return weft_rma_write_one(ep, buf, len, NULL, data, addr, address, key, NULL,
				  weft_ep_inject_flags(ep) | FI_REMOTE_CQ_DATA);
}

struct fi_ops_rma weft_rma_ops = {
	.size = sizeof(struct fi_ops_rma),
	.read = weft_rma_read,
	.readv = weft_rma_readv,
	.readmsg = weft_rma_readmsg,
	.write = weft_rma_write,
	.writev = weft_rma_writev,
	.writemsg = weft_rma_writemsg,
	.inject = weft_rma_inject,
	.writedata = weft_rma_writedata,
	.injectdata = weft_rma_injectdata,
};
