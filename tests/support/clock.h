/* Real time, in seconds. All processes of a machine share this clock. */
#ifndef SUPPORT_CLOCK_H
#define SUPPORT_CLOCK_H

#include "check.h"

/* The deadline of every wait that has none of its own. Only a failing test reaches it. */
#define WAIT_SECONDS 90.0

/* Polls until the condition holds, and fails the test at the deadline. */
#define eventually(condition)                                                \
	for (double limit_ = now() + WAIT_SECONDS; !(condition); nap(0.005)) \
	require(now() < limit_, "never came true: %s", #condition)

double now(void);
void nap(double seconds);

#endif
