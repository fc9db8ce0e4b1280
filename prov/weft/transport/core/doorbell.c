#include "transport/core/doorbell.h"

#include <errno.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "util/thread_cancel.h"

int weft_doorbell_open(struct weft_doorbell *doorbell)
{
	doorbell->listeners = -1;
	doorbell->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return doorbell->bell < 0 ? -errno : 0;
}

void weft_doorbell_close(struct weft_doorbell *doorbell)
{
	if (doorbell->listeners >= 0)
		close(doorbell->listeners);
	close(doorbell->bell);
}

void weft_doorbell_ring(struct weft_doorbell *doorbell)
{
	weft_eventfd_signal(doorbell->bell);
}

int weft_doorbell_watch(struct weft_doorbell *doorbell, int fd, void *owner)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = owner };

	if (doorbell->listeners < 0)
		doorbell->listeners = epoll_create1(EPOLL_CLOEXEC);
	if (doorbell->listeners < 0)
		return -errno;
	return epoll_ctl(doorbell->listeners, owner ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, fd, &event)
		       ? -errno
		       : 0;
}

bool weft_doorbell_is_poll_set(int fd)
{
	struct epoll_event event;

	return epoll_wait(fd, &event, 1, 0) >= 0;
}

int weft_doorbell_ready(struct weft_doorbell *doorbell, void *owners[WEFT_DOORBELL_BATCH])
{
	struct epoll_event events[WEFT_DOORBELL_BATCH];
	int set = doorbell->listeners;
	int count = set < 0 ? 0 : epoll_wait(set, events, WEFT_DOORBELL_BATCH, 0);

	for (int i = 0; i < count; i++)
		owners[i] = events[i].data.ptr;
	return count < 0 ? 0 : count;
}
