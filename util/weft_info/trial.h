/* Proves an offer by using it: one endpoint sends a message to another, through the core. */
#ifndef INFO_TRIAL_H
#define INFO_TRIAL_H

#include <stdbool.h>
#include <stdint.h>

#include <rdma/fabric.h>
#include <rdma/fi_ext_weft.h>

struct trial {
	const char *failure; /* NULL if the message arrived */
	int error;           /* positive */
	enum fi_weft_cause cause;
	uint64_t resident;    /* bytes that the process grew by */
	uint64_t descriptors; /* open with one endpoint and no connection */
};

/* The trial of the core: two endpoints of this process, with shared memory off. */
struct trial trial_run(struct fi_info *offer);

/*
 * The steps that a trial is made of. Each returns whether it succeeded, and otherwise leaves the
 * failure in the trial.
 */

/* An endpoint, and all that it needs. It starts zeroed. */
struct trial_objects {
	struct fid_fabric *fabric;
	struct fid_domain *domain;
	struct fid_av *av;
	struct fid_cq *cq;
	struct fid_ep *ep;
};

/* Makes a libfabric call. */
#define TRIAL_STEP(trial, call, ...) trial_step(trial, #call, call(__VA_ARGS__))
bool trial_step(struct trial *trial, const char *call, ssize_t ret);
bool trial_open(struct trial *trial, struct fi_info *offer, struct trial_objects *own);
/* Waits for one completion. */
bool trial_await(struct trial *trial, const struct trial_objects *own);

#endif
