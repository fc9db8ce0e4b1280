/*
 * What queues, counters and wait sets have in common: an application can wait for them, by a
 * blocking call, a descriptor or a set. While it sleeps, the service thread makes the progress.
 */
#ifndef WEFT_WAITABLE_H
#define WEFT_WAITABLE_H

#include <rdma/fi_eq.h>

#include "api/object.h"
#include "progress/workers.h"
#include "storage/wait.h"

struct weft_waitable;

struct weft_waitable_ops {
	/* Makes progress, and says whether there is news. Takes the locks that it needs. */
	bool (*has_news)(struct weft_waitable *waitable);
	/* The same for fi_poll, which takes no news from a wait. NULL if it cannot be polled. */
	bool (*poll)(struct weft_waitable *waitable);
	/* The application is about to sleep. */
	void (*hand_over)(struct weft_waitable *waitable);
};

/* It follows the fid directly in every object that has one. */
struct weft_waitable {
	const struct weft_waitable_ops *ops;
	struct weft_domain *domain; /* NULL for an event queue or a wait set */
	_Atomic uint64_t workers;   /* the set of those that report to it */
	enum fi_wait_obj kind;
	struct weft_wait *wait; /* own, or the set's */
	struct weft_wait own;
	struct weft_waitable *set;
	struct weft_list in_set;
	atomic_size_t users; /* objects that are bound to it or hold it */
	atomic_bool lively;  /* its last wait did not time out */

	/* Only in a wait set. */
	pthread_mutex_t members_lock;
	struct weft_list members;
};

/* waitable has its ops and domain. set is looked at only if kind is FI_WAIT_SET. */
int weft_waitable_init(struct weft_waitable *waitable, enum fi_wait_obj kind, struct fid_wait *set);
/* Returns -FI_EBUSY, and does nothing, if it has users. */
int weft_waitable_fini(struct weft_waitable *waitable);

/* NULL unless fid is a queue, counter or wait set of ours. */
struct weft_waitable *weft_waitable_of(struct fid *fid);

/* The control call of every such fid, by which they are recognised. */
int weft_waitable_control(struct fid *fid, int command, void *arg);

/* hand_over for an object of a domain. */
void weft_waitable_hand_over(struct weft_waitable *waitable);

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
