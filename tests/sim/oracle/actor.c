/* Opening, closing and killing actors, and their address vectors. */
#include <stdio.h>
#include <stdlib.h>

#include "oracle/internal.h"
#include "util/fi_compat.h"

#define EVERY_ORDER                                                                                \
	(FI_ORDER_RAR | FI_ORDER_RAW | FI_ORDER_RAS | FI_ORDER_WAR | FI_ORDER_WAW | FI_ORDER_WAS | \
	 FI_ORDER_SAR | FI_ORDER_SAW | FI_ORDER_SAS)

static union address listening_address(const struct site *site)
{
	return site->host->second ? address_make(0, address_port(&site->name))
				  : sim_address_on(site->host->rails, &site->name);
}

static int open_endpoint(struct actor *actor)
{
	static const uint64_t counted[] = { FI_SEND, FI_READ, FI_WRITE };
	struct fi_cntr_attr attr = { .events = FI_CNTR_EVENTS_COMP };
	size_t least = MULTI_RECEIVE_MIN;
	union address address = listening_address(actor->site);
	int ret = sim_node_endpoint(&actor->node, &actor->ep);

	if (!ret && actor->site->housemate)
		ret = fi_setname(&actor->ep->fid, &address, address_size(&address));
	for (size_t i = 0; !ret && i < weft_count(counted); i++) {
		ret = fi_cntr_open(actor->node.domain, &attr, &actor->counters[i], NULL);
		if (!ret)
			ret = fi_ep_bind(actor->ep, &actor->counters[i]->fid, counted[i]);
	}
	if (!ret)
		ret = fi_setopt(&actor->ep->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV, &least,
				sizeof(least));
	return ret ? ret : fi_enable(actor->ep);
}

static bool has_posted_to(const struct actor *actor, const struct site *site)
{
	const struct op *op = actor->last_opened;

	while (op && op->site != site)
		op = op->opened_before;
	return op;
}

static bool insert(struct actor *actor, const struct site *site, const union address *inner)
{
	const union address address = sim_address_on(site->host->rails, inner);
	uint64_t flags = site->is_firewalled && site != actor->site ? WEFT_FIREWALL_ADDR : 0;

	/* A dial that is already under way does not look at the name again. */
	if (site->passes_bytes && address.any.sa_family == AF_INET && site->actor &&
	    site->actor->state == ACTOR_LIVE && !has_posted_to(actor, site))
		actor->routes[site->index].named = site->actor;
	return fi_av_insert(actor->node.av, &address, 1, NULL, flags, NULL) == 1;
}

static int insert_sites(struct actor *actor)
{
	const struct site *end = oracle.sites + oracle.site_count;

	for (const struct site *site = oracle.sites; site < end; site++) {
		if (!insert(actor, site, &site->address))
			return -FI_ENOMEM;
	}
	for (const struct site *site = oracle.sites; site < end; site++) {
		if (site->has_alias && !insert(actor, site, &site->name))
			return -FI_ENOMEM;
	}
	return 0;
}

static int open_domain(struct actor *actor)
{
	char budget[24] = "";

	if (oracle.budget)
		snprintf(budget, sizeof(budget), "%zu", oracle.budget);
	sim_set("MAX_CONNECTIONS", budget);
	actor->process->budget = oracle.budget;
	rails_configure(actor->site->host);
	return sim_node_open(&actor->node, listening_address(actor->site),
			     actor->is_ordered ? EVERY_ORDER : 0, oracle.queue_size,
			     FI_WAIT_UNSPEC);
}

static int join_domain(struct actor *actor, const struct actor *housemate)
{
	actor->node = housemate->node;
	actor->is_ordered = housemate->is_ordered;
	return sim_node_open_queues(&actor->node, FI_WAIT_UNSPEC);
}

static void publish_name(struct actor *actor)
{
	union address *address = &actor->site->address;
	size_t size = sizeof(*address);

	must(fi_getname(&actor->ep->fid, address, &size));
	if (address->any.sa_family == AF_IB)
		*address = sim_gid_target(address);
}

static int open_objects(struct actor *actor)
{
	const struct site *site = actor->site;
	struct fixture *node = &actor->node;
	int ret = site->housemate ? join_domain(actor, site->housemate->actor) : open_domain(actor);

	if (!ret)
		ret = insert_sites(actor);
	if (!ret)
		ret = fi_mr_reg(node->domain, actor->atomic_slots, sizeof(actor->atomic_slots),
				FI_REMOTE_READ | FI_REMOTE_WRITE, 0, ATOMIC_KEY(site), 0,
				&actor->atomic_mr, NULL);
	if (!ret)
		ret = open_endpoint(actor);
	if (!ret && site->passes_bytes)
		publish_name(actor);
	return ret;
}

static bool is_last_in_its_domain(const struct actor *actor)
{
	for (size_t i = 0; i < oracle.site_count; i++) {
		const struct actor *other = oracle_living(i);

		if (other && other->process == actor->process)
			return false;
	}
	return true;
}

static void close_objects(struct actor *actor)
{
	actor->state = ACTOR_CLOSING;
	actor->site->is_unreliable = true;
	sim_current = actor->process;
	close_object(actor->ep);
	for (struct op *op = actor->last_opened; op; op = op->opened_before) {
		if (op->state == OP_PENDING)
			op_end(op, OP_DISCARDED);
	}
	regions_close(actor);
	close_object(actor->atomic_mr);
	for (size_t i = 0; i < weft_count(actor->counters); i++)
		close_object(actor->counters[i]);
	fixture_close_queues(&actor->node);
	if (is_last_in_its_domain(actor)) {
		fixture_close(&actor->node);
		sim_process_check_empty(actor->process);
	}
	actor->state = ACTOR_GONE;
	actor->gone = ++oracle.tick;
}

struct sim_process *site_process(struct site *site)
{
	unsigned generation = 0;

	if (site->housemate)
		return site->housemate->actor->process;
	for (const struct actor *actor = site->actor; actor; actor = actor->predecessor)
		generation++;
	return sim_process_open(site->host, "%u.%u", (unsigned)site->index, generation);
}

struct actor *actor_open(struct site *site, struct sim_process *process)
{
	const char *checksum = getenv("FI_OFI_WEFT_CHECKSUM");
	struct actor *actor = sim_keep(sizeof(*actor));
	int ret;

	*actor = (struct actor){
		.site = site,
		.predecessor = site->actor,
		.process = process,
		.is_ordered = oracle.orders,
		.opened = ++oracle.tick,
		.routes = sim_keep(oracle.site_count * sizeof(struct route)),
	};
	site->actor = actor;
	sim_current = process;
	sim_trace("opens");
	if (!site->housemate)
		process->has_checksum = checksum && *checksum == '1';
	ret = open_objects(actor);
	if (!ret)
		return actor;
	require(process->denials, "cannot open: %s", fi_strerror(-ret));
	close_objects(actor);
	return NULL;
}

struct actor *actor_start(struct site *site)
{
	return actor_open(site, site_process(site));
}

void actor_close(struct actor *actor)
{
	actor_poll(actor);
	sim_trace("closes");
	close_objects(actor);
	sim_trace("has closed");
}

void actor_kill(struct actor *actor, bool with_host)
{
	sim_core_kill(actor->process, with_host);
	sim_local_kill(actor->process);
	/* One that lingers in fi_close runs on when its pause ends. */
	if (actor->state != ACTOR_LIVE)
		return;
	sim_local_quarantine(actor->process);
	close_objects(actor);
}

void actor_reinsert(struct actor *actor, struct site *site)
{
	sim_current = actor->process;
	sim_trace("removes and inserts site %u", (unsigned)site->index);
	require(!fi_av_remove(actor->node.av, &site->index, 1, 0), "cannot remove an address");
	for (int tries = 0; !insert(actor, site, &site->address); tries++) {
		require(actor->process->denials && tries < 100, "cannot insert an address");
		actor->process->out_of_memory_until = 0;
	}
	actor->routes[site->index].was_reinserted = true;
	actor->routes[site->index].acquaintance = NULL;
	if (site->actor)
		site->actor->routes[actor->site->index].acquaintance = NULL;
	/*
	 * Removing an address lets the provider forget lost sends, so it counts as a reported
	 * error.
	 */
	actor->routes[site->index].last_error = ++oracle.tick;
}

bool actor_can_act(const struct actor *actor)
{
	return actor && actor->state == ACTOR_LIVE && actor->process->suspended_until <= sim_now;
}

bool actor_can_reach(struct actor *actor, const struct site *site)
{
	struct route *route = &actor->routes[site->index];

	if (!actor_is_joined(actor, site, false))
		return false;
	if (site_can_dial(actor->site, site))
		return true;
	/* A dialer that never learns of our accept has no session, and need not dial again. */
	if (!route->has_met)
		route->has_met = actor_counters(actor, site).connections &&
				 (site->actor->state != ACTOR_LIVE ||
				  actor_counters(site->actor, actor->site).connections);
	return route->has_met;
}

void actor_impair(struct actor *actor)
{
	actor->is_impaired = true;
	actor->site->is_unreliable = true;
}

fi_addr_t actor_address(const struct actor *actor, const struct site *site)
{
	if (!site)
		return FI_ADDR_UNSPEC;
	return actor->routes[site->index].uses_alias ? site_alias(site) : site->index;
}

struct fi_weft_counters actor_counters(struct actor *actor, const struct site *peer)
{
	sim_current = actor->process;
	return read_counters(actor->ep, actor_address(actor, peer));
}

struct fi_weft_rail_counters actor_rail_counters(struct actor *actor, size_t rail)
{
	struct fi_weft_rail_counters counters;
	struct fi_weft_rail_ops *ops;

	sim_current = actor->process;
	must(fi_open_ops(&actor->ep->fid, FI_WEFT_RAIL_OPS, 0, (void **)&ops, NULL));
	must(ops->read(actor->ep, rail, &counters, sizeof(counters)));
	return counters;
}
