/* One random call of an application. */
#include <sys/param.h>

#include "config/limits.h"
#include "random/plan.h"

/*
 * Messages with this tag carry CQ data, by which the oracle identifies one that FI_DISCARD drops.
 */
#define CQ_DATA_TAG 3
#define TRANSFER_TAG 4

static size_t draw_size(void)
{
	static const size_t limits[] = { 1, 96, 256, 1024, 16 << 10, 64 << 10, 1 << 20, 4 << 20 };
	size_t size = random_permille(250) ? RANDOM_PICK(limits) - 1 + random_below(3)
					   : random_spread(plan.largest);

	if (random_permille(150))
		size = random_below(plan.largest);
	return size > plan.largest ? random_spread(256) : size;
}

static uint64_t draw_flag(unsigned permille, uint64_t flag)
{
	return random_permille(permille) ? flag : 0;
}

static void send_message(struct actor *actor, struct site *to, size_t size)
{
	static const uint64_t levels[] = { FI_TRANSMIT_COMPLETE, FI_DELIVERY_COMPLETE,
					   FI_MATCH_COMPLETE, FI_INJECT_COMPLETE };
	uint64_t tag = random_below(4), flags = draw_flag(700, FI_TAGGED);

	flags |= draw_flag(tag == CQ_DATA_TAG ? 1000 : 200, FI_REMOTE_CQ_DATA);
	if (size <= WEFT_INJECT_SIZE && random_permille(250)) {
		flags |= AS_INJECT;
	} else if (random_permille(500)) {
		flags |= RANDOM_PICK(levels);
		flags |= draw_flag(100, FI_MORE);
		flags |= draw_flag(flags & FI_MATCH_COMPLETE ? 0 : 50, FI_FENCE);
		flags |= draw_flag(size <= WEFT_INJECT_SIZE ? 150 : 0, FI_INJECT);
	}
	op_send(actor, to, size, tag, flags);
}

static void send_burst(struct actor *actor, struct site *to)
{
	size_t size = MIN(draw_size(), 20000);

	for (uint64_t count = 2 + random_spread(size < 2000 ? 60 : 16); count; count--)
		send_message(actor, to, size);
}

static void receive_message(struct actor *actor, struct site *from)
{
	static const uint64_t masks[] = { 0, 0, 1, 2, 1ULL << 60, ~0ULL };
	static const uint64_t peeks[] = { FI_PEEK, FI_PEEK | FI_CLAIM, FI_PEEK | FI_CLAIM };
	size_t size = random_permille(600) ? plan.largest : draw_size();
	uint64_t tag = random_below(4), ignore = RANDOM_PICK(masks);

	if (random_permille(300))
		op_receive(actor, from, size, 0, 0, draw_flag(300, FI_MULTI_RECV));
	else if (random_permille(50))
		op_receive(actor, from, 0, CQ_DATA_TAG, 0, FI_TAGGED | FI_PEEK | FI_DISCARD);
	else
		op_receive(actor, from, size, tag, ignore,
			   FI_TAGGED | (random_permille(250) ? RANDOM_PICK(peeks) : 0));
}

static size_t draw_striped_size(void)
{
	return WEFT_BUFFERED_MAX + 1 + random_below(random_permille(20) ? 3 * MIB : 200 * KIB);
}

static enum op_kind draw_access(void)
{
	return random_permille(500) ? OP_READ : OP_WRITE;
}

static void access_memory(struct actor *actor, struct site *to)
{
	static const enum fi_weft_cause provokable[] = { FI_WEFT_BAD_KEY, FI_WEFT_BAD_RANGE,
							 FI_WEFT_BAD_ACCESS };
	enum op_kind kind = draw_access();
	size_t size = draw_size();
	uint64_t flags = draw_flag(kind == OP_WRITE ? 300 : 0, FI_REMOTE_CQ_DATA);
	struct op *op;

	flags |= draw_flag(kind == OP_WRITE && size <= WEFT_INJECT_SIZE ? 200 : 0, FI_INJECT);
	op = op_access(actor, to, kind, size, flags,
		       random_permille(100) ? RANDOM_PICK(provokable) : FI_WEFT_OK);
	while (op && op->state == OP_PENDING && random_permille(300))
		op = op_follow(op, draw_access());
	if (random_permille(200))
		send_message(actor, to, draw_size());
}

/* An earlier access to the site, most likely a recent one; or NULL. */
static struct op *draw_earlier_access(const struct site *site)
{
	for (size_t i = oracle.op_count; i--;) {
		struct op *op = oracle.ops[i];

		if (op->region && op->site == site && op->state == OP_DONE && random_permille(600))
			return op;
	}
	return NULL;
}

/* Closing a region may block. Other steps pause, since one could close it again, or its domain. */
static void revoke_alone(struct op *op)
{
	plan.is_waiting = true;
	op_revoke(op);
	plan.is_waiting = false;
}

/* Accesses regions that have been used before, and may be under lease. Or their host closes one. */
static void revisit_memory(struct actor *actor, struct site *to)
{
	for (uint64_t count = 1 + random_spread(6); count; count--) {
		struct op *op = draw_earlier_access(to);
		enum op_kind kind = draw_access();
		uint64_t flags = draw_flag(100, FI_FENCE);

		if (!op) {
			access_memory(actor, to);
			actor_poll(actor);
			return;
		}
		if (random_permille(40) && op_region_is_idle(op)) {
			revoke_alone(op);
			return;
		}
		if (kind == OP_WRITE) {
			flags |= draw_flag(100, FI_REMOTE_CQ_DATA);
			flags |= draw_flag(op->size <= WEFT_INJECT_SIZE ? 200 : 0, FI_INJECT);
		}
		op = op_revisit(actor, op, kind, flags,
				random_permille(70) ? FI_WEFT_BAD_RANGE : FI_WEFT_OK);
		while (op && op->state == OP_PENDING && random_permille(500))
			op = op_follow(op, draw_access());
		if (random_permille(200))
			send_message(actor, to, draw_size());
	}
	/* Native operations end so soon that few faults would meet one by chance. */
	if (plan.fault_rate && random_permille(400))
		fault_in_rma();
}

/* Moves enough for stripes, and with the receive posted, so that it is under way during faults. */
static void transfer(struct actor *actor, struct site *to)
{
	size_t size = draw_striped_size();

	if (random_permille(400)) {
		op_access(actor, to, draw_access(), size, 0, FI_WEFT_OK);
		return;
	}
	if (actor_can_act(to->actor))
		op_receive(to->actor, NULL, size, TRANSFER_TAG, 0, FI_TAGGED);
	op_send(actor, to, size, TRANSFER_TAG, FI_TAGGED);
}

/* Without its session, a peer is known only by what was inserted. */
static void reinsert(struct actor *actor, struct site *site)
{
	bool is_reachable_back = !site->actor || actor_is_joined(site->actor, actor->site, true);

	if (is_reachable_back && actor_is_joined(actor, site, true))
		actor_reinsert(actor, site);
}

/* Cancels a recent operation, or closes the region that it accesses. */
static void interfere(void)
{
	struct op *op =
		oracle.op_count
			? oracle.ops[oracle.op_count - 1 - random_spread(oracle.op_count - 1)]
			: NULL;

	if (!op || op->state != OP_PENDING || !actor_can_act(op->actor))
		return;
	/* Closing a region in use may close the connection, which logs a warning. */
	if (op->region && plan.severity != NO_FAULTS && random_permille(600))
		revoke_alone(op);
	else if (!(op->flags & FI_PEEK))
		op_cancel(op);
}

void traffic_step(struct actor *actor)
{
	uint64_t choice = random_below(100);
	struct site *site = plan_destination(actor);

	if (!site)
		receive_message(actor, NULL);
	else if (random_permille(plan.revisit_rate))
		revisit_memory(actor, site);
	else if (choice < 28)
		send_message(actor, site, draw_size());
	else if (choice < 30)
		send_burst(actor, site);
	else if (choice < 55)
		receive_message(actor, random_permille(400) && site_is_recognized(site, actor->site)
					       ? site
					       : NULL);
	else if (choice < 65)
		access_memory(actor, site);
	else if (choice < 71)
		op_atomic(actor, site, draw_flag(600, FI_READ));
	else if (choice < 78)
		interfere();
	else if (choice < 79)
		reinsert(actor, site);
	else if (choice >= 100 - plan.transfer_share)
		transfer(actor, site);
	else
		actor_poll(actor);
}
