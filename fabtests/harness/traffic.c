/* Posts operations. completion.c checks their completions. */
#include "pending.h"

#include <stdlib.h>

#include <rdma/fi_atomic.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

void traffic_open(struct node *node)
{
	node->traffic = allocate(sizeof(*node->traffic));
	TAILQ_INIT(&node->traffic->pending);
	TAILQ_INIT(&node->traffic->ended);
}

static void free_operations(const struct operation_list *list)
{
	for (struct operation *operation = TAILQ_FIRST(list), *next; operation; operation = next) {
		next = TAILQ_NEXT(operation, entry);
		free(operation->allocation);
		free(operation);
	}
}

void traffic_close(struct node *node)
{
	free_operations(&node->traffic->pending);
	free_operations(&node->traffic->ended);
	free(node->traffic);
	node->traffic = NULL;
	/* Whatever the closed endpoint left in the core's queues must now touch no buffer. */
	fi_cq_read(node->cq, NULL, 0);
}

static struct operation *operation_begin(struct node *node, const struct batch *batch,
					 uint32_t sequence)
{
	struct traffic *traffic = node->traffic;
	struct operation *operation = TAILQ_FIRST(&traffic->ended);

	if (operation)
		TAILQ_REMOVE(&traffic->ended, operation, entry);
	else
		operation = allocate(sizeof(*operation));
	*operation = (struct operation){
		.pending = true,
		.unchecked = batch->unchecked,
		.kind = batch->kind,
		.rank = batch->rank,
		.sequence = sequence,
		.size = batch->kind == FETCH_ADD ? sizeof(uint64_t)
						 : payload_size(batch->size, sequence),
		.buffer = batch->buffer,
	};
	if (!batch->buffer) {
		operation->buffer = operation->allocation = malloc(operation->size ?: 1);
		check(operation->buffer);
		if (batch->kind == SEND || batch->kind == WRITE)
			pattern_fill(operation->buffer, operation->size,
				     pattern_of(node->rank, sequence), 0);
	}
	TAILQ_INSERT_TAIL(&traffic->pending, operation, entry);
	traffic->stats.pending++;
	return operation;
}

void operation_end(struct traffic *traffic, struct operation *operation)
{
	free(operation->allocation);
	operation->allocation = NULL;
	operation->pending = false;
	TAILQ_REMOVE(&traffic->pending, operation, entry);
	TAILQ_INSERT_TAIL(&traffic->ended, operation, entry);
	traffic->stats.pending--;
}

static ssize_t post_message(struct node *node, const struct batch *batch,
			    struct operation *operation)
{
	struct iovec iov = { operation->buffer, operation->size };
	struct fi_msg_tagged message = {
		.msg_iov = &iov,
		.iov_count = 1,
		.addr = node->peers[batch->rank],
		.tag = TAG_OF(batch->kind == SEND ? node->rank : batch->rank, operation->sequence),
		/* Order alone decides which message a receive gets; its tag is checked later. */
		.ignore = batch->backwards ? 0 : UINT64_MAX >> 16,
		.context = operation,
	};

	if (batch->kind == RECEIVE)
		return fi_trecvmsg(node->ep, &message, batch->flags);
	if (batch->inject)
		return fi_tinject(node->ep, iov.iov_base, iov.iov_len, message.addr, message.tag);
	if (batch->flags)
		return fi_tsendmsg(node->ep, &message, batch->flags);
	return fi_tsend(node->ep, iov.iov_base, iov.iov_len, NULL, message.addr, message.tag,
			operation);
}

static ssize_t post_rma(struct node *node, const struct batch *batch, struct operation *operation)
{
	struct iovec iov = { operation->buffer, operation->size };
	struct fi_rma_iov remote = { WINDOW_SLOT(operation->sequence % WINDOW_SLOTS),
				     operation->size, WINDOW_KEY + node->place };
	struct fi_msg_rma message = {
		.msg_iov = &iov,
		.iov_count = 1,
		.addr = node->peers[batch->rank],
		.rma_iov = &remote,
		.rma_iov_count = 1,
		.context = operation,
		.data = operation->sequence,
	};

	if (batch->kind == READ)
		return fi_readmsg(node->ep, &message, batch->flags);
	if (batch->flags)
		return fi_writemsg(node->ep, &message, batch->flags | FI_REMOTE_CQ_DATA);
	return fi_writedata(node->ep, iov.iov_base, iov.iov_len, NULL, message.data, message.addr,
			    remote.addr, remote.key, operation);
}

static ssize_t post_once(struct node *node, const struct batch *batch, struct operation *operation)
{
	static const uint64_t one = 1;

	if (batch->kind == SEND || batch->kind == RECEIVE)
		return post_message(node, batch, operation);
	if (batch->kind != FETCH_ADD)
		return post_rma(node, batch, operation);
	return fi_fetch_atomic(node->ep, &one, 1, NULL, operation->buffer, NULL,
			       node->peers[batch->rank], 0, WINDOW_KEY + node->place, FI_UINT64,
			       FI_SUM, operation);
}

static void post_one(struct node *node, const struct batch *batch, uint32_t sequence)
{
	struct operation *operation;
	double limit = now() + WAIT_SECONDS;
	ssize_t posted;

	while (batch->window && node->traffic->stats.pending >= batch->window)
		require(traffic_wait(node, WAIT_SECONDS), "the window never opened");
	operation = operation_begin(node, batch, sequence);
	while ((posted = post_once(node, batch, operation)) == -FI_EAGAIN) {
		require(now() < limit, "-FI_EAGAIN without end for operation %u", sequence);
		traffic_poll(node);
	}
	must(posted);
	if (batch->inject) {
		operation_end(node->traffic, operation);
		node->traffic->counted++;
	}
}

void traffic_post(struct node *node, const struct batch *batch)
{
	uint32_t *next = &node->traffic->next[batch->rank][batch->kind];
	uint32_t first = batch->first ?: *next;

	*next = first + batch->count;
	for (unsigned i = 0; i < batch->count; i++)
		post_one(node, batch, batch->backwards ? *next - 1 - i : first + i);
}

void traffic_cancel(struct node *node)
{
	struct operation *operation;

	TAILQ_FOREACH(operation, &node->traffic->pending, entry)
	{
		must(fi_cancel(&node->ep->fid, operation));
	}
}
