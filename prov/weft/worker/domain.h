/*
 * What the threads of a domain share. All of it is read far more often than it is written.
 *
 * The domain's lock is taken before any worker's. Address vectors and regions change only under the
 * domain's lock and all the workers' together, so any one of those locks is enough to read them.
 */
#ifndef WEFT_DOMAIN_H
#define WEFT_DOMAIN_H

#include <stdatomic.h>
#include <sys/types.h>

#include <rdma/fabric.h>

#include "config/limits.h"
#include "config/params.h"
#include "util/hash.h"
#include "util/list.h"
#include "util/lock.h"
#include "util/thread_cancel.h"

/* One for each cause of giving up, and a few for warnings; see peer/warning.h. */
#define WEFT_TOPICS 32

struct weft_worker;

/* The thread that makes progress while the application does not; see progress/service.h. */
struct weft_service {
	pthread_t thread;
	pid_t process;         /* in which the thread runs, or 0 */
	atomic_bool stopping;  /* the thread must end */
	int wake_fd;           /* the eventfd that the workers' wakers signal */
	struct weft_list node; /* among the domains to drain at exit */
};

struct weft_domain {
	/* Workers are added under the lock, and stay until the domain closes. */
	atomic_uint worker_count;
	struct weft_worker *workers[WEFT_WORKERS_MAX];
	/* For each worker, the thread that last polled it in vain, or else that opened its
	 * endpoint. */
	_Atomic pthread_t pollers[WEFT_WORKERS_MAX];

	struct weft_hash regions;   /* of struct weft_region, by key */
	const struct fi_info *info; /* the application's, from which each worker opens its core */
	struct weft_params params;  /* as they were when the domain was opened */
	unsigned worker_limit; /* that the parameters, the processors and the transports allow */
	struct weft_service service;

	struct weft_lock lock;
	struct weft_cancel_guard guard; /* keeps pthread_cancel off the lock's holder */
	_Atomic uint64_t
		warned_at[WEFT_TOPICS]; /* when the user was last told of each topic, or 0 */
};

static inline void weft_domain_lock(struct weft_domain *domain)
{
	weft_lock(&domain->lock);
	weft_cancel_defer(&domain->guard);
}

static inline void weft_domain_unlock(struct weft_domain *domain)
{
	weft_cancel_allow(&domain->guard);
	weft_unlock(&domain->lock);
}

#endif
