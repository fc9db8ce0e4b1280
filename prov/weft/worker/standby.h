/*
 * When the service thread serves a worker, and when it stands by because the application is making
 * progress itself. These are pure functions of a state and an input. Times are on the system's
 * clock.
 */
#ifndef WEFT_STANDBY_H
#define WEFT_STANDBY_H

#include <stdbool.h>
#include <stdint.h>

#include "util/os.h"

/* The service thread sends frames that have been corked for this long. */
#define WEFT_CORK_MAX (700 * WEFT_US)
/* A nap: how long the service thread leaves a worker alone after the application has polled it. */
#define WEFT_NAP (8 * WEFT_MS)
/* The nap if the application sleeps in the provider or has asked for FI_PROGRESS_AUTO. */
#define WEFT_NAP_PROMPT WEFT_MS
/* After this many wake-ups in a row without work, a file descriptor counts as stuck readable. */
#define WEFT_IDLE_WAKES_MAX 1024

/* The service thread's state for one worker. When it is zeroed, the worker is served at once. */
struct weft_standby {
	uint64_t due;        /* when the worker next needs serving; 0 if it does now */
	uint64_t nap_end;    /* when the present nap ends; 0 if there is none */
	uint64_t deaf_until; /* until when a stuck file descriptor is ignored */
	unsigned idle_wakes; /* turns in a row that found no work */
	bool listening;      /* the thread sleeps on the transports' file descriptors */
};

/* What the service thread has observed of one worker, without taking its lock. */
struct weft_standby_input {
	uint64_t now;
	uint64_t corked_since; /* when the oldest corked frame was written, or 0 */
	bool corked_lately;    /* frames have been corked since the last decision */
	bool readable;         /* a transport's file descriptor has ended the sleep */
	bool rung;             /* the worker's waker has been rung */
	bool attended;         /* the application has made progress since the last nap began */
	bool prompt;           /* naps last WEFT_NAP_PROMPT */
	bool handed_over;      /* the application is going to sleep */
};

struct weft_standby_verdict {
	uint64_t until;  /* when to decide again, or WEFT_NEVER; 0 means to serve the worker now */
	bool nap_begins; /* the caller clears the worker's attended flag */
};

/* Decides whether to serve the worker now. Sets standby->listening for the sleep that follows. */
struct weft_standby_verdict weft_standby_decide(struct weft_standby *standby,
						const struct weft_standby_input *input);

/* Records that the worker has been served, and can wait for sleep nanoseconds (0 to WEFT_NEVER). */
void weft_standby_served(struct weft_standby *standby, uint64_t now, uint64_t sleep,
			 bool found_work);

#endif
