/*
 * An epoll set of the event queues of a core's listeners, so that looking for dials costs the same
 * however many endpoints there are. The simulator links its own version of this module.
 */
#ifndef WEFT_LISTENER_SET_H
#define WEFT_LISTENER_SET_H

#include <stdbool.h>

#define WEFT_LISTENER_BATCH 16

struct weft_listener_set {
	int fd; /* the epoll set; -1 until the first member is added */
};

void weft_listener_set_fini(struct weft_listener_set *set);

/* Starts watching fd on behalf of owner, or stops if owner is NULL. */
int weft_listener_set_watch(struct weft_listener_set *set, int fd, void *owner);

/* Lists the owners of readable members, without waiting. Returns how many. */
int weft_listener_set_ready(struct weft_listener_set *set, void *owners[WEFT_LISTENER_BATCH]);

/* Whether a file descriptor of the core's is itself an epoll set. */
bool weft_fd_is_epoll(int fd);

#endif
