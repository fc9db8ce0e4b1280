/* What the cases about rails share. */
#ifndef SIM_CASES_RAILS_H
#define SIM_CASES_RAILS_H

#include "cases/cases.h"

/* The longest that traffic may pause when a rail fails. */
#define FAILOVER_TIME WEFT_SECOND
/* What the provider's lines about rails say. */
#define RAIL_LOST "does not reach peer"
#define RAIL_BACK "reaches peer"

/* Where the second rail of each host is. */
enum cabling {
	TWO_NETWORKS,
	ONE_NETWORK,
	TCP_STANDBY, /* on a network of its own */
};

#define CABLINGS (TCP_STANDBY + 1)

/*
 * Gives the hosts of the first count sites a second rail, before any actor starts. Queue pairs then
 * retry for ever, as Soft-RoCE's do, so that only the faults that mean to give an error do.
 */
void rails_install(size_t count, enum cabling cabling);

static inline struct sim_rail *rail_of(const struct actor *actor, size_t index)
{
	return &actor->site->host->rails[index];
}

/* As oracle_await for an op that must succeed, but polling steadily. Returns how long it took. */
uint64_t time_until_done(const struct op *op, uint64_t within);

/* Takes the last digit, in the given base, off a round's number. */
static inline unsigned take_digit(unsigned *round, unsigned base)
{
	unsigned digit = *round % base;

	*round /= base;
	return digit;
}

#endif
