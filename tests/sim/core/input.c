/*
 * Handles the messages that have reached an end: at once over verbs, and only during progress over
 * tcp. A data message with no posted receive blocks all that follows it.
 */
#include <infiniband/verbs.h>
#include <stdlib.h>
#include <string.h>

#include "core/objects.h"

static void wait_on(struct sim_end *end, struct sim_ends *list)
{
	if (end->waiting == list)
		return;
	if (end->waiting)
		TAILQ_REMOVE(end->waiting, end, entry);
	end->waiting = list;
	if (list)
		TAILQ_INSERT_TAIL(list, end, entry);
}

void sim_end_complete(struct sim_end *end, struct sim_work *work)
{
	require(work->error || !work->region || !work->region->closed,
		"%s closed a region with work in flight on it", end->process->name);
	work->end = end;
	sim_cq_write(end->cq, work);
}

static void cancel(struct sim_end *end, struct sim_work *work, int status)
{
	bool first_cause = sim_end_is_verbs(end) && status;

	work->error = first_cause ? FI_EIO : FI_ECANCELED;
	work->status = first_cause ? status : sim_end_is_verbs(end) ? IBV_WC_WR_FLUSH_ERR : 0;
	/* A read that was cut short may have left anything. */
	if (work->flags & FI_READ && random_permille(500))
		memset(work->buffer, 0xee, random_below(work->length + 1));
	sim_end_complete(end, work);
}

void sim_end_flush(struct sim_end *end, int status)
{
	for (; end->transmits->count; status = 0)
		cancel(end, sim_works_take(end->transmits, NULL), status);
	while (end->receives->count)
		cancel(end, sim_works_take(end->receives, NULL), 0);
	if (end->filling)
		cancel(end, end->filling, 0);
	end->filling = NULL;
	end->unfinished = 0;
	end->reply_left = 0;
}

void sim_input_drop(struct sim_end *end)
{
	const struct sim_message *first = TAILQ_FIRST(&end->inbox);

	/* An srx buffer that was being filled may be flushed with the connection. */
	if (first && first->kind == SIM_DATA && end->srx && end->srx->receives.count &&
	    !sim_end_is_verbs(end) && random_permille(500))
		cancel(end, sim_works_take(&end->srx->receives, NULL), 0);
	sim_messages_drop(&end->inbox);
	sim_timer_stop(&end->not_ready_timer);
	wait_on(end, NULL);
}

static void send_receipt(struct sim_end *end, const struct sim_message *message, int error)
{
	struct sim_message *receipt = sim_message_make(SIM_RECEIPT, NULL, 0);

	receipt->work = message->work;
	receipt->error = error;
	sim_channel_push(&end->wire, receipt);
}

/* Verbs tells the sender why; tcp only drops the connection. */
static void refuse(struct sim_end *end, const struct sim_message *message, int status)
{
	sim_end_break(end, status);
	if (sim_end_is_verbs(end))
		send_receipt(end, message, status);
}

static void place(struct sim_end *end, const struct sim_message *message, struct sim_work *work)
{
	if (message->length > work->length) {
		work->error = sim_end_is_verbs(end) ? FI_EIO : FI_ETRUNC;
		work->status = sim_end_is_verbs(end) ? IBV_WC_LOC_LEN_ERR : 0;
		sim_end_complete(end, work);
		if (sim_end_is_verbs(end) || sim_is_old())
			refuse(end, message, IBV_WC_REM_INV_REQ_ERR);
		return;
	}
	memcpy(work->buffer, message->data, message->length);
	work->length = message->length;
	end->may_send |= end == &end->connection->acceptor;
	sim_end_complete(end, work);
	if (sim_end_is_verbs(end) && message->work)
		send_receipt(end, message, 0);
}

static void serve_read(struct sim_end *end, const struct sim_message *message)
{
	if (!sim_read_serve(end, message))
		refuse(end, message, IBV_WC_REM_ACCESS_ERR);
}

static void serve_write(struct sim_end *end, const struct sim_message *message)
{
	void *place = sim_region_resolve(end->domain, message->ranges, FI_REMOTE_WRITE);

	if (!place) {
		refuse(end, message, IBV_WC_REM_ACCESS_ERR);
		return;
	}
	memcpy(place, message->data, message->length);
	send_receipt(end, message, 0);
}

static void take_receipt(struct sim_end *end, const struct sim_message *receipt)
{
	if (receipt->error)
		sim_end_break(end, receipt->error);
	else
		sim_end_complete(end, sim_works_take(end->transmits, receipt->work));
}

static struct sim_works *receives_of(struct sim_end *end)
{
	return end->srx ? &end->srx->receives : end->receives;
}

static bool is_stalled(struct sim_end *end)
{
	return TAILQ_FIRST(&end->inbox)->kind == SIM_DATA && !end->reply_left && !end->filling &&
	       !receives_of(end)->count;
}

/*
 * Buffers of an srx may complete out of order, since another connection may be filling the first.
 */
static struct sim_work *take_receive(struct sim_end *end)
{
	struct sim_works *receives = receives_of(end);
	bool overtakes = end->srx && random_permille(sim_core.quirks);
	struct sim_work *filled = end->filling;

	end->filling = NULL;
	if (filled)
		return filled;
	if (overtakes && sim_end_is_verbs(end)) {
		sim_srx_interleave(end);
		overtakes = false;
	}
	return sim_works_take(receives,
			      overtakes ? TAILQ_NEXT(TAILQ_FIRST(&receives->list), entry) : NULL);
}

static void take_first(struct sim_end *end)
{
	struct sim_message *message = TAILQ_FIRST(&end->inbox);

	TAILQ_REMOVE(&end->inbox, message, entry);
	if (end->reply_left && message->kind >= SIM_DATA)
		sim_read_swallow(end, message);
	else if (message->kind == SIM_DATA)
		place(end, message, take_receive(end));
	else if (message->kind == SIM_READ)
		serve_read(end, message);
	else if (message->kind == SIM_WRITE)
		serve_write(end, message);
	else if (message->kind == SIM_END)
		sim_connection_hear_end(end);
	else if (message->kind == SIM_RESET)
		sim_end_break(end, 0);
	else if (message->kind == SIM_REPLY)
		sim_read_land(end, message);
	else
		take_receipt(end, message);
	sim_message_free(message);
}

static void take_some(struct sim_end *end, size_t count)
{
	for (; count && !TAILQ_EMPTY(&end->inbox) && !is_stalled(end); count--)
		take_first(end);
}

static void update_wait_list(struct sim_end *end)
{
	if (TAILQ_EMPTY(&end->inbox)) {
		wait_on(end, NULL);
	} else if (is_stalled(end)) {
		wait_on(end, end->srx ? &end->srx->starved : NULL);
	} else {
		wait_on(end, &end->domain->fabric->readable);
		sim_fabric_notify(end->domain->fabric);
	}
}

void sim_input_kick(struct sim_end *end)
{
	if (end->state != SIM_CONNECTING && end->state != SIM_CONNECTED)
		return;
	if (!sim_end_is_verbs(end)) {
		update_wait_list(end);
	} else if (!end->not_ready_timer.slot) {
		take_some(end, SIZE_MAX);
		if (!TAILQ_EMPTY(&end->inbox))
			sim_overrun(end);
	}
}

void sim_input_progress(struct sim_fabric *fabric)
{
	struct sim_end *last = TAILQ_LAST(&fabric->readable, sim_ends), *end = NULL;

	while (end != last) {
		end = TAILQ_FIRST(&fabric->readable);
		wait_on(end, NULL);
		take_some(end, random_permille(sim_core.quirks) ? 1 : SIZE_MAX);
		update_wait_list(end);
	}
}
