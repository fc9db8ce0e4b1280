/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Verified traffic between two actors that goes on while the case disturbs the network. In each
 * round both sides send messages, fetch and add, and write or read back. A message, write or atomic
 * that is lost, repeated or out of order fails the case. A case has one flow, and its two actors
 * run no other step until it ends.
 */
#ifndef HOSTS_FLOW_H
#define HOSTS_FLOW_H

#include "hosts.h"

#define FLOW_STREAM_LIMIT 64
#define FLOW_RAILS 3

struct flow_plan {
	/* Pairs of endpoints; 0 means 1. Each actor opens the further ones in its own domain. */
	unsigned streams;
	size_t size;                 /* of messages, writes and reads; or ALL_SIZES */
	size_t (*size_of)(uint64_t); /* unless NULL, gives the size for a random number instead */
	double pause;                /* seconds between rounds */
	bool resets;                 /* each round also resets the connections */
};

/* One side's counters at the end of its last round, summed over its streams. */
struct flow_reading {
	uint64_t rounds;
	uint64_t breaks, failovers, replays, striped_bytes;
	struct fi_weft_rail_counters rails[FLOW_RAILS];
};

/* Call it before starting the actors. */
void flow_prepare(void);
/* The actors must have windows and know each other. Returns after the first rounds. */
void flow_start(struct actor *first, struct actor *second, const struct flow_plan *plan);
/* The side is 0 for the first actor and 1 for the second. Fails if either has died. */
struct flow_reading flow_read(unsigned side);
/* Waits until both sides have played so many whole rounds from now on. */
void flow_await_rounds(unsigned count);
/* Ends the flow, and checks that every operation has taken effect once. */
void flow_finish(void);

#endif
