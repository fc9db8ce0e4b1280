/* An operation from posting to its end. It ends exactly once, and its buffer is freed then. */
#include <inttypes.h>
#include <stdio.h>

#include "oracle/internal.h"

/* Only a buffer in one piece fits a region. */
static void register_buffer(struct op *op)
{
	if (op->buffer.count == 1 &&
	    !fi_mr_reg(op->actor->node.domain, op->buffer.pieces->iov_base, op->size,
		       FI_SEND | FI_RECV | FI_READ | FI_WRITE, 0, 0, 0, &op->mr, NULL))
		op->descriptors[0] = fi_mr_desc(op->mr);
}

struct op *op_open(struct actor *actor, struct site *site, enum op_kind kind, size_t size,
		   uint64_t flags)
{
	struct op *op = sim_keep(sizeof(*op));
	bool is_simple =
		flags & (AS_INJECT | FI_MULTI_RECV) || kind == OP_ATOMIC || random_permille(700);

	oracle.ops = sim_grow(oracle.ops, oracle.op_count, sizeof(struct op *));
	oracle.ops[oracle.op_count++] = op;
	op->id = (uint32_t)oracle.op_count;
	op->kind = kind;
	op->actor = actor;
	op->opened_before = actor->last_opened;
	actor->last_opened = op;
	op->site = site;
	op->size = size;
	op->flags = flags;
	op->posted = ++oracle.tick;
	buffer_open(&op->buffer, size, is_simple ? 1 : 1 + random_below(BUFFER_PIECES));
	oracle.pending[kind]++;
	sim_current = actor->process;
	if (oracle.descriptor_rate && random_permille(oracle.descriptor_rate))
		register_buffer(op);
	if (kind != OP_RECEIVE)
		op->had_connection = actor_counters(actor, site).connections;
	return op;
}

struct op *op_find(uint64_t id)
{
	return id && id <= oracle.op_count ? oracle.ops[id - 1] : NULL;
}

const char *op_describe(const struct op *op)
{
	static const char *const kinds[] = { "send", "read", "write", "atomic", "receive" };
	static char texts[2][160];
	static unsigned turn;
	char *text = texts[turn++ % 2];

	snprintf(text, sizeof(texts[0]),
		 "%s %u (%s, site %d, %zu bytes, tag %" PRIx64 "/%" PRIx64 ", flags %" PRIx64 ")",
		 kinds[op->kind], op->id, op->actor->process->name,
		 op->site ? (int)op->site->index : -1, op->size, op->tag, op->ignore, op->flags);
	return text;
}

bool op_is_forged(const struct op *op)
{
	return op->actor->site->is_hostile || (op->site && op->site->is_hostile);
}

bool actor_is_excused(const struct actor *actor, const struct site *site)
{
	return actor->is_impaired || actor->process->denials || site->is_unreliable ||
	       !site->actor || site->actor->process->denials;
}

void op_check_reached(const struct op *op, const struct actor *actor)
{
	op_check(op, actor->site == op->site, "reached %s", actor->process->name);
	op_check(op, !op->had_connection || actor->opened < op->posted,
		 "was meant for an earlier process than %s", actor->process->name);
	op_check(op, op->state != OP_REFUSED, "was refused, and yet took effect");
	op_check(op, !op_was_canceled_in_time(op), "was canceled, and yet took effect");
}

/*
 * Under a fuzzer the buffer is kept: a forged reply may complete an op that the peer still reads.
 */
static void release(struct op *op)
{
	close_object(op->mr);
	if (!oracle.has_forgery)
		buffer_close(&op->buffer);
}

void op_end(struct op *op, enum op_state state)
{
	oracle.pending[op->kind]--;
	op->state = state;
	op->ended = ++oracle.tick;
	if (state == OP_DONE)
		rails_note_success(op);
	release(op);
}

/* Whether -FI_EAGAIN is justified. Injects have no completion, so they count as still queued. */
static bool may_be_full(const struct op *op)
{
	size_t queued = 0;

	for (const struct op *each = op->earlier; each; each = each->earlier)
		queued += each->state == OP_PENDING || each->flags & AS_INJECT;
	return queued >= op->actor->node.info->tx_attr->size;
}

struct op *op_posted(struct op *op, ssize_t result)
{
	struct route *route = op->kind == OP_RECEIVE ? NULL : &op->actor->routes[op->site->index];

	sim_trace("posts %s: %zd", op_describe(op), result);
	op->earlier = route ? route->last : NULL;
	if (result) {
		op_check(op, result == -FI_EAGAIN ? may_be_full(op) : op->actor->process->denials,
			 "is refused: %s", fi_strerror((int)-result));
		op_end(op, OP_REFUSED);
		return op;
	}
	/* No mode bit asks for the descriptor, so its region need not stay open. */
	if (op->mr && random_permille(100))
		close_object(op->mr);
	if (route)
		route->last = op;
	if (op->flags & AS_INJECT)
		op_end(op, OP_DONE);
	else if (op->flags & FI_INJECT)
		release(op);
	return op;
}
