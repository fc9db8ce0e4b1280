/*
 * One interface of a host, and the fault that it has. The simulated core offers each as a domain of
 * its own. core/rail.c injects the faults.
 */
#ifndef SIM_RAIL_H
#define SIM_RAIL_H

#include "world/clock.h"

enum sim_transport {
	SIM_VERBS, /* the device moves data; queues are fixed; memory is registered */
	SIM_TCP,   /* data moves only during progress; sends never push back */
};

enum sim_firewall {
	SIM_ADMITS,
	SIM_DROPS,
	SIM_REFUSES,
};

enum sim_rail_fault {
	SIM_RAIL_DARK,      /* nothing crosses, and nothing says so */
	SIM_RAIL_MUTE,      /* nothing leaves; what others send still arrives */
	SIM_RAIL_DEAF,      /* nothing arrives; what it sends still leaves */
	SIM_RAIL_DOWN,      /* dark, and its own dials fail at once */
	SIM_RAIL_EXHAUSTED, /* dark, and a connection with something to send soon fails */
	SIM_RAIL_SMALL_MTU, /* no packet above SIM_SMALL_MTU crosses */
	/* Dark, and the domains that are open on it fail for good, even if it comes back. */
	SIM_RAIL_REMOVED,
};

#define SIM_RAIL_FAULTS (SIM_RAIL_REMOVED + 1)

/* The bits that a rail flips in what it sends to other hosts: one in each message that it hits. */
struct sim_flips {
	uint64_t left;            /* how many more messages it hits */
	unsigned kinds;           /* a bit for each enum sim_kind that it may hit */
	size_t shortest, longest; /* the lengths that it may hit; a longest of 0 is no limit */
	unsigned spared;          /* how many in a thousand of those it lets pass */
	bool has_bit;             /* it flips this bit, modulo the length, and not any */
	size_t bit;
};

struct sim_rail {
	struct sim_host *host;
	char name[8]; /* of its interface and of its domain: sim0, sim1 and so on */
	enum sim_transport transport;
	uint32_t address;
	/* Whatever their addresses, only rails on one segment reach each other. */
	unsigned segment;
	bool reports_no_route;      /* its dials to other segments fail, and do not vanish */
	enum sim_firewall firewall; /* besides its host's */
	bool is_standby;            /* processes list it in FI_OFI_WEFT_STANDBY_RAILS */

	/* These count where sim_core.is_infiniband is set. */
	bool is_roce;      /* it is Ethernet all the same */
	bool has_ipoib;    /* it has an IP address besides its GID */
	uint16_t pkeys[3]; /* its port's table of partition keys; 0 is a free entry */

	uint64_t rate;       /* bytes a second, shared by all that it sends; 0 is no limit */
	uint64_t busy_until; /* when it is free for the next bytes */
	uint64_t carried;    /* bytes of packets and read replies that it has delivered so far */

	enum sim_rail_fault fault;
	uint64_t faulty_until; /* may be SIM_NEVER */
	bool was_faulty; /* it, or a connection on it, has had a fault that looks like the rail's */
	struct sim_flips flips; /* only between processes of which one has_checksum */
	bool had_flip;          /* in something that it has sent or received */

	/* While it flaps, the timer brings the fault back once in each period. */
	struct sim_timer flap_timer;
	uint64_t flap_outage, flap_period, flaps_until;

	struct sim_domain *newest_domain; /* of all that were ever opened on it */
};

static inline bool sim_rail_has(const struct sim_rail *rail, enum sim_rail_fault fault)
{
	return rail->faulty_until > sim_now && rail->fault == fault;
}

/* From when it has no fault, and no longer flaps. */
static inline uint64_t sim_rail_sound_from(const struct sim_rail *rail)
{
	return rail->faulty_until > rail->flaps_until ? rail->faulty_until : rail->flaps_until;
}

#endif
