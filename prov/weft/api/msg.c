/* fi_msg(3). */
#include "api/message.h"

static ssize_t weft_msg_receive_any(struct fid_ep *ep, const struct iovec *iov, size_t count,
				    fi_addr_t addr, void *context, uint64_t flags)
{
	struct weft_receive_request request = { .iov = iov,
						.count = count,
						.addr = addr,
						.context = context,
						.flags = flags | FI_MSG };

	return weft_message_receive(ep, &request);
}

static ssize_t weft_msg_recv(struct fid_ep *ep, void *buf, size_t len, void *desc, fi_addr_t addr,
			     void *context)
{
	return weft_msg_receive_any(ep, &(struct iovec){ buf, len }, 1, addr, context,
				    weft_ep_rx_flags(ep));
}

static ssize_t weft_msg_recvv(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			      fi_addr_t addr, void *context)
{
	return weft_msg_receive_any(ep, iov, count, addr, context, weft_ep_rx_flags(ep));
}

static ssize_t weft_msg_recvmsg(struct fid_ep *ep, const struct fi_msg *msg, uint64_t flags)
{
	if (!msg)
		return -FI_EINVAL;
	if (!weft_direction_admits(&weft_ep(ep)->rx, WEFT_RECEIVE_FLAGS | FI_MULTI_RECV, &flags))
		return -FI_EBADFLAGS;
	return weft_msg_receive_any(ep, msg->msg_iov, msg->iov_count, msg->addr, msg->context,
				    flags);
}

static ssize_t weft_msg_send_any(struct fid_ep *ep, const struct iovec *iov, size_t count,
				 uint64_t data, fi_addr_t addr, void *context, uint64_t flags)
{
	return weft_message_send(ep, (struct weft_request){ .iov = iov,
							    .count = count,
							    .addr = addr,
							    .context = context,
							    .flags = flags,
							    .envelope.data = data });
}

static ssize_t weft_msg_send(struct fid_ep *ep, const void *buf, size_t len, void *desc,
			     fi_addr_t addr, void *context)
{
	return weft_msg_send_any(ep, &(struct iovec){ (void *)buf, len }, 1, 0, addr, context,
				 weft_ep_tx_flags(ep));
}

static ssize_t weft_msg_sendv(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			      fi_addr_t addr, void *context)
{
	return weft_msg_send_any(ep, iov, count, 0, addr, context, weft_ep_tx_flags(ep));
}

static ssize_t weft_msg_sendmsg(struct fid_ep *ep, const struct fi_msg *msg, uint64_t flags)
{
	if (!msg)
		return -FI_EINVAL;
	if (!weft_ep_admits_transmit(ep, &flags))
		return -FI_EBADFLAGS;
	return weft_msg_send_any(ep, msg->msg_iov, msg->iov_count, msg->data, msg->addr,
				 msg->context, flags);
}

static ssize_t weft_msg_senddata(struct fid_ep *ep, const void *buf, size_t len, void *desc,
				 uint64_t data, fi_addr_t addr, void *context)
{
	return weft_msg_send_any(ep, &(struct iovec){ (void *)buf, len }, 1, data, addr, context,
				 weft_ep_tx_flags(ep) | FI_REMOTE_CQ_DATA);
}

static ssize_t weft_msg_inject(struct fid_ep *ep, const void *buf, size_t len, fi_addr_t addr)
{
	return weft_msg_send_any(ep, &(struct iovec){ (void *)buf, len }, 1, 0, addr, NULL,
				 weft_ep_inject_flags(ep));
}

static ssize_t weft_msg_injectdata(struct fid_ep *ep, const void *buf, size_t len, uint64_t data,
				   fi_addr_t addr)
{
	return weft_msg_send_any(ep, &(struct iovec){ (void *)buf, len }, 1, data, addr, NULL,
				 weft_ep_inject_flags(ep) | FI_REMOTE_CQ_DATA);
}

struct fi_ops_msg weft_msg_ops = {
	.size = sizeof(struct fi_ops_msg),
	.recv = weft_msg_recv,
	.recvv = weft_msg_recvv,
	.recvmsg = weft_msg_recvmsg,
	.send = weft_msg_send,
	.sendv = weft_msg_sendv,
	.sendmsg = weft_msg_sendmsg,
	.inject = weft_msg_inject,
	.senddata = weft_msg_senddata,
	.injectdata = weft_msg_injectdata,
};
