/* What a seed decides before its workload starts, and the two things that the workload does. */
#ifndef SIM_PLAN_H
#define SIM_PLAN_H

#include "oracle/oracle.h"

enum weather {
	CALM,   /* no faults, so no warnings either */
	GENTLE, /* only faults that must stay invisible */
	HARSH,  /* also deaths, closes and long outages */
	SCARCE, /* and denied allocations too */
};

struct plan {
	enum weather weather;
	unsigned fault_rate; /* in a thousand steps */
	unsigned steps;
	uint64_t pace; /* the longest between two steps */
	size_t largest;
	uint64_t silence_timeout;
	uint64_t outage_left; /* that may still be spent without excusing a failure */
	uint64_t paused_until;
	bool is_waiting; /* for a call to return */
	unsigned resets_left, closes_under_way;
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

void traffic_step(struct actor *actor);
void fault_step(void);

#endif
