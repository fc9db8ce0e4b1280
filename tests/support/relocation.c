#include "relocation.h"

#include <string.h>

#include <rdma/fi_atomic.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

#include "gpu.h"

/* Longer vectors are passed on as they are, for the provider to refuse. */
#define VECTOR_MAX 8

void *(*relocation)(const void *buffer);

/* The provider's tables, which all its objects share. */
static struct {
	struct fi_ops_mr *mr;
	struct fi_ops_msg *msg;
	struct fi_ops_tagged *tagged;
	struct fi_ops_rma *rma;
	struct fi_ops_atomic *atomic;
} own;

static void *move_all(const void *buffer)
{
	return standin_twin(buffer, 0);
}

__attribute__((constructor)) static void read_mode(void)
{
	if (gpu_mode() == GPU_STANDIN)
		relocation = move_all;
}

void *relocated(const void *buffer)
{
	return buffer && relocation ? relocation(buffer) : (void *)buffer;
}

_Static_assert(sizeof(struct iovec) == sizeof(struct fi_ioc), "both are an address and a number");

static void *move_vector(const void *vector, size_t count, struct iovec *copy)
{
	if (!vector || count > VECTOR_MAX)
		return (void *)vector;
	memcpy(copy, vector, count * sizeof(*copy));
	for (size_t i = 0; i < count; i++)
		copy[i].iov_base = relocated(copy[i].iov_base);
	return copy;
}

#define VECTOR(vector, count) move_vector(vector, count, (struct iovec[VECTOR_MAX]){ 0 })

/* Defines a call that passes its arguments on, as the last ones say. */
#define PASS(table, name, parameters, ...)           \
	static ssize_t table##_##name parameters     \
	{                                            \
		return own.table->name(__VA_ARGS__); \
	}

/* The same, for a call that takes a struct of this type as msg. */
#define PASS_MSG(table, name, type, parameters, ...)                                   \
	static ssize_t table##_##name parameters                                       \
	{                                                                              \
		struct iovec iov[VECTOR_MAX];                                          \
		struct type copy;                                                      \
                                                                                       \
		if (msg) {                                                             \
			copy = *msg;                                                   \
			copy.msg_iov = move_vector(msg->msg_iov, msg->iov_count, iov); \
			msg = &copy;                                                   \
		}                                                                      \
		return own.table->name(__VA_ARGS__);                                   \
	}
#define PASS_PLAIN_MSG(table, name, type) \
	PASS_MSG(table, name, type, (EP, const struct type *msg, uint64_t flags), ep, msg, flags)

/* Runs of parameters, each with the arguments that pass it on. */
#define EP struct fid_ep *ep
#define IN void *buffer, size_t size
#define OUT const void *buffer, size_t size
#define BUFFER relocated(buffer), size
#define IOV const struct iovec *iov, void **desc, size_t count
#define IOC const struct fi_ioc *iov, void **desc, size_t count
#define ELEMENTS VECTOR(iov, count), desc, count
#define TO fi_addr_t peer
#define AT fi_addr_t peer, uint64_t address, uint64_t key
#define PLACE peer, address, key
#define HOW enum fi_datatype type, enum fi_op op
#define RESULT_IOC struct fi_ioc *result, void **result_desc, size_t result_count
#define RESULTS VECTOR(result, result_count), result_desc, result_count
#define COMPARE_IOC const struct fi_ioc *compare, void **compare_desc, size_t compare_count
#define COMPARES VECTOR(compare, compare_count), compare_desc, compare_count

/* clang-format off */
PASS(msg, recv, (EP, IN, void *desc, TO, void *context), ep, BUFFER, desc, peer, context)
PASS(msg, recvv, (EP, IOV, TO, void *context), ep, ELEMENTS, peer, context)
PASS_PLAIN_MSG(msg, recvmsg, fi_msg)
PASS(msg, send, (EP, OUT, void *desc, TO, void *context), ep, BUFFER, desc, peer, context)
PASS(msg, sendv, (EP, IOV, TO, void *context), ep, ELEMENTS, peer, context)
PASS_PLAIN_MSG(msg, sendmsg, fi_msg)
PASS(msg, inject, (EP, OUT, TO), ep, BUFFER, peer)
PASS(msg, senddata, (EP, OUT, void *desc, uint64_t data, TO, void *context),
     ep, BUFFER, desc, data, peer, context)
PASS(msg, injectdata, (EP, OUT, uint64_t data, TO), ep, BUFFER, data, peer)

PASS(tagged, recv, (EP, IN, void *desc, TO, uint64_t tag, uint64_t ignore, void *context),
     ep, BUFFER, desc, peer, tag, ignore, context)
PASS(tagged, recvv, (EP, IOV, TO, uint64_t tag, uint64_t ignore, void *context),
     ep, ELEMENTS, peer, tag, ignore, context)
PASS_PLAIN_MSG(tagged, recvmsg, fi_msg_tagged)
PASS(tagged, send, (EP, OUT, void *desc, TO, uint64_t tag, void *context),
     ep, BUFFER, desc, peer, tag, context)
PASS(tagged, sendv, (EP, IOV, TO, uint64_t tag, void *context), ep, ELEMENTS, peer, tag, context)
PASS_PLAIN_MSG(tagged, sendmsg, fi_msg_tagged)
PASS(tagged, inject, (EP, OUT, TO, uint64_t tag), ep, BUFFER, peer, tag)
PASS(tagged, senddata, (EP, OUT, void *desc, uint64_t data, TO, uint64_t tag, void *context),
     ep, BUFFER, desc, data, peer, tag, context)
PASS(tagged, injectdata, (EP, OUT, uint64_t data, TO, uint64_t tag), ep, BUFFER, data, peer, tag)

PASS(rma, read, (EP, IN, void *desc, AT, void *context), ep, BUFFER, desc, PLACE, context)
PASS(rma, readv, (EP, IOV, AT, void *context), ep, ELEMENTS, PLACE, context)
PASS_PLAIN_MSG(rma, readmsg, fi_msg_rma)
PASS(rma, write, (EP, OUT, void *desc, AT, void *context), ep, BUFFER, desc, PLACE, context)
PASS(rma, writev, (EP, IOV, AT, void *context), ep, ELEMENTS, PLACE, context)
PASS_PLAIN_MSG(rma, writemsg, fi_msg_rma)
PASS(rma, inject, (EP, OUT, AT), ep, BUFFER, PLACE)
PASS(rma, writedata, (EP, OUT, void *desc, uint64_t data, AT, void *context),
     ep, BUFFER, desc, data, PLACE, context)
PASS(rma, injectdata, (EP, OUT, uint64_t data, AT), ep, BUFFER, data, PLACE)

PASS(atomic, write, (EP, OUT, void *desc, AT, HOW, void *context),
     ep, BUFFER, desc, PLACE, type, op, context)
PASS(atomic, writev, (EP, IOC, AT, HOW, void *context), ep, ELEMENTS, PLACE, type, op, context)
PASS_PLAIN_MSG(atomic, writemsg, fi_msg_atomic)
PASS(atomic, inject, (EP, OUT, AT, HOW), ep, BUFFER, PLACE, type, op)
PASS(atomic, readwrite,
     (EP, OUT, void *desc, void *result, void *result_desc, AT, HOW, void *context),
     ep, BUFFER, desc, relocated(result), result_desc, PLACE, type, op, context)
PASS(atomic, readwritev, (EP, IOC, RESULT_IOC, AT, HOW, void *context),
     ep, ELEMENTS, RESULTS, PLACE, type, op, context)
PASS_MSG(atomic, readwritemsg, fi_msg_atomic,
	 (EP, const struct fi_msg_atomic *msg, RESULT_IOC, uint64_t flags), ep, msg, RESULTS, flags)
PASS(atomic, compwrite,
     (EP, OUT, void *desc, const void *compare, void *compare_desc, void *result,
      void *result_desc, AT, HOW, void *context),
     ep, BUFFER, desc, relocated(compare), compare_desc, relocated(result), result_desc, PLACE, type, op,
     context)
PASS(atomic, compwritev, (EP, IOC, COMPARE_IOC, RESULT_IOC, AT, HOW, void *context),
     ep, ELEMENTS, COMPARES, RESULTS, PLACE, type, op, context)
PASS_MSG(atomic, compwritemsg, fi_msg_atomic,
	 (EP, const struct fi_msg_atomic *msg, COMPARE_IOC, RESULT_IOC, uint64_t flags),
	 ep, msg, COMPARES, RESULTS, flags)
/* clang-format on */

static int mr_reg(struct fid *fid, OUT, uint64_t access, uint64_t offset, uint64_t key,
		  uint64_t flags, struct fid_mr **mr, void *context)
{
	return own.mr->reg(fid, BUFFER, access, offset, key, flags, mr, context);
}

static int mr_regv(struct fid *fid, const struct iovec *iov, size_t count, uint64_t access,
		   uint64_t offset, uint64_t key, uint64_t flags, struct fid_mr **mr, void *context)
{
	return own.mr->regv(fid, VECTOR(iov, count), count, access, offset, key, flags, mr,
			    context);
}

/* The caller's struct may be longer than ours, so it is changed in place, and then restored. */
static int mr_regattr(struct fid *fid, const struct fi_mr_attr *given, uint64_t flags,
		      struct fid_mr **mr)
{
	struct fi_mr_attr *attr = (struct fi_mr_attr *)given;
	const struct iovec *iov = attr ? attr->mr_iov : NULL;
	struct iovec copy[VECTOR_MAX];
	int ret;

	/* With flags, mr_iov may be a dmabuf's description. */
	if (attr && !flags)
		attr->mr_iov = move_vector(iov, attr->iov_count, copy);
	ret = own.mr->regattr(fid, attr, flags, mr);
	if (attr)
		attr->mr_iov = iov;
	return ret;
}

void relocate_domain(struct fixture *fixture)
{
	static struct fi_ops_mr ops = { sizeof(ops), mr_reg, mr_regv, mr_regattr };

	if (!own.mr)
		own.mr = fixture->domain->mr;
	fixture->domain->mr = &ops;
}

#define ENTRY(table, name) .name = table##_##name
#define MESSAGE_ENTRIES(table)                                                              \
	ENTRY(table, recv), ENTRY(table, recvv), ENTRY(table, recvmsg), ENTRY(table, send), \
		ENTRY(table, sendv), ENTRY(table, sendmsg), ENTRY(table, inject),           \
		ENTRY(table, senddata), ENTRY(table, injectdata)

void relocate_endpoint(struct fixture *fixture)
{
	static struct fi_ops_msg msg = { .size = sizeof(msg), MESSAGE_ENTRIES(msg) };
	static struct fi_ops_tagged tagged = { .size = sizeof(tagged), MESSAGE_ENTRIES(tagged) };
	static struct fi_ops_rma rma = {
		.size = sizeof(rma),
		ENTRY(rma, read),
		ENTRY(rma, readv),
		ENTRY(rma, readmsg),
		ENTRY(rma, write),
		ENTRY(rma, writev),
		ENTRY(rma, writemsg),
		ENTRY(rma, inject),
		ENTRY(rma, writedata),
		ENTRY(rma, injectdata),
	};
	static struct fi_ops_atomic atomic = {
		.size = sizeof(atomic),
		ENTRY(atomic, write),
		ENTRY(atomic, writev),
		ENTRY(atomic, writemsg),
		ENTRY(atomic, inject),
		ENTRY(atomic, readwrite),
		ENTRY(atomic, readwritev),
		ENTRY(atomic, readwritemsg),
		ENTRY(atomic, compwrite),
		ENTRY(atomic, compwritev),
		ENTRY(atomic, compwritemsg),
	};
	struct fid_ep *ep = fixture->ep;

	if (!own.msg) {
		own.msg = ep->msg;
		own.tagged = ep->tagged;
		own.rma = ep->rma;
		own.atomic = ep->atomic;
		atomic.writevalid = ep->atomic->writevalid;
		atomic.readwritevalid = ep->atomic->readwritevalid;
		atomic.compwritevalid = ep->atomic->compwritevalid;
	}
	ep->msg = &msg;
	ep->tagged = &tagged;
	ep->rma = &rma;
	ep->atomic = &atomic;
}
