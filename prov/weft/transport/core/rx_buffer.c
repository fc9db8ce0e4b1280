#include "transport/core/rx_buffer.h"

static inline int weft_rx_buffer_post(struct weft_core *core, struct fid_ep *ep,
				      struct weft_rx_buffer *buffer)
{
	return (int)fi_recv(ep, buffer->bytes, core->transport.limits.packet_size,
			    weft_core_mr_desc(weft_pool_handle(buffer)), FI_ADDR_UNSPEC,
			    &buffer->work);
}

int weft_srx_open(struct weft_core *core)
{
	struct fi_rx_attr attr = *core->info->rx_attr;
	struct fid_ep *ep;
	int ret;

	attr.size = core->srx.limit;
	attr.iov_limit = 1;
	attr.op_flags = 0;
	ret = fi_srx_context(core->domain, &attr, &ep, NULL);
	if (!ret)
		core->srx.ep = ep;
	return ret;
}

void weft_srx_close(struct weft_core *core)
{
	struct weft_list *node;

	weft_srx_release_spent(core);
	if (core->srx.ep)
		fi_close(&core->srx.ep->fid);
	weft_list_splice(&core->srx.posted, &core->srx.taken);
	while ((node = weft_list_pop(&core->srx.posted)))
		weft_pool_put(&core->receives, weft_owner(node, struct weft_rx_buffer, node));
}

/* Posts the buffer to the shared receive context, or else frees it and returns false. */
static inline bool weft_srx_post(struct weft_core *core, struct weft_rx_buffer *buffer)
{
	struct weft_srx *srx = &core->srx;

	if (weft_unlikely(srx->posted_count >= srx->wanted ||
			  srx->posted_count + srx->taken_count >= srx->limit ||
			  weft_rx_buffer_post(core, srx->ep, buffer))) {
		weft_pool_put(&core->receives, buffer);
		if (weft_srx_is_short(core))
			core->transport.runtime->needs_maintenance = true;
		return false;
	}
	buffer->taken = false;
	weft_list_append(&srx->posted, &buffer->node);
	srx->posted_count++;
	return true;
}

static struct weft_rx_buffer *weft_rx_buffer_get(struct weft_core *core,
						 struct weft_core_link *link)
{
	struct weft_rx_buffer *buffer = weft_pool_get(&core->receives);

	if (buffer)
		buffer->work = (struct weft_work){ .link = (struct weft_link *)link,
						   .kind = WEFT_WORK_RECEIVE };
	return buffer;
}

static int weft_rx_buffer_shortage(const struct weft_core *core)
{
	return weft_core_cause(core, core->receives.error, FI_WEFT_NO_MEMORY);
}

int weft_srx_fill(struct weft_core *core)
{
	size_t wanted = weft_traits_srx_buffers(&core->traits, core->open_links);

	if (!core->srx.ep || core->gone)
		return 0;
	core->srx.wanted = weft_min(wanted, core->srx.limit);
	weft_srx_release_spent(core);
	while (weft_srx_is_short(core)) {
		struct weft_rx_buffer *buffer = weft_rx_buffer_get(core, NULL);

		if (!buffer) {
			core->transport.runtime->needs_maintenance = true;
			return weft_rx_buffer_shortage(core);
		}
		if (!weft_srx_post(core, buffer))
			return FI_WEFT_NO_MEMORY;
	}
	return 0;
}

/*
 * The buffers that were posted before this completed one are being filled by other links. They stop
 * counting as posted, so that they are replaced and a stalled link cannot starve the rest.
 */
static void weft_srx_overtake(struct weft_srx *srx, const struct weft_rx_buffer *buffer)
{
	while (srx->posted.next != &buffer->node) {
		weft_owner(srx->posted.next, struct weft_rx_buffer, node)->taken = true;
		weft_list_move(&srx->taken, srx->posted.next);
		srx->posted_count--;
		srx->taken_count++;
	}
}

void weft_srx_complete(struct weft_core *core, struct weft_rx_buffer *buffer)
{
	struct weft_srx *srx = &core->srx;

	if (weft_unlikely(buffer->taken)) {
		srx->taken_count--;
	} else {
		if (weft_unlikely(srx->posted.next != &buffer->node)) {
			weft_srx_overtake(srx, buffer);
			core->transport.runtime->needs_maintenance = true;
		}
		srx->posted_count--;
	}
	weft_list_cut(&buffer->node);
}

int weft_core_link_provide(struct weft_core_link *link)
{
	struct weft_core *core = weft_link_core(link);
	int cause;

	if (core->srx.ep) {
		cause = weft_srx_fill(core);
		return core->srx.posted_count ? 0 : cause;
	}
	for (unsigned i = 0; i < core->traits.link_receives; i++) {
		struct weft_rx_buffer *buffer = weft_rx_buffer_get(core, link);
		int ret;

		if (!buffer)
			return weft_rx_buffer_shortage(core);
		ret = core->gone ? -FI_ENODEV : weft_rx_buffer_post(core, link->ep, buffer);
		if (ret) {
			weft_pool_put(&core->receives, buffer);
			return weft_core_cause(core, ret, FI_WEFT_BROKEN);
		}
		link->refs++;
	}
	return 0;
}

void weft_rx_buffer_release(struct weft_core *core, struct weft_rx_buffer *buffer)
{
	struct weft_core_link *link = weft_rx_buffer_link(buffer);

	if (!link) {
		weft_srx_post(core, buffer);
		return;
	}
	if (link->ep && !link->base.failure) {
		if (!weft_rx_buffer_post(core, link->ep, buffer))
			return;
		weft_core_link_fail(link, FI_WEFT_BROKEN);
	}
	weft_pool_put(&core->receives, buffer);
	weft_core_link_put(link);
}
