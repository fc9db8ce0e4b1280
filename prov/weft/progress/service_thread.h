/*
 * A domain's service thread: it makes progress while the application does not, and sends frames
 * that were held for too long. The simulator links its own version of this module. Call it without
 * the domain's lock.
 */
#ifndef WEFT_SERVICE_THREAD_H
#define WEFT_SERVICE_THREAD_H

#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "util/list.h"

struct weft_domain;

struct weft_service {
	pthread_t thread;
	pid_t process; /* in which the thread runs, or 0 */
	atomic_bool stopping;
	struct weft_list node;
};

int weft_service_start(struct weft_domain *domain);
/* Harmless if it is not running. */
void weft_service_stop(struct weft_domain *domain);
/* Ends the thread alone, at exit. */
void weft_service_halt(struct weft_domain *domain);
void weft_service_wake(struct weft_domain *domain);

#endif
