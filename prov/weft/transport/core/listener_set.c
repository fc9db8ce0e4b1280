#include "transport/core/listener_set.h"

#include <errno.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <unistd.h>

void weft_listener_set_fini(struct weft_listener_set *set)
{
	if (set->fd >= 0)
		close(set->fd);
}

int weft_listener_set_watch(struct weft_listener_set *set, int fd, void *owner)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = owner };

	if (set->fd < 0)
		set->fd = epoll_create1(EPOLL_CLOEXEC);
	if (set->fd < 0)
		return -errno;
	return epoll_ctl(set->fd, owner ? EPOLL_CTL_ADD : EPOLL_CTL_DEL, fd, &event) ? -errno : 0;
}

bool weft_fd_is_epoll(int fd)
{
	struct epoll_event event;

	return epoll_wait(fd, &event, 1, 0) >= 0;
}

int weft_listener_set_ready(struct weft_listener_set *set, void *owners[WEFT_LISTENER_BATCH])
{
	struct epoll_event events[WEFT_LISTENER_BATCH];
	int count = set->fd < 0 ? 0 : epoll_wait(set->fd, events, WEFT_LISTENER_BATCH, 0);

	for (int i = 0; i < count; i++)
		owners[i] = events[i].data.ptr;
	return count < 0 ? 0 : count;
}
