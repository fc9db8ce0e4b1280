#include "storage/wait.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <rdma/fi_errno.h>

#include "util/os.h"
#include "util/thread_cancel.h"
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
		weft_fd_close(wait->fd);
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
		weft_fd_close(fd);
	else if (wait->signaled)
		weft_eventfd_signal(fd);
	return wait->fd;
}

void weft_wait_wake(struct weft_wait *wait)
{
	wait->signaled = true;
	wait->sequence++;
	if (wait->sleepers)
		syscall(SYS_futex, &wait->sequence, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
	if (wait->fd >= 0)
		weft_eventfd_signal(wait->fd);
}

unsigned weft_wait_reset(struct weft_wait *wait)
{
	unsigned ticket = wait->sequence;

	if (wait->fd >= 0)
		weft_eventfd_clear(wait->fd);
	wait->signaled = false;
	return ticket;
}

uint64_t weft_wait_deadline(int timeout)
{
	return timeout < 0 ? WEFT_NEVER : weft_os_now() + (uint64_t)timeout * WEFT_MS;
}

static void weft_wait_leave(void *wait)
{
	((struct weft_wait *)wait)->sleepers--;
}

/*
 * The C library has no cancelable futex call. This makes one in the way that the library makes its
 * own cancellation points: asynchronous cancellation is allowed for the system call alone. Returns
 * whether a signal handler ran.
 */
static bool weft_wait_on_futex(atomic_uint *word, unsigned ticket, const struct timespec *timeout)
{
	long ret;
	int type;

	/* NOLINTNEXTLINE(cert-pos47-c,concurrency-thread-canceltype-asynchronous) */
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &type);
	/* With a timeout, the kernel does not restart the call after a signal handler. */
	ret = syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, ticket, timeout, NULL, 0);
	pthread_setcanceltype(type, NULL);
	return ret < 0 && errno == EINTR;
}

int weft_wait_sleep(struct weft_wait *wait, unsigned ticket, uint64_t deadline)
{
	uint64_t now = weft_os_now(), left = weft_min(deadline - now, WEFT_LONGEST_SLEEP);
	struct timespec timeout = { (time_t)(left / WEFT_SECOND), (long)(left % WEFT_SECOND) };
	bool interrupted;

	if (now >= deadline)
		return -FI_ETIMEDOUT;
	wait->sleepers++;
	pthread_cleanup_push(weft_wait_leave, wait);
	interrupted = weft_wait_on_futex(&wait->sequence, ticket, &timeout);
	pthread_cleanup_pop(true);
	return interrupted ? -FI_EINTR : 0;
}
