#include "receive/matcher.h"

#include "protocol/cancel.h"
#include "receive/directed.h"
#include "receive/match.h"
#include "receive/store.h"

void weft_matcher_init(struct weft_endpoint *endpoint, struct weft_worker *worker,
		       const struct fi_info *info)
{
	const struct fi_tx_attr *tx = info->tx_attr;

	weft_endpoint_init(endpoint, worker, &weft_directed_hooks);
	endpoint->queue_limit = tx && tx->size ? tx->size : WEFT_TX_SIZE;
	endpoint->order = tx ? tx->msg_order : 0;
	endpoint->names_sources = endpoint->caps & FI_SOURCE;
	endpoint->names_strangers = endpoint->caps & FI_SOURCE_ERR;

	endpoint->matcher.min_multi_recv = WEFT_MIN_MULTI_RECV;
	for (size_t i = 0; i < weft_count(endpoint->matcher.inboxes); i++) {
		weft_posted_init(&endpoint->matcher.inboxes[i].posted);
		weft_unexpected_init(&endpoint->matcher.inboxes[i].unexpected);
	}
	weft_list_init(&endpoint->matcher.claimed);
	weft_hash_init(&endpoint->matcher.claims);
	weft_hash_init(&endpoint->matcher.offers);
	weft_store_review_credit(endpoint);
}

void weft_matcher_fini(struct weft_endpoint *endpoint)
{
	for (size_t i = 0; i < weft_count(endpoint->matcher.inboxes); i++) {
		weft_posted_fini(&endpoint->matcher.inboxes[i].posted);
		weft_unexpected_fini(&endpoint->matcher.inboxes[i].unexpected);
	}
	weft_hash_fini(&endpoint->matcher.claims);
	weft_hash_fini(&endpoint->matcher.offers);
	weft_endpoint_fini(endpoint);
}

/* The multi-receive buffer that an operation is filling a part of, or NULL. */
static const struct weft_receive *weft_matcher_buffer_of(const struct weft_op *op)
{
	return op && op->kind == FI_RECV ? ((const struct weft_receive *)op->owner)->parent : NULL;
}

int weft_matcher_cancel(struct weft_endpoint *endpoint, const void *context)
{
	struct weft_receive *receive = weft_match_find(endpoint, context);
	struct weft_op *op;
	int ret = 0;

	if (receive) {
		bool filling = receive->children;

		weft_receive_end(endpoint, receive, FI_WEFT_CANCELED);
		if (!filling)
			return 0;
	}
	op = weft_op_find_context(endpoint, context);
	if (op && !weft_matcher_buffer_of(op))
		return weft_cancel_begin(op);
	/* A multi-receive buffer is free only when every transfer into it has ended. */
	for (; weft_matcher_buffer_of(op) && !ret; op = weft_op_find_context(endpoint, context))
		ret = weft_cancel_begin(op);
	return ret;
}
