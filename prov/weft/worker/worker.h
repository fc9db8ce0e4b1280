/*
 * What all the peers of a domain share: the core, the clock and its timers, memory, and the lists
 * of peers that need attention. Throughout peer/ and proto/ the domain's lock must be held.
 */
#ifndef WEFT_WORKER_H
#define WEFT_WORKER_H

#include <stdatomic.h>

#include "diag/log_limit.h"
#include "transport/core/trailer.h"
#include "util/hash.h"
#include "util/heap.h"
#include "util/os.h"
#include "util/wheel.h"

/* Of a longer gap between two readings of the clock only this counts: we were suspended. */
#define WEFT_CLOCK_STEP (200 * WEFT_MS)
/* The wheel of far timers counts seconds where the other counts milliseconds. */
#define WEFT_FAR_SCALE 1000
/* One for each cause of giving up, and a few for warnings; see peer/warning.h. */
#define WEFT_TOPICS 32

struct weft_worker {
	uint64_t epoch;          /* progress calls so far */
	struct weft_list ready;  /* peers to pump before the lock is released */
	struct weft_list corked; /* peers in a burst of sends */
	bool alarm;              /* the service thread must be woken */
	uint64_t now;            /* the domain's clock, as last read */
	uint64_t read_at;        /* and the system's at that moment */
	uint64_t service_due;    /* the service thread looks again by then */
	uint64_t sleeps_until;   /* on the system's clock, while only far timers are set; or 0 */

	/* Shared with the service thread, which holds no lock while it watches. */
	_Atomic uint64_t corked_since; /* on the system's clock; 0 if no frame is held */
	atomic_bool corked_lately;
	atomic_bool watched;

	struct weft_core core;
	struct weft_params params;
	size_t eager_limit;
	struct weft_pool ops;
	struct weft_heap heap;
	struct weft_hash regions;
	struct weft_list served; /* ops that use a region's memory */
	struct weft_log_limit breaks, failures, strangers;
	uint64_t warned_at[WEFT_TOPICS]; /* when the user was last told of each, or 0 */
	struct weft_list canceled;       /* ops that still have time to finish, oldest first */
	struct weft_list full_endpoints; /* whose completion queues take no remote CQ data */
	struct weft_wheel wheel;
	struct weft_wheel far_wheel; /* for idle peers, which must not keep the thread waking */
	struct weft_trailers trailers;
};

/* info is the application's. */
int weft_worker_open(struct weft_worker *worker, const struct fi_info *info);
void weft_worker_close(struct weft_worker *worker);

/* Brings hub->now up to date, and returns it. */
static inline uint64_t weft_worker_clock(struct weft_worker *worker)
{
	uint64_t now = weft_os_now();
	uint64_t step = now - worker->read_at;

	if (weft_unlikely(step > WEFT_CLOCK_STEP)) {
		uint64_t slept =
			worker->sleeps_until - weft_min(worker->read_at, worker->sleeps_until);

		step = weft_min(step, slept + WEFT_CLOCK_STEP);
	}
	worker->now += step;
	worker->read_at = now;
	return worker->now;
}

/* Makes sure that the service thread looks by then. */
void weft_worker_wake_by(struct weft_worker *worker, uint64_t due);
void weft_worker_set_timer(struct weft_worker *worker, struct weft_timer *timer, uint64_t due);

/*
 * The timer fires within the second before due, or when it would have if that is sooner: traffic
 * puts an idle deadline off all the time, and one early look costs less than following it.
 */
void weft_worker_set_far_timer(struct weft_worker *worker, struct weft_timer *timer, uint64_t due);

/* Gives idle memory back. Returns whether a later call may free more. */
bool weft_worker_trim(struct weft_worker *worker);

#endif
