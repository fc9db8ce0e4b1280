#include "obj/wait.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <rdma/fi_errno.h>

#include "util/os.h"
#include "util/wheel.h"

#define WEFT_LONGEST_SLEEP (3600 * WEFT_SECOND)

void weft_wait_init(struct weft_wait *wait)
{
	atomic_init(&wait->signaled, false);
	atomic_init(&wait->sequence, 0);
	atomic_init(&wait->sleepers, 0);
	atomic_init(&wait->fd, -1);
}

void weft_wait_fini(struct weft_wait *wait)
{
	if (wait->fd >= 0)
		close(wait->fd);
}

int weft_wait_fd(struct weft_wait *wait)
{
	int none = -1, fd = wait->fd;

	if (fd >= 0)
		return fd;
	fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (fd < 0)
		return -errno;
	if (!atomic_compare_exchange_strong(&wait->fd, &none, fd))
		close(fd);
	else if (wait->signaled)
		eventfd_write(fd, 1);
	return wait->fd;
}

void weft_wait_wake(struct weft_wait *wait)
{
	wait->signaled = true;
	wait->sequence++;
	if (wait->sleepers)
		syscall(SYS_futex, &wait->sequence, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
	if (wait->fd >= 0)
		eventfd_write(wait->fd, 1);
}

unsigned weft_wait_reset(struct weft_wait *wait)
{
	unsigned ticket = wait->sequence;
	eventfd_t count;

	if (wait->fd >= 0)
		eventfd_read(wait->fd, &count);
	wait->signaled = false;
	return ticket;
}

uint64_t weft_wait_deadline(int timeout)
{
	return timeout < 0 ? WEFT_NEVER : weft_os_now() + (uint64_t)timeout * WEFT_MS;
}

int weft_wait_sleep(struct weft_wait *wait, unsigned ticket, uint64_t deadline)
{
	uint64_t now = weft_os_now(), left = weft_min(deadline - now, WEFT_LONGEST_SLEEP);
	struct timespec timeout = { (time_t)(left / WEFT_SECOND), (long)(left % WEFT_SECOND) };
	bool interrupted;

	if (now >= deadline)
		return -FI_ETIMEDOUT;
	wait->sleepers++;
	/* With a timeout, the kernel does not restart the call after a signal handler. */
	interrupted = syscall(SYS_futex, &wait->sequence, FUTEX_WAIT_PRIVATE, ticket, &timeout,
			      NULL, 0) < 0 &&
		      errno == EINTR;
	wait->sleepers--;
	return interrupted ? -FI_EINTR : 0;
}
