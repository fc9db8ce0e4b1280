#include "link/link.h"

#include <rdma/fi_cm.h>
#include <rdma/fi_rma.h>

#include "link/completion.h"
#include "link/listener.h"
#include "link/opener.h"
#include "link/socket.h"
#include "util/os.h"

void weft_link_size_queues(const struct weft_core *core, struct fi_info *info)
{
	info->tx_attr->size = core->traits.send_depth;
	info->tx_attr->iov_limit = 1;
	info->tx_attr->op_flags = 0;
	info->rx_attr->size = core->traits.link_receives;
	info->rx_attr->iov_limit = 1;
	info->rx_attr->op_flags = 0;
	info->ep_attr->rx_ctx_cnt = core->shared.ep ? FI_SHARED_CONTEXT : 1;
}

static int weft_link_open(struct weft_core *core, void *owner, struct weft_hello *hello,
			  struct weft_link **result)
{
	const struct weft_traits *traits = &core->traits;
	struct weft_link *link;

	if (core->link_count >= core->link_limit)
		return FI_WEFT_NO_QUEUE_SPACE;
	link = weft_os_alloc(sizeof(*link));
	if (!link)
		return FI_WEFT_NO_MEMORY;
	*link = (struct weft_link){ .core = core, .owner = owner, .refs = 1, .socket = -1 };
	link->id = (uint32_t)weft_idmap_add(&core->links, link);
	if (!link->id) {
		weft_os_free(link);
		return FI_WEFT_NO_MEMORY;
	}
	weft_list_init(&link->failed);
	weft_list_init(&link->early);
	core->link_count++;
	core->handshakes++;
	hello->link = link->id;
	hello->packet_size = (uint32_t)core->packet_size;
	/* A device without a buffer backs off for long; leave some for bare acknowledgements. */
	hello->window =
		(uint16_t)(traits->device && !core->shared.ep ? traits->link_receives * 3 / 4
							      : traits->window);
	*result = link;
	return 0;
}

static int weft_link_enable(struct weft_link *link)
{
	struct weft_core *core = link->core;
	int ret = fi_ep_bind(link->ep, &core->notices.eq->fid, 0);

	if (!ret && core->shared.ep)
		ret = fi_ep_bind(link->ep, &core->shared.ep->fid, 0);
	if (!ret)
		ret = fi_ep_bind(link->ep, &core->cq->fid, FI_TRANSMIT | FI_RECV);
	if (!ret)
		ret = fi_enable(link->ep);
	return ret ? weft_core_cause(core, ret, FI_WEFT_BROKEN) : weft_link_provide(link);
}

int weft_link_connect(struct weft_link *link, const struct fi_info *info, const uint8_t *hello)
{
	int ret, cause = weft_link_enable(link);

	if (cause)
		return cause;
	ret = fi_connect(link->ep, info->dest_addr, hello, WEFT_HELLO_SIZE);
	return ret ? weft_core_cause(link->core, ret, FI_WEFT_BROKEN) : 0;
}

int weft_link_dial(struct weft_listener *from, const struct weft_addr *to, struct weft_hello *hello,
		   void *owner, struct weft_link **result)
{
	struct weft_link *link;
	int cause = weft_link_open(from->core, owner, hello, &link);

	if (cause)
		return cause;
	cause = weft_opener_start(link, weft_listener_route(from, to), hello);
	if (cause)
		weft_link_close(link);
	else
		*result = link;
	return cause;
}

static int weft_link_answer(struct weft_link *link, struct fi_info *request,
			    const struct weft_hello *hello)
{
	uint8_t bytes[WEFT_HELLO_SIZE];
	struct fid_ep *ep;
	int cause, ret;

	weft_link_size_queues(link->core, request);
	ret = fi_endpoint(link->core->domain, request, &ep, link);
	if (!ret) {
		link->ep = ep;
		cause = weft_link_enable(link);
		if (cause)
			return cause;
		weft_hello_encode(hello, bytes);
		ret = fi_accept(ep, bytes, sizeof(bytes));
	}
	return ret ? weft_core_cause(link->core, ret, FI_WEFT_BROKEN) : 0;
}

int weft_link_accept(struct weft_core *core, struct fi_info *request, struct weft_hello *hello,
		     void *owner, struct weft_link **result)
{
	struct weft_link *link;
	int cause = weft_link_open(core, owner, hello, &link);

	if (cause)
		return cause;
	cause = weft_link_answer(link, request, hello);
	if (cause)
		weft_link_close(link);
	else
		*result = link;
	return cause;
}

void weft_link_establish(struct weft_link *link, uint32_t remote_id)
{
	link->established = true;
	link->remote_id = remote_id;
	link->core->handshakes--;
	link->socket = weft_socket_adopt(link->core, link->ep);
}

static void weft_link_shut_down(struct weft_link *link, struct fid_ep *ep)
{
	/*
	 * Shut down or closed in the middle of a read's reply, the tcp and net cores of libfabric
	 * 1.17 free the read twice. They do not if the socket ends first.
	 */
	if (link->reads && link->socket >= 0)
		weft_socket_abort(link->core, link->socket);
	fi_shutdown(ep, 0);
}

void weft_link_close(struct weft_link *link)
{
	struct weft_core *core = link->core;
	struct fid_ep *ep = link->ep;
	struct weft_list *node;

	weft_cancel_defer(&link->core->guard);
	link->ep = NULL;
	link->owner = NULL;
	weft_list_remove(&link->failed);
	weft_idmap_remove(&core->links, link->id);
	if (!link->established)
		core->handshakes--;
	else
		weft_link_shut_down(link, ep);
	/*
	 * A driver may drop a queue pair's unread completions with it, shared receives included,
	 * and libfabric 2 makes of an unread failure an event that names the freed endpoint.
	 */
	if (ep && core->traits.device)
		weft_completions_rescue(core);
	if (ep)
		fi_close(&ep->fid);
	while ((node = weft_list_pop(&link->early)))
		weft_buffer_release(core, weft_owner(node, struct weft_buffer, node));
	weft_shared_fill(core);
	weft_link_put(link);
}

void weft_link_free(struct weft_link *link)
{
	link->core->link_count--;
	weft_os_free(link);
}

void weft_link_fail(struct weft_link *link, int cause)
{
	if (!link->owner)
		return;
	if (!link->failure)
		weft_list_append(&link->core->failed, &link->failed);
	/* A flush can come before the status that explains it. */
	if (!link->failure || (FI_WEFT_VERBS_STATUS(cause) && !FI_WEFT_VERBS_STATUS(link->failure)))
		link->failure = cause;
}

struct weft_link *weft_link_next_failed(struct weft_core *core)
{
	struct weft_list *node = weft_list_pop(&core->failed);

	return node ? weft_owner(node, struct weft_link, failed) : NULL;
}

bool weft_link_has_room(struct weft_link *link)
{
	const struct weft_core *core = link->core;

	/* One send is always allowed, so that dead peers cannot starve a healthy one. */
	if (weft_likely(!link->sends ||
			(link->sends < core->traits.send_depth && core->sends < core->send_limit)))
		return !link->failure;
	link->blocked = true;
	return false;
}

static bool weft_link_refused(struct weft_link *link, ssize_t ret)
{
	if (ret == -FI_EAGAIN)
		link->blocked = true;
	else
		weft_link_fail(link, weft_core_cause(link->core, (int)ret, FI_WEFT_BROKEN));
	return false;
}

static inline bool weft_link_posted(struct weft_link *link, struct weft_work *work)
{
	work->link = link;
	link->refs++;
	link->sends++;
	link->core->sends++;
	return true;
}

bool weft_link_send(struct weft_link *link, struct weft_packet *packet)
{
	ssize_t ret;

	weft_core_guard_data(link->core);
	if (packet->size <= link->core->inject_size) {
		ret = fi_inject(link->ep, packet->bytes, packet->size, 0);
		return !ret || weft_link_refused(link, ret);
	}
	ret = fi_send(link->ep, packet->bytes, packet->size,
		      weft_core_descriptor(weft_pool_handle(packet)), 0, &packet->work);
	return ret ? weft_link_refused(link, ret) : weft_link_posted(link, &packet->work);
}

bool weft_link_read(struct weft_link *link, const struct iovec *into, struct fid_mr *mr,
		    const struct weft_range *from, void *owner)
{
	struct weft_read *read = weft_pool_get(&link->core->reads);
	ssize_t ret;

	if (!read)
		return weft_link_refused(link, -FI_EAGAIN);
	*read = (struct weft_read){ .work.kind = WEFT_WORK_READ,
				    .owner = owner,
				    .size = into->iov_len };
	ret = fi_read(link->ep, into->iov_base, into->iov_len, weft_core_descriptor(mr), 0,
		      from->addr, from->key, &read->work);
	if (!ret) {
		link->reads++;
		return weft_link_posted(link, &read->work);
	}
	weft_pool_put(&link->core->reads, read);
	return weft_link_refused(link, ret);
}
