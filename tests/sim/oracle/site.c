/* Where sites are in the network, and what they can know of one another. */
#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#include "oracle/internal.h"

#define NEXT_NETWORK 0x10000

static bool is_same(const union sim_address *a, const union sim_address *b)
{
	return sim_address_same_host(a, b) && sim_address_port(a) == sim_address_port(b);
}

void site_contain(struct site *site, uint32_t gateway, union sim_address name,
		  uint16_t published_port)
{
	struct sim_host *host = site->host;

	host->address = sim_address_host(&name);
	host->gateway = gateway;
	host->inner_port = sim_address_port(&name);
	host->published_port = published_port;
	site->name = name;
	site->address =
		sim_address_make(gateway, published_port ? published_port : host->inner_port);
}

void site_add_network(struct site *site)
{
	site->host->second = site->host->address + NEXT_NETWORK;
	site->address = sim_address_make(site->host->second, SITE_PORT);
}

static struct sim_path find_path(const struct site *from, const union sim_address *to)
{
	/* A dial over verbs is bound to the address that its endpoint declares. */
	union sim_address source =
		sim_core.manner == SIM_VERBS ? from->name : sim_address_make(0, 0);

	return sim_path_find(from->host, &source, to);
}

bool site_can_dial(const struct site *from, const struct site *to)
{
	struct sim_path path = find_path(from, &to->address);

	return path.fate == SIM_ARRIVES && path.host == to->host &&
	       (!to->is_firewalled || from == to);
}

static bool is_seen_at_its_address(const struct site *site, const union sim_address *dialed)
{
	union sim_address seen = find_path(site, dialed).seen_source;

	sim_address_set_port(&seen, sim_address_port(&site->name));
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
 * That an address other than its name leads to a process is learned by asking. Removing the address
 * undoes that, and a denial prevents it. What a predecessor answered is trusted for a few seconds.
 */
bool site_may_be_unplaced(const struct site *site, const struct actor *at)
{
	if (is_same(&site->name, &site->address))
		return false;
	return !site_is_recognized(site, at->site) || at->routes[site->index].was_reinserted ||
	       at->process->denials || (site->actor && site->actor->predecessor);
}

bool site_may_be_source(const struct site *site, const struct actor *at, fi_addr_t source)
{
	if (source == FI_ADDR_NOTAVAIL)
		return site_may_be_unplaced(site, at);
	return source == site->index || (site->has_alias && source == site_alias(site));
}

static bool mentions(const char *text, const union sim_address *address)
{
	char words[INET_ADDRSTRLEN + sizeof(":65535")];

	snprintf(words, sizeof(words), "%s:%u", inet_ntoa(address->v4.sin_addr),
		 sim_address_port(address));
	return strstr(text, words);
}

bool site_is_named(const struct site *site, const char *text)
{
	union sim_address seen = site->address;

	sim_address_set_port(&seen, sim_address_port(&site->name));
	return mentions(text, &site->address) || mentions(text, &site->name) ||
	       mentions(text, &seen);
}
