#include "transport/core/rx_buffer.h"

#include "transport/core/tokens.h"

/*
 * The tokens of so many buffers may go back before they are posted again: the one being handled,
 * and the spent one. The rest of a device's srx_spare is the reserve.
 */
#define WEFT_SRX_LAG 2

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

static void weft_srx_free_all(struct weft_core *core, struct weft_list *buffers)
{
	struct weft_list *node;

	while ((node = weft_list_pop(buffers)))
		weft_pool_put(&core->receives, weft_owner(node, struct weft_rx_buffer, node));
}

void weft_srx_close(struct weft_core *core)
{
	weft_srx_release_spent(core);
	if (core->srx.ep)
		fi_close(&core->srx.ep->fid);
	weft_srx_free_all(core, &core->srx.posted);
	weft_srx_free_all(core, &core->srx.taken);
	weft_srx_free_all(core, &core->srx.suspects);
	weft_srx_free_all(core, &core->srx.evicted);
}

__attribute__((noinline)) void weft_srx_drop(struct weft_core *core, struct weft_rx_buffer *buffer)
{
	/* The pool would hand it out again first. */
	if (weft_pool_is_surplus(buffer) && !weft_srx_is_short(core))
		weft_list_append(&core->srx.evicted, &buffer->node);
	else
		weft_pool_put(&core->receives, buffer);
	if (weft_srx_is_short(core))
		core->transport.runtime->needs_maintenance = true;
}

static struct weft_rx_buffer *weft_rx_buffer_get(struct weft_core *core,
						 struct weft_core_link *link)
{
	struct weft_rx_buffer *buffer;

	if (!core->receives.free)
		weft_srx_free_all(core, &core->srx.evicted);
	buffer = weft_pool_get(&core->receives);
	if (buffer)
		buffer->work = (struct weft_work){ .link = (struct weft_link *)link,
						   .kind = WEFT_WORK_RECEIVE };
	return buffer;
}

static int weft_rx_buffer_shortage(const struct weft_core *core)
{
	return weft_core_cause(core, core->receives.error, FI_WEFT_NO_MEMORY);
}

/* The packets of a device's closed link may still be waiting in buffers that count as posted. */
size_t weft_srx_claimed(const struct weft_core *core)
{
	size_t links = core->traits.device ? core->link_count : core->open_links;

	return core->traits.srx_spare + links + core->srx.lent + core->srx.doubtful;
}

size_t weft_srx_unclaimed(const struct weft_core *core)
{
	size_t least = weft_min(core->traits.srx_min, core->srx.limit);

	return least - weft_min(least, weft_srx_claimed(core));
}

static void weft_srx_set_target(struct weft_core *core)
{
	size_t wanted = weft_srx_claimed(core) + weft_srx_unclaimed(core);

	core->srx.wanted = core->gone ? 0 : weft_min(wanted, core->srx.limit);
}

int weft_srx_fill(struct weft_core *core)
{
	if (!core->srx.ep || core->gone)
		return 0;
	weft_srx_set_target(core);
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

size_t weft_srx_lend(struct weft_core *core, size_t count, bool is_vital)
{
	size_t claimed, lacking;

	if (!count || !core->srx.ep)
		return count;
	core->srx.lent += count;
	weft_srx_fill(core);
	claimed = weft_srx_claimed(core) - (is_vital ? core->traits.srx_spare - WEFT_SRX_LAG : 0);
	lacking = weft_min(count, claimed - weft_min(claimed, core->srx.posted_count));
	weft_srx_take_back(core, lacking);
	return count - lacking;
}

void weft_srx_take_back(struct weft_core *core, size_t count)
{
	if (!core->srx.ep)
		return;
	core->srx.lent -= count;
	weft_srx_set_target(core);
}

/* The device takes buffers in order, so any that it has lost lie before the newest. */
void weft_srx_doubt(struct weft_core *core, size_t count)
{
	struct weft_srx *srx = &core->srx;

	if (!srx->posted_count)
		return;
	srx->doubtful = weft_min(srx->doubtful + count, srx->doubtful_limit);
	srx->witness = weft_owner(srx->posted.prev, struct weft_rx_buffer, node);
	srx->witness->place = WEFT_RX_WATCHED;
}

static void weft_srx_audit(struct weft_core *core)
{
	struct weft_srx *srx = &core->srx;

	/* Rescued completions may be those of links that have closed. */
	if (srx->unheard || weft_list_empty(&srx->taken) || core->rescued)
		return;
	weft_list_splice(&srx->suspects, &srx->taken);
	weft_core_each_link (link, core) {
		if (link->tokens->is_side)
			continue;
		link->tokens->unheard = true;
		weft_tokens_watch(link);
		srx->unheard++;
	}
	if (!srx->unheard)
		weft_srx_free_all(core, &srx->suspects);
}

bool weft_srx_trim(struct weft_core *core)
{
	bool again;

	weft_srx_audit(core);
	weft_srx_free_all(core, &core->srx.evicted);
	again = weft_pool_trim(&core->receives, &core->transport.runtime->garbage);
	if (!weft_pool_find_surplus(&core->receives))
		return again;
	weft_list_each (node, &core->srx.posted) {
		struct weft_rx_buffer *buffer = weft_owner(node, struct weft_rx_buffer, node);

		if (weft_pool_is_surplus(buffer))
			buffer->place = WEFT_RX_WATCHED;
	}
	return again;
}

void weft_srx_note_heard(struct weft_core_link *link)
{
	struct weft_core *core = weft_link_core(link);

	if (!link->tokens->unheard)
		return;
	link->tokens->unheard = false;
	if (!--core->srx.unheard)
		weft_srx_free_all(core, &core->srx.suspects);
}

/*
 * The slow path of weft_srx_complete. The buffers that were posted before the completed one are
 * being filled by other links, or are lost. They stop counting as posted, so that they are replaced
 * and a stalled link cannot starve the rest.
 */
static __attribute__((noinline)) void weft_srx_skip_to(struct weft_core *core,
						       const struct weft_rx_buffer *buffer)
{
	struct weft_srx *srx = &core->srx;
	struct weft_rx_buffer *first;

	if (buffer->place == WEFT_RX_TAKEN)
		return;
	do {
		first = weft_owner(srx->posted.next, struct weft_rx_buffer, node);
		if (first == srx->witness) {
			srx->witness = NULL;
			srx->doubtful = 0;
			weft_srx_set_target(core);
		}
		first->place = WEFT_RX_TAKEN;
		weft_list_move(&srx->taken, &first->node);
		srx->posted_count--;
	} while (first != buffer);
	/* With its replacement posted, the buffer is dropped when it is released. */
	if (weft_pool_is_surplus(buffer))
		weft_srx_fill(core);
	core->transport.runtime->needs_maintenance = true;
}

void weft_srx_complete(struct weft_core *core, struct weft_rx_buffer *buffer)
{
	if (weft_unlikely(buffer->place || core->srx.posted.next != &buffer->node))
		weft_srx_skip_to(core, buffer);
	else
		core->srx.posted_count--;
	weft_list_cut(&buffer->node);
}

int weft_core_link_provide(struct weft_core_link *link)
{
	struct weft_core *core = weft_link_core(link);
	int cause;

	if (core->srx.ep) {
		cause = weft_srx_fill(core);
		/* A socket waits for a buffer, but a device needs one for each token. */
		return core->srx.posted_count >= (core->traits.device ? weft_srx_claimed(core) : 1)
			       ? 0
			       : cause;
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
