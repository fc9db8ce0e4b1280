/*
 * Sends and receives. A received message is traced to its send by the stamp in its first bytes, or
 * by its CQ data if it is too short for a stamp. So no receive buffer is shorter than a stamp.
 */
#include <sys/param.h>

#include <rdma/fi_tagged.h>

#include "gpu/standin.h"
#include "oracle/internal.h"

static ssize_t inject(struct op *op)
{
	struct fid_ep *ep = op->actor->ep;
	const void *bytes = op->buffer.pieces->iov_base;
	fi_addr_t to = actor_address(op->actor, op->site);

	switch (op->flags & (FI_TAGGED | FI_REMOTE_CQ_DATA)) {
	case FI_TAGGED | FI_REMOTE_CQ_DATA:
		return fi_tinjectdata(ep, bytes, op->size, op->id, to, op->tag);
	case FI_TAGGED:
		return fi_tinject(ep, bytes, op->size, to, op->tag);
	case FI_REMOTE_CQ_DATA:
		return fi_injectdata(ep, bytes, op->size, op->id, to);
	default:
		return fi_inject(ep, bytes, op->size, to);
	}
}

static ssize_t post(struct op *op, uint64_t flags)
{
	struct fid_ep *ep = op->actor->ep;
	const struct iovec *iov = op->buffer.pieces;
	fi_addr_t peer = actor_address(op->actor, op->site);
	size_t count = op->buffer.count;
	struct fi_msg plain = { iov, op->descriptors, count, peer, op, op->id };
	struct fi_msg_tagged tagged = { iov,     op->descriptors, count, peer,
					op->tag, op->ignore,      op,    op->id };
	bool is_send = op->kind == OP_SEND;

	/*
	 * fi_tsend and fi_trecv have their own fast path in the provider, so use them where
	 * possible.
	 */
	if (flags == FI_TAGGED && count == 1)
		return is_send ? fi_tsend(ep, iov->iov_base, op->size, *op->descriptors, peer,
					  op->tag, op)
			       : fi_trecv(ep, iov->iov_base, op->size, *op->descriptors, peer,
					  op->tag, op->ignore, op);
	if (flags & FI_TAGGED)
		return (is_send ? fi_tsendmsg : fi_trecvmsg)(ep, &tagged, flags & ~FI_TAGGED);
	return (is_send ? fi_sendmsg : fi_recvmsg)(ep, &plain, flags);
}

struct op *op_send(struct actor *actor, struct site *to, size_t size, uint64_t tag, uint64_t flags)
{
	struct op *op = op_open(actor, to, OP_SEND, size,
				flags | (size < STAMP_SIZE ? FI_REMOTE_CQ_DATA : 0));

	op->tag = flags & FI_TAGGED ? tag : 0;
	buffer_fill(&op->buffer, op->id);
	return op_posted(op, flags & AS_INJECT ? inject(op) : post(op, op->flags));
}

struct op *op_receive(struct actor *actor, struct site *from, size_t size, uint64_t tag,
		      uint64_t ignore, uint64_t flags)
{
	size_t least = flags & FI_MULTI_RECV ? MULTI_RECEIVE_MIN : STAMP_SIZE;
	struct op *op = op_open(actor, from, OP_RECEIVE, MAX(size, least), flags);

	op->tag = flags & FI_TAGGED ? tag : 0;
	op->ignore = ignore;
	return op_posted(op, post(op, flags));
}

bool receive_matches(const struct op *receive, const struct op *send)
{
	return !((receive->flags ^ send->flags) & FI_TAGGED) &&
	       !((receive->tag ^ send->tag) & ~receive->ignore) &&
	       (!receive->site || receive->site == send->actor->site);
}

static struct op *identify(const struct op *receive, uint64_t id,
			   const struct fi_cq_err_entry *entry, fi_addr_t source)
{
	struct op *send = op_find(id);

	op_check(receive, send && send->kind == OP_SEND, "gets a message that nobody sent");
	op_check(send, !send->match, "arrives twice");
	op_check(send, receive_matches(receive, send), "does not match receive %u", receive->id);
	op_check(send, entry->err || site_may_be_source(send->actor->site, receive->actor, source),
		 "has the wrong source, %d", (int)source);
	op_check(send, entry->len + entry->olen == send->size, "arrives as %zu and %zu bytes",
		 entry->len, entry->olen);
	op_check(send, !(send->flags & FI_TAGGED) || entry->tag == send->tag, "has the wrong tag");
	op_check(send, !((entry->flags ^ send->flags) & (FI_TAGGED | FI_REMOTE_CQ_DATA)),
		 "arrives with the wrong flags");
	op_check_reached(send, receive->actor);
	return send;
}

static void take(struct op *receive, struct op *send)
{
	sim_trace("has taken %s", op_describe(send));
	send->match = receive;
	send->taken = ++oracle.tick;
	send->taken_before = receive->actor->last_taken;
	receive->actor->last_taken = send;
	access_precede(send);
}

static void deliver(struct op *receive, const struct fi_cq_err_entry *entry, fi_addr_t source)
{
	struct buffer view = receive->buffer;
	size_t offset = 0;
	struct op *send;

	if (receive->flags & FI_MULTI_RECV) {
		offset = (uintptr_t)standin_backing(entry->buf) - (uintptr_t)view.pieces->iov_base;
		op_check(receive, offset <= view.size, "places a message outside its buffer");
		view.size -= offset;
		view.pieces[0] = (struct iovec){ standin_backing(entry->buf), view.size };
	}
	send = identify(receive,
			entry->flags & FI_REMOTE_CQ_DATA ? entry->data : buffer_stamp(&view), entry,
			source);
	op_check(send, entry->len == MIN(view.size, send->size) && !entry->olen == !entry->err,
		 "is truncated wrongly");
	op_check(send, buffer_holds(&view, send->id, entry->len), "arrives damaged");
	op_check(send, !receive->match || receive->match == send, "is not what was claimed");
	send->offset = offset;
	send->source = source;
	take(receive, send);
}

/* Checks a peek's completion, and posts its claim if it has one. Returns false in that case. */
static bool follow_peek(struct op *peek, const struct fi_cq_err_entry *entry, fi_addr_t source)
{
	if (entry->flags & FI_REMOTE_CQ_DATA && peek->flags & (FI_CLAIM | FI_DISCARD))
		peek->match = identify(peek, entry->data, entry, source);
	op_check(peek, !((entry->tag ^ peek->tag) & ~peek->ignore), "finds the wrong tag");
	if (peek->flags & FI_DISCARD) {
		op_check(peek, peek->match, "discards a message without CQ data");
		take(peek, peek->match);
	}
	if (!(peek->flags & FI_CLAIM))
		return true;
	peek->is_claiming = true;
	if (peek->match && random_permille(300)) {
		peek->flags |= FI_DISCARD;
		take(peek, peek->match);
	}
	/* The message stays claimed if the call is refused for lack of memory, so try again. */
	for (int tries = 0; post(peek, peek->flags & ~FI_PEEK); tries++) {
		op_check(peek, peek->actor->process->denials && tries < 100, "cannot be claimed");
		peek->actor->process->out_of_memory_until = 0;
	}
	return false;
}

bool receive_complete(struct op *receive, const struct fi_cq_err_entry *entry, fi_addr_t source)
{
	bool is_last = !(receive->flags & FI_MULTI_RECV) || entry->flags & FI_MULTI_RECV;

	if (op_is_forged(receive) || (entry->err && entry->err != FI_ETRUNC))
		return is_last;
	if (receive->flags & FI_PEEK && !receive->is_claiming)
		return follow_peek(receive, entry, source);
	if (receive->flags & FI_DISCARD)
		return true;
	/* The release of a multi-receive buffer may be an entry of its own. */
	if (entry->len || entry->flags & FI_REMOTE_CQ_DATA || !(entry->flags & FI_MULTI_RECV))
		deliver(receive, entry, source);
	return is_last;
}
