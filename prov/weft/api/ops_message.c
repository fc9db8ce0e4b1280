/*
 * fi_msg(3) and fi_tagged(3). The two inline functions at the top do the work of all the calls, and
 * each call keeps only the checks that it needs.
 */
#include <rdma/fi_tagged.h>

#include "api/fid_ep.h"
#include "receive/match.h"
#include "send/transmit.h"

/* Receives complete when their data is in place, and always report CQ data. */
#define WEFT_RECEIVE_FLAGS (FI_COMPLETION | FI_MORE | FI_REMOTE_CQ_DATA | WEFT_LEVEL_FLAGS)

static weft_inline ssize_t weft_message_send(struct fid_ep *fid, struct weft_tx_request request)
{
	struct weft_endpoint *endpoint = &weft_ep(fid)->endpoint;
	struct weft_worker *worker = endpoint->worker;
	int ret = weft_ep_prepare(&request);

	if (weft_unlikely(ret))
		return ret;
	weft_worker_enter_fast(worker);
	ret = weft_transmit_message(endpoint, &request);
	weft_worker_leave(worker);
	return ret;
}

/* Releases the worker's lock, which the caller has taken. */
static __attribute__((noinline)) int
weft_message_receive_slowly(struct weft_endpoint *endpoint, const struct weft_rx_request *request)
{
	struct weft_worker *worker = endpoint->worker;
	int ret;

	if (weft_unlikely(request->flags & (FI_PEEK | FI_CLAIM))) {
		weft_worker_defer_thread_cancel(worker);
		ret = weft_match_peek_or_claim(endpoint, request);
	} else {
		ret = weft_match_receive(endpoint, request);
	}
	weft_worker_leave(worker);
	return ret;
}

static weft_inline ssize_t weft_message_receive(struct fid_ep *fid, struct weft_rx_request *request)
{
	struct weft_endpoint *endpoint = &weft_ep(fid)->endpoint;
	struct weft_worker *worker = endpoint->worker;
	int ret = weft_ep_measure(request->iov, request->count, &request->size);
	struct weft_rx_request copy;
	struct weft_element element;

	if (weft_unlikely(ret))
		return ret;
	if (weft_unlikely(request->flags & FI_MULTI_RECV && request->count != 1))
		return -FI_EINVAL;
	weft_worker_enter_fast(worker);
	if (weft_likely(!(request->flags & (FI_PEEK | FI_CLAIM))) &&
	    weft_match_post_at_once(endpoint, request)) {
		weft_unlock(&worker->lock);
		return 0;
	}
	/* Pass a copy, so that the fast path can keep the request in registers. */
	copy = *request;
	weft_element_adopt(&element, &copy.iov, &copy.desc, copy.count);
	return weft_message_receive_slowly(endpoint, &copy);
}

static ssize_t weft_msg_receive_any(struct fid_ep *ep, const struct iovec *iov, void *const *desc,
				    size_t count, fi_addr_t addr, void *context, uint64_t flags)
{
	struct weft_rx_request request = { .iov = iov,
					   .desc = desc,
					   .count = count,
					   .addr = addr,
					   .context = context,
					   .flags = flags | FI_MSG };

	return weft_message_receive(ep, &request);
}

static ssize_t weft_msg_recv(struct fid_ep *ep, void *buf, size_t len, void *desc, fi_addr_t addr,
			     void *context)
{
	return weft_msg_receive_any(ep, &(struct iovec){ buf, len }, &desc, 1, addr, context,
				    weft_ep_rx_flags(ep));
}

static ssize_t weft_msg_recvv(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			      fi_addr_t addr, void *context)
{
	return weft_msg_receive_any(ep, iov, weft_ep_descriptors(ep, desc), count, addr, context,
				    weft_ep_rx_flags(ep));
}

static ssize_t weft_msg_recvmsg(struct fid_ep *ep, const struct fi_msg *msg, uint64_t flags)
{
	if (!msg)
		return -FI_EINVAL;
	if (!weft_direction_admits(&weft_ep(ep)->rx, WEFT_RECEIVE_FLAGS | FI_MULTI_RECV, &flags))
		return -FI_EBADFLAGS;
	return weft_msg_receive_any(ep, msg->msg_iov, weft_ep_descriptors(ep, msg->desc),
				    msg->iov_count, msg->addr, msg->context, flags);
}

static ssize_t weft_msg_send_any(struct fid_ep *ep, const struct iovec *iov, void *const *desc,
				 size_t count, uint64_t data, fi_addr_t addr, void *context,
				 uint64_t flags)
{
	return weft_message_send(ep, (struct weft_tx_request){ .iov = iov,
							       .desc = desc,
							       .count = count,
							       .addr = addr,
							       .context = context,
							       .flags = flags,
							       .envelope.data = data });
}

static ssize_t weft_msg_send(struct fid_ep *ep, const void *buf, size_t len, void *desc,
			     fi_addr_t addr, void *context)
{
	return weft_msg_send_any(ep, &(struct iovec){ (void *)buf, len }, &desc, 1, 0, addr,
				 context, weft_ep_tx_flags(ep));
}

static ssize_t weft_msg_sendv(struct fid_ep *ep, const struct iovec *iov, void **desc, size_t count,
			      fi_addr_t addr, void *context)
{
	return weft_msg_send_any(ep, iov, weft_ep_descriptors(ep, desc), count, 0, addr, context,
				 weft_ep_tx_flags(ep));
}

static ssize_t weft_msg_sendmsg(struct fid_ep *ep, const struct fi_msg *msg, uint64_t flags)
{
	if (!msg)
		return -FI_EINVAL;
	if (!weft_ep_admits_transmit(ep, &flags))
		return -FI_EBADFLAGS;
	return weft_msg_send_any(ep, msg->msg_iov, weft_ep_descriptors(ep, msg->desc),
				 msg->iov_count, msg->data, msg->addr, msg->context, flags);
}

static ssize_t weft_msg_senddata(struct fid_ep *ep, const void *buf, size_t len, void *desc,
				 uint64_t data, fi_addr_t addr, void *context)
{
	return weft_msg_send_any(ep, &(struct iovec){ (void *)buf, len }, &desc, 1, data, addr,
				 context, weft_ep_tx_flags(ep) | FI_REMOTE_CQ_DATA);
}

static ssize_t weft_msg_inject(struct fid_ep *ep, const void *buf, size_t len, fi_addr_t addr)
{
	return weft_msg_send_any(ep, &(struct iovec){ (void *)buf, len }, NULL, 1, 0, addr, NULL,
				 weft_ep_inject_flags(ep));
}

static ssize_t weft_msg_injectdata(struct fid_ep *ep, const void *buf, size_t len, uint64_t data,
				   fi_addr_t addr)
{
	return weft_msg_send_any(ep, &(struct iovec){ (void *)buf, len }, NULL, 1, data, addr, NULL,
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

#define WEFT_PROBE_FLAGS (FI_PEEK | FI_CLAIM | FI_DISCARD)

static weft_inline ssize_t weft_tagged_receive_any(struct fid_ep *ep, const struct iovec *iov,
						   void *const *desc, size_t count, fi_addr_t addr,
						   uint64_t tag, uint64_t ignore, void *context)
{
	struct weft_rx_request request = {
		.iov = iov,
		.desc = desc,
		.count = count,
		.addr = addr,
		.tag = tag,
		.ignore = ignore,
		.context = context,
		.flags = (weft_ep_rx_flags(ep) & (FI_COMPLETION | WEFT_MAY_BE_ON_GPU)) | FI_TAGGED
	};

	return weft_message_receive(ep, &request);
}

static ssize_t weft_tagged_recv(struct fid_ep *ep, void *buf, size_t len, void *desc,
				fi_addr_t addr, uint64_t tag, uint64_t ignore, void *context)
{
	return weft_tagged_receive_any(ep, &(struct iovec){ buf, len }, &desc, 1, addr, tag, ignore,
				       context);
}

static ssize_t weft_tagged_recvv(struct fid_ep *ep, const struct iovec *iov, void **desc,
				 size_t count, fi_addr_t addr, uint64_t tag, uint64_t ignore,
				 void *context)
{
	return weft_tagged_receive_any(ep, iov, weft_ep_descriptors(ep, desc), count, addr, tag,
				       ignore, context);
}

static ssize_t weft_tagged_recvmsg(struct fid_ep *ep, const struct fi_msg_tagged *msg,
				   uint64_t flags)
{
	uint64_t probe = flags & WEFT_PROBE_FLAGS;
	struct weft_rx_request request;

	if (!msg || (flags & FI_CLAIM && !msg->context))
		return -FI_EINVAL;
	if (!weft_direction_admits(&weft_ep(ep)->rx, WEFT_RECEIVE_FLAGS | WEFT_PROBE_FLAGS,
				   &flags) ||
	    probe == FI_DISCARD || probe == WEFT_PROBE_FLAGS)
		return -FI_EBADFLAGS;
	request =
		(struct weft_rx_request){ .iov = msg->msg_iov,
					  .desc = weft_ep_descriptors(ep, msg->desc),
					  /* A peek or a discard takes no buffer. */
					  .count = flags & (FI_PEEK | FI_DISCARD) ? 0
										  : msg->iov_count,
					  .addr = msg->addr,
					  .tag = msg->tag,
					  .ignore = msg->ignore,
					  .context = msg->context,
					  .flags = flags | FI_TAGGED };
	return weft_message_receive(ep, &request);
}

static weft_inline ssize_t weft_tagged_send_any(struct fid_ep *ep, const struct iovec *iov,
						void *const *desc, size_t count, uint64_t data,
						fi_addr_t addr, uint64_t tag, void *context,
						uint64_t flags)
{
	return weft_message_send(
		ep, (struct weft_tx_request){ .iov = iov,
					      .desc = desc,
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
	return weft_tagged_send_any(ep, msg->msg_iov, weft_ep_descriptors(ep, msg->desc),
				    msg->iov_count, msg->data, msg->addr, msg->tag, msg->context,
				    flags);
}

static ssize_t weft_tagged_sendv(struct fid_ep *ep, const struct iovec *iov, void **desc,
				 size_t count, fi_addr_t addr, uint64_t tag, void *context)
{
	const struct fi_msg_tagged msg = { .msg_iov = iov,
					   .desc = desc,
					   .iov_count = count,
					   .addr = addr,
					   .tag = tag,
					   .context = context };

	return weft_tagged_sendmsg(ep, &msg, weft_ep_tx_flags(ep) & ~WEFT_MAY_BE_ON_GPU);
}

static ssize_t weft_tagged_send(struct fid_ep *ep, const void *buf, size_t len, void *desc,
				fi_addr_t addr, uint64_t tag, void *context)
{
	return weft_tagged_send_any(ep, &(struct iovec){ (void *)buf, len }, &desc, 1, 0, addr, tag,
				    context, weft_ep_tx_flags(ep) & ~FI_REMOTE_CQ_DATA);
}

static ssize_t weft_tagged_senddata(struct fid_ep *ep, const void *buf, size_t len, void *desc,
				    uint64_t data, fi_addr_t addr, uint64_t tag, void *context)
{
	return weft_tagged_send_any(ep, &(struct iovec){ (void *)buf, len }, &desc, 1, data, addr,
				    tag, context, weft_ep_tx_flags(ep) | FI_REMOTE_CQ_DATA);
}

static ssize_t weft_tagged_inject(struct fid_ep *ep, const void *buf, size_t len, fi_addr_t addr,
				  uint64_t tag)
{
	return weft_tagged_send_any(ep, &(struct iovec){ (void *)buf, len }, NULL, 1, 0, addr, tag,
				    NULL, weft_ep_inject_flags(ep));
}

static ssize_t weft_tagged_injectdata(struct fid_ep *ep, const void *buf, size_t len, uint64_t data,
				      fi_addr_t addr, uint64_t tag)
{
	return weft_tagged_send_any(ep, &(struct iovec){ (void *)buf, len }, NULL, 1, data, addr,
				    tag, NULL, weft_ep_inject_flags(ep) | FI_REMOTE_CQ_DATA);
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
