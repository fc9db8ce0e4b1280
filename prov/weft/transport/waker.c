#include "transport/waker.h"

#include <errno.h>
#include <sys/eventfd.h>

#include "util/thread_cancel.h"

int weft_waker_open_fd(void)
{
	int fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	return fd < 0 ? -errno : fd;
}

void weft_waker_close_fd(int fd)
{
	weft_fd_close(fd);
}

void weft_waker_ring(struct weft_waker *waker)
{
	waker->rung = true;
	weft_eventfd_signal(waker->fd);
}
