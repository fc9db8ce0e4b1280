/* Proves an offer by using it: one endpoint sends a message to another, through the core. */
#ifndef INFO_TRIAL_H
#define INFO_TRIAL_H

#include <stdint.h>

#include <rdma/fabric.h>
#include <rdma/fi_ext_weft.h>

struct trial {
	const char *failure; /* NULL if the message arrived */
	int error;           /* positive */
	enum fi_weft_cause cause;
	uint64_t resident;    /* bytes that the process grew by */
	uint64_t descriptors; /* open in the process meanwhile */
};

struct trial trial_run(struct fi_info *offer);

#endif
