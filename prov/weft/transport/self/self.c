/*
 * The transport from an endpoint to its own name. A link here has one end: each packet that a peer
 * sends comes back to the same peer, whose stream thus acknowledges itself, and a read is a memcpy.
 * Like any transport it reports only when it is polled, so nothing above it is re-entered.
 */
#include <errno.h>
#include <string.h>

#include "diag/log.h"
#include "transport/events.h"
#include "util/wheel.h"

/* Events in one poll, so that traffic to oneself cannot keep the other transports waiting. */
#define WEFT_SELF_BATCH 128

enum weft_self_work {
	WEFT_SELF_PACKET,
	WEFT_SELF_READ,
	WEFT_SELF_CONNECT,
};

struct weft_self {
	struct weft_transport transport;
	struct weft_list busy;  /* links that have work queued */
	struct weft_pool reads; /* of struct weft_self_read */
	uint32_t last_id;       /* the id given to the latest link */
	bool armed; /* the service thread may be asleep, and must be woken for new work */
};

struct weft_self_link {
	struct weft_link base;
	struct weft_list node;          /* in the list of busy links */
	struct weft_work *first, *last; /* queued work, oldest first */
	bool reporting; /* one of its events is being handled, so closing must not free it */
	struct weft_work connect;        /* queued by the dial */
	uint8_t answer[WEFT_HELLO_SIZE]; /* the hello that accepts the dial */
};

struct weft_self_read {
	struct weft_work work;
	struct weft_read read;
};

static struct weft_self *weft_self_of(const struct weft_transport *transport)
{
	return weft_owner(transport, struct weft_self, transport);
}

static enum weft_post weft_self_post(struct weft_link *base, struct weft_work *work)
{
	struct weft_self_link *link = weft_owner(base, struct weft_self_link, base);
	struct weft_self *self = weft_self_of(base->transport);

	work->link = base;
	work->next = NULL;
	*(link->first ? &link->last->next : &link->first) = work;
	link->last = work;
	base->sends++;
	if (weft_list_empty(&link->node))
		weft_list_append(&self->busy, &link->node);
	self->transport.idle = false;
	if (self->armed)
		self->transport.runtime->deferred |= WEFT_DEFERRED_WAKE;
	self->armed = false;
	return WEFT_POSTED;
}

static struct weft_work *weft_self_pop(struct weft_self_link *link)
{
	struct weft_work *work = link->first;

	link->first = work->next;
	link->base.sends--;
	if (!link->first)
		weft_list_remove(&link->node);
	return work;
}

static void weft_self_release(struct weft_self *self, struct weft_work *work)
{
	if (work->kind == WEFT_SELF_PACKET)
		weft_packet_complete(&self->transport.packets,
				     weft_owner(work, struct weft_packet, work));
	else if (work->kind == WEFT_SELF_READ)
		weft_pool_put(&self->reads, weft_owner(work, struct weft_self_read, work));
}

static void weft_self_report(struct weft_self_link *link, struct weft_work *work)
{
	if (work->kind == WEFT_SELF_PACKET) {
		const struct weft_packet *packet = weft_owner(work, struct weft_packet, work);

		weft_on_packet(&link->base, packet->bytes, packet->size);
	} else if (work->kind == WEFT_SELF_READ) {
		const struct weft_read *read = &weft_owner(work, struct weft_self_read, work)->read;

		memmove(read->into.iov_base, (const void *)read->from.addr, read->into.iov_len);
		weft_on_read(read);
	} else {
		weft_on_connected(&link->base, link->answer, sizeof(link->answer));
	}
}

static size_t weft_self_poll(struct weft_transport *transport)
{
	struct weft_self *self = weft_self_of(transport);
	size_t count = 0;

	weft_thread_cancel_defer(&transport->runtime->guard);
	for (; count < WEFT_SELF_BATCH && !weft_list_empty(&self->busy); count++) {
		struct weft_self_link *link =
			weft_owner(self->busy.next, struct weft_self_link, node);
		struct weft_work *work;

		/* Round robin, so that one endpoint cannot starve the others. */
		weft_list_move(&self->busy, &link->node);
		work = weft_self_pop(link);
		link->reporting = true;
		weft_self_report(link, work);
		link->reporting = false;
		weft_self_release(self, work);
		if (!link->base.owner)
			weft_os_free(link);
	}
	transport->idle = weft_list_empty(&self->busy);
	return count;
}

static enum weft_post weft_self_send(struct weft_link *link, struct weft_packet *packet)
{
	return weft_self_post(link, &packet->work);
}

/* The stream's window and the limit on reads in flight bound the queue. */
static bool weft_self_has_room(struct weft_link *link)
{
	return true;
}

static enum weft_post weft_self_read(struct weft_link *link, const struct weft_read *read,
				     const struct weft_trailer_table *trailers)
{
	struct weft_self_read *copy = weft_pool_get(&weft_self_of(link->transport)->reads);

	if (!copy)
		return WEFT_POST_RETRY;
	*copy = (struct weft_self_read){ .work.kind = WEFT_SELF_READ, .read = *read };
	return weft_self_post(link, &copy->work);
}

/* Only this process reads the range, so a plain address will do, and nothing is registered. */
static void *weft_self_register(struct weft_transport *transport, uint32_t link,
				const struct iovec *memory, uint64_t access,
				struct weft_range *range)
{
	*range =
		(struct weft_range){ .addr = (uintptr_t)memory->iov_base, .size = memory->iov_len };
	return transport;
}

static void weft_self_deregister(void *mr)
{
}

static bool weft_self_reaches(const struct weft_addr *name, const struct weft_addr *address)
{
	return !weft_addr_compare(name, address);
}

/* The answer is the dial's own hello: both sides of the session are the same. */
static int weft_self_dial(struct weft_transport *transport, const struct weft_listener *from,
			  const struct weft_addr *to, struct weft_hello *hello, void *owner,
			  struct weft_link **result)
{
	struct weft_self *self = weft_self_of(transport);
	struct weft_self_link *link = weft_os_alloc(sizeof(*link));
	struct weft_hello answer;

	if (!link)
		return FI_WEFT_NO_MEMORY;
	self->last_id = self->last_id % UINT32_MAX + 1;
	*link = (struct weft_self_link){
		.base = { .transport = transport, .owner = owner, .id = self->last_id },
		.connect.kind = WEFT_SELF_CONNECT
	};
	weft_list_init(&link->node);
	hello->link = link->base.id;
	hello->packet_size = (uint32_t)transport->limits.packet_size;
	hello->window = (uint16_t)transport->limits.window;
	answer = *hello;
	answer.kind = WEFT_HELLO_ACCEPT;
	answer.expected = hello->session;
	weft_hello_encode(&answer, link->answer);
	weft_self_post(&link->base, &link->connect);
	*result = &link->base;
	return 0;
}

static void weft_self_establish(struct weft_link *link, uint32_t remote_id)
{
	link->established = true;
	link->remote_id = remote_id;
}

static void weft_self_close_link(struct weft_link *base)
{
	struct weft_self_link *link = weft_owner(base, struct weft_self_link, base);

	base->owner = NULL;
	while (link->first)
		weft_self_release(weft_self_of(base->transport), weft_self_pop(link));
	if (!link->reporting)
		weft_os_free(link);
}

static enum weft_queued weft_self_is_queued(struct weft_link *link)
{
	return WEFT_QUEUED;
}

static struct weft_link_activity weft_self_sample(const struct weft_link *link)
{
	return (struct weft_link_activity){ .backlog = link->sends != 0 };
}

static uint64_t weft_self_arm(struct weft_transport *transport, int fds[WEFT_TRANSPORT_FDS])
{
	struct weft_self *self = weft_self_of(transport);

	self->armed = weft_list_empty(&self->busy);
	return self->armed ? WEFT_NEVER : 0;
}

static bool weft_self_trim(struct weft_transport *transport)
{
	struct weft_garbage **garbage = &transport->runtime->garbage;
	bool again = weft_packet_pools_trim(&transport->packets, garbage);

	return weft_pool_trim(&weft_self_of(transport)->reads, garbage) || again;
}

static int weft_self_explain_shortage(const struct weft_transport *transport, int error)
{
	return weft_cause_of_error(error, FI_WEFT_NO_MEMORY);
}

static void weft_self_close(struct weft_transport *transport)
{
	struct weft_self *self = weft_self_of(transport);

	weft_warn_of_leak(weft_packet_pools_fini(&transport->packets), "packets");
	weft_warn_of_leak(weft_pool_fini(&self->reads), "reads");
	weft_os_free(self);
}

static const struct weft_transport_ops weft_self_ops = {
	.send = weft_self_send,
	.poll = weft_self_poll,
	.has_room = weft_self_has_room,
	.read = weft_self_read,
	.register_memory = weft_self_register,
	.deregister_memory = weft_self_deregister,
	.reaches = weft_self_reaches,
	.dial = weft_self_dial,
	.establish = weft_self_establish,
	.close_link = weft_self_close_link,
	.is_queued = weft_self_is_queued,
	.sample = weft_self_sample,
	.arm = weft_self_arm,
	.trim = weft_self_trim,
	.explain_shortage = weft_self_explain_shortage,
	.close = weft_self_close,
};

int weft_self_open(struct weft_runtime *runtime, const struct weft_transport_limits *limits,
		   struct weft_transport **transport)
{
	struct weft_self *self = weft_os_alloc(sizeof(*self));

	if (!self)
		return -ENOMEM;
	*self = (struct weft_self){ .transport = { .ops = &weft_self_ops,
						   .idle = true,
						   .is_loopback = true,
						   .runtime = runtime,
						   .limits = *limits,
						   .interface = "self" } };
	weft_list_init(&self->busy);
	weft_pool_init(&self->reads, sizeof(struct weft_self_read), NULL);
	weft_packet_pools_init(&self->transport.packets, limits->packet_size, NULL);
	*transport = &self->transport;
	return 0;
}
