#include "link/receive.h"

#include "link/link.h"

static inline int weft_buffer_post(struct weft_core *core, struct fid_ep *ep,
				   struct weft_buffer *buffer)
{
	return (int)fi_recv(ep, buffer->bytes, core->packet_size,
			    weft_core_descriptor(weft_pool_handle(buffer)), FI_ADDR_UNSPEC,
			    &buffer->work);
}

int weft_shared_open(struct weft_core *core)
{
	struct fi_rx_attr attr = *core->info->rx_attr;
	struct fid_ep *ep;
	int ret;

	attr.size = core->shared.limit;
	attr.iov_limit = 1;
	attr.op_flags = 0;
	ret = fi_srx_context(core->domain, &attr, &ep, NULL);
	if (!ret)
		core->shared.ep = ep;
	return ret;
}

void weft_shared_close(struct weft_core *core)
{
	struct weft_list *node;

	weft_shared_release_spent(core);
	if (core->shared.ep)
		fi_close(&core->shared.ep->fid);
	weft_list_splice(&core->shared.posted, &core->shared.taken);
	while ((node = weft_list_pop(&core->shared.posted)))
		weft_pool_put(&core->receives, weft_owner(node, struct weft_buffer, node));
}

/* Takes the buffer in either case. */
static inline bool weft_shared_post(struct weft_core *core, struct weft_buffer *buffer)
{
	struct weft_shared *shared = &core->shared;

	if (weft_unlikely(shared->posted_count >= shared->wanted ||
			  shared->posted_count + shared->taken_count >= shared->limit ||
			  weft_buffer_post(core, shared->ep, buffer))) {
		weft_pool_put(&core->receives, buffer);
		return false;
	}
	buffer->taken = false;
	weft_list_append(&shared->posted, &buffer->node);
	shared->posted_count++;
	return true;
}

static struct weft_buffer *weft_buffer_get(struct weft_core *core, struct weft_link *link)
{
	struct weft_buffer *buffer = weft_pool_get(&core->receives);

	if (buffer)
		buffer->work = (struct weft_work){ .link = link, .kind = WEFT_WORK_RECEIVE };
	return buffer;
}

static int weft_buffer_shortage(const struct weft_core *core)
{
	return weft_core_cause(core, core->receives.error, FI_WEFT_NO_MEMORY);
}

int weft_shared_fill(struct weft_core *core)
{
	size_t wanted = weft_traits_shared_buffers(&core->traits, core->links.used);

	if (!core->shared.ep)
		return 0;
	core->shared.wanted = weft_min(wanted, core->shared.limit);
	weft_shared_release_spent(core);
	while (weft_shared_is_short(core)) {
		struct weft_buffer *buffer = weft_buffer_get(core, NULL);

		if (!buffer)
			return weft_buffer_shortage(core);
		if (!weft_shared_post(core, buffer))
			return FI_WEFT_NO_MEMORY;
	}
	return 0;
}

/* Those posted before it are in some link's hands; a stalled link must not starve the rest. */
static void weft_shared_overtake(struct weft_shared *shared, const struct weft_buffer *buffer)
{
	while (shared->posted.next != &buffer->node) {
		weft_owner(shared->posted.next, struct weft_buffer, node)->taken = true;
		weft_list_move(&shared->taken, shared->posted.next);
		shared->posted_count--;
		shared->taken_count++;
	}
}

void weft_shared_complete(struct weft_core *core, struct weft_buffer *buffer)
{
	struct weft_shared *shared = &core->shared;

	if (weft_unlikely(buffer->taken)) {
		shared->taken_count--;
	} else {
		if (weft_unlikely(shared->posted.next != &buffer->node))
			weft_shared_overtake(shared, buffer);
		shared->posted_count--;
	}
	weft_list_cut(&buffer->node);
}

int weft_link_provide(struct weft_link *link)
{
	struct weft_core *core = link->core;
	int cause;

	if (core->shared.ep) {
		cause = weft_shared_fill(core);
		return core->shared.posted_count ? 0 : cause;
	}
	for (unsigned i = 0; i < core->traits.link_receives; i++) {
		struct weft_buffer *buffer = weft_buffer_get(core, link);
		int ret;

		if (!buffer)
			return weft_buffer_shortage(core);
		ret = weft_buffer_post(core, link->ep, buffer);
		if (ret) {
			weft_pool_put(&core->receives, buffer);
			return weft_core_cause(core, ret, FI_WEFT_BROKEN);
		}
		link->refs++;
	}
	return 0;
}

void weft_buffer_release(struct weft_core *core, struct weft_buffer *buffer)
{
	struct weft_link *link = buffer->work.link;

	if (!link) {
		weft_shared_post(core, buffer);
		return;
	}
	if (link->ep && !link->failure) {
		if (!weft_buffer_post(core, link->ep, buffer))
			return;
		weft_link_fail(link, FI_WEFT_BROKEN);
	}
	weft_pool_put(&core->receives, buffer);
	weft_link_put(link);
}
