/*
 * Named tests. Each runs in every variant of the world, under the oracle. Its function is called
 * with round 0, 1, and so on, each time in a new world, for as long as it returns true.
 */
#ifndef SIM_CASES_H
#define SIM_CASES_H

#include "oracle/script.h"
#include "world/log.h"

/* Each case starts with this silence timeout, since the default takes long to simulate. */
#define SILENCE_TIMEOUT (60 * WEFT_SECOND)
#define DIAL_TIMEOUT (3 * WEFT_SECOND)
#define LINGER (10 * WEFT_SECOND)

struct sim_case {
	const char *name;
	bool (*run)(unsigned round);
	size_t sites;
	const char *only; /* the variants whose names begin with this; NULL for all */
	bool is_long;     /* it runs in only one variant of each core */
};

#define CASE(function) .name = #function, .run = (function)

/* Each list ends with a case that has no name. */
extern const struct sim_case field_cases[], dial_cases[], life_cases[], close_cases[], exit_cases[],
	defect_cases[], limit_cases[], slow_peer_cases[], wait_cases[], name_cases[],
	transfer_cases[], structure_cases[], worker_cases[], local_path_cases[], local_peer_cases[],
	local_offer_cases[], failover_cases[], striping_cases[], budget_cases[],
	receive_queue_cases[], lease_cases[], quiet_write_cases[], device_cases[], gpu_cases[],
	corking_cases[], infiniband_cases[], infiniband_name_cases[], key_cases[], checksum_cases[];

#define expect_no_warning() require(!sim_log_count(NULL, ""), "warns: %s", sim_log_find(NULL, ""))

#endif
