#include "transport/core/core_link.h"

#include <rdma/fi_cm.h>
#include <rdma/fi_rma.h>

#include "transport/core/core_cq.h"
#include "transport/core/listener.h"
#include "transport/core/opener.h"
#include "transport/core/socket.h"
#include "transport/core/trailer.h"
#include "util/os.h"

void weft_link_size_queues(const struct weft_core *core, struct fi_info *info)
{
	info->tx_attr->size = core->traits.send_depth;
	info->tx_attr->iov_limit = weft_trailers_are_needed(core) ? 2 : 1;
	info->tx_attr->op_flags = 0;
	info->rx_attr->size = core->traits.link_receives;
	info->rx_attr->iov_limit = 1;
	info->rx_attr->op_flags = 0;
	info->ep_attr->rx_ctx_cnt = core->srx.ep ? FI_SHARED_CONTEXT : 1;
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
	link->lost_errors = core->cm.lost_errors;
	weft_list_init(&link->failed);
	weft_list_init(&link->early);
	core->link_count++;
	core->handshakes++;
	hello->link = link->id;
	hello->packet_size = (uint32_t)core->packet_size;
	/* A device without a buffer backs off for long; leave some for bare acknowledgements. */
	hello->window = (uint16_t)(traits->device && !core->srx.ep ? traits->link_receives * 3 / 4
								   : traits->window);
	*result = link;
	return 0;
}

static int weft_link_enable(struct weft_link *link)
{
	struct weft_core *core = link->core;
	int ret = fi_ep_bind(link->ep, &core->cm.eq->fid, 0);

	if (!ret && core->srx.ep)
		ret = fi_ep_bind(link->ep, &core->srx.ep->fid, 0);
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
	cause = weft_opener_start(link, from, to, hello);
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
		link->socket = weft_socket_adopt(link->core, ep);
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

/* A dial's socket can be told from others only once it is connected. */
static void weft_link_find_socket(struct weft_link *link)
{
	if (link->socket >= 0)
		return;
	weft_socket_hint(link->core, link->socket_hint);
	link->socket = weft_socket_adopt(link->core, link->ep);
}

void weft_link_establish(struct weft_link *link, uint32_t remote_id)
{
	link->established = true;
	link->remote_id = remote_id;
	link->core->handshakes--;
	weft_link_find_socket(link);
	if (link->kept_alive)
		weft_tcp_keep_alive(link->ep, link->socket, false);
}

bool weft_link_is_queued(struct weft_link *link)
{
	struct weft_link_activity activity;

	if (!link->ep)
		return false;
	/* The connection manager repeats a request and times it out, unless its error was lost. */
	if (link->core->traits.device)
		return link->lost_errors == link->core->cm.lost_errors;
	weft_link_find_socket(link);
	if (!weft_tcp_read_activity(link->ep, link->socket, &activity) || !activity.connected ||
	    activity.backlog)
		return false;
	if (!link->kept_alive)
		weft_tcp_keep_alive(link->ep, link->socket, true);
	link->kept_alive = true;
	return true;
}

struct weft_link_activity weft_link_sample(const struct weft_link *link)
{
	struct weft_link_activity activity;

	if (weft_tcp_read_activity(link->ep, link->socket, &activity))
		return activity;
	/* A device completes a send when the other device has acknowledged it. */
	return (struct weft_link_activity){ .backlog = !link->core->traits.device ||
						       link->sends > link->reads };
}

bool weft_link_source(const struct weft_link *link, struct weft_addr *source)
{
	union weft_sockaddr sockaddr;
	size_t size = sizeof(sockaddr);

	return !fi_getname(&link->ep->fid, &sockaddr, &size) &&
	       weft_addr_read(source, &sockaddr, size);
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
		weft_rx_buffer_release(core, weft_owner(node, struct weft_rx_buffer, node));
	weft_srx_fill(core);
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
		      weft_core_mr_desc(weft_pool_handle(packet)), 0, &packet->work);
	return ret ? weft_link_refused(link, ret) : weft_link_posted(link, &packet->work);
}

static ssize_t weft_link_post_read(struct weft_link *link, const struct weft_read_request *request,
				   struct weft_read *read)
{
	const struct weft_trailer_table *table = request->trailers;
	unsigned index = link->trailers++ % WEFT_TRAILER_WORDS;
	size_t count = weft_trailers_are_needed(link->core) ? 2 : 1;
	const struct iovec into[] = { request->into, { &read->trailer, sizeof(read->trailer) } };
	const struct fi_rma_iov from[] = {
		{ request->from.addr, read->size, request->from.key },
		{ table->addr + index * sizeof(read->trailer), sizeof(read->trailer), table->key },
	};
	const struct fi_msg_rma message = { .msg_iov = into,
					    .iov_count = count,
					    .rma_iov = from,
					    .rma_iov_count = count,
					    .context = &read->work };

	if (count == 1)
		return fi_read(link->ep, into->iov_base, read->size, weft_core_mr_desc(request->mr),
			       0, from->addr, from->key, &read->work);
	read->expected_trailer = weft_trailer_word(table->seed, index);
	return fi_readmsg(link->ep, &message, FI_COMPLETION);
}

bool weft_link_read(struct weft_link *link, const struct weft_read_request *request)
{
	struct weft_read *read = weft_pool_get(&link->core->reads);
	ssize_t ret;

	if (!read)
		return weft_link_refused(link, -FI_EAGAIN);
	*read = (struct weft_read){ .work.kind = WEFT_WORK_READ,
				    .owner = request->owner,
				    .size = request->into.iov_len,
				    .in_flight = request->in_flight,
				    .posted_at = request->now };
	ret = weft_link_post_read(link, request, read);
	if (!ret) {
		link->reads++;
		return weft_link_posted(link, &read->work);
	}
	weft_pool_put(&link->core->reads, read);
	return weft_link_refused(link, ret);
}
