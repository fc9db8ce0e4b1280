#include "api/waitable.h"

#include <sched.h>
#include <sys/epoll.h>

/*
 * How long to poll before sleeping. A reply on its way comes sooner than the service thread and
 * then the sleeper could be woken.
 */
#define WEFT_SPIN (50 * WEFT_US)
#define WEFT_SPIN_TURNS 1000
/*
 * The application waits directly after so many sleeps that began within WEFT_DIRECT_GAP of the one
 * before. A longer gap halves the count, so one stall does not end direct waits, but three do.
 */
#define WEFT_DIRECT_SLEEPS 16
#define WEFT_DIRECT_GAP WEFT_MS

struct weft_waitable *weft_waitable_of(struct fid *fid)
{
	if (!fid || !fid->ops || fid->ops->control != weft_waitable_control)
		return NULL;
	return (struct weft_waitable *)((struct fid_cq *)fid + 1);
}

static int weft_waitable_join(struct weft_waitable *waitable, struct fid_wait *fid)
{
	struct weft_waitable *set = fid ? weft_waitable_of(&fid->fid) : NULL;

	if (!set || fid->fid.fclass != FI_CLASS_WAIT)
		return -FI_EINVAL;
	waitable->set = set;
	waitable->wait = set->wait;
	set->users++;
	pthread_mutex_lock(&set->members_lock);
	weft_list_append(&set->members, &waitable->in_set);
	pthread_mutex_unlock(&set->members_lock);
	return 0;
}

/* Returns the file descriptor for FI_GETWAIT, which the first call makes, or a negative error. */
static int weft_waitable_fd(struct weft_waitable *waitable)
{
	int fd = weft_wait_fd(waitable->wait), none = -1, set = waitable->direct.set;

	if (fd < 0 || !waitable->domain || waitable->set)
		return fd;
	if (set >= 0)
		return set;
	set = epoll_create1(EPOLL_CLOEXEC);
	if (set < 0)
		return -errno;
	if (epoll_ctl(set, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN })) {
		int ret = -errno;

		weft_fd_close(set);
		return ret;
	}
	if (!atomic_compare_exchange_strong(&waitable->direct.set, &none, set))
		weft_fd_close(set);
	return waitable->direct.set;
}

int weft_waitable_init(struct weft_waitable *waitable, enum fi_wait_obj kind, struct fid_wait *set)
{
	int fd;

	waitable->kind = kind;
	waitable->wait = &waitable->own;
	waitable->direct.set = -1;
	weft_wait_init(&waitable->own);
	switch (kind) {
	case FI_WAIT_NONE:
	case FI_WAIT_UNSPEC:
	case FI_WAIT_YIELD:
		return 0;
	case FI_WAIT_FD:
		fd = weft_waitable_fd(waitable);
		if (fd < 0)
			weft_wait_fini(&waitable->own);
		return fd < 0 ? fd : 0;
	case FI_WAIT_SET:
		return weft_waitable_join(waitable, set);
	default:
		return -FI_ENOSYS;
	}
}

int weft_waitable_fini(struct weft_waitable *waitable)
{
	struct weft_waitable *set = waitable->set;

	if (waitable->users)
		return -FI_EBUSY;
	if (set) {
		pthread_mutex_lock(&set->members_lock);
		weft_list_cut(&waitable->in_set);
		pthread_mutex_unlock(&set->members_lock);
		set->users--;
	}
	if (waitable->direct.set >= 0)
		weft_fd_close(waitable->direct.set);
	weft_wait_fini(&waitable->own);
	return 0;
}

/* A counter's flags are reserved, and so always 0. */
static int weft_waitable_control_flags(int command, uint64_t *flags)
{
	if (!flags)
		return -FI_EINVAL;
	if (command == FI_GETOPSFLAG)
		*flags = 0;
	return *flags ? -FI_EBADFLAGS : 0;
}

int weft_waitable_control(struct fid *fid, int command, void *arg)
{
	struct weft_waitable *waitable = weft_waitable_of(fid);
	enum fi_wait_obj kind = waitable->set ? waitable->set->kind : waitable->kind;
	bool has_fd = kind == FI_WAIT_FD || kind == FI_WAIT_UNSPEC;
	int fd;

	if (fid->fclass == FI_CLASS_CNTR && (command == FI_GETOPSFLAG || command == FI_SETOPSFLAG))
		return weft_waitable_control_flags(command, arg);
	if (command != FI_GETWAIT && command != FI_GETWAITOBJ)
		return -FI_ENOSYS;
	if (!arg)
		return -FI_EINVAL;
	if (command == FI_GETWAITOBJ) {
		*(enum fi_wait_obj *)arg = has_fd ? FI_WAIT_FD : kind;
		return 0;
	}
	fd = has_fd ? weft_waitable_fd(waitable) : -FI_ENODATA;
	if (fd < 0)
		return fd;
	*(int *)arg = fd;
	return 0;
}

void weft_waitable_hand_over(struct weft_waitable *waitable)
{
	weft_workers_hand_over(waitable->domain, waitable->workers, NULL);
}

/* Whether the application sleeps on the file descriptor again and again, and briefly. */
static bool weft_waitable_is_busy(struct weft_direct_wait *direct)
{
	uint64_t now = weft_os_now();

	if (now - direct->slept_at > WEFT_DIRECT_GAP)
		direct->sleeps /= 2;
	else if (direct->sleeps < 4 * WEFT_DIRECT_SLEEPS)
		direct->sleeps++;
	direct->slept_at = now;
	return direct->sleeps >= WEFT_DIRECT_SLEEPS;
}

static void weft_waitable_unwatch(struct weft_direct_wait *direct)
{
	while (direct->count)
		epoll_ctl(direct->set, EPOLL_CTL_DEL, direct->fds[--direct->count], NULL);
}

/*
 * Makes fds the only others in the epoll set. If the kernel refuses one, as when the application
 * has nested its own sets deeply, none is left there.
 */
static void weft_waitable_watch(struct weft_direct_wait *direct, const int *fds, size_t count)
{
	if (count == direct->count && !memcmp(fds, direct->fds, count * sizeof(*fds)))
		return;
	weft_waitable_unwatch(direct);
	for (size_t i = 0; i < count; i++) {
		if (epoll_ctl(direct->set, EPOLL_CTL_ADD, fds[i],
			      &(struct epoll_event){ .events = EPOLLIN })) {
			weft_waitable_unwatch(direct);
			direct->sleeps = 0;
			return;
		}
		direct->fds[direct->count++] = fds[i];
	}
}

bool weft_waitable_prepare_sleep(struct weft_waitable *waitable)
{
	uint64_t workers = waitable->workers;
	struct weft_worker *worker, *watched;
	int fds[WEFT_WORKER_FDS];
	bool may_sleep = true;
	size_t count = 0;

	if (waitable->direct.set < 0 || !workers) {
		if (waitable->ops->hand_over)
			waitable->ops->hand_over(waitable);
		return true;
	}
	worker = waitable->domain->workers[__builtin_ctzll(workers)];
	weft_lock(&waitable->direct.lock);
	if (weft_waitable_is_busy(&waitable->direct)) {
		weft_worker_enter(worker);
		may_sleep = weft_progress_prepare_sleep(worker, fds, &count);
		weft_worker_leave(worker);
	}
	if (may_sleep)
		weft_waitable_watch(&waitable->direct, fds, count);
	watched = waitable->direct.count ? worker : NULL;
	weft_unlock(&waitable->direct.lock);
	if (may_sleep)
		weft_workers_hand_over(waitable->domain, workers, watched);
	return may_sleep;
}

static ssize_t weft_waitable_spin(ssize_t (*attempt)(void *), void *argument)
{
	uint64_t end = weft_os_now() + WEFT_SPIN;
	ssize_t ret = -FI_EAGAIN;

	for (int turn = 0; ret == -FI_EAGAIN && turn < WEFT_SPIN_TURNS && weft_os_now() < end;
	     turn++)
		ret = attempt(argument);
	return ret;
}

static ssize_t weft_waitable_sleep(struct weft_waitable *waitable, uint64_t deadline,
				   ssize_t (*attempt)(void *), void *argument)
{
	for (;;) {
		unsigned ticket = weft_wait_reset(waitable->wait);
		ssize_t ret = attempt(argument);

		if (ret != -FI_EAGAIN)
			return ret;
		if (weft_os_now() >= deadline)
			return -FI_ETIMEDOUT;
		if (waitable->kind == FI_WAIT_YIELD) {
			pthread_testcancel();
			sched_yield();
			continue;
		}
		if (waitable->ops->hand_over)
			waitable->ops->hand_over(waitable);
		if (weft_wait_sleep(waitable->wait, ticket, deadline) == -FI_EINTR)
			return -FI_EINTR;
	}
}

ssize_t weft_waitable_block(struct weft_waitable *waitable, int timeout,
			    ssize_t (*attempt)(void *argument), void *argument)
{
	uint64_t deadline;
	ssize_t ret;

	pthread_testcancel();
	ret = attempt(argument);
	if (ret == -FI_EAGAIN && !timeout)
		return -FI_ETIMEDOUT;
	if (ret == -FI_EAGAIN) {
		deadline = weft_wait_deadline(timeout);
		if (waitable->lively)
			ret = weft_waitable_spin(attempt, argument);
		if (ret == -FI_EAGAIN)
			ret = weft_waitable_sleep(waitable, deadline, attempt, argument);
	}
	atomic_store_explicit(&waitable->lively, ret != -FI_ETIMEDOUT, memory_order_relaxed);
	return ret;
}
