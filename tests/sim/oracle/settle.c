/* oracle_settle: once the faults stop, every operation must end and the history must be correct. */
#include <sys/param.h>

#include "oracle/internal.h"

/* Longer than any delay of the wire or of an acknowledgement. */
#define IDLE_TIME (100 * WEFT_MS)

static const struct op *find_pending(const struct op *unused)
{
	EACH_OP (op) {
		if (op->state == OP_PENDING && (op->kind != OP_RECEIVE || op->canceled))
			return op;
	}
	return NULL;
}

/* The deadline for all pending work. After a break, the slowest link may carry all of it again. */
static uint64_t time_limit(void)
{
	uint64_t bytes = 0;

	EACH_OP (op)
		bytes += op->kind != OP_RECEIVE && !op->is_verified ? op->size : 0;
	return oracle.time_limit + 3 * bytes * WEFT_SECOND / oracle.slowest_rate;
}

static void await_all(void)
{
	const struct op *op = oracle_run_until(find_pending, NULL, time_limit());

	op_check(op, !op, "never ends");
}

/*
 * Whether any actor has work pending or has sent frames since the last call. Probes do not count.
 */
static bool is_at_work(uint64_t *packets)
{
	uint64_t before = *packets, pending = 0;

	*packets = 0;
	for (size_t i = 0; i < oracle.site_count; i++) {
		struct fi_weft_counters now;

		if (!oracle_living(i))
			continue;
		now = actor_counters(oracle_living(i), NULL);
		pending += now.pending_ops + now.unacked_packets;
		*packets += now.packets_sent + now.replays;
	}
	return pending || *packets != before;
}

/* Waits without polling, so the service threads alone must finish the remaining work. */
static void await_idle(void)
{
	uint64_t limit = sim_now + time_limit(), packets = UINT64_MAX;

	while (is_at_work(&packets)) {
		require(sim_now < limit, "the world never becomes idle");
		sim_run(IDLE_TIME);
	}
}

static bool has_live_excuse(void)
{
	for (size_t i = 0; i < oracle.site_count; i++) {
		if (oracle_living(i) && actor_is_excused(oracle_living(i), &oracle.sites[i]))
			return true;
	}
	return false;
}

/*
 * Returns when the last fault of a rail ends that ever will. A session that has ended takes the
 * knowledge of further rails with it, so with an excuse all cables are mended.
 */
static uint64_t stop_rail_faults(void)
{
	bool mends = has_live_excuse();
	uint64_t until = sim_now;

	for (struct sim_host *host = sim_newest_host; host; host = host->previous) {
		SIM_EACH_RAIL (rail, host) {
			if (sim_rail_sound_from(rail) != SIM_NEVER)
				until = MAX(until, sim_rail_sound_from(rail));
			else if (mends && rail->fault != SIM_RAIL_REMOVED)
				sim_rail_mend(rail);
		}
	}
	return until;
}

static void stop_faults(void)
{
	uint64_t until = stop_rail_faults();

	sim_core_release();
	sim_core_reveal_resets();
	sim_core.tamper = NULL;
	sim_core.found_empty = NULL;
	sim_local.tamper = NULL;
	sim_local.copying = NULL;
	for (size_t i = 0; i < oracle.site_count; i++) {
		for (struct actor *actor = oracle.sites[i].actor; actor;
		     actor = actor->predecessor) {
			struct sim_process *process = actor->process;

			process->denial_rate = process->pinning_denial_rate = process->refusals = 0;
			process->reply_faults = process->call_failure_rate = 0;
			process->busy_calls = 0;
			process->failing_request = process->out_of_memory_until = 0;
			until = MAX(until, MAX(process->suspended_until,
					       sim_host_faulty_until(process->host)));
		}
	}
	oracle_run(until - sim_now);
}

/*
 * A dead process's packets may still be queued on a slow link. No counter shows them, so the rate
 * limits are lifted and the queues emptied.
 */
static void lift_rates(void)
{
	uint64_t until = sim_now;

	for (size_t i = 0; i < oracle.site_count; i++) {
		SIM_EACH_RAIL (rail, oracle.sites[i].host) {
			rail->rate = 0;
			until = MAX(until, rail->busy_until);
		}
	}
	sim_run(until - sim_now);
}

/* Posts a receive for each message that may still arrive, and then cancels the unmatched ones. */
static void receive_remaining(void)
{
	size_t count = oracle.op_count;

	for (size_t i = 0; i < count; i++) {
		struct op *send = oracle.ops[i];
		struct actor *target =
			send->kind == OP_SEND ? oracle_living(send->site->index) : NULL;

		if (target && !send->match && !send->is_verified)
			op_receive(target, oracle.has_forgery ? send->actor->site : NULL,
				   send->size, 0, ~0ULL, send->flags & FI_TAGGED);
	}
	await_all();
	lift_rates();
	await_idle();
	oracle_poll();
	EACH_OP (op) {
		if (op->state == OP_PENDING)
			op_cancel(op);
	}
	await_all();
	/* A heartbeat on behalf of a canceled receive may still be in flight. */
	await_idle();
}

static void verify_history(void)
{
	EACH_OP (op) {
		if (op->is_verified)
			continue;
		if (op->kind == OP_SEND)
			message_verify(op);
		else if (op->kind == OP_RECEIVE)
			receive_verify(op);
		else if (op->kind == OP_ATOMIC)
			atomic_verify(op);
		else
			access_verify(op);
		op->is_verified = true;
	}
}

static void verify_counters(struct actor *actor)
{
	uint64_t ended[weft_count(actor->counters)] = { 0 }, failed[weft_count(ended)] = { 0 };
	uint64_t silent[weft_count(ended)] = { 0 };

	for (const struct op *op = actor->last_opened; op; op = op->opened_before) {
		size_t kind = op->kind != OP_ATOMIC ? op->kind
			      : op->flags & FI_READ ? OP_READ
						    : OP_WRITE;

		if (op->kind == OP_RECEIVE || op->state == OP_REFUSED)
			continue;
		ended[kind]++;
		failed[kind] += op->state == OP_FAILED;
		silent[kind] += op->flags & AS_INJECT && !op->match;
	}
	for (size_t kind = 0; kind < weft_count(ended); kind++) {
		uint64_t successes = fi_cntr_read(actor->counters[kind]);
		uint64_t errors = fi_cntr_readerr(actor->counters[kind]);

		require(errors >= failed[kind] && successes <= ended[kind] - failed[kind] &&
				successes + errors + silent[kind] >= ended[kind],
			"counts %llu and %llu errors for %llu operations of kind %zu",
			(unsigned long long)successes, (unsigned long long)errors,
			(unsigned long long)ended[kind], kind);
	}
}

static void verify_idle(struct actor *actor)
{
	struct fi_weft_counters now = actor_counters(actor, NULL);

	require(!now.pending_ops && !now.wire_ids && !now.unacked_packets,
		"is left with %u operations, %u ids and %u packets", (unsigned)now.pending_ops,
		(unsigned)now.wire_ids, (unsigned)now.unacked_packets);
	require(oracle.has_forgery || (!now.unexpected_depth && !now.unexpected_bytes),
		"is left with %u unexpected messages in %u bytes", (unsigned)now.unexpected_depth,
		(unsigned)now.unexpected_bytes);
	verify_counters(actor);
}

static void drain_and_verify(void)
{
	receive_remaining();
	verify_history();
	for (size_t i = 0; i < oracle.site_count; i++) {
		require(!oracle.sites[i].is_firewalled || !oracle.sites[i].host->dials,
			"site %zu is dialed in spite of FI_FIREWALL_ADDR", i);
		if (oracle_living(i))
			verify_idle(oracle_living(i));
	}
}

/*
 * Has a site that cannot be dialed connect by itself. Its first two attempts may fail: one finds
 * that the peer has restarted, and one reports lost sends (FI_WEFT_GAP).
 */
static void call_back(struct actor *caller, struct site *site)
{
	for (int tries = 0; tries < 3; tries++) {
		if (!oracle_await(op_access(caller, site, OP_READ, 1, 0, FI_WEFT_OK),
				  oracle.time_limit))
			return;
	}
}

/*
 * A restarted container may call on one rail while its predecessor's link is silent on another. The
 * provider cannot tell that the predecessor has died, and so keeps the two apart.
 */
static bool may_pass_for_a_twin(const struct site *site, const struct actor *at)
{
	const struct sim_host *host = at->site->host;

	return site->host->gateway && site->actor->predecessor && host->rail_count > 1 &&
	       host->rails->was_faulty;
}

/* Sends once more on each route that a fault has excused. Returns whether there was one. */
static bool try_routes(bool *routes)
{
	bool any = false;

	for (size_t i = 0; i < oracle.site_count * oracle.site_count; i++) {
		struct actor *actor = oracle_living(i / oracle.site_count);
		struct site *site = &oracle.sites[i % oracle.site_count];

		if (!actor)
			continue;
		routes[i] |= actor->routes[site->index].last && oracle_living(site->index) &&
			     actor_is_excused(actor, site);
		if (routes[i] && !site_can_dial(actor->site, site)) {
			call_back(site->actor, actor->site);
			routes[i] = !site_came_from_unknown_rail(site, actor) &&
				    !may_pass_for_a_twin(site, actor);
		}
		any |= routes[i];
	}
	for (size_t i = 0; i < oracle.site_count * oracle.site_count; i++) {
		if (routes[i])
			op_send(oracle_living(i / oracle.site_count),
				&oracle.sites[i % oracle.site_count], STAMP_SIZE, 0,
				FI_DELIVERY_COMPLETE);
	}
	if (any)
		drain_and_verify();
	return any;
}

/*
 * Whether an operation from first_op on failed with FI_WEFT_GAP. Such an operation is never sent,
 * so a restart of its peer is still to be discovered.
 */
static bool met_a_gap(size_t first_op)
{
	for (size_t i = first_op; i < oracle.op_count; i++) {
		if (FI_WEFT_CAUSE(oracle.ops[i]->cause) == FI_WEFT_GAP)
			return true;
	}
	return false;
}

static void clear_excuses(void)
{
	for (size_t i = 0; i < oracle.site_count; i++) {
		if (!oracle_living(i))
			continue;
		oracle_living(i)->site->is_unreliable = oracle_living(i)->is_impaired = false;
		oracle_living(i)->process->denials = 0;
	}
}

void oracle_settle(void)
{
	bool *routes = sim_keep(oracle.site_count * oracle.site_count);
	bool had_excuses;
	size_t first_try;

	sim_trace("the faults stop");
	stop_faults();
	drain_and_verify();
	/* The first send on a route may still fail, by finding a restart or reporting a gap. */
	first_try = oracle.op_count;
	had_excuses = try_routes(routes);
	if (met_a_gap(first_try))
		try_routes(routes);
	clear_excuses();
	if (had_excuses) {
		sim_trace("nothing is excused");
		try_routes(routes);
	}
}
