/* fi_tagged(3). */
#include <rdma/fi_tagged.h>

#include "api/message.h"

#define WEFT_PROBE_FLAGS (FI_PEEK | FI_CLAIM | FI_DISCARD)

static inline ssize_t weft_tagged_recvv(struct fid_ep *ep, const struct iovec *iov, void **desc,
					size_t count, fi_addr_t addr, uint64_t tag, uint64_t ignore,
					void *context)
{
	struct weft_receive_request request = { .iov = iov,
						.count = count,
						.addr = addr,
						.tag = tag,
						.ignore = ignore,
						.context = context,
						.flags = (weft_ep_rx_flags(ep) & FI_COMPLETION) |
							 FI_TAGGED };

	return weft_message_receive(ep, &request);
}

static ssize_t weft_tagged_recv(struct fid_ep *ep, void *buf, size_t len, void *desc,
				fi_addr_t addr, uint64_t tag, uint64_t ignore, void *context)
{
	return weft_tagged_recvv(ep, &(struct iovec){ buf, len }, NULL, 1, addr, tag, ignore,
				 context);
}

static ssize_t weft_tagged_recvmsg(struct fid_ep *ep, const struct fi_msg_tagged *msg,
				   uint64_t flags)
{
	uint64_t probe = flags & WEFT_PROBE_FLAGS;
	struct weft_receive_request request;

	if (!msg || (flags & FI_CLAIM && !msg->context))
		return -FI_EINVAL;
	if (!weft_direction_admits(&weft_ep(ep)->rx, WEFT_RECEIVE_FLAGS | WEFT_PROBE_FLAGS,
				   &flags) ||
	    probe == FI_DISCARD || probe == WEFT_PROBE_FLAGS)
		return -FI_EBADFLAGS;
	request = (struct weft_receive_request){ .iov = msg->msg_iov,
						 /* Neither has a use for a buffer. */
						 .count = flags & (FI_PEEK | FI_DISCARD)
								  ? 0
								  : msg->iov_count,
						 .addr = msg->addr,
						 .tag = msg->tag,
						 .ignore = msg->ignore,
						 .context = msg->context,
						 .flags = flags | FI_TAGGED };
	return weft_message_receive(ep, &request);
}

static weft_inline ssize_t weft_tagged_send_any(struct fid_ep *ep, const struct iovec *iov,
						size_t count, uint64_t data, fi_addr_t addr,
						uint64_t tag, void *context, uint64_t flags)
{
	return weft_message_send(
		ep, (struct weft_request){ .iov = iov,
					   .count = count,
					   .addr = addr,
					   .context = context,
					   .flags = flags,
					   .envelope = { tag, data, WEFT_FRAME_TAGGED } });
}

static ssize_t weft_tagged_sendmsg(struct fid_ep *ep, const struct fi_msg_tagged *msg,
				   uint64_t flags)
{
	if (!msg)
		return -FI_EINVAL;
	if (!weft_ep_admits_transmit(ep, &flags))
		return -FI_EBADFLAGS;
	return weft_tagged_send_any(ep, msg->msg_iov, msg->iov_count, msg->data, msg->addr,
				    msg->tag, msg->context, flags);
}

static ssize_t weft_tagged_sendv(struct fid_ep *ep, const struct iovec *iov, void **desc,
				 size_t count, fi_addr_t addr, uint64_t tag, void *context)
{
	const struct fi_msg_tagged msg = {
		.msg_iov = iov, .iov_count = count, .addr = addr, .tag = tag, .context = context
	};

	return weft_tagged_sendmsg(ep, &msg, weft_ep_tx_flags(ep));
}

static ssize_t weft_tagged_send(struct fid_ep *ep, const void *buf, size_t len, void *desc,
				fi_addr_t addr, uint64_t tag, void *context)
{
	return weft_tagged_send_any(ep, &(struct iovec){ (void *)buf, len }, 1, 0, addr, tag,
				    context, weft_ep_tx_flags(ep) & ~FI_REMOTE_CQ_DATA);
}

static ssize_t weft_tagged_senddata(struct fid_ep *ep, const void *buf, size_t len, void *desc,
				    uint64_t data, fi_addr_t addr, uint64_t tag, void *context)
{
	return weft_tagged_send_any(ep, &(struct iovec){ (void *)buf, len }, 1, data, addr, tag,
				    context, weft_ep_tx_flags(ep) | FI_REMOTE_CQ_DATA);
}

static ssize_t weft_tagged_inject(struct fid_ep *ep, const void *buf, size_t len, fi_addr_t addr,
				  uint64_t tag)
{
	return weft_tagged_send_any(ep, &(struct iovec){ (void *)buf, len }, 1, 0, addr, tag, NULL,
				    weft_ep_inject_flags(ep));
}

static ssize_t weft_tagged_injectdata(struct fid_ep *ep, const void *buf, size_t len, uint64_t data,
				      fi_addr_t addr, uint64_t tag)
{
	return weft_tagged_send_any(ep, &(struct iovec){ (void *)buf, len }, 1, data, addr, tag,
				    NULL, weft_ep_inject_flags(ep) | FI_REMOTE_CQ_DATA);
}

struct fi_ops_tagged weft_tagged_ops = {
	.size = sizeof(struct fi_ops_tagged),
	.recv = weft_tagged_recv,
	.recvv = weft_tagged_recvv,
	.recvmsg = weft_tagged_recvmsg,
	.send = weft_tagged_send,
	.sendv = weft_tagged_sendv,
	.sendmsg = weft_tagged_sendmsg,
	.inject = weft_tagged_inject,
	.senddata = weft_tagged_senddata,
	.injectdata = weft_tagged_injectdata,
};
