/* The course of a test: its start, its waits, and the reckoning at its end. */
#include <sys/param.h>

#include "oracle/internal.h"

#define FIRST_HOST 0x0a000001
#define FIRST_GAP (4 * WEFT_US)
#define LONGEST_GAP (250 * WEFT_MS)

#define EACH_OP(op) for (struct op *op = op_find(1); op; (op) = op_find((op)->id + 1))

struct oracle oracle;

void oracle_open(unsigned variant, size_t site_count)
{
	sim_variant_open(variant);
	oracle = (struct oracle){
		.sites = sim_keep(site_count * sizeof(struct site)),
		.site_count = site_count,
		.ops = oracle.ops,
		.patience = 200 * WEFT_SECOND,
	};
	for (size_t i = 0; i < site_count; i++) {
		oracle.sites[i].index = i;
		oracle.sites[i].address = sim_address_make(FIRST_HOST + i, SITE_PORT);
	}
}

static struct actor *living(size_t index)
{
	struct actor *actor = oracle.sites[index].actor;

	return actor && actor->state == ACTOR_LIVE ? actor : NULL;
}

void oracle_poll(void)
{
	for (size_t i = 0; i < oracle.site_count; i++) {
		if (actor_can_act(living(i)))
			actor_poll(living(i));
	}
}

/* Polls ever more rarely, until find_unfinished finds nothing. Returns what it found last. */
static const struct op *run_until(const struct op *(*find_unfinished)(const struct op *),
				  const struct op *op, uint64_t duration)
{
	uint64_t limit = sim_now + duration;

	for (uint64_t gap = FIRST_GAP;; gap = MIN(2 * gap, LONGEST_GAP)) {
		const struct op *unfinished;

		oracle_poll();
		unfinished = find_unfinished ? find_unfinished(op) : NULL;
		if (sim_now >= limit || (find_unfinished && !unfinished))
			return unfinished;
		sim_run(MIN(gap, limit - sim_now));
	}
}

void oracle_run(uint64_t duration)
{
	run_until(NULL, NULL, duration);
}

static const struct op *if_pending(const struct op *op)
{
	return op->state == OP_PENDING ? op : NULL;
}

enum fi_weft_cause oracle_await(const struct op *op, uint64_t within)
{
	op_check(op, !run_until(if_pending, op, within), "does not end in time");
	return FI_WEFT_CAUSE(op->cause);
}

static const struct op *find_pending(const struct op *unused)
{
	EACH_OP (op) {
		if (op->state == OP_PENDING && (op->kind != OP_RECEIVE || op->canceled))
			return op;
	}
	return NULL;
}

static void await_all(void)
{
	const struct op *op = run_until(find_pending, NULL, oracle.patience);

	op_check(op, !op, "never ends");
}

static void stop_faults(void)
{
	uint64_t until = sim_now;

	sim_core_release();
	sim_core_reveal_resets();
	sim_core.tamper = NULL;
	for (size_t i = 0; i < oracle.site_count; i++) {
		for (struct actor *actor = oracle.sites[i].actor; actor;
		     actor = actor->predecessor) {
			struct sim_process *process = actor->process;

			process->scarcity = process->pinning_scarcity = process->refusals = 0;
			process->failing_request = process->famine_until = 0;
			until = MAX(until, MAX(process->suspended_until, process->silent_until));
		}
	}
	oracle_run(until - sim_now);
}

/* One receive for each message that may still come, and then none is left waiting. */
static void receive_the_rest(void)
{
	size_t count = oracle.op_count;

	for (size_t i = 0; i < count; i++) {
		struct op *send = oracle.ops[i];
		struct actor *target = send->kind == OP_SEND ? living(send->site->index) : NULL;

		if (target && !send->match && !send->is_judged)
			op_receive(target, oracle.has_forgery ? send->actor->site : NULL,
				   send->size, 0, ~0ULL, send->flags & FI_TAGGED);
	}
	await_all();
	sim_check(sim_settle(oracle.patience), "the world never falls idle");
	oracle_poll();
	EACH_OP (op) {
		if (op->state == OP_PENDING)
			op_cancel(op);
	}
	await_all();
}

static void judge_history(void)
{
	EACH_OP (op) {
		if (op->is_judged)
			continue;
		if (op->kind == OP_SEND)
			message_judge(op);
		else if (op->kind == OP_RECEIVE)
			receive_judge(op);
		else if (op->kind == OP_ATOMIC)
			atomic_judge(op);
		else
			access_judge(op);
		op->is_judged = true;
	}
}

static void judge_counters(struct actor *actor)
{
	uint64_t ended[SIM_COUNT(actor->counters)] = { 0 }, failed[SIM_COUNT(ended)] = { 0 };
	uint64_t silent[SIM_COUNT(ended)] = { 0 };

	EACH_OP (op) {
		size_t kind = op->kind != OP_ATOMIC ? op->kind
			      : op->flags & FI_READ ? OP_READ
						    : OP_WRITE;

		if (op->actor != actor || op->kind == OP_RECEIVE || op->state == OP_REFUSED)
			continue;
		ended[kind]++;
		failed[kind] += op->state == OP_FAILED;
		silent[kind] += op->flags & SILENTLY && !op->match;
	}
	for (size_t kind = 0; kind < SIM_COUNT(ended); kind++) {
		uint64_t successes = fi_cntr_read(actor->counters[kind]);
		uint64_t errors = fi_cntr_readerr(actor->counters[kind]);

		sim_check(errors >= failed[kind] && successes <= ended[kind] - failed[kind] &&
				  successes + errors + silent[kind] >= ended[kind],
			  "counts %llu and %llu errors for %llu operations of kind %zu",
			  (unsigned long long)successes, (unsigned long long)errors,
			  (unsigned long long)ended[kind], kind);
	}
}

static void judge_rest(struct actor *actor)
{
	struct fi_weft_counters now = actor_counters(actor, NULL);

	sim_check(!now.pending_ops && !now.wire_ids && !now.unacked_packets,
		  "is left with %u operations, %u ids and %u packets", (unsigned)now.pending_ops,
		  (unsigned)now.wire_ids, (unsigned)now.unacked_packets);
	sim_check(oracle.has_forgery || (!now.unexpected_depth && !now.unexpected_bytes),
		  "is left with %u unexpected messages in %u bytes", (unsigned)now.unexpected_depth,
		  (unsigned)now.unexpected_bytes);
	judge_counters(actor);
}

static void reckon(void)
{
	receive_the_rest();
	judge_history();
	for (size_t i = 0; i < oracle.site_count; i++) {
		if (living(i))
			judge_rest(living(i));
	}
}

/* Sends once more on each route that a fault has excused. Returns whether there was one. */
static bool try_routes(bool *routes)
{
	bool any = false;

	for (size_t i = 0; i < oracle.site_count * oracle.site_count; i++) {
		struct actor *actor = living(i / oracle.site_count);
		struct site *site = &oracle.sites[i % oracle.site_count];

		routes[i] |= actor && actor->routes[site->index].last && living(site->index) &&
			     actor_is_excused(actor, site);
		if (routes[i])
			op_send(actor, site, STAMP_SIZE, 0, FI_DELIVERY_COMPLETE);
		any |= routes[i];
	}
	if (any)
		reckon();
	return any;
}

static void withdraw_excuses(void)
{
	for (size_t i = 0; i < oracle.site_count; i++) {
		if (!living(i))
			continue;
		living(i)->site->is_unreliable = living(i)->is_impaired = false;
		living(i)->process->denials = 0;
	}
}

void oracle_settle(void)
{
	bool *routes = sim_keep(oracle.site_count * oracle.site_count);
	bool had_excuses;

	sim_trace("the faults stop");
	stop_faults();
	reckon();
	/* The first operation may yet find that its peer has restarted, or tell of a gap. */
	had_excuses = try_routes(routes);
	withdraw_excuses();
	if (had_excuses) {
		sim_trace("nothing is excused");
		try_routes(routes);
	}
}

void oracle_close(void)
{
	oracle_settle();
	for (size_t i = 0; i < oracle.site_count; i++) {
		if (living(i))
			actor_close(living(i));
	}
	for (size_t i = 0; i < oracle.site_count; i++) {
		for (struct actor *actor = oracle.sites[i].actor; actor; actor = actor->predecessor)
			regions_free(actor);
	}
	EACH_OP (op)
		buffer_close(&op->buffer);
	sim_variant_close();
}
