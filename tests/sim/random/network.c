/* Draws the network of a seed: shared hosts, containers, firewalls, second networks, link rates. */
#include <inttypes.h>
#include <sys/param.h>

#include "random/plan.h"

#define SLOWEST_TCP 100000
/* Verbs shows no progress of a read until it completes, so a slower link would look dead. */
#define SLOWEST_DEVICE 10000000

static bool is_tcp(void)
{
	return sim_core.transport == SIM_TCP;
}

/* Containers on different hosts have the same name. On one host they differ in address and port. */
static void draw_container(struct site *site)
{
	uint32_t gateway = site->host->rails->address;
	unsigned neighbours = 0;
	uint16_t port;

	if (site->index && site[-1].host->gateway && random_permille(400)) {
		gateway = site[-1].host->gateway;
		neighbours = site[-1].host->inner_port - SITE_PORT + 1;
	}
	port = SITE_PORT + neighbours;
	site_contain(site, gateway, address_make(SIM_INNER_NETWORK + 2 + neighbours, port),
		     random_permille(400) ? 0 : port + (random_permille(200) ? 1000 : 0));
	if (!site->host->published_port && random_permille(500))
		site->host->firewall = SIM_DROPS;
}

static void draw_place(struct site *site)
{
	if (is_tcp() && random_permille(500))
		draw_container(site);
	else if (random_permille(400))
		site->host->firewall = random_permille(700) ? SIM_DROPS : SIM_REFUSES;
	if (site->host->gateway ? !site->host->published_port : site->host->firewall)
		site->is_firewalled = random_permille(400);
}

static void draw_second_network(struct site *site, bool is_isolated)
{
	if (!is_isolated && random_permille(200))
		return;
	site_add_network(site);
	site->host->is_isolated = is_isolated;
	site->has_alias = !is_isolated && random_permille(400);
}

static void draw_rate(struct sim_rail *rail)
{
	uint64_t slowest = rail->transport == SIM_TCP && !plan.transfer_share
				   ? MAX(SLOWEST_TCP, plan.largest / 8)
				   : SLOWEST_DEVICE;

	rail->rate = slowest + random_spread(100 * slowest);
	oracle.slowest_rate = MIN(oracle.slowest_rate, rail->rate);
}

static void draw_link(struct sim_host *host)
{
	SIM_EACH_RAIL (rail, host) {
		/* Stripes gain nothing on a rail without a limit. */
		if (plan.transfer_share || random_permille(500))
			draw_rate(rail);
	}
	if (random_permille(400))
		host->accept_time = random_spread(30 * WEFT_MS);
	if (random_permille(400))
		host->backlog = 1 + random_below(2);
}

static void trace_site(const struct site *site)
{
	const struct sim_host *host = site->host;

	sim_trace("site %u is %08x:%u, declares %08x:%u; published %u, firewall %d, flagged %d, "
		  "alias %d, isolated %d, in the domain of site %d",
		  (unsigned)site->index, address_host(&site->address), address_port(&site->address),
		  address_host(&site->name), address_port(&site->name), host->published_port,
		  host->firewall, site->is_firewalled, site->has_alias, host->is_isolated,
		  site->housemate ? (int)site->housemate->index : -1);
	SIM_EACH_RAIL (rail, site->host)
		sim_trace(
			"  %s is %s at %08x on segment %u; standby %d, firewall %d, rate %" PRIu64,
			rail->name, sim_core_name(rail->transport), rail->address, rail->segment,
			rail->is_standby, rail->firewall, rail->rate);
}

/* Those of a flagged site's host could not dial each other, and a container has one port. */
static bool draw_neighbour(struct site *site)
{
	const struct site *other = &oracle.sites[random_below(site->index)];

	if (other->host->gateway || other->is_firewalled || random_permille(150))
		return false;
	/* A process that ends would take all its endpoints with it. */
	if (plan.severity < FATAL_FAULTS && random_permille(400))
		site_share_domain(site, other);
	else
		site_join(site, other);
	site->passes_bytes = other->passes_bytes;
	site->has_alias = site->host->second && !site->host->is_isolated && random_permille(600);
	return true;
}

void plan_network(void)
{
	uint64_t layout = random_below(plan.transfer_share ? 250 : 100);
	bool is_isolated = is_tcp() && random_permille(400),
	     is_slow = plan.transfer_share || random_permille(250);

	for (struct site *site = oracle.sites; site < oracle.sites + oracle.site_count; site++) {
		if (plan.shares_hosts && site->index && draw_neighbour(site)) {
			trace_site(site);
			continue;
		}
		if (layout < 35)
			draw_place(site);
		else if (layout < 50)
			draw_second_network(site, is_isolated);
		if (plan.has_rails)
			plan_rails(site);
		if (is_slow)
			draw_link(site->host);
		trace_site(site);
	}
}

struct site *plan_destination(struct actor *actor)
{
	struct site *first = plan_site();

	for (size_t i = 0; i < oracle.site_count; i++) {
		struct site *site = &oracle.sites[(first->index + i) % oracle.site_count];

		if (actor_can_reach(actor, site))
			return site;
	}
	return NULL;
}
