/*
 * What the workers of a domain share. All of it is read far more often than it is written.
 *
 * The domain's lock is taken before any worker's. Address vectors and regions change only under the
 * domain's lock and all the workers' together, so any one of those locks is enough to read them.
 */
#ifndef WEFT_DOMAIN_H
#define WEFT_DOMAIN_H

#include <stdatomic.h>
#include <sys/types.h>

#include <rdma/fabric.h>

#include "config/key_file.h"
#include "config/limits.h"
#include "config/params.h"
#include "discovery/rails.h"
#include "transport/lifeline.h"
#include "util/hash.h"
#include "util/list.h"
#include "util/lock.h"
#include "util/thread_cancel.h"
#include "worker/budget.h"

/*
 * Topics of warnings: one for each cause of giving a peer up, and a few more; see peer/warning.h.
 */
#define WEFT_TOPICS 48

struct weft_worker;

/* The thread that makes progress while the application does not; see progress/service.h. */
struct weft_service {
	pthread_t thread;
	pid_t process;         /* the process in which the thread runs; 0 if not started */
	atomic_bool stopping;  /* the thread must end */
	int wake_fd;           /* the eventfd that the workers' wakers signal */
	uint64_t skipped;      /* the set of workers whose lock exit could not get */
	struct weft_list node; /* in the list of domains to drain at exit */
	struct weft_lifelines lifelines;
	atomic_bool started; /* the thread has set up lifelines */
};

struct weft_domain {
	/* Workers are added under the domain's lock, and stay until the domain closes. */
	atomic_uint worker_count;
	struct weft_worker *workers[WEFT_WORKERS_MAX];
	/*
	 * For each worker, the thread that is taken to use it: the last whose poll of the worker
	 * found nothing, or else the one that placed its first endpoint.
	 */
	_Atomic pthread_t pollers[WEFT_WORKERS_MAX];

	struct weft_hash regions;    /* of struct weft_region, by key */
	const struct fi_info *info;  /* the application's, from which each worker opens its core */
	struct weft_params params;   /* as they were when the domain was opened */
	struct weft_key key;         /* likewise */
	unsigned worker_limit;       /* the most workers that may be opened */
	struct weft_rail_list rails; /* the further rails that each worker opens */
	struct weft_service service;
	struct weft_budget budget;
	/* Its place among the domains that weft_top can see; look/look.h owns both. */
	struct weft_list look_node;
	uint64_t look_number;

	/* See worker/pin.h. No other lock is taken while pin_lock is held. */
	struct weft_lock pin_lock;
	struct weft_hash pinnable; /* open regions, by descriptor */
	size_t pinned_bytes;

	struct weft_lock lock;
	struct weft_thread_cancel_guard guard; /* keeps pthread_cancel off the lock's holder */
	/* When the user was last told of each topic, or 0. */
	_Atomic uint64_t warned_at[WEFT_TOPICS];
	/*
	 * When the user was told that a rail does not reach a peer; 0 once it is known to be back.
	 * The second is for paths that had worked, so that one that never did does not mute those.
	 */
	_Atomic uint64_t rail_warned_at[WEFT_RAILS_MAX][2];
	/* When it was last told of a checksum mismatch on each rail, and of a ban; or 0. */
	_Atomic uint64_t mismatch_warned_at[WEFT_RAILS_MAX], ban_warned_at[WEFT_RAILS_MAX];
};

static inline void weft_domain_lock(struct weft_domain *domain)
{
	weft_lock(&domain->lock);
	weft_thread_cancel_defer(&domain->guard);
}

static inline void weft_domain_unlock(struct weft_domain *domain)
{
	weft_thread_cancel_allow(&domain->guard);
	weft_unlock(&domain->lock);
}

#endif
