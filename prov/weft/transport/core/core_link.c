#include "transport/core/core_link.h"

#include <rdma/fi_cm.h>

#include "transport/core/checked.h"
#include "transport/core/core_data.h"
#include "transport/core/device.h"
#include "transport/core/listener.h"
#include "transport/core/opener.h"
#include "transport/core/refusals.h"
#include "transport/core/rx_buffer.h"
#include "transport/core/socket.h"
#include "transport/core/tcp_info.h"
#include "transport/core/tokens.h"
#include "util/os.h"

void weft_core_link_size_queues(const struct weft_core *core, struct fi_info *info)
{
	info->tx_attr->size = core->traits.send_depth;
	info->tx_attr->iov_limit = core->transport.unreliable_reads ? 2 : 1;
	info->tx_attr->op_flags = 0;
	info->rx_attr->size = core->traits.link_receives;
	info->rx_attr->iov_limit = 1;
	info->rx_attr->op_flags = 0;
	info->ep_attr->rx_ctx_cnt = core->srx.ep ? FI_SHARED_CONTEXT : 1;
}

static int weft_core_link_open(struct weft_core *core, void *owner, struct weft_hello *hello,
			       struct weft_core_link **result)
{
	struct weft_core_link *link;

	if (core->gone)
		return core->transport.runtime->has_rails
			       ? weft_cause_make(FI_WEFT_BROKEN, 0, ENODEV)
			       : FI_WEFT_NO_DEVICE;
	/* The room that closed links still take is about to come back. */
	if (core->link_count >= core->link_limit)
		return core->open_links < core->link_limit
			       ? weft_cause_make(FI_WEFT_BROKEN, 0, EBUSY)
			       : FI_WEFT_NO_QUEUE_SPACE;
	link = weft_os_alloc(sizeof(*link) + (core->traits.device ? sizeof(*link->tokens) : 0));
	if (!link)
		return FI_WEFT_NO_MEMORY;
	*link = (struct weft_core_link){ .base = { .transport = &core->transport, .owner = owner },
					 .refs = 1,
					 .socket = -1 };
	link->base.id = (uint32_t)weft_idmap_add(&core->transport.runtime->links, link);
	if (!link->base.id) {
		weft_os_free(link);
		return FI_WEFT_NO_MEMORY;
	}
	link->lost_errors = core->cm.lost_errors;
	weft_list_init(&link->failed);
	weft_list_init(&link->early);
	if (core->traits.device) {
		weft_tokens_init(link, hello);
		weft_os_count_pinned(WEFT_QUEUE_PAIR_BYTES);
	}
	if (hello->is_checked)
		weft_checked_start(core);
	core->open_links++;
	core->link_count++;
	core->transport.idle = false;
	core->transport.runtime->handshakes++;
	hello->link = link->base.id;
	hello->packet_size = (uint32_t)core->transport.limits.packet_size;
	hello->window = (uint16_t)core->transport.limits.window;
	*result = link;
	return 0;
}

/* Gives the link to its owner, or closes it if cause says that it could not be started. */
static int weft_core_link_started(struct weft_core_link *link, int cause, struct weft_link **result)
{
	if (cause)
		weft_core_link_close(&link->base);
	else
		*result = &link->base;
	return cause;
}

int weft_core_link_dial(struct weft_transport *transport, const struct weft_listener *from,
			const struct weft_addr *to, struct weft_hello *hello, void *owner,
			struct weft_link **result)
{
	struct weft_core_link *link;
	int cause = weft_core_link_open(weft_core_of(transport), owner, hello, &link);

	return cause ? cause
		     : weft_core_link_started(link, weft_opener_dial(link, from, to, hello),
					      result);
}

int weft_core_link_accept(const struct weft_connreq *connreq, struct weft_hello *hello, void *owner,
			  struct weft_link **result)
{
	struct weft_core_link *link;
	int cause = weft_core_link_open(weft_core_of(connreq->listener->transport), owner, hello,
					&link);

	if (cause)
		return cause;
	if (link->base.transport->is_device)
		weft_tokens_meet(link, connreq->hello, connreq->hello_size);
	return weft_core_link_started(link, weft_opener_accept(link, connreq, hello), result);
}

/* A dial's socket can be told from others only once it is connected. */
static void weft_core_link_find_socket(struct weft_core_link *link)
{
	if (link->socket >= 0)
		return;
	weft_socket_hint(weft_link_core(link), link->socket_hint);
	link->socket = weft_socket_adopt(weft_link_core(link), link->ep);
}

void weft_core_link_establish(struct weft_link *base, uint32_t remote_id)
{
	struct weft_core_link *link = weft_core_link_of(base);

	link->base.established = true;
	link->base.remote_id = remote_id;
	weft_link_core(link)->transport.runtime->handshakes--;
	if (base->transport->is_device)
		weft_tokens_start(link);
	weft_core_link_find_socket(link);
	if (link->kept_alive)
		weft_tcp_keep_alive(link->ep, link->socket, false);
}

/*
 * While a dial waits in the peer's accept queue, dialing again would only lengthen that queue. So
 * this turns TCP keep-alive on, to find out if the peer's host goes away.
 */
enum weft_queued weft_core_link_is_queued(struct weft_link *base)
{
	struct weft_core_link *link = weft_core_link_of(base);
	const struct weft_core *core = weft_link_core(link);
	struct weft_link_activity activity;

	if (!link->ep)
		return WEFT_NOT_QUEUED;
	/* The connection manager repeats a request and times it out, unless its error was lost. */
	if (core->traits.device)
		return link->lost_errors == core->cm.lost_errors ? WEFT_PERHAPS_QUEUED
								 : WEFT_NOT_QUEUED;
	weft_core_link_find_socket(link);
	if (!weft_tcp_read_activity(link->ep, link->socket, &activity) || !activity.connected ||
	    activity.backlog)
		return WEFT_NOT_QUEUED;
	if (!link->kept_alive)
		weft_tcp_keep_alive(link->ep, link->socket, true);
	link->kept_alive = true;
	return WEFT_QUEUED;
}

struct weft_link_activity weft_core_link_sample(const struct weft_link *base)
{
	const struct weft_core_link *link = weft_core_link_of(base);
	struct weft_link_activity activity;

	if (weft_tcp_read_activity(link->ep, link->socket, &activity))
		return activity;
	if (!weft_link_core(link)->traits.device)
		return (struct weft_link_activity){ .backlog = 1 };
	/* A device completes a send when the other device has acknowledged it. */
	return (struct weft_link_activity){ .backlog = link->base.sends > link->reads,
					    .is_muted = !link->tokens->left };
}

bool weft_core_link_local_address(const struct weft_link *base, struct weft_addr *address)
{
	union weft_sockaddr sockaddr;
	size_t size = sizeof(sockaddr);

	return !fi_getname(&weft_core_link_of(base)->ep->fid, &sockaddr, &size) &&
	       weft_addr_read(address, &sockaddr, size);
}

static void weft_core_link_shut_down(struct weft_core_link *link, struct fid_ep *ep)
{
	/*
	 * The tcp and net cores of libfabric 1.17 free a read twice if the endpoint is shut down or
	 * closed in the middle of the read's reply. They do not if the socket ends first.
	 */
	if (link->reads && link->socket >= 0)
		weft_socket_abort(weft_link_core(link), link->socket);
	if (link->base.drained && link->socket >= 0)
		weft_socket_skip_time_wait(link->socket);
	fi_shutdown(ep, 0);
}

/*
 * A driver drops a queue pair's unread completions with it, shared receives included, and libfabric
 * 2 turns an unread failure into an event that names the freed endpoint. So they are read first.
 * Those that the device writes after that are lost all the same.
 */
static void weft_core_link_close_queue_pair(struct weft_core_link *link, struct fid_ep *ep)
{
	struct weft_core *core = weft_link_core(link);

	weft_core_rescue_completions(core);
	fi_close(&ep->fid);
	if (!core->srx.ep || link->tokens->is_side ||
	    (link->tokens->dialed && !link->base.established))
		return;
	weft_srx_doubt(core, link->tokens->quota - (link->tokens->due & WEFT_TOKENS_COUNT));
	weft_core_await_completions(link);
}

void weft_core_link_close(struct weft_link *base)
{
	struct weft_core_link *link = weft_core_link_of(base);
	struct weft_core *core = weft_link_core(link);
	struct fid_ep *ep = link->ep;
	struct weft_list *node;

	weft_thread_cancel_defer(&weft_link_core(link)->transport.runtime->guard);
	link->ep = NULL;
	link->base.owner = NULL;
	weft_list_remove(&link->failed);
	weft_idmap_remove(&core->transport.runtime->links, link->base.id);
	weft_refusals_forget(link);
	core->open_links--;
	if (!link->base.established)
		core->transport.runtime->handshakes--;
	else
		weft_core_link_shut_down(link, ep);
	if (core->traits.device)
		weft_tokens_stop(link);
	if (ep && core->traits.device)
		weft_core_link_close_queue_pair(link, ep);
	else if (ep)
		fi_close(&ep->fid);
	while ((node = weft_list_pop(&link->early)))
		weft_rx_buffer_release(core, weft_owner(node, struct weft_rx_buffer, node));
	weft_srx_fill(core);
	weft_core_link_put(link);
}

void weft_core_link_free(struct weft_core_link *link)
{
	struct weft_core *core = weft_link_core(link);

	core->transport.idle = --core->link_count == 0;
	if (core->traits.device) {
		weft_srx_note_heard(link);
		weft_tokens_fini(link);
		weft_os_count_pinned(-WEFT_QUEUE_PAIR_BYTES);
	}
	weft_os_free(link);
}

void weft_core_link_fail(struct weft_core_link *link, int cause)
{
	if (!link->base.owner)
		return;
	if (!link->base.failure)
		weft_list_append(&weft_link_core(link)->failed, &link->failed);
	link->base.transport->runtime->needs_maintenance = true;
	/* A flush error can come before the verbs status that explains it; prefer the status. */
	if (!link->base.failure ||
	    (FI_WEFT_VERBS_STATUS(cause) && !FI_WEFT_VERBS_STATUS(link->base.failure)))
		link->base.failure = cause;
}
