#include "remote.h"

#include <stdlib.h>

#include "support/relocation.h"

struct atomic_target {
	const struct region *region;
	const struct atomic *atomic;
};

static struct region *regions;

struct region *region_open(struct node *node, size_t size, uint64_t access)
{
	struct region *region = allocate(sizeof(*region));
	int mode = node->info->domain_attr->mr_mode;
	/* Open MPI's keys are pointers, so all 64 bits count. */
	uint64_t key = (uint64_t)pattern_new() << 40 | 5;

	*region = (struct region){
		.node = node, .bytes = guarded_new(size), .size = size, .next = regions
	};
	regions = region;
	must(fi_mr_reg(node->domain, region->bytes, size, access, 0, key, 0, &region->mr, NULL));
	keep(&region->mr->fid);
	region->key = fi_mr_key(region->mr);
	if (mode & (WEFT_MR_BASIC | FI_MR_VIRT_ADDR))
		region->origin = (uintptr_t)relocated(region->bytes);
	if (!(mode & (WEFT_MR_BASIC | FI_MR_PROV_KEY)))
		check_equal(region->key, key);
	return region;
}

unsigned region_fill(const struct region *region)
{
	unsigned pattern = pattern_new();

	pattern_fill(region->bytes, region->size, pattern, 0);
	return pattern;
}

void regions_free(void)
{
	while (regions) {
		struct region *region = regions;

		regions = region->next;
		guarded_free(region->bytes, region->size);
		free(region);
	}
}

/* Cuts count things into parts, at other places than the local buffers are cut. */
static size_t part_start(size_t count, size_t index, size_t parts)
{
	return count * index / parts;
}

static struct fi_msg_rma rma_message(struct op *op, const struct region *region,
				     struct fi_rma_iov *ranges)
{
	const struct transfer *transfer = &op->transfer;
	size_t count = transfer->ranges ? transfer->ranges : 1;

	for (size_t i = 0; i < count; i++) {
		size_t start = part_start(transfer->size, i, count);

		ranges[i] = (struct fi_rma_iov){ region->origin + transfer->offset + start,
						 part_start(transfer->size, i + 1, count) - start,
						 region->key };
	}
	return (struct fi_msg_rma){ .msg_iov = op->iov,
				    .iov_count = op->iov_count,
				    .addr = address_of(op->node, region->node),
				    .rma_iov = ranges,
				    .rma_iov_count = count,
				    .context = op,
				    .data = transfer->data };
}

static ssize_t call_write(struct op *op, const void *region)
{
	struct fi_rma_iov ranges[MAX_PIECES] = { 0 };
	struct fi_msg_rma msg = rma_message(op, region, ranges);
	uint64_t place = ranges[0].addr, key = ranges[0].key;
	struct fid_ep *ep = op->node->ep;
	void *buffer = op->iov[0].iov_base;
	size_t size = op->transfer.size;

	switch (op->transfer.call) {
	case CALL_PLAIN:
		return fi_write(ep, buffer, size, NULL, msg.addr, place, key, op);
	case CALL_VECTOR:
		return fi_writev(ep, op->iov, NULL, op->iov_count, msg.addr, place, key, op);
	case CALL_DATA:
		return fi_writedata(ep, buffer, size, NULL, msg.data, msg.addr, place, key, op);
	case CALL_INJECT:
		return fi_inject_write(ep, buffer, size, msg.addr, place, key);
	case CALL_INJECT_DATA:
		return fi_inject_writedata(ep, buffer, size, msg.data, msg.addr, place, key);
	default:
		return fi_writemsg(ep, &msg, op->transfer.flags);
	}
}

static ssize_t call_read(struct op *op, const void *region)
{
	struct fi_rma_iov ranges[MAX_PIECES] = { 0 };
	struct fi_msg_rma msg = rma_message(op, region, ranges);
	uint64_t place = ranges[0].addr, key = ranges[0].key;
	struct fid_ep *ep = op->node->ep;

	switch (op->transfer.call) {
	case CALL_PLAIN:
		return fi_read(ep, op->iov[0].iov_base, op->transfer.size, NULL, msg.addr, place,
			       key, op);
	case CALL_VECTOR:
		return fi_readv(ep, op->iov, NULL, op->iov_count, msg.addr, place, key, op);
	default:
		return fi_readmsg(ep, &msg, op->transfer.flags);
	}
}

struct op *remote_write(struct node *node, const struct region *region,
			const struct transfer *transfer)
{
	return op_post(op_new(node, transfer, FI_RMA | FI_WRITE), call_write, region);
}

struct op *remote_read(struct node *node, const struct region *region,
		       const struct transfer *transfer)
{
	return op_post(op_new(node, transfer, FI_RMA | FI_READ), call_read, region);
}

bool is_written(const struct op *write, const struct region *region)
{
	return pattern_matches(region->bytes + write->transfer.offset, write->transfer.size,
			       write->pattern, 0);
}

void remote_check_read(struct op *read, unsigned pattern)
{
	op_expect(read, 0, FI_WEFT_OK);
	check(pattern_matches(read->landed, read->transfer.size, pattern, read->transfer.offset));
	op_free_buffers(read);
}

static void cut_elements(const struct atomic *atomic, void *memory, size_t parts,
			 struct fi_ioc *ioc)
{
	for (size_t i = 0; i < parts; i++) {
		size_t start = part_start(atomic->count, i, parts);

		ioc[i].addr = memory ? (char *)memory + start * atomic->element : NULL;
		ioc[i].count = part_start(atomic->count, i + 1, parts) - start;
	}
}

static ssize_t call_atomic_simply(struct op *op, const struct atomic *atomic,
				  const struct fi_msg_atomic *msg)
{
	uint64_t place = msg->rma_iov->addr, key = msg->rma_iov->key;
	struct fid_ep *ep = op->node->ep;

	if (op->transfer.call == CALL_INJECT)
		return fi_inject_atomic(ep, atomic->operand, atomic->count, msg->addr, place, key,
					msg->datatype, msg->op);
	if (atomic->compare)
		return fi_compare_atomic(ep, atomic->operand, atomic->count, NULL, atomic->compare,
					 NULL, atomic->result, NULL, msg->addr, place, key,
					 msg->datatype, msg->op, op);
	if (atomic->result)
		return fi_fetch_atomic(ep, atomic->operand, atomic->count, NULL, atomic->result,
				       NULL, msg->addr, place, key, msg->datatype, msg->op, op);
	return fi_atomic(ep, atomic->operand, atomic->count, NULL, msg->addr, place, key,
			 msg->datatype, msg->op, op);
}

static ssize_t call_atomic_with_vectors(struct op *op, const struct atomic *atomic,
					const struct fi_msg_atomic *msg)
{
	uint64_t place = msg->rma_iov->addr, key = msg->rma_iov->key, flags = op->transfer.flags;
	struct fi_ioc compare[MAX_PIECES], result[MAX_PIECES];
	size_t compares = (msg->iov_count + 1) / 2, results = msg->iov_count > 1 ? 3 : 1;
	bool whole = op->transfer.call == CALL_MSG;
	struct fid_ep *ep = op->node->ep;

	cut_elements(atomic, atomic->compare, compares, compare);
	cut_elements(atomic, atomic->result, results, result);
	if (atomic->compare)
		return whole ? fi_compare_atomicmsg(ep, msg, compare, NULL, compares, result, NULL,
						    results, flags)
			     : fi_compare_atomicv(ep, msg->msg_iov, NULL, msg->iov_count, compare,
						  NULL, compares, result, NULL, results, msg->addr,
						  place, key, msg->datatype, msg->op, op);
	if (atomic->result)
		return whole ? fi_fetch_atomicmsg(ep, msg, result, NULL, results, flags)
			     : fi_fetch_atomicv(ep, msg->msg_iov, NULL, msg->iov_count, result,
						NULL, results, msg->addr, place, key, msg->datatype,
						msg->op, op);
	return whole ? fi_atomicmsg(ep, msg, flags)
		     : fi_atomicv(ep, msg->msg_iov, NULL, msg->iov_count, msg->addr, place, key,
				  msg->datatype, msg->op, op);
}

static ssize_t call_atomic(struct op *op, const void *argument)
{
	const struct atomic_target *target = argument;
	const struct atomic *atomic = target->atomic;
	const struct transfer *transfer = &op->transfer;
	struct fi_rma_ioc ranges[MAX_PIECES] = { 0 };
	struct fi_ioc operand[MAX_PIECES];
	struct fi_msg_atomic msg = { .msg_iov = operand,
				     .iov_count = op->iov_count,
				     .addr = address_of(op->node, target->region->node),
				     .rma_iov = ranges,
				     .rma_iov_count = transfer->ranges ? transfer->ranges : 1,
				     .datatype = atomic->datatype,
				     .op = atomic->op,
				     .context = op,
				     .data = transfer->data };

	cut_elements(atomic, atomic->operand, msg.iov_count, operand);
	for (size_t i = 0; i < msg.rma_iov_count; i++) {
		size_t start = part_start(atomic->count, i, msg.rma_iov_count);

		ranges[i].addr =
			target->region->origin + transfer->offset + start * atomic->element;
		ranges[i].count = part_start(atomic->count, i + 1, msg.rma_iov_count) - start;
		ranges[i].key = target->region->key;
	}
	if (transfer->call == CALL_PLAIN || transfer->call == CALL_INJECT)
		return call_atomic_simply(op, atomic, &msg);
	return call_atomic_with_vectors(op, atomic, &msg);
}

struct op *remote_atomic(struct node *node, const struct region *region,
			 const struct atomic *atomic)
{
	struct op *op =
		op_new(node, &atomic->transfer, FI_ATOMIC | (atomic->result ? FI_READ : FI_WRITE));

	return op_post(op, call_atomic, &(struct atomic_target){ region, atomic });
}
