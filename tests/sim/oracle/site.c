/* Where sites are in the network, and what they can know of one another. */
#include <string.h>

#include "oracle/internal.h"

#define NEXT_NETWORK 0x10000
#define LAST_HOST_NUMBER 254

static bool is_same(const union address *a, const union address *b)
{
	return address_same_host(a, b) && address_port(a) == address_port(b);
}

bool site_is_at_its_name(const struct site *site)
{
	return is_same(&site->name, &site->address);
}

void site_contain(struct site *site, uint32_t gateway, union address name, uint16_t published_port)
{
	struct sim_host *host = site->host;

	host->rails->address = address_host(&name);
	host->gateway = gateway;
	host->inner_port = address_port(&name);
	host->published_port = published_port;
	site->name = name;
	site->address = address_make(gateway, published_port ? published_port : host->inner_port);
}

void site_add_network(struct site *site)
{
	site->host->second = site->host->rails->address + NEXT_NETWORK;
	site->address = address_make(site->host->second, SITE_PORT);
}

void site_join(struct site *site, const struct site *other)
{
	uint16_t port = (uint16_t)(SITE_PORT + site->index);

	check(!other->host->gateway && other->index < site->index);
	site->host = other->host;
	site->name = other->name;
	site->address = other->address;
	address_set_port(&site->name, port);
	address_set_port(&site->address, port);
}

void site_share_domain(struct site *site, const struct site *other)
{
	site_join(site, other);
	site->housemate = other;
}

static bool is_taken(uint32_t address)
{
	for (struct sim_host *host = sim_newest_host; host; host = host->previous) {
		if (host->gateway == address || sim_host_rail_at(host, address))
			return true;
	}
	return false;
}

struct sim_rail *site_add_rail(struct site *site, unsigned subnet, enum sim_transport transport)
{
	uint32_t address = SIM_SUBNET(FIRST_HOST) + (subnet << 8) + LAST_HOST_NUMBER;
	struct sim_rail *rail;

	while (is_taken(address))
		address--;
	rail = sim_host_add_rail(site->host, address, transport);
	rail->segment = subnet;
	return rail;
}

static struct sim_path find_path(const struct site *from, const union address *to)
{
	/* A dial's source is the endpoint's own name, but the kernel picks a tcp wildcard's. */
	bool is_picked = sim_core.transport == SIM_TCP && from->host->second;
	union address source = is_picked ? address_make(0, 0) : from->name;

	return sim_path_find(from->host->rails, &source, to);
}

bool site_can_dial_over(const struct site *from, struct sim_rail *source, const struct site *to,
			const struct sim_rail *destination)
{
	union address origin = address_make(source->address, 0);
	union address target = destination == to->host->rails
				       ? to->address
				       : address_make(destination->address, 0);
	struct sim_path path = source == from->host->rails
				       ? find_path(from, &target)
				       : sim_path_find(source, &origin, &target);

	return source->transport == destination->transport && path.outcome == SIM_ARRIVES &&
	       path.from == source && path.to == destination && (!to->is_firewalled || from == to);
}

bool site_can_dial(const struct site *from, const struct site *to)
{
	return site_can_dial_over(from, from->host->rails, to, to->host->rails);
}

static bool is_seen_at_its_address(const struct site *site, const union address *dialed)
{
	union address seen = find_path(site, dialed).seen_source;

	address_set_port(&seen, address_port(&site->name));
	return is_same(&seen, &site->address);
}

bool site_is_recognized(const struct site *site, const struct site *by)
{
	if (site_is_at_its_name(site) || site->has_alias || !site_can_dial(site, by))
		return true;
	return is_seen_at_its_address(site, &by->address) &&
	       (!by->has_alias || is_seen_at_its_address(site, &by->name));
}

fi_addr_t site_alias(const struct site *site)
{
	fi_addr_t index = oracle.site_count;

	for (const struct site *each = oracle.sites; each < site; each++)
		index += each->has_alias;
	return index;
}

bool site_came_from_unknown_rail(const struct site *site, const struct actor *at)
{
	const struct sim_host *host = site->host;
	size_t known = site->actor && at->routes[site->index].named == site->actor ? 2 : 1;

	for (const struct sim_connection *each = host->rail_count > known ? sim_core.newest : NULL;
	     each; each = each->previous) {
		const struct sim_rail *rail = each->dialer.rail;

		if (each->acceptor.is_counted && each->acceptor.process == at->process &&
		    rail->host == host && rail >= host->rails + known)
			return true;
	}
	return false;
}

/*
 * If a site's address is not its name, the provider learns that both are one endpoint by dialing
 * the address. It forgets that when the address is removed, and cannot learn it without memory. For
 * a few seconds it also trusts the answer of the site's previous process.
 */
bool site_may_be_unidentified(const struct site *site, const struct actor *at)
{
	if (site_came_from_unknown_rail(site, at))
		return true;
	if (site_is_at_its_name(site))
		return false;
	return !site_is_recognized(site, at->site) || at->routes[site->index].was_reinserted ||
	       at->process->denials || (site->actor && site->actor->predecessor);
}

bool site_may_be_source(const struct site *site, const struct actor *at, fi_addr_t source)
{
	if (source == FI_ADDR_NOTAVAIL)
		return site_may_be_unidentified(site, at);
	return source == site->index || (site->has_alias && source == site_alias(site));
}

bool rail_address_is_named(const struct sim_rail *rail, const union address *inner,
			   const char *text)
{
	const union address address = sim_address_on(rail, inner);

	return strstr(text, address_text(&address));
}

bool site_is_named(const struct site *site, const char *text)
{
	union address seen = site->address;

	address_set_port(&seen, address_port(&site->name));
	return rail_address_is_named(site->host->rails, &site->address, text) ||
	       rail_address_is_named(site->host->rails, &site->name, text) ||
	       rail_address_is_named(site->host->rails, &seen, text);
}
