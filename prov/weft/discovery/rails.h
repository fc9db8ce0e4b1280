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
#include "config/rail_names.h"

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

enum weft_rail_verdict {
	WEFT_RAIL_PASSED_OVER, /* auto did not take an interface or device */
	WEFT_RAIL_UNUSABLE,    /* one that was named exists, but is left out */
	WEFT_RAIL_MISTAKE,     /* the value is wrong, and no domain opens */
};

/* What became of a name that is no rail. */
struct weft_rail_remark {
	enum weft_rail_verdict verdict;
	const char *variable, *name;
	const char *reason; /* to follow the name, as in "has no address" */
	const char *advice; /* NULL for what auto passed over */
};

typedef void weft_rail_observer(const struct weft_rail_remark *remark);

/* As weft_rails_choose, but logs nothing: the observer is told instead. For weft_info. */
int weft_rails_choose_observed(struct weft_rail_list *list, const struct fi_info *home,
			       weft_rail_observer *observer);

#endif
