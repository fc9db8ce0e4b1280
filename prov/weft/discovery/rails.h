/*
 * Turns FI_OFI_WEFT_RAILS and FI_OFI_WEFT_STANDBY_RAILS into the further interfaces and devices
 * that a domain opens besides its own. Needs no lock.
 */
#ifndef WEFT_DISCOVERY_RAILS_H
#define WEFT_DISCOVERY_RAILS_H

#include <stdbool.h>
#include <stddef.h>

#include <rdma/fabric.h>

#include "config/limits.h"

#define WEFT_RAIL_NAME 64

struct weft_rail_choice {
	/* Names the core, and has the rail's concrete source address; for weft_core_open. */
	struct fi_info *info;
	char name[WEFT_RAIL_NAME]; /* of its interface or device, for messages and counters */
	bool standby;
};

/* Regular rails first. None is the domain's own, and none is listed twice. */
struct weft_rail_list {
	size_t count;
	struct weft_rail_choice rails[WEFT_RAILS_MAX - 1];
};

/*
 * Reads the two variables for a domain that is opened with home. Returns 0, or a negative error
 * after it has told the user why; the list is then empty.
 */
int weft_rails_choose(struct weft_rail_list *list, const struct fi_info *home);
void weft_rails_free(struct weft_rail_list *list);

#endif
