#include "transport/core/core_cm.h"

#include <errno.h>

#include "transport/core/checked.h"
#include "transport/core/core_data.h"
#include "transport/core/listener.h"
#include "transport/core/opener.h"
#include "transport/core/refusals.h"
#include "transport/core/rx_buffer.h"
#include "transport/core/tokens.h"
#include "transport/events.h"

/* A storm of dials must not keep established peers waiting, however slow an accept is. */
#define WEFT_CM_BATCH 64
#define WEFT_CM_TIME (10 * WEFT_MS)

/* The most polls for packets that failed links have delivered, before the failures are reported. */
#define WEFT_POLLS_BEFORE_REAPING 16

static void weft_core_take_connreq(struct weft_core_listener *listener,
				   const struct weft_cm_event *event)
{
	struct fi_info *request = event->request;
	struct weft_hello reject =
		weft_listener_rejection(&listener->base, listener->session, WEFT_REJECT_NONE);
	struct weft_connreq connreq = { .listener = &listener->base,
					.handle = request,
					.hello = event->data,
					.hello_size = event->size,
					.reject = &reject };
	struct weft_addr origin;

	if (weft_addr_read(&origin, request->dest_addr, request->dest_addrlen))
		connreq.origin = &origin;
	reject.rejection = weft_on_connreq(&connreq);
	if (reject.rejection)
		weft_listener_reject_with(&listener->base, request->handle, &reject);
	fi_freeinfo(request);
}

/* An accept that has become a job takes its time later, when the clock can no longer count it. */
static bool weft_core_may_accept_more(const struct weft_core *core, uint64_t end)
{
	return weft_os_now() < end && weft_list_empty(&core->transport.runtime->jobs);
}

/* Returns the number of dials. */
static size_t weft_core_serve_listener(struct weft_core_listener *listener)
{
	uint64_t end = weft_os_now() + WEFT_CM_TIME;
	struct weft_cm_event event;
	size_t count = 0;

	while (count < WEFT_CM_BATCH && weft_listener_read(listener, &event)) {
		weft_core_take_connreq(listener, &event);
		count++;
		if (!weft_core_may_accept_more(listener->core, end))
			break;
	}
	return count;
}

/*
 * Packets can arrive before FI_CONNECTED. They have waited in link->early, and are delivered now.
 */
static void weft_core_take_connected(struct weft_core_link *link, const struct weft_cm_event *event)
{
	bool is_device = link->base.transport->is_device;
	struct weft_list *node;

	link->refs++;
	if (is_device && link->tokens->dialed)
		weft_tokens_meet(link, event->data, event->size);
	weft_on_connected(&link->base, event->data, event->size);
	while (link->base.established && (node = weft_list_pop(&link->early))) {
		struct weft_rx_buffer *buffer = weft_owner(node, struct weft_rx_buffer, node);
		bool is_sound = weft_checked_take_early(link, buffer->bytes, &buffer->size);

		if (is_sound && is_device)
			weft_tokens_take_packet(link, buffer->bytes, buffer->size);
		else if (is_sound)
			weft_on_packet(&link->base, buffer->bytes, buffer->size);
		weft_rx_buffer_release(weft_link_core(link), buffer);
	}
	weft_core_link_put(link);
}

static void weft_core_take_link_event(struct weft_core *core, const struct weft_cm_event *event)
{
	struct weft_core_link *link =
		event->fid && event->fid->fclass != FI_CLASS_PEP ? event->fid->context : NULL;

	/* A dial can also fail in that way for lack of a route. */
	if (event->error == ENODEV && (!link || link->base.established))
		weft_core_check_removal(core, event->error);
	if (!link || !link->base.owner)
		return;
	if (event->kind == WEFT_CM_CONNECTED || event->error == ECONNREFUSED)
		weft_refusals_rule_out(link);
	if (link->base.established) {
		if (event->kind == WEFT_CM_DOWN)
			weft_core_link_fail(link, weft_cause_make(FI_WEFT_BROKEN, 0, event->error));
	} else if (event->kind == WEFT_CM_CONNECTED) {
		weft_core_take_connected(link, event);
	} else if (event->kind == WEFT_CM_DOWN) {
		int cause = weft_cm_event_is_busy(event, &core->traits)
				    ? weft_cause_make(FI_WEFT_BROKEN, 0, EBUSY)
				    : weft_core_cause(core, event->error, FI_WEFT_BROKEN);

		weft_on_not_connected(&link->base, cause, event->data, event->size);
	}
}

size_t weft_core_poll_connections(struct weft_transport *transport)
{
	struct weft_core_listener *listeners[WEFT_LISTENER_BATCH];
	struct weft_core *core = weft_core_of(transport);
	struct weft_cm_event event;
	size_t ready, dials = 0, count = 0;
	uint64_t end;

	weft_opener_collect(core);
	ready = weft_listeners_ready(core, listeners);
	for (size_t i = 0; i < ready; i++)
		dials += weft_core_serve_listener(listeners[i]);
	end = weft_os_now() + WEFT_CM_TIME;
	for (; count < WEFT_CM_BATCH && weft_listeners_read_event(core, &event); count++) {
		if (event.kind != WEFT_CM_CONNREQ) {
			weft_core_take_link_event(core, &event);
			continue;
		}
		weft_core_take_connreq(event.fid->context, &event);
		if (!weft_core_may_accept_more(core, end)) {
			count++;
			break;
		}
	}
	weft_refusals_attribute(core);
	weft_listeners_rebind(core);
	return dials + count;
}

/*
 * Reports the failed links. Polls first, because a link may have delivered packets, such as a
 * goodbye, before it failed. Returns the number of completions.
 */
static size_t weft_core_reap(struct weft_core *core)
{
	struct weft_list *node;
	size_t total = 0, count = 1;

	for (int poll = 0; count && poll < WEFT_POLLS_BEFORE_REAPING; poll++) {
		count = core->ops.poll(&core->transport);
		total += count;
	}
	while ((node = weft_list_pop(&core->failed)))
		weft_on_link_failed(&weft_owner(node, struct weft_core_link, failed)->base);
	return total;
}

size_t weft_core_maintain(struct weft_transport *transport)
{
	struct weft_core *core = weft_core_of(transport);
	size_t count = weft_list_empty(&core->failed) ? 0 : weft_core_reap(core);

	if (weft_srx_is_short(core))
		weft_srx_fill(core);
	weft_tokens_maintain(core);
	return count;
}
