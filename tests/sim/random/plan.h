/*
 * What a seed decides before its workload starts. Each step then makes a call or injects a fault.
 */
#ifndef SIM_PLAN_H
#define SIM_PLAN_H

#include "oracle/oracle.h"

enum severity {
	NO_FAULTS,        /* no faults, so no warnings either */
	TRANSIENT_FAULTS, /* only faults that no operation may notice */
	FATAL_FAULTS,     /* also deaths, closes and long outages */
	RESOURCE_FAULTS,  /* also failed allocations */
};

struct plan {
	enum severity severity;
	unsigned fault_rate;      /* faults in a thousand steps */
	unsigned rail_fault_rate; /* the same for faults of single rails, which come on top */
	unsigned revisit_rate;    /* calls in a thousand that go back to regions */
	unsigned steps;
	uint64_t longest_gap; /* the longest time between two steps */
	size_t largest;
	unsigned transfer_share; /* calls in a hundred that move enough for stripes, beyond largest
				  */
	uint64_t silence_timeout;
	uint64_t outage_left; /* outage time that may still be injected with no failure allowed */
	uint64_t paused_until;
	struct sim_timer rma_fault; /* see fault_in_rma */
	bool is_waiting;            /* a call is blocking, and no step may run until it returns */
	bool shares_hosts;          /* several sites may be on one host */
	bool has_rails;             /* hosts may have further rails */
	bool has_budgets;           /* processes may have room for only a few connections */
	bool has_key;               /* all processes have one key, so none stands for version 1.0 */
	bool has_checksums;         /* processes may ask for them, and rails then flip bits */
	unsigned resets_left, flips_left, rail_faults_left, closes_under_way;
};

extern struct plan plan;

/* Draws the settings of a process, which need not be those of its peers, and starts it. */
void plan_start(struct site *site);

static inline struct site *plan_site(void)
{
	return &oracle.sites[random_below(oracle.site_count)];
}

/* Comes before any process starts. */
void plan_network(void);
/* A site that the actor can reach, or NULL if there is none. */
struct site *plan_destination(struct actor *actor);

/* Draws the further rails of a site's host, after its place in the network. */
void plan_rails(struct site *site);
/* Comes after all processes have started. Some then learn of the others' rails. */
void plan_introductions(void);
/* Injects a fault of one of the host's rails, or mends one. */
void rail_fault_step(struct actor *actor);

/* Draws what decides whether a new process can share memory with the others of its host. */
void plan_local_process(struct sim_process *process);
/* Injects a fault that the core makes up for, so that no operation may fail for it. */
void local_fault_step(struct actor *actor);

void traffic_step(struct actor *actor);
void fault_step(void);
/* Has a rail of the actor's host flip a few bits, in what it sends next or later. */
void fault_flips(struct actor *actor);
void fault_end_flips(void);
/* Resets a connection in a moment, if one is then in the middle of reads or writes. */
void fault_in_rma(void);
/*
 * Draws how long the actor's host loses touch with a peer. If that is too long to go unnoticed, it
 * excuses the host's actors, or returns 0 if the plan's severity allows no failure.
 */
uint64_t fault_host_outage(struct actor *actor);

#endif
