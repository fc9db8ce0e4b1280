/*
 * The process's one socket for looks, and the thread that sleeps on it. Both exist while any domain
 * is open. The socket takes datagrams, so a look needs no further file descriptor, and no looker
 * can make the thread wait. The simulator does without this module. Call these without any lock.
 */
#ifndef WEFT_LOOK_THREAD_H
#define WEFT_LOOK_THREAD_H

#include "look/look.h"

/* If the socket or the thread cannot be had, that is logged, and the domain works without. */
void weft_look_enlist(struct weft_domain *domain, weft_leave_function *leave);
/* When it returns, no look touches the domain. Cancellation of the thread must be deferred. */
void weft_look_delist(struct weft_domain *domain);

#endif
