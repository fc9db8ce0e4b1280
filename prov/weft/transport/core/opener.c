#include "transport/core/opener.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <unistd.h>

#include <rdma/fi_cm.h>

#include "transport/core/listener.h"
#include "transport/core/refusals.h"
#include "transport/core/rx_buffer.h"
#include "transport/core/socket.h"
#include "util/os.h"

/* The most threads that call fi_endpoint for one core at a time. */
#define WEFT_OPENERS 64

/*
 * The core's info with a dial's own addresses and queue sizes. It borrows the rest from core->info,
 * where fi_dupinfo would make a dozen allocations.
 */
struct weft_route {
	struct fi_info info;
	struct fi_tx_attr tx_attr;
	struct fi_rx_attr rx_attr;
	struct fi_ep_attr ep_attr;
	union weft_sockaddr source, destination;
};

/* A link's MSG endpoint, until it has sent its hello. It holds a reference to the link. */
struct weft_opening {
	struct weft_list node; /* in one of the core's lists: unopened, opening or accepting */
	struct weft_job job;
	struct weft_core *core;
	struct weft_core_link *link;
	uint8_t hello[WEFT_HELLO_SIZE];

	/* Written without the lock, by the thread or the job. */
	struct fid_ep *ep;
	int result; /* of the last step: 0 or a negative error */

	/* Only for an accept. */
	fid_t handle;                   /* of the connection request; NULL for a dial */
	struct weft_listener *listener; /* NULL if it has closed, and rejected the request */

	/* Only for a dial. */
	struct weft_route route;
	/*
	 * A stranger may accept an inquiry. Its endpoint gets no receive buffer, least of all the
	 * shared ones, in which a packet could pass for another link's.
	 */
	bool is_inquiry;
	pthread_t thread;
	int socket_hint;  /* the file descriptor that the dial's socket probably got */
	atomic_bool done; /* the thread has finished */
};

static struct weft_opening *weft_opening_new(struct weft_core_link *link,
					     const struct weft_hello *hello)
{
	struct weft_opening *opening = weft_os_alloc(sizeof(*opening));

	if (!opening)
		return NULL;
	weft_list_init(&opening->node);
	opening->core = weft_link_core(link);
	opening->link = link;
	opening->handle = NULL;
	opening->is_inquiry = hello->kind == WEFT_HELLO_INQUIRY;
	opening->socket_hint = 0;
	atomic_init(&opening->done, false);
	weft_hello_encode(hello, opening->hello);
	link->refs++;
	return opening;
}

static void weft_opening_free(struct weft_opening *opening)
{
	weft_list_cut(&opening->node);
	weft_core_link_put(opening->link);
	weft_os_free(opening);
}

static int weft_opening_bind(const struct weft_opening *opening)
{
	struct weft_core *core = opening->core;
	int ret = fi_ep_bind(opening->ep, &core->cm.eq->fid, 0);

	if (!ret && core->srx.ep && !opening->is_inquiry)
		ret = fi_ep_bind(opening->ep, &core->srx.ep->fid, 0);
	return ret ? ret : fi_ep_bind(opening->ep, &core->cq->fid, FI_TRANSMIT | FI_RECV);
}

static void weft_opening_enable(struct weft_job *job)
{
	struct weft_opening *opening = weft_owner(job, struct weft_opening, job);

	opening->result = fi_enable(opening->ep);
}

/* The last step: gives the endpoint to its link, and sends the hello. Returns 0 or a cause. */
static int weft_opening_send_hello(struct weft_opening *opening)
{
	struct weft_core_link *link = opening->link;
	int cause, ret = opening->result;

	if (!link->base.owner || (opening->handle && !opening->listener)) {
		fi_close(&opening->ep->fid);
		return FI_WEFT_BROKEN;
	}
	link->ep = opening->ep;
	link->socket_hint = opening->socket_hint;
	if (ret)
		return weft_core_cause(opening->core, ret, FI_WEFT_BROKEN);
	cause = opening->is_inquiry ? 0 : weft_core_link_provide(link);
	if (cause)
		return cause;
	ret = opening->handle ? fi_accept(link->ep, opening->hello, WEFT_HELLO_SIZE)
			      : fi_connect(link->ep, opening->route.info.dest_addr, opening->hello,
					   WEFT_HELLO_SIZE);
	if (!ret && !opening->handle && opening->core->traits.device)
		weft_refusals_expect(link);
	return ret ? weft_core_cause(opening->core, ret, FI_WEFT_BROKEN) : 0;
}

/* Sends the hello, after the dial or accept has returned. A failure is reported as a link event. */
static void weft_opening_finish(struct weft_job *job)
{
	struct weft_opening *opening = weft_owner(job, struct weft_opening, job);
	bool rejected = opening->handle && opening->listener && !opening->link->base.owner;
	int cause;

	/* Reject before closing the core's endpoint, which would take the connection with it. */
	if (rejected)
		weft_listener_reject_busy(opening->listener, opening->handle);
	cause = weft_opening_send_hello(opening);
	if (cause && opening->handle && opening->listener && !rejected)
		weft_listener_reject_busy(opening->listener, opening->handle);
	if (cause)
		weft_core_link_fail(opening->link, cause);
	weft_opening_free(opening);
}

/*
 * Binds and enables the core's endpoint. Returns true if enabling was left to a job, which then
 * also sends the hello.
 */
static bool weft_opening_prepare(struct weft_opening *opening)
{
	opening->result = weft_opening_bind(opening);
	if (opening->result)
		return false;
	if (!opening->core->traits.device) {
		weft_opening_enable(&opening->job);
		return false;
	}
	opening->job =
		(struct weft_job){ .run = weft_opening_enable, .finish = weft_opening_finish };
	weft_runtime_submit(opening->core->transport.runtime, &opening->job);
	return true;
}

int weft_opener_accept(struct weft_core_link *link, const struct weft_connreq *connreq,
		       const struct weft_hello *hello)
{
	struct weft_opening *opening = weft_opening_new(link, hello);
	struct weft_core *core = weft_link_core(link);
	struct fi_info *request = connreq->handle;
	int cause, ret;

	if (!opening)
		return FI_WEFT_NO_MEMORY;
	opening->handle = request->handle;
	opening->listener = connreq->listener;
	weft_core_link_size_queues(core, request);
	ret = fi_endpoint(core->domain, request, &opening->ep, link);
	if (ret) {
		weft_opening_free(opening);
		return weft_core_cause(core, ret, FI_WEFT_BROKEN);
	}
	link->socket = weft_socket_adopt(core, opening->ep);
	weft_socket_lift_filter(core, link->socket);
	if (weft_opening_prepare(opening)) {
		weft_list_append(&core->accepting, &opening->node);
		return 0;
	}
	cause = weft_opening_send_hello(opening);
	weft_opening_free(opening);
	return cause;
}

void weft_opener_forget_listener(struct weft_core *core, const struct weft_listener *listener)
{
	weft_list_each (node, &core->accepting) {
		struct weft_opening *opening = weft_owner(node, struct weft_opening, node);

		if (opening->listener != listener)
			continue;
		/* Only an answer frees the request, and only its listener can reject it. */
		weft_listener_reject_busy(opening->listener, opening->handle);
		opening->listener = NULL;
	}
}

/* librdmacm reports ENOMEM when it is out of file descriptors. This tells the two apart. */
static int weft_opening_true_error(const struct weft_core *core)
{
	int probe = fcntl(core->transport.runtime->waker.fd, F_DUPFD_CLOEXEC, 0);

	if (probe < 0)
		return errno == EMFILE ? -FI_EMFILE : -FI_ENOMEM;
	close(probe);
	return -FI_ENOMEM;
}

static void weft_opening_open(struct weft_opening *opening)
{
	opening->socket_hint = weft_socket_predict(opening->core);
	opening->result = fi_endpoint(opening->core->domain, &opening->route.info, &opening->ep,
				      opening->link);
	if (opening->result == -FI_ENOMEM && opening->core->traits.device)
		opening->result = weft_opening_true_error(opening->core);
}

static void *weft_opening_run(void *arg)
{
	struct weft_opening *opening = arg;

	weft_opening_open(opening);
	opening->done = true;
	weft_waker_ring(&opening->core->transport.runtime->waker);
	return NULL;
}

/* Continues or fails a dial whose fi_endpoint has returned, or was never called. */
static void weft_opening_end(struct weft_opening *opening)
{
	if (opening->result) {
		weft_core_link_fail(opening->link, weft_core_cause(opening->core, opening->result,
								   FI_WEFT_BROKEN));
		weft_opening_free(opening);
	} else if (!opening->link->base.owner || !weft_opening_prepare(opening)) {
		weft_opening_finish(&opening->job);
	}
}

static void weft_opener_launch(struct weft_core *core)
{
	struct weft_list *node;

	while (core->openers < WEFT_OPENERS && (node = weft_list_pop(&core->unopened))) {
		struct weft_opening *opening = weft_owner(node, struct weft_opening, node);

		if (!opening->link->base.owner) {
			opening->result = -FI_ECANCELED;
		} else if (core->traits.open_blocks &&
			   !weft_os_thread_start(&opening->thread, "weft-dial", weft_opening_run,
						 opening)) {
			weft_list_append(&core->opening, node);
			core->openers++;
			continue;
		} else {
			weft_opening_open(opening);
		}
		weft_opening_end(opening);
	}
}

static void weft_route_init(struct weft_route *route, const struct weft_core_listener *from,
			    const struct weft_addr *to)
{
	struct fi_info *info = &route->info;

	*info = *from->core->info;
	info->next = NULL;
	route->tx_attr = *info->tx_attr;
	route->rx_attr = *info->rx_attr;
	route->ep_attr = *info->ep_attr;
	info->tx_attr = &route->tx_attr;
	info->rx_attr = &route->rx_attr;
	info->ep_attr = &route->ep_attr;
	weft_core_link_size_queues(from->core, info);
	weft_listener_route(from, to, &route->source, &route->destination);
	info->src_addr = &route->source;
	info->src_addrlen = weft_sockaddr_size(&route->source);
	info->dest_addr = &route->destination;
	info->dest_addrlen = weft_sockaddr_size(&route->destination);
}

int weft_opener_dial(struct weft_core_link *link, const struct weft_listener *from,
		     const struct weft_addr *to, const struct weft_hello *hello)
{
	struct weft_opening *opening = weft_opening_new(link, hello);

	if (!opening)
		return FI_WEFT_NO_MEMORY;
	weft_route_init(&opening->route, weft_core_listener_of(from), to);
	if (opening->is_inquiry)
		opening->route.ep_attr.rx_ctx_cnt = 1;
	weft_list_append(&weft_link_core(link)->unopened, &opening->node);
	weft_opener_launch(weft_link_core(link));
	return 0;
}

static void weft_opener_join(struct weft_core *core, bool wait)
{
	weft_list_each_safe (node, &core->opening) {
		struct weft_opening *opening = weft_owner(node, struct weft_opening, node);

		if (!wait && !opening->done)
			continue;
		pthread_join(opening->thread, NULL);
		weft_list_remove(node);
		core->openers--;
		weft_opening_end(opening);
	}
	weft_opener_launch(core);
}

void weft_opener_collect(struct weft_core *core)
{
	weft_opener_join(core, false);
}

void weft_opener_finish(struct weft_core *core)
{
	weft_opener_join(core, true);
}
