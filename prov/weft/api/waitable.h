/*
 * What queues, counters and wait sets have in common: an application can wait for them, by a
 * blocking call, a file descriptor or a wait set. While it sleeps, the service thread makes the
 * progress, unless the application waits directly.
 */
#ifndef WEFT_WAITABLE_H
#define WEFT_WAITABLE_H

#include <rdma/fi_eq.h>

#include "api/object.h"
#include "progress/workers.h"
#include "storage/wait.h"

struct weft_waitable;

struct weft_waitable_ops {
	/* Makes progress, and returns whether a wait should end. Takes the locks that it needs. */
	bool (*has_news)(struct weft_waitable *waitable);
	/*
	 * As has_news for fi_poll, but consumes nothing that would end a wait. NULL for a wait set.
	 */
	bool (*poll)(struct weft_waitable *waitable);
	/* Leaves progress to the service thread, before the application sleeps. May be NULL. */
	void (*hand_over)(struct weft_waitable *waitable);
};

/*
 * The file descriptor of a queue or counter is an epoll set, which holds the eventfd of its wait.
 * While the application sleeps on it often, it *waits directly*: the set also holds the file
 * descriptors of the first of its workers. A message then wakes one thread, and not two in turn.
 * The price is a wake-up for traffic that completes nothing, so at other times they are left out.
 */
struct weft_direct_wait {
	atomic_int set;        /* the epoll set, or -1 until the application asks for it */
	struct weft_lock lock; /* covers the rest; it is taken before a worker's */
	unsigned sleeps;       /* recent sleeps that began close together */
	uint64_t slept_at;     /* when the last began, on the system's clock */
	size_t count;
	int fds[WEFT_WORKER_FDS]; /* the worker's that are in the set */
};

/* It must follow the fid directly in every object that has one; see WEFT_WAITABLE_FOLLOWS. */
struct weft_waitable {
	const struct weft_waitable_ops *ops;
	struct weft_domain *domain; /* NULL for an event queue or a wait set */
	_Atomic uint64_t workers;   /* mask of the workers that report to it */
	enum fi_wait_obj kind;      /* the wait_obj that it was opened with */
	struct weft_wait *wait;     /* what is signaled: own, or that of its wait set */
	struct weft_wait own;       /* unused while it is in a wait set */
	struct weft_waitable *set;  /* the wait set that it belongs to, or NULL */
	struct weft_list in_set;    /* in set->members */
	atomic_size_t users;        /* objects that are bound to it or hold it */
	atomic_bool lively;         /* its last wait did not time out, so the next spins first */
	struct weft_direct_wait direct;

	/* Only in a wait set. */
	pthread_mutex_t members_lock; /* covers members */
	struct weft_list members;     /* of struct weft_waitable, by in_set */
};

/*
 * Sets up the wait object. The caller has set ops and domain. set is used only if kind is
 * FI_WAIT_SET. Returns 0 or a negative error.
 */
int weft_waitable_init(struct weft_waitable *waitable, enum fi_wait_obj kind, struct fid_wait *set);
/* Returns -FI_EBUSY, and does nothing, if it has users. */
int weft_waitable_fini(struct weft_waitable *waitable);

/* NULL unless fid is a queue, counter or wait set of ours. */
struct weft_waitable *weft_waitable_of(struct fid *fid);

/*
 * fi_control for every waitable fid. weft_waitable_of recognizes them by this function's address.
 */
int weft_waitable_control(struct fid *fid, int command, void *arg);

/* The hand_over operation of completion queues and counters. */
void weft_waitable_hand_over(struct weft_waitable *waitable);

/*
 * The last step of fi_trywait: makes sure that traffic will make the file descriptor readable.
 * Returns false if there is work to do first.
 */
bool weft_waitable_prepare_sleep(struct weft_waitable *waitable);

/*
 * Calls attempt until it returns something other than -FI_EAGAIN, and returns that, sleeping in
 * between. Returns -FI_ETIMEDOUT after timeout milliseconds, or -FI_EINTR after a signal handler.
 * It is a cancellation point, so the caller must hold no lock.
 */
ssize_t weft_waitable_block(struct weft_waitable *waitable, int timeout,
			    ssize_t (*attempt)(void *argument), void *argument);

#define WEFT_WAITABLE_FOLLOWS(type)                                       \
	_Static_assert(offsetof(type, waitable) == sizeof(struct fid_cq), \
		       "the waitable follows the fid")

#endif
