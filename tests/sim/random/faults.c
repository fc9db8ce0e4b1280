/* Injects one random fault, of a kind that the plan's severity allows. */
#include <sys/param.h>

#include <infiniband/verbs.h>

#include "random/plan.h"

/* The back-off that one refused dial may cause. */
#define REFUSAL_COST (100 * WEFT_MS)

static bool can_afford(uint64_t outage)
{
	if (outage > plan.outage_left)
		return false;
	plan.outage_left -= outage;
	return true;
}

/*
 * Whether to inflict the outage. One that exceeds the budget allows the actor's operations to fail.
 */
static bool suffers(struct actor *actor, uint64_t outage)
{
	if (can_afford(outage))
		return true;
	if (plan.severity >= FATAL_FAULTS)
		actor_impair(actor);
	return plan.severity >= FATAL_FAULTS;
}

static uint64_t draw_outage(void)
{
	return plan.severity >= FATAL_FAULTS && random_permille(500)
		       ? random_below(3 * plan.silence_timeout)
		       : random_spread(plan.outage_left);
}

static uint64_t draw_reset_delay(void)
{
	if (random_permille(200) && can_afford(sim_core.retry_time))
		return SIM_NEVER;
	return random_spread(WEFT_MS);
}

static void break_connection(void)
{
	struct sim_connection *connection = sim_core.newest;
	struct sim_end *end;
	uint64_t reset_delay = draw_reset_delay();

	if (!connection || !plan.resets_left)
		return;
	for (uint64_t back = random_spread(connection->number - 1); back; back--)
		connection = connection->previous;
	plan.resets_left--;
	end = random_permille(500) ? &connection->dialer : &connection->acceptor;
	if (end->state == SIM_CONNECTED && end->may_send && random_permille(300))
		sim_end_break(end, IBV_WC_RETRY_EXC_ERR);
	else
		sim_connection_reset(connection, reset_delay, draw_reset_delay());
}

/* Resets the newest connection that has RMA in flight. */
static void break_rma(struct sim_timer *timer)
{
	struct sim_connection *connection = sim_core.newest;

	while (connection && !sim_connection_has_rma(connection))
		connection = connection->previous;
	if (!connection || !plan.resets_left)
		return;
	plan.resets_left--;
	sim_connection_reset(connection, random_spread(WEFT_MS), random_spread(WEFT_MS));
}

void fault_in_rma(void)
{
	plan.rma_fault.fire = break_rma;
	sim_timer_set(&plan.rma_fault, sim_now + random_spread(sim_core.latency));
}

void fault_flips(struct actor *actor)
{
	static const unsigned kinds[] = { ~0U, ~0U, 1 << SIM_DATA, 1 << SIM_REPLY };
	struct sim_host *host = actor->site->host;
	struct sim_flips *flips = &host->rails[random_below(host->rail_count)].flips;
	unsigned count = (unsigned)(1 + random_below(4));

	if (count > plan.flips_left)
		return;
	plan.flips_left -= count;
	flips->left += count;
	flips->kinds = RANDOM_PICK(kinds);
	flips->spared = (unsigned)random_below(900);
}

void fault_end_flips(void)
{
	for (size_t i = 0; i < oracle.site_count; i++) {
		SIM_EACH_RAIL (rail, oracle.sites[i].host)
			rail->flips.left = 0;
	}
}

static void delay(struct actor *actor, uint64_t *until, uint64_t outage, const char *what)
{
	sim_trace("%s is %s for %.6f s", actor->process->name, what, (double)outage / WEFT_SECOND);
	*until = MAX(*until, sim_now + outage);
}

static void suspend(struct actor *actor)
{
	uint64_t outage = draw_outage();

	if (suffers(actor, outage))
		delay(actor, &actor->process->suspended_until, outage, "suspended");
}

static bool has_neighbours(const struct site *site)
{
	for (size_t i = 0; i < oracle.site_count; i++) {
		if (i != site->index && oracle.sites[i].host == site->host)
			return true;
	}
	return false;
}

uint64_t fault_host_outage(struct actor *actor)
{
	uint64_t outage = draw_outage();

	if (can_afford(outage))
		return outage;
	if (plan.severity < FATAL_FAULTS)
		return 0;
	for (size_t i = 0; i < oracle.site_count; i++) {
		if (oracle.sites[i].host == actor->site->host)
			actor_impair(oracle.sites[i].actor);
	}
	return outage;
}

static void delay_host(struct actor *actor, uint64_t *until, const char *what)
{
	uint64_t outage = fault_host_outage(actor);

	if (outage)
		delay(actor, until, outage, what);
}

static void disturb_host(struct actor *actor)
{
	struct sim_host *host = actor->site->host;
	uint64_t choice = random_below(100);

	if (choice < 50)
		delay_host(actor, &host->silent_until, "cut off");
	else if (choice < 70)
		delay_host(actor, &host->small_mtu_until, "limited to short packets");
	else if (choice < 85)
		delay_host(actor, &host->unaddressed_until, "without its address");
	else
		delay_host(actor, &host->routeless_until, "without a route");
}

static void fault_source(struct actor *actor)
{
	actor_impair(actor);
	actor->process->reply_faults++;
	actor->process->sent_before_fault = random_permille(500) ? random_below(1000) : 0;
}

/* No peer may be declared dead, however long all processes compute or are suspended together. */
static void pause_everybody(void)
{
	uint64_t duration = random_below(3 * plan.silence_timeout);
	bool suspended = random_permille(500);

	sim_trace("everybody %s for %.6f s", suspended ? "is suspended" : "computes",
		  (double)duration / WEFT_SECOND);
	for (size_t i = 0; suspended && i < oracle.site_count; i++) {
		struct sim_process *process = oracle.sites[i].actor->process;

		if (!oracle.sites[i].housemate)
			process->suspended_until =
				MAX(process->suspended_until, sim_now) + duration;
	}
	sim_core_reveal_resets();
	plan.paused_until = sim_now + duration;
}

static void end_life(struct actor *actor)
{
	if (random_permille(500)) {
		actor_kill(actor, random_permille(300) && !has_neighbours(actor->site));
	} else if (actor_can_act(actor) && plan.closes_under_way < 3) {
		/* fi_close lingers, and the workload's timer keeps firing inside this call. */
		plan.closes_under_way++;
		actor_close(actor);
		plan.closes_under_way--;
	}
	if (actor->state == ACTOR_GONE && actor->site->actor == actor && random_permille(400))
		plan_start(actor->site);
}

/* Until its process has listened again, dials are refused. */
static void fail_bond_over(struct actor *actor)
{
	if (actor_can_act(actor) && suffers(actor, REFUSAL_COST))
		sim_rail_change_port(actor->site->host->rails);
}

void fault_step(void)
{
	struct actor *actor = plan_site()->actor;
	uint64_t choice = random_below(plan.severity >= FATAL_FAULTS ? 100 : 65);

	if (actor->state == ACTOR_GONE)
		plan_start(actor->site);
	else if (choice < 48 && has_neighbours(actor->site) && random_permille(650))
		local_fault_step(actor);
	else if (choice < 2 && sim_core.transport == SIM_VERBS)
		fail_bond_over(actor);
	else if (choice < 36)
		break_connection();
	else if (choice < 48)
		disturb_host(actor);
	else if (choice < 55)
		suspend(actor);
	else if (choice < 61)
		actor->process->refusals += suffers(actor, REFUSAL_COST);
	else if (choice < 65)
		pause_everybody();
	else if (choice < 70 && sim_core.transport == SIM_TCP)
		fault_source(actor);
	else if (choice < 85 && plan.severity == RESOURCE_FAULTS)
		actor->process->out_of_memory_until = sim_now + draw_outage();
	else
		end_life(actor);
}
