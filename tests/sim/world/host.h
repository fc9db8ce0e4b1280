/*
 * A host or a container: its addresses, what stands between it and the others, and the troubles of
 * its link. It outlives its processes. Addresses are IPv4, in host order.
 */
#ifndef SIM_HOST_H
#define SIM_HOST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A network is the upper half of an address. */
#define SIM_NETWORK(address) ((address)&0xffff0000)
/* 172.17.0.0/16: each gateway has one of its own for its containers. */
#define SIM_INNER_NETWORK 0xac110000
/* The longest packet that crosses a narrow path. */
#define SIM_NARROW_PACKET 1000

enum sim_firewall {
	SIM_ADMITS,
	SIM_DROPS,
	SIM_REFUSES,
};

struct sim_host {
	struct sim_host *previous;
	uint32_t address; /* the one that its core offers */
	uint32_t second;  /* on another network, or 0 */
	bool is_isolated; /* no other host reaches its first address */

	/* A container's dials leave from this address; 0 for a host. */
	uint32_t gateway;
	/* The gateway's port that leads to the container's inner_port, or 0. */
	uint16_t published_port, inner_port;
	enum sim_firewall firewall; /* what becomes of dials from other hosts */
	unsigned dials;             /* that other hosts have aimed at it */

	uint64_t rate;       /* in bytes a second, which all that it sends shares; 0 is no limit */
	uint64_t busy_until; /* when its link is free for the next bytes */

	uint64_t silent_until;      /* nothing crosses its link before then */
	uint64_t narrow_until;      /* no long packet does */
	uint64_t unaddressed_until; /* it is silent, and its own dials fail at once */
	uint64_t routeless_until;   /* its dials to other hosts fail at once */

	uint64_t accept_time; /* that its listeners take for each request, one after another */
	unsigned backlog;     /* verbs: the requests that may wait; more are rejected */
};

extern struct sim_host *sim_newest_host;

/* It lasts until the world closes. */
struct sim_host *sim_host_open(uint32_t address);

/* When the last of its timed troubles ends. */
uint64_t sim_host_troubled_until(const struct sim_host *host);

#endif
