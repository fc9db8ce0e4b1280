/*
 * A worker is the unit of locking and progress: transports, pools, timers, and the endpoints that
 * use them. Threads that use different workers share nothing that either writes. In this folder and
 * all above it but api/, the worker's lock must be held unless a header says otherwise.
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
#include "worker/tickets.h"

/* A longer gap between two readings of the clock means that the process was suspended. */
#define WEFT_CLOCK_STEP (200 * WEFT_MS)
/* far_wheel ticks in seconds, where wheel ticks in milliseconds. */
#define WEFT_FAR_SCALE 1000
/* The most transports in one worker, with its copier. */
#define WEFT_TRANSPORTS (3 + WEFT_RAILS_MAX)
/* The most file descriptors that they give a thread to sleep on. */
#define WEFT_WORKER_FDS ((size_t)WEFT_TRANSPORTS * WEFT_TRANSPORT_FDS)
/* The most looks that can be under way in a process; see look/look.h. */
#define WEFT_LOOKS 4
/* How many of its latest lapses a worker remembers. */
#define WEFT_LAPSES 8

/* How the application's threads and the service thread signal each other without the lock. */
struct weft_service_flags {
	_Atomic uint32_t polls;    /* counts the application's calls for progress */
	atomic_uint in_jobs;       /* the application's threads that are running jobs */
	atomic_bool sleeps;        /* the application has slept in a wait, so naps are short */
	atomic_bool handed_over;   /* the application is going to sleep, which ends a nap */
	bool serving;              /* the thread has the lock, which guards this */
	atomic_bool corked_lately; /* a frame has been corked since the thread last looked */
	atomic_bool watched;       /* the thread will look at corked_since without being woken */
	_Atomic uint64_t corked_since; /* system time of the oldest corked frame, or 0 */
};

/* The service thread's private state for one worker. No other thread touches it. */
struct weft_watch {
	struct weft_standby standby;
	int fds[WEFT_WORKER_FDS]; /* readable when a transport has work */
	size_t fd_count;
	uint64_t activity; /* worker->activity after the thread's last turn */
	bool found_work;   /* that turn found that there had been new activity */
	bool readable;     /* one of fds has ended the thread's sleep */
};

/* See progress/glance.h. Times are on the worker's clock. */
struct weft_glance {
	uint64_t due;       /* when the next is taken; WEFT_NEVER without local peers */
	uint64_t activity;  /* worker->activity after the last */
	uint64_t polled_at; /* when a glance last polled the network */
};

/* A worker's part in its domain's budget of connections; see peer/admission.h. */
struct weft_admission {
	struct weft_list seated; /* peers that hold a slot, the next to be looked at first */
	/*
	 * Peers whose dials wait for a slot, in order; apart, those that are likely to be in vain.
	 */
	struct weft_list waiting, retrying;
	unsigned turn; /* counts the dials that were started from those two */
	/* Since when the next of them has waited, on the system's clock; or 0. Others read it. */
	_Atomic uint64_t waits_since;
	uint64_t pause; /* how long the service thread may sleep while the budget is tight; or 0 */
};

/* Where a look goes on, once it has the lock again. */
struct weft_bookmark {
	struct weft_list *endpoint; /* in worker->endpoints, or that list's head at its end */
	struct weft_list *peer; /* likewise in that endpoint's peers; NULL if it is not yet begun */
};

/* Two successive readings of the system's clock that were more than WEFT_CLOCK_STEP apart. */
struct weft_lapse {
	uint64_t from, to;
};

struct weft_worker {
	/* Used by every call. */
	struct weft_lock lock;
	struct weft_runtime runtime; /* the part that transports may use */
	struct weft_list ready;      /* peers whose queues are run before the lock is released */
	struct weft_list corked;     /* peers in a burst of sends */
	uint32_t epoch; /* counts calls for progress; a burst of sends ends with each */
	/* A list; a peer's home is the first that reaches its address. */
	struct weft_transport *transports;
	struct weft_service_flags service;

	/* Decides when a poll also does housekeeping: CM events, timers and trimming. */
	uint64_t activity; /* completions and connection events so far */
	unsigned turns;    /* polls that found work; every so many do housekeeping */
	bool spinning; /* the last two readings of the clock were close, so one poll may skip it */
	bool waited;   /* the last poll found nothing */
	struct weft_glance glance;
	unsigned cm_backoff;     /* how often the interval between CM polls has been doubled */
	uint64_t cm_polled_at;   /* when CM events were last polled, on the worker's clock */
	uint64_t cm_activity;    /* the value of activity after that CM poll */
	uint64_t slept_activity; /* its value at the last weft_progress_prepare_sleep */
	uint64_t trim_due;       /* when idle memory is next given back, on the system's clock */
	uint64_t trimmed;        /* the value of activity at the last trim */
	bool trim_again;         /* a further trim may free more, even without new activity */

	/*
	 * Time. Deadlines are on the worker's clock, which stands still while the process is
	 * suspended.
	 */
	uint64_t now;          /* the worker's clock, as last read */
	uint64_t read_at;      /* the system's clock when now was last updated */
	uint64_t service_due;  /* when the service thread will next serve it, at the latest */
	uint64_t sleeps_until; /* system time at which that thread's long sleep ends; or 0 */

	/* Memory. */
	struct weft_pool receives;      /* of struct weft_receive */
	struct weft_pool ops;           /* of struct weft_op */
	struct weft_pool hot_parts;     /* of struct weft_hot */
	struct weft_pool registrations; /* of struct weft_registration */
	struct weft_pool pipelines;     /* of struct weft_pipeline */
	struct weft_heap heap;          /* unexpected messages, and the copies that ops make */

	struct weft_list endpoints;      /* the endpoints that have been placed on this worker */
	struct weft_list full_endpoints; /* endpoints whose CQ is too full for remote CQ data */
	struct weft_list served;         /* ops with which peers read or write a region */
	struct weft_list canceled;       /* canceled ops in their grace period, oldest first */
	struct weft_list buffering; /* stored offers to fetch if no receive comes; due ones first */

	struct weft_hash pins; /* of struct weft_pin, by their region's descriptor */
	struct weft_hash pipelines_by_peer;
	/* With a key: the handshakes of our dials, by link, and those of dials to us. */
	struct weft_hash handshakes;
	struct weft_tickets tickets;
	struct weft_copier *copier; /* NULL until an endpoint with FI_HMEM listens */
	struct weft_admission admission;
	size_t stripes; /* transfers that use side links, so that every rail must be polled */

	struct weft_domain *domain;
	bool tracing;                   /* the log level is debug */
	unsigned index;                 /* in the domain's workers */
	atomic_size_t users;            /* endpoints and completion queues that are placed here */
	atomic_uint help_turn;          /* index of the worker that weft_workers_help last polled */
	struct weft_transport *network; /* the transport on which its endpoints listen */
	struct weft_transport
		*local;            /* the shortcut to the network's peers on this host; or NULL */
	struct weft_params params; /* a copy of the domain's */
	/* Rate limits for warnings of broken links, failed peers and bad dials. */
	struct weft_log_limit breaks, failures, strangers;
	struct weft_wheel wheel; /* peers' timers */
	/* Idle peers' timers; coarse, so that the service thread can sleep. */
	struct weft_wheel far_wheel;
	struct weft_watch watch;

	struct weft_bookmark bookmarks[WEFT_LOOKS];
	struct weft_lapse lapses[WEFT_LAPSES]; /* a ring */
	unsigned lapse_count;
};

#define weft_each_transport(transport, worker)                                   \
	for (struct weft_transport *transport = (worker)->transports; transport; \
	     (transport) = (transport)->next)

/* worker is zeroed. The caller sets up the pools of objects, and adds the transports. */
void weft_worker_init(struct weft_worker *worker, struct weft_domain *domain);

/* Until the lock is released, pthread_cancel does not end the calling thread. */
static inline void weft_worker_defer_thread_cancel(struct weft_worker *worker)
{
	weft_thread_cancel_defer(&worker->runtime.guard);
}

/* Asks for the service thread to be woken when the lock is released. */
static inline void weft_worker_wake(struct weft_worker *worker)
{
	worker->runtime.deferred |= WEFT_DEFERRED_WAKE;
}

/* Shows the service thread that the application is making progress. */
static inline void weft_worker_count_poll(struct weft_worker *worker)
{
	uint32_t polls = atomic_load_explicit(&worker->service.polls, memory_order_relaxed);

	/* Only the holder of the lock writes it, so this needs no atomic addition. */
	atomic_store_explicit(&worker->service.polls, polls + 1, memory_order_relaxed);
}

/* By how much the worker's clock is behind, when the system's shows now. */
static inline uint64_t weft_worker_clock_step(const struct weft_worker *worker, uint64_t now)
{
	uint64_t slept = worker->sleeps_until - weft_min(worker->read_at, worker->sleeps_until);

	return weft_min(now - worker->read_at, slept + WEFT_CLOCK_STEP);
}

/* Brings worker->now up to date, and returns it. */
static inline uint64_t weft_worker_clock(struct weft_worker *worker)
{
	uint64_t now = weft_os_now();
	uint64_t step = now - worker->read_at;

	if (weft_unlikely(step > WEFT_CLOCK_STEP)) {
		step = weft_worker_clock_step(worker, now);
		worker->lapses[worker->lapse_count++ % WEFT_LAPSES] =
			(struct weft_lapse){ worker->read_at, now };
	}
	worker->now += step;
	worker->read_at = now;
	return worker->now;
}

/* Marks the beginning of something whose age weft_top shows, without reading a clock. */
static inline uint64_t weft_worker_stamp(const struct weft_worker *worker)
{
	return worker->read_at;
}

/*
 * The system time that a stamp stands for. An idle worker reads no clock, and a program that posts
 * work after a pause goes on to poll or wait. So a stamp from a lapse stands for the lapse's end.
 */
static inline uint64_t weft_worker_stamp_time(const struct weft_worker *worker, uint64_t stamp)
{
	for (size_t i = 0; i < WEFT_LAPSES; i++) {
		if (worker->lapses[i].from == stamp)
			return worker->lapses[i].to;
	}
	return stamp;
}

/* An endpoint or a peer is about to leave its list: moves the bookmarks past its node. */
static inline void weft_worker_forget_node(struct weft_worker *worker, const struct weft_list *node)
{
	for (size_t i = 0; i < WEFT_LOOKS; i++) {
		struct weft_bookmark *bookmark = &worker->bookmarks[i];

		if (bookmark->endpoint == node)
			*bookmark = (struct weft_bookmark){ .endpoint = node->next };
		else if (bookmark->peer == node)
			bookmark->peer = node->next;
	}
}

/* Makes sure that the service thread serves the worker by due, a time on the worker's clock. */
void weft_worker_wake_by(struct weft_worker *worker, uint64_t due);
/* Wakes the domain's workers, but for one, which may be NULL. It needs none of their locks. */
void weft_workers_wake(struct weft_domain *domain, const struct weft_worker *except);
/* Sets a timer on the millisecond wheel, or stops it if due is WEFT_NEVER. */
void weft_worker_set_timer(struct weft_worker *worker, struct weft_timer *timer, uint64_t due);

/*
 * Sets a timer on the far wheel, to fire within the second before due. A timer that is already set
 * for sooner is left alone: traffic moves an idle peer's deadline all the time, and one early
 * expiry costs less than following every move.
 */
void weft_worker_set_far_timer(struct weft_worker *worker, struct weft_timer *timer, uint64_t due);

/* Collects the pools' idle memory, which is unmapped when the lock is released. */
void weft_worker_trim(struct weft_worker *worker);

#endif
