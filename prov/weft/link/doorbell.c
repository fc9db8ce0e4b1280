#include "link/doorbell.h"

#include <errno.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "util/cancel.h"

int weft_doorbell_open(struct weft_doorbell *doorbell)
{
	int ret;

	doorbell->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (doorbell->bell < 0)
		return -errno;
	doorbell->listeners = epoll_create1(EPOLL_CLOEXEC);
	if (doorbell->listeners >= 0)
		return 0;
	ret = -errno;
	close(doorbell->bell);
	return ret;
}

void weft_doorbell_close(struct weft_doorbell *doorbell)
{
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

	return epoll_ctl(doorbell->listeners, owner ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, fd, &event)
		       ? -errno
		       : 0;
}

int weft_doorbell_ready(struct weft_doorbell *doorbell, void *owners[WEFT_DOORBELL_BATCH])
{
	struct epoll_event events[WEFT_DOORBELL_BATCH];
	int count = epoll_wait(doorbell->listeners, events, WEFT_DOORBELL_BATCH, 0);

	for (int i = 0; i < count; i++)
		owners[i] = events[i].data.ptr;
	return count < 0 ? 0 : count;
}
