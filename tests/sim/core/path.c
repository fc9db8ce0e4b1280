#include "core/path.h"

static bool is_inner(uint32_t address)
{
	return SIM_NETWORK(address) == SIM_INNER_NETWORK;
}

static uint32_t choose_source(const struct sim_host *from, uint32_t destination)
{
	bool is_on_second = from->second && SIM_NETWORK(from->second) == SIM_NETWORK(destination);

	return is_on_second || (from->is_isolated && destination != from->address) ? from->second
										   : from->address;
}

/* A container's private address is reachable only from behind the same gateway. */
static void find_neighbour(struct sim_path *path, const struct sim_host *from, uint32_t address)
{
	path->outcome = from->gateway ? SIM_UNREACHABLE : SIM_DROPPED;
	for (struct sim_host *host = sim_newest_host; host; host = host->previous) {
		if (from->gateway && host->gateway == from->gateway && host->address == address) {
			path->host = host;
			path->outcome = SIM_ARRIVES;
		}
	}
}

/* An address that no host has counts as the dialer's own, as a loopback address would. */
static void find_host(struct sim_path *path, struct sim_host *from, uint32_t address)
{
	uint16_t port = address_port(&path->destination);

	for (struct sim_host *host = sim_newest_host; host; host = host->previous) {
		if (host->gateway == address && host->published_port != port) {
			path->outcome = host->firewall == SIM_DROPS ? SIM_DROPPED : SIM_REFUSED;
			if (!path->host || host->inner_port == port)
				path->host = host;
			continue;
		}
		if (host->gateway == address)
			path->seen_destination = address_make(host->address, host->inner_port);
		else if (host->address != address && host->second != address)
			continue;
		path->host = host;
		path->outcome = SIM_ARRIVES;
		return;
	}
	if (!path->host)
		path->host = from;
}

static bool is_cut_off(const struct sim_host *host, const union address *address)
{
	return host->is_isolated && address_host(address) == host->address;
}

static enum sim_dial_outcome filter(const struct sim_path *path, const struct sim_host *from)
{
	if (is_cut_off(from, &path->source) || is_cut_off(path->host, &path->destination) ||
	    path->host->firewall == SIM_DROPS)
		return SIM_DROPPED;
	return path->host->firewall == SIM_REFUSES ? SIM_REFUSED : SIM_ARRIVES;
}

struct sim_path sim_path_find(struct sim_host *from, const union address *source,
			      const union address *destination)
{
	struct sim_path path = { .source = *source, .destination = *destination };
	bool is_v6 = destination->any.sa_family == AF_INET6;
	uint32_t address = is_v6 ? 0 : address_host(destination);

	if (address_is_wildcard(source)) {
		path.source = is_v6 ? *destination : address_make(choose_source(from, address), 0);
		address_set_port(&path.source, address_port(source));
	}
	path.seen_source = path.source;
	path.seen_destination = path.destination;
	if (!address)
		path.host = from;
	else if (is_inner(address))
		find_neighbour(&path, from, address);
	else
		find_host(&path, from, address);
	/* NAT rewrites the source port too. */
	if (from->gateway && !is_inner(address))
		path.seen_source = address_make(from->gateway, address_port(source) + 1);
	if (path.outcome == SIM_ARRIVES && path.host != from)
		path.outcome = filter(&path, from);
	return path;
}
