/*
 * A case that runs on two real hosts at once, with the same program on each. The two keep in step
 * over a TCP connection, so one that fails takes the other with it.
 *
 * WEFT_TEST_MEETING is the second host's address, and WEFT_TEST_PORT the port on which it listens.
 * WEFT_TEST_RANK is 0 on the first host and 1 on the second.
 */
#ifndef HOSTS_PARTNER_H
#define HOSTS_PARTNER_H

#include "harness/script.h"

/* This host's actor, and the rank and address of the other host's. */
extern struct actor *own, partner;

/* Opens an endpoint with a window, which knows the partner's. Skips the case without a partner. */
void partner_join(void);

/* Waits for the own actor's steps, and then for the partner to get as far. */
void partner_meet(void);

#endif
