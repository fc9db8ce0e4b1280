#include "core/path.h"

static bool is_inner(uint32_t address)
{
	return SIM_NETWORK(address) == SIM_INNER_NETWORK;
}

/* The first rail in the destination's subnet; the default route is over the given one. */
static struct sim_rail *choose_rail(struct sim_rail *rail, uint32_t destination)
{
	SIM_EACH_RAIL (each, rail->host) {
		if (each->transport == rail->transport &&
		    SIM_SUBNET(each->address) == SIM_SUBNET(destination))
			return each;
	}
	return rail;
}

static uint32_t choose_source(const struct sim_rail *rail, uint32_t destination)
{
	const struct sim_host *from = rail->host;
	bool is_on_second = from->second && SIM_NETWORK(from->second) == SIM_NETWORK(destination);

	if (rail != from->rails)
		return rail->address;
	return is_on_second || (from->is_isolated && destination != rail->address) ? from->second
										   : rail->address;
}

/* Several hosts may have a further rail with one private address. The dialer's own comes first. */
static struct sim_rail *find_further_rail(const struct sim_rail *from, uint32_t address)
{
	struct sim_rail *found = NULL;

	for (struct sim_host *host = sim_newest_host; host; host = host->previous) {
		struct sim_rail *rail = sim_host_rail_at(host, address);

		if (!rail || rail == host->rails)
			continue;
		if (host == from->host)
			return rail;
		if (!found || rail->segment == from->segment)
			found = rail;
	}
	return found;
}

/* A container's private address is reachable only from behind the same gateway. */
static void find_neighbour(struct sim_path *path, const struct sim_host *from, uint32_t address)
{
	path->outcome = from->gateway ? SIM_UNREACHABLE : SIM_DROPPED;
	for (struct sim_host *host = sim_newest_host; host; host = host->previous) {
		if (from->gateway && host->gateway == from->gateway &&
		    host->rails->address == address) {
			path->to = host->rails;
			path->outcome = SIM_ARRIVES;
		}
	}
}

/* An address that no host has counts as the dialer's own, as a loopback address would. */
static void find_host(struct sim_path *path, uint32_t address)
{
	uint16_t port = address_port(&path->destination);

	for (struct sim_host *host = sim_newest_host; host; host = host->previous) {
		if (host->gateway == address && host->published_port != port) {
			path->outcome = host->firewall == SIM_DROPS ? SIM_DROPPED : SIM_REFUSED;
			if (!path->to || host->inner_port == port)
				path->to = host->rails;
			continue;
		}
		if (host->gateway == address)
			path->seen_destination =
				address_make(host->rails->address, host->inner_port);
		else if (host->rails->address != address && host->second != address)
			continue;
		path->to = host->rails;
		path->outcome = SIM_ARRIVES;
		return;
	}
	if (!path->to)
		path->to = path->from;
}

static bool is_cut_off(const struct sim_host *host, const union address *address)
{
	return host->is_isolated && address_host(address) == host->rails->address;
}

static enum sim_dial_outcome filter(const struct sim_path *path)
{
	const struct sim_rail *from = path->from, *to = path->to;
	enum sim_firewall firewall = to->host->firewall ? to->host->firewall : to->firewall;

	if (is_cut_off(from->host, &path->source) || is_cut_off(to->host, &path->destination) ||
	    firewall == SIM_DROPS)
		return SIM_DROPPED;
	return firewall == SIM_REFUSES ? SIM_REFUSED : SIM_ARRIVES;
}

struct sim_path sim_path_find(struct sim_rail *rail, const union address *source,
			      const union address *destination)
{
	struct sim_path path = { .from = rail, .source = *source, .destination = *destination };
	bool is_v6 = destination->any.sa_family == AF_INET6;
	uint32_t address = is_v6 ? 0 : address_host(destination);
	const struct sim_host *from = rail->host;

	if (address_is_wildcard(source)) {
		path.from = choose_rail(rail, address);
		path.source =
			is_v6 ? *destination : address_make(choose_source(path.from, address), 0);
		address_set_port(&path.source, address_port(source));
	}
	path.seen_source = path.source;
	path.seen_destination = path.destination;
	path.to = address ? find_further_rail(path.from, address) : rail;
	if (!path.to && is_inner(address))
		find_neighbour(&path, from, address);
	else if (!path.to)
		find_host(&path, address);
	/* NAT rewrites the source port too. */
	if (from->gateway && !is_inner(address))
		path.seen_source = address_make(from->gateway, address_port(source) + 1);
	if (!path.to || path.to->host == from)
		return path;
	if (path.to->segment != path.from->segment)
		path.outcome = path.from->reports_no_route ? SIM_UNREACHABLE : SIM_DROPPED;
	else if (path.outcome == SIM_ARRIVES)
		path.outcome = filter(&path);
	return path;
}
