/*
 * The service thread itself: it sleeps, and calls progress/service.h in between. The simulator
 * links its own version of this module. Call these without any lock.
 */
#ifndef WEFT_SERVICE_THREAD_H
#define WEFT_SERVICE_THREAD_H

#include "worker/domain.h"

/* Starts the thread, and lists the domain for draining at exit. Returns 0 or a negative error. */
int weft_service_start(struct weft_domain *domain);
/* Undoes weft_service_start. Harmless if the thread is not running. */
void weft_service_stop(struct weft_domain *domain);
/* At exit: ends the thread, and leaves the domain on the list of those to drain. */
void weft_service_halt(struct weft_domain *domain);

#endif
