/*
 * A host or a container: its rails, its NAT and firewall, and the faults that hit all its rails at
 * once. It outlives its processes. Addresses are IPv4, in host order.
 */
#ifndef SIM_HOST_H
#define SIM_HOST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "config/limits.h"
#include "world/rail.h"

/* A network is the upper half of an address. */
#define SIM_NETWORK(address) ((address)&0xffff0000)
/* The kernel routes, and the provider pairs rails, by all but the last byte. */
#define SIM_SUBNET(address) ((address)&0xffffff00)
/* 172.17.0.0/16, the private network of the containers behind each gateway. */
#define SIM_INNER_NETWORK 0xac110000
/* The longest packet that gets through before small_mtu_until. */
#define SIM_SMALL_MTU 1000

struct sim_host {
	struct sim_host *previous;
	/* Endpoints are opened on the first, whose address is the host's first address. */
	struct sim_rail rails[WEFT_RAILS_MAX];
	size_t rail_count;
	uint32_t second;   /* another address of the first rail, on a second network; or 0 */
	bool reuses_ports; /* a listener gets the lowest free port, as its predecessor did */
	bool is_isolated;  /* no other host reaches its first address */

	/* A container's dials leave from this address; 0 for a host. */
	uint32_t gateway;
	/* The gateway's port that leads to the container's inner_port, or 0. */
	uint16_t published_port, inner_port;
	enum sim_firewall firewall; /* what becomes of dials from other hosts */
	unsigned dials;             /* how often other hosts have dialed it */

	uint64_t silent_until;      /* nothing crosses any rail before then */
	uint64_t small_mtu_until;   /* no packet above SIM_SMALL_MTU crosses before then */
	uint64_t unaddressed_until; /* until then it has no address: silent, and its dials fail */
	uint64_t routeless_until;   /* its dials to other hosts fail at once */

	uint64_t accept_time; /* how long its listeners take over each request, in turn */
	unsigned backlog;     /* verbs: the requests that may wait; more are rejected */
};

extern struct sim_host *sim_newest_host;

#define SIM_EACH_RAIL(each, host)                                                              \
	for (struct sim_rail *each = (host)->rails; each < (host)->rails + (host)->rail_count; \
	     each++)

/* It has one rail, of the variant's core and on segment 0, and lasts until the world closes. */
struct sim_host *sim_host_open(uint32_t address);
/* The new rail is on segment 0, until the caller says otherwise. */
struct sim_rail *sim_host_add_rail(struct sim_host *host, uint32_t address,
				   enum sim_transport transport);
/* NULL if the host has no rail with this name, or with this address. */
struct sim_rail *sim_host_find_rail(struct sim_host *host, const char *name);
struct sim_rail *sim_host_rail_at(struct sim_host *host, uint32_t address);

/* When the last of its timed faults ends. Those of single rails do not count. */
uint64_t sim_host_faulty_until(const struct sim_host *host);

#endif
