/* What the cases about shared memory have in common. */
#ifndef SIM_CASES_LOCAL_H
#define SIM_CASES_LOCAL_H

#include "cases/cases.h"

/* Sent whole, and long enough to be written straight into a ring. */
#define MEDIUM 4000

/* The actor has one connection, to the peer, and it is local or not. */
#define expect_link(actor, peer, is_local)                                                  \
	do {                                                                                \
		check_equal(actor_counters(actor, (peer)->site).connections, 1);            \
		check_equal(actor_counters(actor, (peer)->site).shm_connections, is_local); \
	} while (0)

/* Posts work of every protocol, in both directions. */
static inline void exchange_everything(struct actor *first, struct actor *second)
{
	for (int i = 0; i < 3; i++) {
		op_send(first, second->site, MEDIUM, 7, FI_TAGGED);
		op_send(second, first->site, MEDIUM, 7, FI_TAGGED);
	}
	script_everything(first, second);
	script_everything(second, first);
	script_receive_the_unexpected(first, second);
}

#endif
