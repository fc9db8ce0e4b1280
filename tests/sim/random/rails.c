/* Draws the further rails of hosts, and their faults. */
#include <sys/param.h>

#include "random/plan.h"

/* 172.18.0.2, which any number of hosts have on a network that leads nowhere. */
#define PRIVATE_ADDRESS 0xac120002
#define STANDBY_SUBNET 9
/* Segments from here on are not those of a subnet. */
#define FIRST_STRAY_SEGMENT 100
/* Long enough for traffic to leave a rail, and to come back to it. */
#define LONGEST_PAUSE (3 * WEFT_SECOND)

/* Most hosts of a seed are cabled alike. */
static struct {
	unsigned count; /* of regular further rails */
	bool shares_subnet, has_standby;
} usual;

static void draw_flaws(struct site *site, struct sim_rail *rail)
{
	rail->reports_no_route = random_permille(500);
	if (random_permille(60))
		rail->segment = FIRST_STRAY_SEGMENT + site->index;
	else if (random_permille(50))
		rail->firewall = random_permille(500) ? SIM_DROPS : SIM_REFUSES;
}

static enum sim_transport draw_transport(unsigned tcp_permille)
{
	return random_permille(tcp_permille) ? SIM_TCP : sim_core.transport;
}

void plan_rails(struct site *site)
{
	struct sim_host *host = site->host;
	bool is_odd = random_permille(200);
	unsigned count;

	if (!site->index) {
		usual.has_standby = random_permille(350);
		usual.count = random_permille(200) ? 2
						   : !usual.has_standby || plan.transfer_share ||
							     random_permille(400);
		usual.shares_subnet = random_permille(300);
	}
	host->reuses_ports = random_permille(500);
	host->rails->reports_no_route = random_permille(500);
	site->passes_bytes = !host->gateway && !host->second && random_permille(700);
	if (random_permille(host->gateway ? 500 : 30))
		sim_host_add_rail(host, PRIVATE_ADDRESS, sim_core.transport)->segment =
			FIRST_STRAY_SEGMENT + site->index;
	if (host->gateway)
		return;
	count = is_odd ? random_below(4) : usual.count;
	for (unsigned i = 1; i <= count; i++) {
		unsigned subnet = is_odd ? random_below(4) : usual.shares_subnet ? 0 : i;

		draw_flaws(site, site_add_rail(site, subnet, draw_transport(is_odd ? 200 : 0)));
	}
	if (is_odd ? random_permille(500) : usual.has_standby) {
		struct sim_rail *rail = site_add_rail(site, STANDBY_SUBNET, draw_transport(850));

		rail->is_standby = true;
		draw_flaws(site, rail);
	}
}

static void read_from(struct actor *actor, struct site *site, size_t size)
{
	oracle_await(op_access(actor, site, OP_READ, size, 0, FI_WEFT_OK), oracle.time_limit);
}

static void introduce(struct actor *actor, struct site *site, bool meets)
{
	if (site->passes_bytes && site->index > actor->site->index && random_permille(700))
		actor_reinsert(actor, site);
	if (!meets || site->index >= actor->site->index || !actor_can_reach(actor, site))
		return;
	if (!plan.transfer_share || oracle.site_count > 4) {
		read_from(actor, site, 1);
		return;
	}
	/* The first has side links dialed, and the second has them measured. */
	read_from(actor, site, WEFT_BUFFERED_MAX + 1);
	oracle_run(20 * WEFT_MS);
	read_from(actor, site, WEFT_BUFFERED_MAX + 1);
}

void plan_introductions(void)
{
	bool meets = random_permille(oracle.site_count > 4 ? 200 : plan.transfer_share ? 850 : 600);

	for (size_t i = 0; i < oracle.site_count * oracle.site_count; i++) {
		struct actor *actor = oracle.sites[i / oracle.site_count].actor;

		if (actor_can_act(actor))
			introduce(actor, &oracle.sites[i % oracle.site_count], meets);
	}
}

/* A fault that other paths make up for, so it may last for ever. */
static void fail_for_long(struct sim_rail *rail, enum sim_rail_fault fault)
{
	uint64_t period = WEFT_MS + random_below(LONGEST_PAUSE);

	if (fault == SIM_RAIL_REMOVED || random_permille(400))
		sim_rail_fail(rail, fault, SIM_NEVER);
	else if (random_permille(400))
		sim_rail_flap(rail, fault, random_below(period), period, 2 + random_below(4));
	else
		sim_rail_fail(rail, fault, random_below(2 * plan.silence_timeout));
}

static bool draw_fault(struct actor *actor, struct sim_rail *rail)
{
	enum sim_rail_fault fault = random_below(SIM_RAIL_FAULTS);
	uint64_t outage;

	/* A restarted process could not open its endpoint without the first rail. */
	if (fault == SIM_RAIL_REMOVED && rail == rail->host->rails && plan.severity >= FATAL_FAULTS)
		fault = SIM_RAIL_DOWN;
	if (oracle_survives(rail, fault)) {
		fail_for_long(rail, fault);
		return true;
	}
	outage = fault == SIM_RAIL_REMOVED || random_permille(500) ? 0 : fault_host_outage(actor);
	if (outage)
		sim_rail_fail(rail, fault, outage);
	return outage;
}

void rail_fault_step(struct actor *actor)
{
	struct sim_host *host = actor->site->host;
	struct sim_rail *rail =
		&host->rails[random_permille(400) ? 0 : random_below(host->rail_count)];

	if (sim_rail_has(rail, SIM_RAIL_REMOVED))
		return;
	if (sim_rail_sound_from(rail) > sim_now)
		sim_rail_mend(rail);
	else if (plan.rail_faults_left && draw_fault(actor, rail))
		plan.rail_faults_left--;
	else
		return;
	/* Steps are far closer together than the provider's timers for rails. */
	if (random_permille(500)) {
		sim_core_reveal_resets();
		plan.paused_until = sim_now + random_below(LONGEST_PAUSE);
	}
}
