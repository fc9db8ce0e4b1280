#include "api/ops_atomic.h"

#include "api/fid_ep.h"
#include "send/transmit.h"

struct weft_elements {
	const struct fi_ioc *ioc;
	size_t count;
	void **desc; /* memory descriptors, of results only: operands are copied in the call */
};

/* The arguments of any atomic call, in one form. */
struct weft_atomic_call {
	enum weft_atomic_form form;
	struct fi_msg_atomic msg;
	struct weft_elements compares, results;
	uint64_t flags;
};

/*
 * Turns a vector of elements into one of bytes, and sets *size. Null addresses are allowed unless
 * used is set. Returns 0 or a negative error.
 */
static int weft_atomic_measure(struct weft_elements elements, size_t element, bool used,
			       struct iovec *iov, size_t *size)
{
	*size = 0;
	if (elements.count > WEFT_IOV_LIMIT || (elements.count && !elements.ioc))
		return -FI_EINVAL;
	for (size_t i = 0; i < elements.count; i++) {
		if (elements.ioc[i].count > WEFT_ATOMIC_SIZE)
			return -FI_EMSGSIZE;
		if (used && !elements.ioc[i].addr && elements.ioc[i].count)
			return -FI_EINVAL;
		iov[i] = (struct iovec){ elements.ioc[i].addr, elements.ioc[i].count * element };
		*size += iov[i].iov_len;
	}
	return *size > WEFT_ATOMIC_SIZE ? -FI_EMSGSIZE : 0;
}

static int weft_atomic_gather(const struct weft_atomic_call *call, size_t element,
			      struct weft_atomic *atomic, struct iovec *results)
{
	const struct weft_elements operands = { call->msg.msg_iov, call->msg.iov_count, NULL };
	bool reads = call->msg.op == FI_ATOMIC_READ;
	size_t compared, fetched;
	int ret = weft_atomic_measure(call->results, element, true, results, &fetched);

	if (!ret)
		ret = weft_atomic_measure(call->compares, element, true, atomic->compares,
					  &compared);
	if (!ret && (!reads || operands.ioc))
		ret = weft_atomic_measure(operands, element, !reads, atomic->operands,
					  &atomic->size);
	if (ret)
		return ret;
	if (reads && !atomic->size)
		atomic->size = fetched;
	if ((call->form != WEFT_ATOMIC_PLAIN && fetched < atomic->size) ||
	    (call->form == WEFT_ATOMIC_COMPARE && compared < atomic->size))
		return -FI_EINVAL;
	return 0;
}

/*
 * Turns the call's remote vector into ranges of size bytes in all. False if it is invalid or short.
 */
static bool weft_atomic_aim(const struct fi_msg_atomic *msg, size_t element, size_t size,
			    struct weft_targets *targets)
{
	targets->count = msg->rma_iov_count;
	if (targets->count > WEFT_IOV_LIMIT || (targets->count && !msg->rma_iov))
		return false;
	for (size_t i = 0; i < targets->count; i++) {
		const struct fi_rma_ioc *ioc = &msg->rma_iov[i];

		targets->ranges[i] = (struct weft_range){
			ioc->addr, weft_min(ioc->count, WEFT_ATOMIC_SIZE) * element, ioc->key
		};
	}
	return weft_targets_fit(targets, size);
}

static ssize_t weft_atomic_post(struct fid_ep *ep, const struct weft_atomic_call *call)
{
	const struct fi_msg_atomic *msg = &call->msg;
	struct weft_endpoint *endpoint = &weft_ep(ep)->endpoint;
	struct weft_worker *worker = endpoint->worker;
	struct weft_atomic atomic = { .form = call->form,
				      .datatype = msg->datatype,
				      .op = msg->op };
	size_t element = weft_arithmetic_size(call->form, msg->datatype, msg->op);
	struct iovec results[WEFT_IOV_LIMIT];
	struct weft_targets targets;
	struct weft_tx_request request = {
		.iov = results,
		.desc = call->results.desc,
		.count = call->results.count,
		.addr = msg->addr,
		.context = msg->context,
		.flags = call->flags,
		.envelope = { .data = msg->data,
			      .flags = call->flags & FI_REMOTE_CQ_DATA ? WEFT_FRAME_CQ_DATA : 0 },
	};
	int ret = element ? weft_atomic_gather(call, element, &atomic, results) : -FI_EOPNOTSUPP;

	if (ret)
		return ret;
	if (!weft_atomic_aim(msg, element, atomic.size, &targets))
		return -FI_EINVAL;
	request.size = call->form == WEFT_ATOMIC_PLAIN ? 0 : atomic.size;
	weft_worker_enter(worker);
	ret = weft_transmit_atomic(endpoint, &request, &atomic, &targets);
	weft_worker_leave(worker);
	return ret;
}

static ssize_t weft_atomic_post_msg(struct fid_ep *ep, const struct fi_msg_atomic *msg,
				    struct weft_atomic_call call)
{
	if (!msg)
		return -FI_EINVAL;
	if (call.flags & FI_TAGGED || !weft_ep_admits_transmit(ep, &call.flags))
		return -FI_EBADFLAGS;
	call.msg = *msg;
	return weft_atomic_post(ep, &call);
}

/* For the calls that name one remote address: its range is as long as the local data. */
static ssize_t weft_atomic_post_at(struct fid_ep *ep, struct weft_atomic_call call,
				   uint64_t address, uint64_t key)
{
	const struct fi_rma_ioc range = { address, SIZE_MAX, key };

	call.msg.rma_iov = &range;
	call.msg.rma_iov_count = 1;
	return weft_atomic_post(ep, &call);
}

static struct weft_atomic_call weft_atomic_call(struct fid_ep *ep, const struct fi_ioc *ioc,
						size_t count, fi_addr_t addr,
						enum fi_datatype datatype, enum fi_op op,
						void *context)
{
	return (struct weft_atomic_call){ .msg = { .msg_iov = ioc,
						   .iov_count = count,
						   .addr = addr,
						   .datatype = datatype,
						   .op = op,
						   .context = context },
					  .flags = weft_ep_tx_flags(ep) };
}

static ssize_t weft_atomic_writev(struct fid_ep *ep, const struct fi_ioc *ioc, void **desc,
				  size_t count, fi_addr_t addr, uint64_t address, uint64_t key,
				  enum fi_datatype datatype, enum fi_op op, void *context)
{
	return weft_atomic_post_at(
		ep, weft_atomic_call(ep, ioc, count, addr, datatype, op, context), address, key);
}

static ssize_t weft_atomic_write(struct fid_ep *ep, const void *buf, size_t count, void *desc,
				 fi_addr_t addr, uint64_t address, uint64_t key,
				 enum fi_datatype datatype, enum fi_op op, void *context)
{
	return weft_atomic_writev(ep, &(struct fi_ioc){ (void *)buf, count }, NULL, 1, addr,
				  address, key, datatype, op, context);
}

static ssize_t weft_atomic_writemsg(struct fid_ep *ep, const struct fi_msg_atomic *msg,
				    uint64_t flags)
{
	return weft_atomic_post_msg(ep, msg, (struct weft_atomic_call){ .flags = flags });
}

static ssize_t weft_atomic_inject(struct fid_ep *ep, const void *buf, size_t count, fi_addr_t addr,
				  uint64_t address, uint64_t key, enum fi_datatype datatype,
				  enum fi_op op)
{
	const struct fi_ioc ioc = { (void *)buf, count };
	struct weft_atomic_call call = weft_atomic_call(ep, &ioc, 1, addr, datatype, op, NULL);

	call.flags = weft_ep_inject_flags(ep);
	return weft_atomic_post_at(ep, call, address, key);
}

static ssize_t weft_atomic_fetchv(struct fid_ep *ep, const struct fi_ioc *ioc, void **desc,
				  size_t count, struct fi_ioc *results, void **result_desc,
				  size_t result_count, fi_addr_t addr, uint64_t address,
				  uint64_t key, enum fi_datatype datatype, enum fi_op op,
				  void *context)
{
	struct weft_atomic_call call =
		weft_atomic_call(ep, ioc, count, addr, datatype, op, context);

	call.form = WEFT_ATOMIC_FETCH;
	call.results = (struct weft_elements){ results, result_count,
					       weft_ep_descriptors(ep, result_desc) };
	return weft_atomic_post_at(ep, call, address, key);
}

static ssize_t weft_atomic_fetch(struct fid_ep *ep, const void *buf, size_t count, void *desc,
				 void *result, void *result_desc, fi_addr_t addr, uint64_t address,
				 uint64_t key, enum fi_datatype datatype, enum fi_op op,
				 void *context)
{
	return weft_atomic_fetchv(ep, &(struct fi_ioc){ (void *)buf, count }, NULL, 1,
				  &(struct fi_ioc){ result, count }, &result_desc, 1, addr, address,
				  key, datatype, op, context);
}

static ssize_t weft_atomic_fetchmsg(struct fid_ep *ep, const struct fi_msg_atomic *msg,
				    struct fi_ioc *results, void **result_desc, size_t result_count,
				    uint64_t flags)
{
	return weft_atomic_post_msg(
		ep, msg,
		(struct weft_atomic_call){
			.form = WEFT_ATOMIC_FETCH,
			.results = { results, result_count, weft_ep_descriptors(ep, result_desc) },
			.flags = flags });
}

static ssize_t weft_atomic_comparev(struct fid_ep *ep, const struct fi_ioc *ioc, void **desc,
				    size_t count, const struct fi_ioc *compares,
				    void **compare_desc, size_t compare_count,
				    struct fi_ioc *results, void **result_desc, size_t result_count,
				    fi_addr_t addr, uint64_t address, uint64_t key,
				    enum fi_datatype datatype, enum fi_op op, void *context)
{
	struct weft_atomic_call call =
		weft_atomic_call(ep, ioc, count, addr, datatype, op, context);

	call.form = WEFT_ATOMIC_COMPARE;
	call.compares = (struct weft_elements){ compares, compare_count, NULL };
	call.results = (struct weft_elements){ results, result_count,
					       weft_ep_descriptors(ep, result_desc) };
	return weft_atomic_post_at(ep, call, address, key);
}

static ssize_t weft_atomic_compare(struct fid_ep *ep, const void *buf, size_t count, void *desc,
				   const void *compare, void *compare_desc, void *result,
				   void *result_desc, fi_addr_t addr, uint64_t address,
				   uint64_t key, enum fi_datatype datatype, enum fi_op op,
				   void *context)
{
	return weft_atomic_comparev(ep, &(struct fi_ioc){ (void *)buf, count }, NULL, 1,
				    &(struct fi_ioc){ (void *)compare, count }, NULL, 1,
				    &(struct fi_ioc){ result, count }, &result_desc, 1, addr,
				    address, key, datatype, op, context);
}

static ssize_t weft_atomic_comparemsg(struct fid_ep *ep, const struct fi_msg_atomic *msg,
				      const struct fi_ioc *compares, void **compare_desc,
				      size_t compare_count, struct fi_ioc *results,
				      void **result_desc, size_t result_count, uint64_t flags)
{
	return weft_atomic_post_msg(
		ep, msg,
		(struct weft_atomic_call){
			.form = WEFT_ATOMIC_COMPARE,
			.compares = { compares, compare_count, NULL },
			.results = { results, result_count, weft_ep_descriptors(ep, result_desc) },
			.flags = flags });
}

static int weft_atomic_valid(enum weft_atomic_form form, enum fi_datatype datatype, enum fi_op op,
			     size_t *count)
{
	size_t element = weft_arithmetic_size(form, datatype, op);

	if (!element)
		return -FI_EOPNOTSUPP;
	if (count)
		*count = WEFT_ATOMIC_SIZE / element;
	return 0;
}

static int weft_atomic_write_valid(struct fid_ep *ep, enum fi_datatype datatype, enum fi_op op,
				   size_t *count)
{
	return weft_atomic_valid(WEFT_ATOMIC_PLAIN, datatype, op, count);
}

static int weft_atomic_fetch_valid(struct fid_ep *ep, enum fi_datatype datatype, enum fi_op op,
				   size_t *count)
{
	return weft_atomic_valid(WEFT_ATOMIC_FETCH, datatype, op, count);
}

static int weft_atomic_compare_valid(struct fid_ep *ep, enum fi_datatype datatype, enum fi_op op,
				     size_t *count)
{
	return weft_atomic_valid(WEFT_ATOMIC_COMPARE, datatype, op, count);
}

int weft_atomic_query(struct fid_domain *domain, enum fi_datatype datatype, enum fi_op op,
		      struct fi_atomic_attr *attr, uint64_t flags)
{
	enum weft_atomic_form form = WEFT_ATOMIC_PLAIN;

	if (flags & FI_TAGGED)
		return -FI_EOPNOTSUPP;
	if (flags == FI_FETCH_ATOMIC)
		form = WEFT_ATOMIC_FETCH;
	else if (flags == FI_COMPARE_ATOMIC)
		form = WEFT_ATOMIC_COMPARE;
	else if (flags)
		return -FI_EBADFLAGS;
	if (attr)
		attr->size = weft_arithmetic_size(form, datatype, op);
	return weft_atomic_valid(form, datatype, op, attr ? &attr->count : NULL);
}

struct fi_ops_atomic weft_atomic_ops = {
	.size = sizeof(struct fi_ops_atomic),
	.write = weft_atomic_write,
	.writev = weft_atomic_writev,
	.writemsg = weft_atomic_writemsg,
	.inject = weft_atomic_inject,
	.readwrite = weft_atomic_fetch,
	.readwritev = weft_atomic_fetchv,
	.readwritemsg = weft_atomic_fetchmsg,
	.compwrite = weft_atomic_compare,
	.compwritev = weft_atomic_comparev,
	.compwritemsg = weft_atomic_comparemsg,
	.writevalid = weft_atomic_write_valid,
	.readwritevalid = weft_atomic_fetch_valid,
	.compwritevalid = weft_atomic_compare_valid,
};
