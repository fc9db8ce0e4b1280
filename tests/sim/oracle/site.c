/* Where sites are in the network, and what they can know of one another. */
#include <string.h>

#include "oracle/internal.h"

#define NEXT_NETWORK 0x10000

static bool is_same(const union address *a, const union address *b)
{
	return address_same_host(a, b) && address_port(a) == address_port(b);
}

void site_contain(struct site *site, uint32_t gateway, union address name, uint16_t published_port)
{
	struct sim_host *host = site->host;

	host->address = address_host(&name);
	host->gateway = gateway;
	host->inner_port = address_port(&name);
	host->published_port = published_port;
	site->name = name;
	site->address = address_make(gateway, published_port ? published_port : host->inner_port);
}

void site_add_network(struct site *site)
{
	site->host->second = site->host->address + NEXT_NETWORK;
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

static struct sim_path find_path(const struct site *from, const union address *to)
{
	/* Over verbs, a dial's source is the endpoint's own name. Over tcp, the kernel picks it. */
	union address source = sim_core.transport == SIM_VERBS ? from->name : address_make(0, 0);

	return sim_path_find(from->host, &source, to);
}

bool site_can_dial(const struct site *from, const struct site *to)
{
	struct sim_path path = find_path(from, &to->address);

	return path.outcome == SIM_ARRIVES && path.host == to->host &&
	       (!to->is_firewalled || from == to);
}

static bool is_seen_at_its_address(const struct site *site, const union address *dialed)
{
	union address seen = find_path(site, dialed).seen_source;

	address_set_port(&seen, address_port(&site->name));
	return is_same(&seen, &site->address);
}

bool site_is_recognized(const struct site *site, const struct site *by)
{
	if (is_same(&site->name, &site->address) || site->has_alias || !site_can_dial(site, by))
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

/*
 * If a site's address is not its name, the provider learns that both are one endpoint by dialing
 * the address. It forgets that when the address is removed, and cannot learn it without memory. For
 * a few seconds it also trusts the answer of the site's previous process.
 */
bool site_may_be_unidentified(const struct site *site, const struct actor *at)
{
	if (is_same(&site->name, &site->address))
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

bool site_is_named(const struct site *site, const char *text)
{
	union address seen = site->address;

	address_set_port(&seen, address_port(&site->name));
	return strstr(text, address_text(&site->address)) ||
	       strstr(text, address_text(&site->name)) || strstr(text, address_text(&seen));
}
