#include "transport/core/core_cq.h"

#include <errno.h>
#include <stdlib.h>

#include <infiniband/verbs.h>

#include "wire/packet.h"

static int weft_failure_cause(const struct weft_core *core, const struct fi_cq_err_entry *entry)
{
	if (entry->err == FI_ECANCELED)
		return FI_WEFT_BROKEN;
	if (core->traits.device && entry->prov_errno != IBV_WC_WR_FLUSH_ERR)
		return weft_cause_make(FI_WEFT_BROKEN, entry->prov_errno, 0);
	return weft_cause_make(FI_WEFT_BROKEN, 0, entry->err);
}

static __attribute__((noinline)) size_t weft_completions_read_failure(struct weft_core *core,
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

static inline size_t weft_completions_poll(struct weft_core *core, struct fi_cq_msg_entry *entries)
{
	ssize_t count = fi_cq_read(core->cq, entries, WEFT_COMPLETION_BATCH);

	if (count >= 0)
		return (size_t)count;
	return count == -FI_EAVAIL ? weft_completions_read_failure(core, entries) : 0;
}

static void weft_completions_keep(struct weft_core *core, const struct fi_cq_msg_entry *entry)
{
	struct weft_work *work = entry->op_context;
	int32_t length = (int32_t)weft_min(entry->len, (size_t)INT32_MAX);

	if (!work)
		return;
	work->result = entry->flags == WEFT_COMPLETION_FAILED ? -length : length;
	work->next_rescued = NULL;
	if (core->rescued)
		core->last_rescued->next_rescued = work;
	else
		core->rescued = work;
	core->last_rescued = work;
}

void weft_completions_rescue(struct weft_core *core)
{
	struct fi_cq_msg_entry entries[WEFT_COMPLETION_BATCH];
	size_t count;

	while ((count = weft_completions_poll(core, entries))) {
		for (size_t i = 0; i < count; i++)
			weft_completions_keep(core, &entries[i]);
	}
	if (core->rescued)
		weft_doorbell_ring(&core->doorbell);
}

static __attribute__((noinline)) size_t weft_completions_recall(struct weft_core *core,
								struct fi_cq_msg_entry *entries)
{
	size_t count = 0;

	for (struct weft_work *work; count < WEFT_COMPLETION_BATCH && (work = core->rescued);) {
		entries[count++] = (struct fi_cq_msg_entry){
			.op_context = work,
			.flags = work->result < 0 ? WEFT_COMPLETION_FAILED : 0,
			.len = (size_t)abs(work->result),
		};
		core->rescued = work->next_rescued;
	}
	return count;
}

size_t weft_completions_read(struct weft_core *core,
			     struct fi_cq_msg_entry entries[WEFT_COMPLETION_BATCH])
{
	weft_srx_release_spent(core);
	return weft_likely(!core->rescued) ? weft_completions_poll(core, entries)
					   : weft_completions_recall(core, entries);
}

/* The open link on which a packet came, or NULL. */
static inline struct weft_link *weft_rx_buffer_link(struct weft_core *core,
						    const struct weft_rx_buffer *buffer)
{
	struct weft_link *own = buffer->work.link, *named = NULL;
	const uint8_t *cursor = buffer->bytes;

	if (weft_likely(buffer->size >= WEFT_PACKET_HEADER && buffer->size <= core->packet_size))
		named = weft_idmap_find(&core->links, weft_take(&cursor, 4));
	if (!own || own == named)
		return named;
	weft_link_fail(own, FI_WEFT_PROTOCOL);
	return NULL;
}

static inline enum weft_outcome_kind weft_settle_receive(struct weft_core *core,
							 struct weft_rx_buffer *buffer, size_t size,
							 int cause, struct weft_outcome *outcome)
{
	struct weft_link *link = NULL;

	if (!buffer->work.link)
		weft_srx_complete(core, buffer);
	buffer->size = size;
	if (weft_likely(!cause))
		link = weft_rx_buffer_link(core, buffer);
	else if (buffer->work.link)
		weft_link_fail(buffer->work.link, cause);
	if (weft_unlikely(!link)) {
		weft_rx_buffer_release(core, buffer);
		return WEFT_OUTCOME_NONE;
	}
	if (weft_unlikely(!link->established)) {
		weft_list_append(&link->early, &buffer->node);
		return WEFT_OUTCOME_NONE;
	}
	outcome->link = link;
	outcome->buffer = buffer;
	return WEFT_OUTCOME_PACKET;
}

static inline enum weft_outcome_kind weft_settle_send(struct weft_core *core,
						      struct weft_work *work, int cause,
						      struct weft_outcome *outcome)
{
	struct weft_link *link = work->link;
	enum weft_outcome_kind kind = link->blocked ? WEFT_OUTCOME_ROOM : WEFT_OUTCOME_NONE;

	work->link = NULL;
	if (work->kind == WEFT_WORK_READ) {
		struct weft_read *read = weft_owner(work, struct weft_read, work);

		kind = WEFT_OUTCOME_READ;
		link->reads--;
		outcome->read = *read;
		if (!cause && read->trailer != read->expected_trailer)
			cause = weft_cause_make(FI_WEFT_BROKEN, 0, EFAULT);
		weft_pool_put(&core->reads, read);
	} else if (weft_owner(work, struct weft_packet, work)->orphan) {
		weft_packet_put(core, weft_owner(work, struct weft_packet, work));
	}
	link->blocked = false;
	link->sends--;
	core->sends--;
	if (weft_unlikely(cause))
		weft_link_fail(link, cause);
	/* After a failure, a read's success would not mean that those before it succeeded. */
	if (weft_unlikely(!link->owner || link->failure))
		kind = WEFT_OUTCOME_NONE;
	outcome->link = link;
	weft_link_put(link);
	return kind;
}

enum weft_outcome_kind weft_completion_settle(struct weft_core *core,
					      const struct fi_cq_msg_entry *entry,
					      struct weft_outcome *outcome)
{
	int cause = weft_unlikely(entry->flags == WEFT_COMPLETION_FAILED) ? (int)entry->len : 0;
	struct weft_work *work = entry->op_context;

	/* A stranger's RMA write with data completes without a context. */
	if (weft_unlikely(!work))
		return WEFT_OUTCOME_NONE;
	if (work->kind != WEFT_WORK_RECEIVE)
		return weft_settle_send(core, work, cause, outcome);
	return weft_settle_receive(core, weft_owner(work, struct weft_rx_buffer, work), entry->len,
				   cause, outcome);
}
