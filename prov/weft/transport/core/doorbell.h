/*
 * One descriptor that wakes the service thread, and one that gathers the listeners' descriptors.
 * The simulator links its own version of this module. Any thread may ring.
 */
#ifndef WEFT_DOORBELL_H
#define WEFT_DOORBELL_H

#include <stdatomic.h>
#include <stdbool.h>

struct weft_doorbell {
	int bell;             /* readable once rung, until the sleeper reads it */
	atomic_int listeners; /* readable while a watched descriptor is; -1 until there is one */
};

int weft_doorbell_open(struct weft_doorbell *doorbell);
void weft_doorbell_close(struct weft_doorbell *doorbell);
void weft_doorbell_ring(struct weft_doorbell *doorbell);

/* Starts watching fd on behalf of owner, or stops if owner is NULL. */
int weft_doorbell_watch(struct weft_doorbell *doorbell, int fd, void *owner);

/* Whether a descriptor of the core's is an epoll set. */
bool weft_doorbell_is_poll_set(int fd);

#define WEFT_DOORBELL_BATCH 16

/* Lists the owners of readable descriptors, without waiting. */
int weft_doorbell_ready(struct weft_doorbell *doorbell, void *owners[WEFT_DOORBELL_BATCH]);

#endif
