/*
 * A host or a container: its addresses, its NAT and firewall, and the faults of its link. It
 * outlives its processes. Addresses are IPv4, in host order.
 */
#ifndef SIM_HOST_H
#define SIM_HOST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A network is the upper half of an address. */
#define SIM_NETWORK(address) ((address)&0xffff0000)
/* 172.17.0.0/16, the private network of the containers behind each gateway. */
#define SIM_INNER_NETWORK 0xac110000
/* The longest packet that gets through before small_mtu_until. */
#define SIM_SMALL_MTU 1000

enum sim_firewall {
	SIM_ADMITS,
	SIM_DROPS,
	SIM_REFUSES,
};

struct sim_host {
	struct sim_host *previous;
	uint32_t address; /* the address that its core's fi_getinfo gives */
	uint32_t second;  /* its address on a second network, or 0 */
	bool is_isolated; /* no other host reaches its first address */

	/* A container's dials leave from this address; 0 for a host. */
	uint32_t gateway;
	/* The gateway's port that leads to the container's inner_port, or 0. */
	uint16_t published_port, inner_port;
	enum sim_firewall firewall; /* what becomes of dials from other hosts */
	unsigned dials;             /* how often other hosts have dialed it */

	uint64_t rate;       /* bytes a second, shared by all that it sends; 0 is no limit */
	uint64_t busy_until; /* when its link is free for the next bytes */

	uint64_t silent_until;      /* nothing crosses its link before then */
	uint64_t small_mtu_until;   /* no packet above SIM_SMALL_MTU crosses before then */
	uint64_t unaddressed_until; /* until then it has no address: silent, and its dials fail */
	uint64_t routeless_until;   /* its dials to other hosts fail at once */

	uint64_t accept_time; /* how long its listeners take over each request, in turn */
	unsigned backlog;     /* verbs: the requests that may wait; more are rejected */
};

extern struct sim_host *sim_newest_host;

/* It lasts until the world closes. */
struct sim_host *sim_host_open(uint32_t address);

/* When the last of its timed faults ends. */
uint64_t sim_host_faulty_until(const struct sim_host *host);

#endif
