/* SPDX-License-Identifier: BSD-2-Clause */
/* What the cases about rails share. Every endpoint is opened on eth0, which is thus its rail 0. */
#ifndef HOSTS_RAILS_H
#define HOSTS_RAILS_H

#include "flow.h"

/* Short messages, none of which is striped, at a pace that costs little processor time. */
#define LIGHT_FLOW (&(struct flow_plan){ .size = 200, .pause = 0.005 })
/* Every protocol, without a pause. On shaped rails, something is always in flight. */
#define HEAVY_FLOW (&(struct flow_plan){ .size = ALL_SIZES })

/* The actors on host1 and host2, which are sides 0 and 1 of the flow. */
extern struct actor *near, *far;

/* Values for FI_OFI_WEFT_RAILS and FI_OFI_WEFT_STANDBY_RAILS; NULL leaves one unset. */
struct rail_setting {
	const char *regular, *standby;
};

/* Starts near and far on hosts that exist. They know each other by the bytes of their names. */
void start_on_rails(struct rail_setting of_near, struct rail_setting of_far);
/* The same at another port than PORT. With 0 the core chooses. */
void start_on_rails_at(unsigned port, struct rail_setting of_near, struct rail_setting of_far);
/* Makes two hosts with two networks, and starts near and far with eth1 as a further rail. */
void begin_with_two_rails(void);

/* Of both sides of the flow together. */
uint64_t failovers(void);
/* Waits until near's rail carries whole rounds of the flow, and its other rails carry nothing. */
void await_traffic_only_on(size_t rail);

/* The lines in which the actor has reported that an interface fails, or works again. */
unsigned failure_lines(const struct actor *actor, const char *interface);
unsigned recovery_lines(const struct actor *actor, const char *interface);

#endif
