/*
 * Wakes a domain's service thread on behalf of one worker. The simulator links its own version of
 * this module. Any thread may ring, with or without a lock.
 */
#ifndef WEFT_WAKER_H
#define WEFT_WAKER_H

#include <stdatomic.h>

struct weft_waker {
	int fd;           /* an eventfd that all workers of the domain share */
	atomic_bool rung; /* tells the service thread which worker has rung */
};

/* Returns the file descriptor for a domain's wakers, or a negative error. */
int weft_waker_open_fd(void);
void weft_waker_close_fd(int fd);

void weft_waker_ring(struct weft_waker *waker);

#endif
