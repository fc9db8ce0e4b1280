/*
 * The part of a worker that its transports may use. The worker's lock must be held, except to ring
 * the waker.
 */
#ifndef WEFT_RUNTIME_H
#define WEFT_RUNTIME_H

#include "config/params.h"
#include "transport/lifeline.h"
#include "transport/waker.h"
#include "util/garbage.h"
#include "util/idmap.h"
#include "util/list.h"
#include "util/thread_cancel.h"
#include "wire/settings.h"

/*
 * A slow call, such as registering memory or making a queue pair. The thread that submits it runs
 * it on its way out of the provider, with the lock released, so other threads go on meanwhile.
 */
struct weft_job {
	struct weft_list node; /* in the runtime's jobs */
	/* Called without the lock, so it may touch only the job's own data. */
	void (*run)(struct weft_job *job);
	/* Called with the lock again. Anything may have changed meanwhile. */
	void (*finish)(struct weft_job *job);
};

/* What the holder of the lock must do when it releases it. */
enum weft_deferred {
	WEFT_DEFERRED_WAKE = 1 << 0,  /* ring the waker */
	WEFT_DEFERRED_JOBS = 1 << 1,  /* run the jobs, and free the garbage */
	WEFT_DEFERRED_YIELD = 1 << 2, /* yield the processor */
	WEFT_DEFERRED_READY = 1 << 3, /* run the queues of the worker's ready peers */
};

struct weft_runtime {
	struct weft_thread_cancel_guard guard; /* keeps pthread_cancel off the lock's holder */
	uint8_t deferred;                      /* enum weft_deferred */
	bool needs_maintenance; /* some transport wants its maintain operation called */
	bool starved;          /* a listener has turned a dial away for lack of a file descriptor */
	bool has_rails;        /* the worker has more cores than one */
	bool uses_gpus;        /* its domain has FI_HMEM */
	bool has_key;          /* its domain has a key */
	uint32_t handshakes;   /* links that are not yet established */
	struct weft_list jobs; /* submitted, and not yet started */
	struct weft_garbage *garbage;     /* trimmed from the pools, and not yet unmapped */
	struct weft_waker waker;          /* wakes the service thread */
	struct weft_lifelines *lifelines; /* its domain's */
	struct weft_addr starved_at;      /* with starved: that listener's name */
	struct weft_idmap links; /* the open links of all its cores, by the id that packets carry */
	/* The table that peers read their trailers from, on any rail; zeroed if there is none. */
	struct weft_trailer_table trailers;
};

/* Queues a job, to be run when the worker's lock is released. */
static inline void weft_runtime_submit(struct weft_runtime *runtime, struct weft_job *job)
{
	weft_list_append(&runtime->jobs, &job->node);
	runtime->deferred |= WEFT_DEFERRED_JOBS;
}

#endif
