/*
 * The range of ports in which a tcp core makes its listeners, if the user has set one. The core
 * applies it; we read its variables only to tell the user about them. Needs no lock.
 */
#ifndef WEFT_PORT_RANGE_H
#define WEFT_PORT_RANGE_H

#include <stdbool.h>

struct weft_port_range {
	const char *low_variable, *high_variable; /* such as FI_TCP_PORT_LOW_RANGE */
	bool is_given;                            /* the environment has either of them */
	bool is_in_force;                         /* the core accepts their values */
	int low, high;                            /* both are in the range */
};

/* core is a core provider's name. Verbs has no range. */
struct weft_port_range weft_port_range_read(const char *core);

#endif
