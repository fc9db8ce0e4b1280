#include "op.h"

#include <stdlib.h>
#include <string.h>

#include "backend.h"
#include "support/gpu.h"

#define BATCH 16

struct loose {
	struct loose *next;
	struct completion completion;
};

static struct op *ops;
static size_t ended;

static struct loose_queue {
	struct loose *first, *last;
	size_t count;
} loose_queues[MAX_NODES];

static bool is_outgoing(const struct op *op)
{
	return op->kind & (FI_SEND | FI_WRITE);
}

/* The pieces differ in size, and the second of four is empty. */
static size_t piece_size(size_t left, size_t index, size_t count)
{
	if (index + 1 == count)
		return left;
	return count == 4 && index == 1 ? 0 : left / 3;
}

static void make_buffers(struct op *op)
{
	const struct transfer *transfer = &op->transfer;
	size_t done = 0;

	op->iov_count = transfer->pieces ? transfer->pieces : 1;
	for (size_t i = 0; i < op->iov_count; i++) {
		size_t size = piece_size(transfer->size - done, i, op->iov_count);
		void *base = transfer->memory ? (char *)transfer->memory + done
					      : (void *)guarded_new(size);

		if (is_outgoing(op) && !transfer->memory)
			pattern_fill(base, size, op->pattern, done);
		op->iov[i] = (struct iovec){ base, size };
		done += size;
	}
}

static void blank_buffers(struct op *op)
{
	for (size_t i = 0; i < op->iov_count && !op->transfer.memory; i++)
		memset(op->iov[i].iov_base, BLANK, op->iov[i].iov_len);
}

void op_free_buffers(struct op *op)
{
	for (size_t i = 0; i < op->iov_count && !op->transfer.memory; i++) {
		if (op->state != OP_PENDING && !is_blank(op->iov[i].iov_base, op->iov[i].iov_len))
			fail("a buffer was written to after its operation had ended");
		guarded_free(op->iov[i].iov_base, op->iov[i].iov_len);
	}
	op->iov_count = 0;
	free(op->landed);
	op->landed = NULL;
}

struct op *op_loose(void)
{
	struct op *op = allocate(sizeof(*op));

	op->state = OP_LOOSE;
	op->next = ops;
	ops = op;
	return op;
}

struct op *op_new(struct node *node, const struct transfer *transfer, uint64_t kind)
{
	struct op *op = transfer->context ? transfer->context : op_loose();
	enum call *call = &op->transfer.call;

	op_free_buffers(op);
	op->node = node;
	op->transfer = *transfer;
	op->kind = kind;
	op->state = OP_IDLE;
	op->pattern = pattern_new();
	if (*call == CALL_AUTO)
		*call = transfer->flags || transfer->pieces ? CALL_MSG : CALL_PLAIN;
	make_buffers(op);
	return op;
}

bool op_has_data(const struct op *op)
{
	return op->transfer.call == CALL_DATA || op->transfer.call == CALL_INJECT_DATA ||
	       (op->transfer.flags & FI_REMOTE_CQ_DATA);
}

struct op *op_post(struct op *op, ssize_t (*call)(struct op *op, const void *target),
		   const void *target)
{
	const struct transfer *transfer = &op->transfer;
	bool injected = transfer->call == CALL_INJECT || transfer->call == CALL_INJECT_DATA;
	uint64_t flags = transfer->call == CALL_MSG ? transfer->flags : op->node->options.tx_flags;
	struct waiting waiting = { 0 };
	ssize_t result;

	while ((result = call(op, target)) == -FI_EAGAIN && transfer->refusal != FI_EAGAIN)
		keep_waiting(&waiting, "room in the queue");
	check_equal(result, -transfer->refusal);
	if (result || injected || (is_outgoing(op) && (flags & FI_INJECT)))
		blank_buffers(op);
	if (!result && !injected)
		op->state = OP_PENDING;
	return op;
}

void op_abandon(struct op *op)
{
	blank_buffers(op);
	op->state = OP_IDLE;
}

static void op_end(struct op *op, const struct completion *completion)
{
	if (op->state != OP_PENDING)
		fail("an entry (flags %#lx, error %d) for an operation that is not pending",
		     completion->entry.flags, completion->entry.err);
	if (op->transfer.silent && !completion->entry.err)
		fail("an entry (flags %#lx) that was not asked for", completion->entry.flags);
	op->state = OP_ENDED;
	op->rank = ended++;
	op->result = *completion;
	if (!is_outgoing(op) && !op->transfer.memory) {
		uint8_t *place = op->landed = allocate(op->transfer.size);

		for (size_t i = 0; i < op->iov_count; i++)
			place = mempcpy(place, op->iov[i].iov_base, op->iov[i].iov_len);
	}
	blank_buffers(op);
}

static void dispatch(const struct node *node, const struct completion *completion)
{
	struct loose_queue *queue = &loose_queues[node->index];
	struct op *op = completion->entry.op_context;
	struct loose *loose;

	if (op && op->state != OP_LOOSE) {
		check(op->node->cq == node->cq);
		op_end(op, completion);
		return;
	}
	loose = allocate(sizeof(*loose));
	loose->completion = *completion;
	loose->completion.entry.buf = standin_backing(completion->entry.buf);
	*(queue->count++ ? &queue->last->next : &queue->first) = loose;
	queue->last = loose;
}

static bool poll_node(const struct node *node)
{
	struct fi_cq_tagged_entry entries[BATCH];
	fi_addr_t sources[BATCH];
	ssize_t count = fi_cq_readfrom(node->cq, entries, BATCH, sources);
	struct completion completion;

	if (count == -FI_EAGAIN)
		return false;
	memset(&completion, 0, sizeof(completion));
	if (count == -FI_EAVAIL) {
		completion.source = FI_ADDR_NOTAVAIL;
		completion.entry.err_data = completion.detail;
		completion.entry.err_data_size = sizeof(completion.detail);
		check_equal(fi_cq_readerr(node->cq, &completion.entry, 0), 1);
		check(completion.entry.err > 0);
		completion.entry.err_data = NULL;
		dispatch(node, &completion);
		return true;
	}
	check(count > 0 && count <= BATCH);
	for (ssize_t i = 0; i < count; i++) {
		memcpy(&completion.entry, &entries[i], sizeof(entries[i]));
		completion.source = sources[i];
		dispatch(node, &completion);
	}
	return true;
}

bool progress(void)
{
	bool any = false;

	for (size_t i = 0; i < node_count; i++) {
		if (nodes[i]->cq && nodes[i]->name_size && !nodes[i]->options.unpolled)
			any |= poll_node(nodes[i]);
	}
	return any;
}

void keep_waiting(struct waiting *waiting, const char *what)
{
	if (!waiting->deadline)
		waiting->deadline = backend_now() + WAIT_LIMIT;
	else if (backend_now() > waiting->deadline)
		fail("waited in vain for: %s", what);
	if (progress())
		waiting->rounds = 0;
	else
		backend_idle(++waiting->rounds);
}

void settle(void)
{
	for (int round = 0; round < 10; round++) {
		while (progress())
			continue;
		backend_pause(MILLISECOND);
	}
}

const struct completion *op_outcome(struct op *op)
{
	struct waiting waiting = { 0 };

	check(op->state != OP_IDLE);
	while (is_pending(op))
		keep_waiting(&waiting, is_outgoing(op) ? "an outgoing op" : "an incoming op");
	op->state = OP_EXAMINED;
	return &op->result;
}

const struct completion *op_expect(struct op *op, int error, enum fi_weft_cause cause)
{
	const struct completion *result = op_outcome(op);

	if (result->entry.err != error)
		fail("the operation ended with \"%s\" (%s), not with \"%s\"",
		     fi_strerror(result->entry.err), result->detail, fi_strerror(error));
	check_equal(FI_WEFT_CAUSE(result->entry.prov_errno), cause);
	check_equal(result->entry.flags & ~FI_REMOTE_CQ_DATA, op->kind);
	return result;
}

size_t loose_count(const struct node *node)
{
	return loose_queues[node->index].count;
}

struct completion loose_take(const struct node *node)
{
	struct loose_queue *queue = &loose_queues[node->index];
	struct waiting waiting = { 0 };
	struct completion completion;
	struct loose *loose;

	while (!queue->count)
		keep_waiting(&waiting, "an entry");
	loose = queue->first;
	completion = loose->completion;
	queue->first = loose->next;
	queue->count--;
	free(loose);
	return completion;
}

static bool is_idle(void)
{
	for (size_t i = 0; i < node_count; i++) {
		if (!nodes[i]->ep || !nodes[i]->name_size)
			continue;
		if (nodes[i]->options.unpolled)
			fi_cq_read(nodes[i]->cq, NULL, 0);
		if (totals(nodes[i]).pending_ops || totals(nodes[i]).wire_ids)
			return false;
	}
	return true;
}

void ops_check(void)
{
	bool transmitting = false;

	for (struct op *op = ops; op; op = op->next)
		transmitting |= is_pending(op) && !(op->kind & FI_RECV) && !op->transfer.silent;
	await(transmitting || is_idle());
	while (progress())
		continue;
	for (struct op *op = ops; op; op = op->next) {
		if (op->state == OP_ENDED && op->result.entry.err)
			fail("an operation failed unnoticed: %s", op->result.detail);
	}
	for (size_t i = 0; i < node_count; i++) {
		const struct loose *loose = loose_queues[i].first;

		if (loose)
			fail("a stray entry, with flags %#lx and error %d: %s",
			     loose->completion.entry.flags, loose->completion.entry.err,
			     loose->completion.detail);
	}
}

void ops_free(void)
{
	while (ops) {
		struct op *op = ops;

		ops = op->next;
		op_free_buffers(op);
		free(op);
	}
}
