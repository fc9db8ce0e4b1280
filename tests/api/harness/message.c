#include "message.h"

#include <sys/param.h>

#define PLAIN_TAG 0x706c61696e

static ssize_t call_send(struct op *op, const void *target)
{
	const struct transfer *transfer = &op->transfer;
	fi_addr_t address = *(const fi_addr_t *)target;
	struct fi_msg msg = { op->iov, NULL, op->iov_count, address, op, transfer->data };
	struct fid_ep *ep = op->node->ep;
	void *buffer = op->iov[0].iov_base;

	switch (transfer->call) {
	case CALL_PLAIN:
		return fi_send(ep, buffer, transfer->size, NULL, address, op);
	case CALL_VECTOR:
		return fi_sendv(ep, op->iov, NULL, op->iov_count, address, op);
	case CALL_DATA:
		return fi_senddata(ep, buffer, transfer->size, NULL, transfer->data, address, op);
	case CALL_INJECT:
		return fi_inject(ep, buffer, transfer->size, address);
	case CALL_INJECT_DATA:
		return fi_injectdata(ep, buffer, transfer->size, transfer->data, address);
	default:
		return fi_sendmsg(ep, &msg, transfer->flags);
	}
}

static struct fi_msg_tagged tagged_message(struct op *op, fi_addr_t address)
{
	return (struct fi_msg_tagged){ .msg_iov = op->iov,
				       .iov_count = op->iov_count,
				       .addr = address,
				       .tag = op->transfer.tag,
				       .ignore = op->transfer.ignore,
				       .context = op,
				       .data = op->transfer.data };
}

static ssize_t call_tagged_send(struct op *op, const void *target)
{
	struct fi_msg_tagged msg = tagged_message(op, *(const fi_addr_t *)target);
	struct fid_ep *ep = op->node->ep;
	void *buffer = op->iov[0].iov_base;
	size_t size = op->transfer.size;

	switch (op->transfer.call) {
	case CALL_PLAIN:
		return fi_tsend(ep, buffer, size, NULL, msg.addr, msg.tag, op);
	case CALL_VECTOR:
		return fi_tsendv(ep, op->iov, NULL, op->iov_count, msg.addr, msg.tag, op);
	case CALL_DATA:
		return fi_tsenddata(ep, buffer, size, NULL, msg.data, msg.addr, msg.tag, op);
	case CALL_INJECT:
		return fi_tinject(ep, buffer, size, msg.addr, msg.tag);
	case CALL_INJECT_DATA:
		return fi_tinjectdata(ep, buffer, size, msg.data, msg.addr, msg.tag);
	default:
		return fi_tsendmsg(ep, &msg, op->transfer.flags);
	}
}

static ssize_t call_receive(struct op *op, const void *target)
{
	struct fi_msg msg = { op->iov, NULL, op->iov_count, *(const fi_addr_t *)target, op, 0 };
	struct fid_ep *ep = op->node->ep;

	switch (op->transfer.call) {
	case CALL_PLAIN:
		return fi_recv(ep, op->iov[0].iov_base, op->transfer.size, NULL, msg.addr, op);
	case CALL_VECTOR:
		return fi_recvv(ep, op->iov, NULL, op->iov_count, msg.addr, op);
	default:
		return fi_recvmsg(ep, &msg, op->transfer.flags);
	}
}

static ssize_t call_tagged_receive(struct op *op, const void *target)
{
	struct fi_msg_tagged msg = tagged_message(op, *(const fi_addr_t *)target);
	struct fid_ep *ep = op->node->ep;

	switch (op->transfer.call) {
	case CALL_PLAIN:
		return fi_trecv(ep, op->iov[0].iov_base, op->transfer.size, NULL, msg.addr, msg.tag,
				msg.ignore, op);
	case CALL_VECTOR:
		return fi_trecvv(ep, op->iov, NULL, op->iov_count, msg.addr, msg.tag, msg.ignore,
				 op);
	default:
		return fi_trecvmsg(ep, &msg, op->transfer.flags);
	}
}

struct op *message_send(struct node *node, fi_addr_t address, const struct transfer *transfer)
{
	struct op *op = op_new(node, transfer, FI_SEND | (transfer->untagged ? FI_MSG : FI_TAGGED));

	return op_post(op, transfer->untagged ? call_send : call_tagged_send, &address);
}

struct op *message_receive(struct node *node, const struct transfer *transfer)
{
	struct op *op = op_new(node, transfer, FI_RECV | (transfer->untagged ? FI_MSG : FI_TAGGED));
	fi_addr_t address = transfer->source ? address_of(node, transfer->source) : FI_ADDR_UNSPEC;

	return op_post(op, transfer->untagged ? call_receive : call_tagged_receive, &address);
}

static void check_envelope(const struct op *send, const struct op *receive)
{
	const struct fi_cq_err_entry *entry = &receive->result.entry;
	bool has_source = !entry->err && (receive->node->info->caps & FI_SOURCE);

	if (!send->transfer.untagged)
		check_equal(entry->tag, send->transfer.tag);
	check_equal(!!(entry->flags & FI_REMOTE_CQ_DATA), op_has_data(send));
	if (op_has_data(send))
		check_equal(entry->data, send->transfer.data);
	if (has_source)
		check_equal(receive->result.source, address_of(receive->node, send->node));
}

void message_check_envelope(const struct op *send, struct op *peek)
{
	check_equal(op_expect(peek, 0, FI_WEFT_OK)->entry.len, send->transfer.size);
	check_envelope(send, peek);
}

void message_check(struct op *send, struct op *receive)
{
	size_t size = MIN(send->transfer.size, receive->transfer.size);
	size_t excess = send->transfer.size - size;
	const struct completion *result =
		op_expect(receive, excess ? FI_ETRUNC : 0, excess ? FI_WEFT_TRUNCATED : FI_WEFT_OK);

	check_equal(result->entry.len, size);
	check_equal(result->entry.olen, excess);
	check_envelope(send, receive);
	if (receive->landed) {
		check(send->transfer.memory ||
		      pattern_matches(receive->landed, size, send->pattern, 0));
		check(is_blank(receive->landed + size, receive->transfer.size - size));
	}
	op_free_buffers(receive);
	if (send->state != OP_IDLE && !send->transfer.silent) {
		op_expect(send, 0, FI_WEFT_OK);
		op_free_buffers(send);
	}
}

void message_exchange(struct node *from, struct node *to, enum arrival arrival,
		      const struct transfer *sending, const struct transfer *receiving)
{
	struct op *receive = arrival == EXPECTED ? message_receive(to, receiving) : NULL;
	uint64_t depth = totals(to).unexpected_depth;
	struct op *send = message_send(from, address_of(from, to), sending);

	if (!receive) {
		for (struct waiting waiting = { 0 }; totals(to).unexpected_depth == depth;)
			keep_waiting(&waiting, "an unexpected message");
		receive = message_receive(to, receiving);
	}
	message_check(send, receive);
}

void message_pass(struct node *from, struct node *to, size_t size)
{
	struct transfer transfer = { .size = size, .tag = PLAIN_TAG };

	message_exchange(from, to, EXPECTED, &transfer, &transfer);
}

void message_pass_all(struct node *from, struct node *to)
{
	for (size_t i = 0; i < PROTOCOLS; i++) {
		struct transfer transfer = { .size = protocol_size(i), .tag = PLAIN_TAG };

		for (enum arrival arrival = 0; arrival < ARRIVALS; arrival++)
			message_exchange(from, to, arrival, &transfer, &transfer);
	}
}
