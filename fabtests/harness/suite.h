/* The main function of a multi-process test program. Each case runs in a process of its own. */
#ifndef HARNESS_SUITE_H
#define HARNESS_SUITE_H

#include "support/runner.h"

#define CASE(function)                               \
	{                                            \
		.name = #function, .run = (function) \
	}

/* Runs up to at_once cases side by side; more than one suits cases that mostly sleep. */
int suite_main(int argc, char **argv, const struct test_case *cases, size_t count,
	       unsigned at_once);

/* Before suite_main: leaves FI_LOG_LEVEL as users have it, in place of "warn". */
void suite_keep_log_level(void);

/* Before suite_main: each actor loads the providers itself, and so reads FI_OFI_WEFT_AS_RXM. */
void suite_load_providers_late(void);

/* Picks the figure for --quick, for no option, or for --full. */
size_t scaled(size_t quick, size_t usual, size_t full);

/* Skips the case on a core without sockets. */
void need_sockets(void);
/* Skips a case that is only about the core, unless shared memory is off. */
void need_core(void);

#endif
