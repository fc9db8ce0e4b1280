/*
 * When the service thread serves a worker, and when it stands by because the application is making
 * progress itself. These are pure functions of a state and an input. Times are on the system's
 * clock.
 *
 * While the application polls often, the thread *naps*: it ignores the transports, so that their
 * traffic does not wake it. A short nap, a *check*, shows whether the polls go on. Between two
 * checks lies a long nap, of half the time for which they have gone on already. So an application
 * that spins is seldom interrupted, and one that has polled briefly is soon served again.
 *
 * An application with FI_PROGRESS_AUTO may poll for a completion and then wait for a peer's write
 * with no call at all, and so lose a check in every exchange. Whenever traffic has had to wait for
 * the end of its naps, the thread therefore stays *on duty* for a while, and takes none.
 */
#ifndef WEFT_STANDBY_H
#define WEFT_STANDBY_H

#include <stdbool.h>
#include <stdint.h>

#include "util/os.h"

/* The service thread sends frames that have been corked for this long. */
#define WEFT_CORK_MAX (700 * WEFT_US)
/* The length of a check. The application polls often if it does so about once in this time. */
#define WEFT_NAP_CHECK (200 * WEFT_US)
/* The longest nap. */
#define WEFT_NAP (8 * WEFT_MS)
/* The longest nap if the application sleeps in the provider or has asked for FI_PROGRESS_AUTO. */
#define WEFT_NAP_PROMPT (2 * WEFT_MS)
/* The time on duty starts at the first, and doubles until the application spins again. */
#define WEFT_DUTY_MIN (4 * WEFT_MS)
#define WEFT_DUTY_MAX (64 * WEFT_MS)
/*
 * On duty, timers may wait this long. The thread then sleeps very often, and a timeout that ends
 * before the kernel's next tick costs microseconds to set and to cancel.
 */
#define WEFT_DUTY_SLEEP (5 * WEFT_MS)
/* After this many wake-ups in a row without work, a file descriptor counts as stuck readable. */
#define WEFT_IDLE_WAKES_MAX 1024

/* The service thread's state for one worker. When it is zeroed, the worker is served at once. */
struct weft_standby {
	uint64_t due;           /* when the worker next needs serving; 0 if it does now */
	uint64_t nap_end;       /* when the present nap ends; 0 if there is none */
	uint64_t napping_since; /* when the first of the present run of naps began */
	uint64_t counted_at;    /* when the thread last chose between napping and serving */
	uint64_t polled_at;     /* the last such time at which there had been new polls */
	uint32_t polls;         /* the count of polls at counted_at */
	bool checking;          /* the present nap is a check */
	bool deserted;          /* with automatic progress: the polls stopped during the last nap */
	uint64_t duty;          /* the length of the last time on duty, or 0 */
	uint64_t duty_end;      /* no nap begins before this */
	uint64_t deaf_until;    /* until when a stuck file descriptor is ignored */
	unsigned idle_wakes;    /* turns in a row that found no work */
	bool listening;         /* the thread sleeps on the transports' file descriptors */
};

/* What the service thread has observed of one worker, without taking its lock. */
struct weft_standby_input {
	uint64_t now;
	uint64_t corked_since; /* when the oldest corked frame was written, or 0 */
	uint32_t polls;        /* counts the application's calls for progress, and wraps around */
	bool in_call;          /* a thread of the application's is at work in the worker now */
	bool corked_lately;    /* frames have been corked since the last decision */
	bool readable;         /* a transport's file descriptor has ended the sleep */
	bool rung;             /* the worker's waker has been rung */
	bool automatic;        /* the application has asked for FI_PROGRESS_AUTO */
	bool sleeps;           /* the application has slept in a wait before */
	bool handed_over;      /* the application is going to sleep */
};

/*
 * Returns 0 if the worker is to be served now, or else when to decide again, which may be
 * WEFT_NEVER. Sets standby->listening for the sleep that follows.
 */
uint64_t weft_standby_decide(struct weft_standby *standby, const struct weft_standby_input *input);

/* Records that the worker has been served, and can wait for sleep nanoseconds (0 to WEFT_NEVER). */
void weft_standby_served(struct weft_standby *standby, uint64_t now, uint64_t sleep,
			 bool found_work);

#endif
