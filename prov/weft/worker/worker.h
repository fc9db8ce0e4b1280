/*
 * A worker is one lock's worth of progress: transports, pools, timers, and the endpoints that use
 * them. Threads that use different workers share nothing that either writes. In this folder and all
 * above it but api/, the worker's lock must be held unless a header says otherwise.
 */
#ifndef WEFT_WORKER_H
#define WEFT_WORKER_H

#include "diag/log_limit.h"
#include "transport/transport.h"
#include "util/heap.h"
#include "util/os.h"
#include "util/wheel.h"
#include "worker/domain.h"
#include "worker/standby.h"

/* A longer gap between two readings of the clock means that the process was suspended. */
#define WEFT_CLOCK_STEP (200 * WEFT_MS)
/* The wheel of far timers counts seconds where the other counts milliseconds. */
#define WEFT_FAR_SCALE 1000
/* The most transports in one worker. */
#define WEFT_TRANSPORTS 2

/* The flags by which the application's threads and the service thread meet without the lock. */
struct weft_service_flags {
	atomic_bool attended; /* the application has made progress since the thread's nap began */
	atomic_bool prompt;   /* the application relies on the thread, so naps are short */
	atomic_bool handed_over;   /* the application is going to sleep, which ends a nap */
	atomic_bool corked_lately; /* a frame has been corked since the thread last looked */
	atomic_bool watched;       /* the thread will look at corked_since without being woken */
	_Atomic uint64_t corked_since; /* on the system's clock; 0 if no frame is corked */
};

/* What only the service thread touches. */
struct weft_watch {
	struct weft_standby standby;
	int fds[WEFT_TRANSPORTS * WEFT_TRANSPORT_FDS]; /* that announce the transports' work */
	size_t fd_count;
	uint64_t activity; /* the worker's, after the thread's last turn */
	bool readable;     /* one of them has ended the thread's sleep */
};

struct weft_worker {
	/* Every call. */
	struct weft_lock lock;
	struct weft_context context;
	struct weft_list ready;  /* peers whose queues are run before the lock is released */
	struct weft_list corked; /* peers in a burst of sends */
	uint64_t epoch;          /* calls for progress so far; a burst of sends ends with each */
	struct weft_transport
		*transports; /* a list, in the order in which they are offered a peer */
	struct weft_service_flags service;

	/* The pace of progress. */
	uint64_t activity; /* completions and connection events so far */
	unsigned turns;    /* polls that found work; some of them also do the housekeeping */
	bool spinning; /* the last two readings of the clock were close, so one poll may skip it */
	unsigned cm_backoff;   /* doubles the time between two polls for connection events */
	uint64_t cm_polled_at; /* the last such poll */
	uint64_t cm_activity;  /* the activity after it */
	uint64_t trim_due;     /* when idle memory is next given back, on the system's clock */
	uint64_t trimmed;      /* the activity at the last trim */
	bool trim_again;       /* a further trim may free more, even without new activity */

	/* Time. Deadlines are on the worker's clock, which stands still while the process is
	 * suspended. */
	uint64_t now;          /* the worker's clock, as last read */
	uint64_t read_at;      /* the system's clock at that moment */
	uint64_t service_due;  /* the service thread will have looked by then */
	uint64_t sleeps_until; /* the system time at which its long, planned sleep ends; or 0 */

	/* Memory. */
	struct weft_pool receives;      /* of struct weft_receive */
	struct weft_pool ops;           /* of struct weft_op */
	struct weft_pool hot_parts;     /* of struct weft_hot */
	struct weft_pool registrations; /* of struct weft_registration */
	struct weft_heap heap;          /* unexpected messages, and the copies that ops make */

	struct weft_list endpoints;      /* those that have been placed here */
	struct weft_list full_endpoints; /* those whose completion queues take no remote CQ data */
	struct weft_list served;         /* ops that use a region's memory */
	struct weft_list canceled;       /* ops that still have time to finish, oldest first */
	struct weft_list buffering; /* stored offers to fetch if no receive comes, oldest first */

	struct weft_domain *domain;
	bool tracing;                   /* the log level is debug */
	unsigned index;                 /* in the domain's workers */
	atomic_size_t users;            /* endpoints and completion queues that are placed here */
	atomic_uint help_turn;          /* which of its siblings an empty poll serves next */
	struct weft_transport *network; /* on which its endpoints listen */
	struct weft_params params;      /* a copy of the domain's */
	struct weft_log_limit breaks, failures,
		strangers;       /* of the three kinds of frequent warning */
	struct weft_wheel wheel; /* peers' timers */
	struct weft_wheel
		far_wheel; /* those of idle peers, which must not keep the thread waking */
	struct weft_watch watch;
};

#define weft_each_transport(transport, worker)                                   \
	for (struct weft_transport *transport = (worker)->transports; transport; \
	     (transport) = (transport)->next)

/* worker is zeroed. The caller sets up the pools of objects, and adds the transports. */
void weft_worker_init(struct weft_worker *worker, struct weft_domain *domain);

/* Until the lock is released, pthread_cancel does not end the calling thread. */
static inline void weft_worker_defer_cancel(struct weft_worker *worker)
{
	weft_cancel_defer(&worker->context.guard);
}

/* Has the service thread woken when the lock is released. */
static inline void weft_worker_wake(struct weft_worker *worker)
{
	worker->context.deferred |= WEFT_DEFERRED_WAKE;
}

/* Brings worker->now up to date, and returns it. */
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

/* Makes sure that the service thread looks at the worker by due. */
void weft_worker_wake_by(struct weft_worker *worker, uint64_t due);
void weft_worker_set_timer(struct weft_worker *worker, struct weft_timer *timer, uint64_t due);

/*
 * The timer fires within the second before due. If it is set for sooner, that stands: traffic moves
 * an idle peer's deadline all the time, and one early visit costs less than following every move.
 */
void weft_worker_set_far_timer(struct weft_worker *worker, struct weft_timer *timer, uint64_t due);

/* Gives idle memory back when the lock is released. */
void weft_worker_trim(struct weft_worker *worker);

#endif
