/* The calls that post sends, reads, writes and receives, and the shared receive context (srx). */
#include "core/objects.h"
#include "gpu/standin.h"

static struct sim_work *make_work(const struct sim_domain *domain, uint64_t flags,
				  const void *buffer, size_t length, void *descriptor,
				  void *context)
{
	struct sim_work *work = allocate(sizeof(*work));
	/* With no descriptor, verbs sends inline. */
	bool is_inline = flags & FI_SEND && !descriptor && length <= SIM_VERBS_INLINE_SIZE;

	work->context = context;
	work->flags = flags;
	work->buffer = (void *)buffer;
	work->length = length;
	work->is_copied = is_inline && sim_fabric_is_verbs(domain->fabric);
	if (!is_inline)
		work->region = sim_region_check(domain, descriptor, buffer, length,
						flags & (FI_SEND | FI_RECV | FI_READ | FI_WRITE));
	/* Only a card reaches a GPU's memory. */
	if (work->region)
		work->buffer = standin_backing(buffer);
	return work;
}

static struct sim_end *use(struct fid_ep *fid, bool sending)
{
	struct sim_end *end = (struct sim_end *)fid;

	require(end->state != SIM_CLOSED, "posts to the closed endpoint of connection %u",
		end->connection->number);
	require(sending ? end->may_send : end->enabled, "posts too early on connection %u",
		end->connection->number);
	return end;
}

static bool pushes_back(const struct sim_end *end)
{
	if (!sim_end_is_verbs(end))
		return false;
	if (end->transmits->count >= end->transmits->limit)
		return true;
	if (sim_is_old() && end->cq->committed >= end->cq->entries.limit)
		return true;
	return random_permille(sim_core.quirks / 4);
}

static ssize_t transmit(struct sim_end *end, struct sim_work *work, struct sim_message *message)
{
	end->cq->committed++;
	sim_works_add(end->transmits, work);
	if (end->state == SIM_BROKEN) {
		sim_message_free(message);
		sim_end_flush(end, 0);
		return 0;
	}
	message->work = work;
	if (!sim_end_is_verbs(end) && message->kind == SIM_DATA) {
		/* A socket that is not backed up takes the bytes at once. */
		if (end->unfinished ||
		    end->wire.written - end->wire.delivered > SIM_SOCKET_BUFFER ||
		    random_permille(sim_core.quirks)) {
			end->unfinished++;
		} else {
			message->work = NULL;
			sim_end_complete(end, sim_works_take(end->transmits, work));
		}
	}
	sim_channel_push(&end->wire, message);
	return 0;
}

static void require_no_read_ahead(const struct sim_end *end)
{
	const struct sim_work *work;

	if (!sim_core.is_siw || !sim_end_is_verbs(end))
		return;
	TAILQ_FOREACH (work, &end->transmits->list, entry)
		require(!(work->flags & FI_READ),
			"posts behind a read, which Soft-iWARP may complete out of order");
}

static ssize_t end_send(struct fid_ep *fid, const void *buffer, size_t length, void *descriptor,
			fi_addr_t destination, void *context)
{
	struct sim_end *end = use(fid, true);

	require_no_read_ahead(end);
	if (pushes_back(end))
		return -FI_EAGAIN;
	return transmit(
		end, make_work(end->domain, FI_MSG | FI_SEND, buffer, length, descriptor, context),
		sim_message_make(SIM_DATA, buffer, length));
}

static ssize_t end_inject(struct fid_ep *fid, const void *buffer, size_t length,
			  fi_addr_t destination)
{
	struct sim_end *end = use(fid, true);

	require(!sim_end_is_verbs(end), "injects on verbs, where a failure would be silent");
	require(length <= SIM_TCP_INJECT_SIZE, "injects %zu bytes", length);
	if (end->state != SIM_BROKEN)
		sim_channel_push(&end->wire, sim_message_make(SIM_DATA, buffer, length));
	return 0;
}

static ssize_t end_readmsg(struct fid_ep *fid, const struct fi_msg_rma *read, uint64_t flags)
{
	struct sim_end *end = use(fid, true);
	const size_t most = sim_end_is_verbs(end) ? 1 : SIM_READ_PIECES;
	const struct iovec *into = read->msg_iov;
	struct sim_message *message;
	struct sim_work *work;
	size_t length = 0;

	require(read->iov_count - 1 < most && read->rma_iov_count - 1 < most,
		"reads %zu pieces into %zu", read->rma_iov_count, read->iov_count);
	require_no_read_ahead(end);
	if (pushes_back(end))
		return -FI_EAGAIN;
	message = sim_message_make(SIM_READ, NULL, 0);
	for (size_t i = 0; i < read->rma_iov_count; i++) {
		const struct fi_rma_iov *from = &read->rma_iov[i];

		message->ranges[i] = (struct sim_range){ from->key, from->addr, from->len, NULL };
		length += from->len;
	}
	work = make_work(end->domain, FI_RMA | FI_READ, into->iov_base, into->iov_len,
			 read->desc ? read->desc[0] : NULL, read->context);
	if (read->iov_count > 1)
		work->trailer = into[1];
	require(work->length + work->trailer.iov_len == length, "reads into another length");
	return transmit(end, work, message);
}

static ssize_t end_read(struct fid_ep *fid, void *buffer, size_t length, void *descriptor,
			fi_addr_t source, uint64_t address, uint64_t key, void *context)
{
	struct iovec into = { buffer, length };
	struct fi_rma_iov from = { address, length, key };
	struct fi_msg_rma read = { &into, &descriptor, 1, source, &from, 1, context, 0 };

	return end_readmsg(fid, &read, 0);
}

static ssize_t end_write(struct fid_ep *fid, const void *buffer, size_t length, void *descriptor,
			 fi_addr_t destination, uint64_t address, uint64_t key, void *context)
{
	struct sim_end *end = use(fid, true);
	struct sim_message *message;

	require(sim_end_is_verbs(end), "writes over tcp, where a completion shows nothing");
	if (pushes_back(end))
		return -FI_EAGAIN;
	message = sim_message_make(SIM_WRITE, buffer, length);
	message->ranges[0] = (struct sim_range){ key, address, length, NULL };
	return transmit(
		end, make_work(end->domain, FI_RMA | FI_WRITE, buffer, length, descriptor, context),
		message);
}

static ssize_t end_recv(struct fid_ep *fid, void *buffer, size_t length, void *descriptor,
			fi_addr_t source, void *context)
{
	struct sim_end *end = use(fid, false);

	require(!end->srx, "posts a receive to an endpoint that shares them");
	if (end->receives->count >= end->receives->limit ||
	    (end->state == SIM_BROKEN && !sim_end_is_verbs(end) && !sim_is_old()))
		return -FI_EAGAIN;
	sim_works_add(end->receives, make_work(end->domain, FI_MSG | FI_RECV, buffer, length,
					       descriptor, context));
	if (end->state == SIM_BROKEN && sim_end_is_verbs(end))
		sim_end_flush(end, 0);
	sim_input_kick(end);
	return 0;
}

struct fi_ops_msg sim_end_msg_ops = {
	.size = sizeof(sim_end_msg_ops),
	.recv = end_recv,
	.send = end_send,
	.inject = end_inject,
};

struct fi_ops_rma sim_end_rma_ops = {
	.size = sizeof(sim_end_rma_ops),
	.read = end_read,
	.readmsg = end_readmsg,
	.write = end_write,
};

static ssize_t srx_recv(struct fid_ep *fid, void *buffer, size_t length, void *descriptor,
			fi_addr_t source, void *context)
{
	struct sim_srx *srx = (struct sim_srx *)fid;

	sim_object_check(&fid->fid);
	if (srx->receives.count >= srx->receives.limit)
		return sim_fabric_is_verbs(srx->domain->fabric) && !sim_is_old() ? FI_EAGAIN
										 : -FI_EAGAIN;
	sim_works_add(&srx->receives, make_work(srx->domain, FI_MSG | FI_RECV, buffer, length,
						descriptor, context));
	while (srx->receives.count && !TAILQ_EMPTY(&srx->starved))
		sim_input_kick(TAILQ_FIRST(&srx->starved));
	return 0;
}

static int srx_close(struct fid *fid)
{
	struct sim_srx *srx = (struct sim_srx *)fid;

	sim_object_close(fid, srx->users);
	sim_works_drop(&srx->receives);
	srx->domain->fabric->process->locked -= srx->locked;
	srx->domain->users--;
	return 0;
}

static int srx_bind(struct fid *fid, struct fid *object, uint64_t flags)
{
	sim_object_check(fid);
	return sim_fabric_is_verbs(((struct sim_srx *)fid)->domain->fabric) ? -FI_ENOSYS : 0;
}

int sim_srx_open(struct fid_domain *fid, struct fi_rx_attr *attr, struct fid_ep **result,
		 void *context)
{
	static struct fi_ops fid_ops = {
		.size = sizeof(fid_ops),
		.close = srx_close,
		.bind = srx_bind,
	};
	static struct fi_ops_msg ops = { .size = sizeof(ops), .recv = srx_recv };
	const struct sim_fabric *fabric = ((struct sim_domain *)fid)->fabric;
	struct sim_srx *srx;
	size_t locked;

	sim_object_check(&fid->fid);
	if (sim_fabric_is_verbs(fabric) && (!attr->size || attr->size > (size_t)sim_core.srx_limit))
		return -FI_EINVAL;
	if (sim_fabric_is_verbs(fabric) && sim_core.is_out_of_srxs)
		return -FI_ENOMEM;
	locked = sim_queue_lock(fabric, attr->size, SIM_SRX_ENTRY_BYTES);
	if (locked == SIZE_MAX)
		return -FI_ENOMEM;
	srx = sim_object_open(sizeof(*srx), FI_CLASS_SRX_CTX, &fid_ops, context);
	if (!srx) {
		sim_current->locked -= locked;
		return -FI_ENOMEM;
	}
	srx->locked = locked;
	srx->fid.msg = &ops;
	srx->domain = (struct sim_domain *)fid;
	srx->domain->users++;
	sim_works_init(&srx->receives, attr->size);
	TAILQ_INIT(&srx->starved);
	*result = &srx->fid;
	return 0;
}
