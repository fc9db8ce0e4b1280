#include "receive/buffering.h"

#include "receive/store.h"

/* Long enough for a receive that is just being posted, which saves a copy. */
#define WEFT_BUFFERING_DELAY (500 * WEFT_US)

void weft_buffering_init(struct weft_buffering *buffering, struct weft_message *message,
			 size_t size)
{
	struct weft_peer *peer = weft_store_peer(message);
	struct weft_worker *worker = peer->worker;
	bool prompt = weft_buffering_is_prompt(peer, size);

	*buffering = (struct weft_buffering){ .due = weft_worker_clock(worker) +
						     (prompt ? 0 : WEFT_BUFFERING_DELAY),
					      .message = message };
	weft_list_append(prompt ? worker->buffering.next : &worker->buffering, &buffering->node);
	weft_worker_wake_by(worker, buffering->due);
}

static void weft_buffering_report(struct weft_op *op, int cause)
{
	struct weft_buffering *buffering = op->owner;

	if (!buffering)
		return;
	buffering->fetch = NULL;
	if (cause) {
		weft_store_charge(buffering->message, -weft_heap_cost(buffering->size));
		buffering->size = 0;
		if (cause == FI_WEFT_CANCELED)
			weft_store_cancel_offer(buffering->message);
		return;
	}
	buffering->data = op->copy;
	op->copy = NULL;
	op->copy_size = 0;
}

__attribute__((noinline)) void weft_buffering_fini(struct weft_buffering *buffering)
{
	weft_list_remove(&buffering->node);
	if (buffering->fetch && buffering->fetch->owner == buffering)
		buffering->fetch->owner = NULL;
	if (buffering->data)
		weft_heap_put(&weft_store_peer(buffering->message)->worker->heap, buffering->data,
			      buffering->size);
	if (buffering->size)
		weft_store_charge(buffering->message, -weft_heap_cost(buffering->size));
}

/*
 * Starts a fetch. Past the unexpected budget, or without memory, the offer just awaits its receive.
 */
static void weft_buffering_start(struct weft_buffering *buffering)
{
	struct weft_arrival arrival;
	struct weft_op *op;

	weft_store_view(buffering->message, &arrival);
	if (arrival.peer->endpoint->credit || weft_offer_is_stale(arrival.offer, arrival.peer))
		return;
	op = weft_op_open_with_copy(arrival.peer, arrival.size);
	if (!op)
		return;
	buffering->fetch = op;
	buffering->size = arrival.size;
	weft_store_charge(buffering->message, weft_heap_cost(arrival.size));
	op->owner = buffering;
	op->report = weft_buffering_report;
	weft_op_set_memory(op, &(struct iovec){ op->copy, arrival.size }, NULL, 1, arrival.size);
	weft_sink_start(op, arrival.offer);
}

uint64_t weft_buffering_due(const struct weft_worker *worker)
{
	if (weft_list_empty(&worker->buffering))
		return WEFT_NEVER;
	return weft_owner(worker->buffering.next, struct weft_buffering, node)->due;
}

void weft_buffering_expire(struct weft_worker *worker)
{
	while (weft_buffering_due(worker) <= worker->now)
		weft_buffering_start(
			weft_owner(weft_list_pop(&worker->buffering), struct weft_buffering, node));
}
