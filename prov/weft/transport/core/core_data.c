#include "transport/core/core_data.h"

#include <errno.h>
#include <stdlib.h>

#include <infiniband/verbs.h>
#include <rdma/fi_rma.h>

#include "transport/core/checked.h"
#include "transport/core/rx_buffer.h"
#include "transport/core/tokens.h"
#include "transport/events.h"
#include "wire/packet.h"

/* Entries in one fi_cq_read, and the most such calls in one poll. */
#define WEFT_COMPLETION_BATCH 32
#define WEFT_POLL_ROUNDS 4

/* The manner of a poll. It is a constant in the short way, so what is not set costs nothing. */
enum weft_poll_manner {
	WEFT_POLL_DEVICE = 1 << 0,
	WEFT_POLL_CHECKED = 1 << 1,
};

/* A trailer that is wrong in more bits than these is other data, and not a damaged trailer. */
#define WEFT_TRAILER_FLIPS 4

/* Our own value for an entry's flags, which marks a failure. The entry's len is then the cause. */
#define WEFT_COMPLETION_FAILED (1ULL << 63)

bool weft_core_has_room(struct weft_link *base)
{
	const struct weft_core *core = weft_core_of(base->transport);

	/* Each link may always have one send, so that dead peers cannot starve a healthy one. */
	if (weft_likely(!base->sends ||
			(base->sends < core->traits.send_depth && core->sends < core->send_limit)))
		return !base->failure;
	weft_core_link_of(base)->wants_room = true;
	return false;
}

static __attribute__((cold, noinline)) enum weft_post weft_core_refused(struct weft_core_link *link,
									ssize_t ret)
{
	if (ret == -FI_EAGAIN)
		link->wants_room = true;
	else
		weft_core_link_fail(
			link, weft_core_cause(weft_link_core(link), (int)ret, FI_WEFT_BROKEN));
	return WEFT_POST_RETRY;
}

static inline enum weft_post weft_core_posted(struct weft_core_link *link, struct weft_work *work)
{
	work->link = &link->base;
	link->refs++;
	link->base.sends++;
	weft_link_core(link)->sends++;
	return WEFT_POSTED;
}

static weft_inline enum weft_post weft_core_post(struct weft_core_link *link,
						 struct weft_packet *packet, bool may_inject)
{
	struct weft_core *core = weft_link_core(link);
	ssize_t ret;

	weft_core_guard_data(core);
	weft_transport_note_traffic(&core->transport);
	if (may_inject && packet->size <= core->inject_size) {
		ret = fi_inject(link->ep, packet->bytes, packet->size, 0);
		return ret ? weft_core_refused(link, ret) : WEFT_POSTED;
	}
	ret = fi_send(link->ep, packet->bytes, packet->size,
		      weft_core_mr_desc(weft_pool_handle(packet)), 0, &packet->work);
	return ret ? weft_core_refused(link, ret) : weft_core_posted(link, &packet->work);
}

enum weft_post weft_core_post_packet(struct weft_core_link *link, struct weft_packet *packet)
{
	struct weft_link *base = &link->base;
	enum weft_post posted;

	/* Getting the packet may have shown that the device is gone. It is then not registered. */
	if (base->failure)
		return WEFT_POST_FULL;
	if (!base->is_checked)
		return weft_core_post(link, packet, false);
	weft_stamp_append(packet->bytes, packet->size,
			  weft_stamp_make(base->remote_id, base->number_next));
	packet->size += WEFT_CHECKSUM_SIZE;
	posted = weft_core_post(link, packet, !base->transport->is_device);
	packet->size -= WEFT_CHECKSUM_SIZE;
	base->number_next += !posted;
	return posted;
}

enum weft_post weft_core_send(struct weft_link *base, struct weft_packet *packet)
{
	if (weft_unlikely(!weft_core_has_room(base)))
		return WEFT_POST_FULL;
	return weft_core_post(weft_core_link_of(base), packet, true);
}

/* A device's injects fail silently, and its small sends are inline anyway. */
enum weft_post weft_core_send_by_token(struct weft_link *base, struct weft_packet *packet)
{
	struct weft_core_link *link = weft_core_link_of(base);
	enum weft_post posted;

	if (weft_unlikely(!weft_core_has_room(base)))
		return WEFT_POST_FULL;
	posted = weft_tokens_claim(link, packet);
	if (weft_likely(!posted))
		posted = weft_core_post(link, packet, false);
	if (weft_likely(!posted))
		weft_tokens_spend(link);
	return posted;
}

/* The packet is of the network's pools, which are registered with another domain. */
enum weft_post weft_core_send_copy(struct weft_link *base, struct weft_packet *packet)
{
	struct weft_packet_pools *pools = &base->transport->packets;
	struct weft_packet *copy;
	enum weft_post posted;

	if (!weft_core_has_room(base))
		return WEFT_POST_FULL;
	copy = weft_packet_get(pools, packet->size);
	if (!copy)
		return WEFT_POST_RETRY;
	copy->size = packet->size;
	memcpy(copy->bytes, packet->bytes, packet->size);
	posted = base->transport->is_device ? weft_core_send_by_token(base, copy)
					    : weft_core_send(base, copy);
	weft_packet_put(pools, copy);
	return posted;
}

/* Reads the chunk and the next word of the peer's trailer table, in one request. */
static ssize_t weft_core_read_with_trailer(struct weft_core_link *link, struct weft_core_read *read,
					   const struct weft_trailer_table *table)
{
	const struct weft_read *request = &read->read;
	unsigned index = link->trailers++ % WEFT_TRAILER_WORDS;
	const struct iovec into[] = { request->into, { &read->trailer, sizeof(read->trailer) } };
	const struct fi_rma_iov from[] = {
		{ request->from.addr, request->into.iov_len, request->from.key },
		{ table->addr + index * sizeof(read->trailer), sizeof(read->trailer), table->key },
	};
	const struct fi_msg_rma message = { .msg_iov = into,
					    .iov_count = weft_count(into),
					    .rma_iov = from,
					    .rma_iov_count = weft_count(from),
					    .context = &read->work };

	read->expected_trailer = weft_trailer_word(table->seed, index);
	return fi_readmsg(link->ep, &message, FI_COMPLETION);
}

enum weft_post weft_core_read(struct weft_link *base, const struct weft_read *request,
			      const struct weft_trailer_table *trailers)
{
	struct weft_core_link *link = weft_core_link_of(base);
	struct weft_core_read *read;
	ssize_t ret;

	/* Leave a quarter of the send queue to packets, or a stream of reads would starve them. */
	if (link->reads && link->reads >= weft_link_core(link)->traits.send_depth * 3 / 4)
		return WEFT_POST_FULL;
	read = weft_pool_get(&weft_link_core(link)->reads);
	if (!read)
		return weft_core_refused(link, -FI_EAGAIN);
	weft_transport_note_traffic(base->transport);
	*read = (struct weft_core_read){ .work.kind = WEFT_WORK_READ, .read = *request };
	if (base->transport->unreliable_reads)
		ret = weft_core_read_with_trailer(link, read, trailers);
	else if (request->is_write)
		ret = fi_write(link->ep, request->into.iov_base, request->into.iov_len,
			       weft_core_mr_desc(request->mr), 0, request->from.addr,
			       request->from.key, &read->work);
	else
		ret = fi_read(link->ep, request->into.iov_base, request->into.iov_len,
			      weft_core_mr_desc(request->mr), 0, request->from.addr,
			      request->from.key, &read->work);
	if (ret) {
		weft_pool_put(&weft_link_core(link)->reads, read);
		return weft_core_refused(link, ret);
	}
	link->reads++;
	return weft_core_posted(link, &read->work);
}

static int weft_failure_cause(const struct weft_core *core, const struct fi_cq_err_entry *entry)
{
	if (entry->err == FI_ECANCELED)
		return FI_WEFT_BROKEN;
	if (core->traits.device && entry->prov_errno != IBV_WC_WR_FLUSH_ERR)
		return weft_cause_make(FI_WEFT_BROKEN, entry->prov_errno, 0);
	return weft_cause_make(FI_WEFT_BROKEN, 0, entry->err);
}

static __attribute__((noinline)) size_t weft_core_read_cq_error(struct weft_core *core,
								struct fi_cq_msg_entry *entry)
{
	/* Later versions of libfabric write a longer entry. */
	struct {
		struct fi_cq_err_entry entry;
		uint64_t growth[4];
	} error = { 0 };

	if (fi_cq_readerr(core->cq, &error.entry, 0) != 1)
		return 0;
	*entry = (struct fi_cq_msg_entry){ .op_context = error.entry.op_context,
					   .flags = WEFT_COMPLETION_FAILED,
					   .len = (size_t)weft_failure_cause(core, &error.entry) };
	return 1;
}

/* The number of entries after a fi_cq_read that returned ret. An error becomes an entry. */
static inline size_t weft_core_count_read(struct weft_core *core, struct fi_cq_msg_entry *entries,
					  ssize_t ret)
{
	if (ret >= 0)
		return (size_t)ret;
	return ret == -FI_EAVAIL ? weft_core_read_cq_error(core, entries) : 0;
}

static size_t weft_core_read_cq(struct weft_core *core, struct fi_cq_msg_entry *entries)
{
	return weft_core_count_read(core, entries,
				    fi_cq_read(core->cq, entries, WEFT_COMPLETION_BATCH));
}

static void weft_core_keep_completion(struct weft_core *core, const struct fi_cq_msg_entry *entry)
{
	struct weft_work *work = entry->op_context;
	int32_t length = (int32_t)weft_min(entry->len, (size_t)INT32_MAX);

	if (!work)
		return;
	work->result = entry->flags == WEFT_COMPLETION_FAILED ? -length : length;
	work->next = NULL;
	if (core->rescued)
		core->last_rescued->next = work;
	else
		core->rescued = work;
	core->last_rescued = work;
}

void weft_core_rescue_completions(struct weft_core *core)
{
	struct fi_cq_msg_entry entries[WEFT_COMPLETION_BATCH];
	size_t count;

	while ((count = weft_core_read_cq(core, entries))) {
		for (size_t i = 0; i < count; i++)
			weft_core_keep_completion(core, &entries[i]);
	}
	if (core->rescued)
		weft_waker_ring(&core->transport.runtime->waker);
}

void weft_core_await_completions(struct weft_core_link *link)
{
	struct weft_core *core = weft_link_core(link);

	weft_core_rescue_completions(core);
	link->tokens->last = (struct weft_work){ .link = &link->base, .kind = WEFT_WORK_LAST };
	link->refs++;
	weft_core_keep_completion(core,
				  &(struct fi_cq_msg_entry){ .op_context = &link->tokens->last });
	weft_waker_ring(&core->transport.runtime->waker);
}

/* Turns a batch of rescued completions back into entries. Returns how many. */
static __attribute__((noinline)) size_t
weft_core_recall_completions(struct weft_core *core, struct fi_cq_msg_entry *entries)
{
	size_t count = 0;

	for (struct weft_work *work; count < WEFT_COMPLETION_BATCH && (work = core->rescued);) {
		entries[count++] = (struct fi_cq_msg_entry){
			.op_context = work,
			.flags = work->result < 0 ? WEFT_COMPLETION_FAILED : 0,
			.len = (size_t)abs(work->result),
		};
		core->rescued = work->next;
	}
	return count;
}

/*
 * The open link that a packet's header names, or NULL. own is the link whose buffer it came in,
 * or NULL; that fails if the packet names any other.
 */
static weft_inline struct weft_core_link *weft_core_find_link(struct weft_core *core,
							      const uint8_t *bytes, size_t size,
							      struct weft_core_link *own,
							      bool is_device)
{
	struct weft_core_link *named = NULL;

	if (weft_likely(size >= WEFT_PACKET_HEADER && size <= core->transport.limits.packet_size) ||
	    (is_device && size == WEFT_TOKEN_PACKET))
		named = weft_idmap_find(&core->transport.runtime->links, weft_take(&bytes, 4));
	if (named && weft_unlikely(weft_link_core(named) != core))
		named = NULL;
	if (!own || own == named)
		return named;
	weft_core_link_fail(own, FI_WEFT_PROTOCOL);
	return NULL;
}

/* Hands the packet in a buffer to the established link that it names. */
static weft_inline void weft_core_deliver(struct weft_core_link *link, const uint8_t *bytes,
					  size_t size, bool is_device)
{
	if (!is_device || weft_likely(size >= WEFT_PACKET_HEADER && weft_tokens_count(link, bytes)))
		weft_on_packet(&link->base, bytes, size);
	else
		weft_tokens_take_packet(link, bytes, size);
}

static weft_inline void weft_core_take_buffer(struct weft_core *core, struct weft_rx_buffer *buffer,
					      struct weft_core_link *own, size_t size, int cause,
					      unsigned manner)
{
	bool is_device = manner & WEFT_POLL_DEVICE;
	struct weft_core_link *link = NULL;

	if (weft_likely(!cause))
		link = manner & WEFT_POLL_CHECKED
			       ? weft_checked_route(core, buffer->bytes, &size, own)
			       : weft_core_find_link(core, buffer->bytes, size, own, is_device);
	else if (own)
		weft_core_link_fail(own, cause);
	if (weft_unlikely(!link)) {
		weft_rx_buffer_release(core, buffer);
	} else if (weft_unlikely(!link->base.established)) {
		buffer->size = size;
		weft_list_append(&link->early, &buffer->node);
	} else {
		weft_core_deliver(link, buffer->bytes, size, is_device);
		weft_rx_buffer_release_soon(core, buffer, own);
	}
}

static weft_inline void weft_core_take_receive(struct weft_core *core,
					       struct weft_rx_buffer *buffer, size_t size,
					       int cause, unsigned manner)
{
	struct weft_core_link *own = weft_rx_buffer_link(buffer);

	/* Two calls, so that the compiler drops from each the tests for the other kind. */
	if (own) {
		weft_core_take_buffer(core, buffer, own, size, cause, manner);
	} else {
		weft_srx_complete(core, buffer);
		weft_core_take_buffer(core, buffer, NULL, size, cause, manner);
	}
}

/* Accounts for a completed send or read. */
static inline void weft_core_take_work(struct weft_core *core, struct weft_core_link *link,
				       int cause)
{
	link->base.sends--;
	core->sends--;
	if (weft_unlikely(cause))
		weft_core_link_fail(link, cause);
}

/* Whether the link is still open and has not failed. */
static inline bool weft_core_is_in_use(const struct weft_core_link *link)
{
	return link->base.owner && !link->base.failure;
}

static inline void weft_core_take_send(struct weft_core *core, struct weft_packet *packet,
				       int cause)
{
	struct weft_core_link *link = weft_core_link_of(packet->work.link);

	weft_packet_complete(&core->transport.packets, packet);
	weft_core_take_work(core, link, cause);
	if (weft_unlikely(link->wants_room) && weft_core_is_in_use(link)) {
		link->wants_room = false;
		weft_on_room(&link->base);
	}
	weft_core_link_put(link);
}

static __attribute__((noinline)) void weft_core_take_read(struct weft_core *core,
							  struct weft_core_read *read, int cause)
{
	struct weft_core_link *link = weft_core_link_of(read->work.link);

	link->reads--;
	link->wants_room = false;
	if (!cause && read->trailer != read->expected_trailer)
		cause = link->base.is_checked && __builtin_popcountll(read->trailer ^
								      read->expected_trailer) <=
							 WEFT_TRAILER_FLIPS
				? FI_WEFT_CORRUPT
				: weft_cause_make(FI_WEFT_BROKEN, 0, EFAULT);
	weft_core_take_work(core, link, cause);
	if (link->packet_turn && !link->reads && weft_core_is_in_use(link))
		weft_tokens_put_off(link);
	if (weft_core_is_in_use(link))
		weft_on_read(&read->read);
	weft_pool_put(&core->reads, read);
	weft_core_link_put(link);
}

static weft_inline void weft_core_take_completion(struct weft_core *core,
						  const struct fi_cq_msg_entry *entry, int cause,
						  unsigned manner)
{
	struct weft_work *work = entry->op_context;

	/* We never post RMA writes with CQ data, but a foreign peer's would have no context. */
	if (weft_unlikely(!work))
		return;
	if (work->kind == WEFT_WORK_RECEIVE)
		weft_core_take_receive(core, weft_owner(work, struct weft_rx_buffer, work),
				       entry->len, cause, manner);
	else if (weft_likely(work->kind == WEFT_WORK_SEND))
		weft_core_take_send(core, weft_owner(work, struct weft_packet, work), cause);
	else if (work->kind == WEFT_WORK_LAST)
		weft_core_link_put(weft_core_link_of(work->link));
	else
		weft_core_take_read(core, weft_owner(work, struct weft_core_read, work), cause);
}

/* Handles the completions that have been read, and reads on for as long as more may be waiting. */
static weft_inline size_t weft_core_poll_on(struct weft_core *core, struct fi_cq_msg_entry *entries,
					    size_t count, unsigned manner)
{
	size_t total = 0;

	for (int round = 1; count; round++) {
		weft_transport_note_traffic(&core->transport);
		for (const struct fi_cq_msg_entry *entry = entries; entry < entries + count;
		     entry++)
			weft_core_take_completion(
				core, entry,
				entry->flags == WEFT_COMPLETION_FAILED ? (int)entry->len : 0,
				manner | (core->transport.is_device ? WEFT_POLL_DEVICE : 0));
		total += count;
		/* Only a full batch, or a failure, suggests that more are waiting. */
		if (round == WEFT_POLL_ROUNDS ||
		    (count < WEFT_COMPLETION_BATCH && entries[0].flags != WEFT_COMPLETION_FAILED))
			break;
		weft_srx_release_spent(core);
		count = core->rescued ? weft_core_recall_completions(core, entries)
				      : weft_core_read_cq(core, entries);
	}
	return total;
}

static __attribute__((noinline)) size_t
weft_core_poll_slowly(struct weft_core *core, struct fi_cq_msg_entry *entries, size_t count)
{
	return weft_core_poll_on(core, entries, count, 0);
}

static weft_inline size_t weft_core_poll_queue(struct weft_transport *transport, unsigned manner)
{
	struct fi_cq_msg_entry entries[WEFT_COMPLETION_BATCH], *entry = entries;
	struct weft_core *core = weft_core_of(transport);
	ssize_t count;

	weft_core_guard_data(core);
	weft_srx_release_spent(core);
	if (weft_unlikely(core->rescued))
		return weft_core_poll_slowly(core, entries,
					     weft_core_recall_completions(core, entries));
	count = fi_cq_read(core->cq, entries, WEFT_COMPLETION_BATCH);
	if (count == -FI_EAGAIN)
		return 0;
	if (weft_unlikely(count <= 0 || count >= WEFT_COMPLETION_BATCH))
		return weft_core_poll_slowly(core, entries,
					     weft_core_count_read(core, entries, count));
	weft_transport_note_traffic(transport);
	do
		weft_core_take_completion(core, entry, 0, manner);
	while (++entry < entries + count);
	return (size_t)count;
}

size_t weft_core_poll(struct weft_transport *transport)
{
	return weft_core_poll_queue(transport, 0);
}

size_t weft_core_poll_device(struct weft_transport *transport)
{
	return weft_core_poll_queue(transport, WEFT_POLL_DEVICE);
}

size_t weft_core_poll_checked(struct weft_transport *transport)
{
	struct fi_cq_msg_entry entries[WEFT_COMPLETION_BATCH];
	struct weft_core *core = weft_core_of(transport);

	weft_core_guard_data(core);
	weft_srx_release_spent(core);
	return weft_core_poll_on(core, entries,
				 core->rescued ? weft_core_recall_completions(core, entries)
					       : weft_core_read_cq(core, entries),
				 WEFT_POLL_CHECKED);
}
