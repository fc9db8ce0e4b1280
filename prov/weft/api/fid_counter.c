#include "api/fid_counter.h"

WEFT_WAITABLE_FOLLOWS(struct weft_fid_counter);

static struct weft_fid_counter *weft_counter(struct fid_cntr *fid)
{
	return weft_owner(fid, struct weft_fid_counter, fid);
}

static void weft_counter_progress(struct weft_fid_counter *counter)
{
	weft_workers_progress(counter->waitable.domain, counter->waitable.workers);
}

static uint64_t weft_counter_get(struct fid_cntr *fid, bool errors)
{
	struct weft_fid_counter *counter = weft_counter(fid);
	uint64_t result;

	pthread_testcancel();
	weft_counter_progress(counter);
	if (errors)
		counter->seen.errors = result = counter->counter.errors;
	else
		counter->seen.successes = result = counter->counter.successes;
	return result;
}

static uint64_t weft_counter_read(struct fid_cntr *fid)
{
	return weft_counter_get(fid, false);
}

static uint64_t weft_counter_read_errors(struct fid_cntr *fid)
{
	return weft_counter_get(fid, true);
}

static int weft_counter_change(struct fid_cntr *fid, bool errors, bool add, uint64_t amount)
{
	struct weft_fid_counter *counter = weft_counter(fid);
	_Atomic uint64_t *value = errors ? &counter->counter.errors : &counter->counter.successes;
	uint64_t result = amount;

	/* The application knows of errors that it sets, so they end no later wait. */
	if (errors && !add)
		counter->seen.errors = amount;
	if (add)
		result += atomic_fetch_add(value, amount);
	else
		*value = amount;
	if (!errors)
		counter->polled.successes = result;
	weft_wait_signal(counter->counter.wait);
	return 0;
}

static int weft_counter_add(struct fid_cntr *fid, uint64_t amount)
{
	return weft_counter_change(fid, false, true, amount);
}

static int weft_counter_set(struct fid_cntr *fid, uint64_t amount)
{
	return weft_counter_change(fid, false, false, amount);
}

static int weft_counter_add_errors(struct fid_cntr *fid, uint64_t amount)
{
	return weft_counter_change(fid, true, true, amount);
}

static int weft_counter_set_errors(struct fid_cntr *fid, uint64_t amount)
{
	return weft_counter_change(fid, true, false, amount);
}

struct weft_counter_goal {
	struct weft_fid_counter *counter;
	uint64_t threshold;
	uint64_t errors; /* the error count that the application had seen when the wait began */
};

static ssize_t weft_counter_attempt(void *argument)
{
	struct weft_counter_goal *goal = argument;
	struct weft_fid_counter *counter = goal->counter;
	uint64_t errors, successes;

	weft_counter_progress(counter);
	/* In this order, an error is never seen without the successes that came before it. */
	errors = counter->counter.errors;
	successes = counter->counter.successes;
	if (successes >= goal->threshold) {
		counter->seen.successes = successes;
		return 0;
	}
	if (errors == goal->errors)
		return -FI_EAGAIN;
	counter->seen.errors = errors;
	return -FI_EAVAIL;
}

/* MPICH waits on a counter that it opened with FI_WAIT_NONE, so that works too. */
static int weft_counter_wait(struct fid_cntr *fid, uint64_t threshold, int timeout)
{
	struct weft_fid_counter *counter = weft_counter(fid);
	/*
	 * Start from the errors seen, not those counted: the service thread may already have
	 * counted the failure that the caller waits for.
	 */
	struct weft_counter_goal goal = { counter, threshold, counter->seen.errors };
	uint64_t deadline = weft_wait_deadline(timeout);

	for (;;) {
		ssize_t ret = weft_waitable_block(&counter->waitable, timeout, weft_counter_attempt,
						  &goal);
		uint64_t now;

		/* fi_cntr_wait cannot return -FI_EINTR, so it waits on after a signal. */
		if (ret != -FI_EINTR)
			return (int)ret;
		now = weft_os_now();
		if (timeout > 0)
			timeout = now < deadline ? (int)((deadline - now) / WEFT_MS) + 1 : 0;
	}
}

/* Makes progress, brings known up to date, and returns whether that changed it. */
static bool weft_counter_catch_up(struct weft_fid_counter *counter, struct weft_counts *known)
{
	uint64_t errors, successes;

	weft_counter_progress(counter);
	errors = counter->counter.errors;
	successes = counter->counter.successes;
	if (known->successes == successes && known->errors == errors)
		return false;
	known->successes = successes;
	known->errors = errors;
	return true;
}

static bool weft_counter_has_news(struct weft_waitable *waitable)
{
	struct weft_fid_counter *counter = weft_owner(waitable, struct weft_fid_counter, waitable);

	return weft_counter_catch_up(counter, &counter->seen);
}

static bool weft_counter_poll(struct weft_waitable *waitable)
{
	struct weft_fid_counter *counter = weft_owner(waitable, struct weft_fid_counter, waitable);

	return weft_counter_catch_up(counter, &counter->polled);
}

static int weft_counter_close(struct fid *fid)
{
	struct weft_fid_counter *counter = weft_owner(fid, struct weft_fid_counter, fid.fid);
	int ret = weft_waitable_fini(&counter->waitable);

	if (ret)
		return ret;
	counter->domain->users--;
	weft_os_free(counter);
	return 0;
}

static struct fi_ops weft_counter_fid_ops =
	WEFT_FID_OPS(weft_counter_close, WEFT_REFUSED, weft_waitable_control, WEFT_REFUSED);

static struct fi_ops_cntr weft_counter_ops = {
	.size = sizeof(struct fi_ops_cntr),
	.read = weft_counter_read,
	.readerr = weft_counter_read_errors,
	.add = weft_counter_add,
	.set = weft_counter_set,
	.wait = weft_counter_wait,
	.adderr = weft_counter_add_errors,
	.seterr = weft_counter_set_errors,
};

static const struct weft_waitable_ops weft_counter_waitable = {
	.has_news = weft_counter_has_news,
	.poll = weft_counter_poll,
	.hand_over = weft_waitable_hand_over,
};

int weft_counter_open(struct fid_domain *domain, struct fi_cntr_attr *attr,
		      struct fid_cntr **result, void *context)
{
	struct weft_fid_counter *counter;
	int ret;

	if (!attr || !result)
		return -FI_EINVAL;
	if (attr->events != FI_CNTR_EVENTS_COMP)
		return -FI_ENOSYS;
	if (attr->flags)
		return -FI_EBADFLAGS;
	counter = weft_os_zalloc(sizeof(*counter));
	if (!counter)
		return -FI_ENOMEM;
	weft_fid_init(&counter->fid.fid, FI_CLASS_CNTR, context, &weft_counter_fid_ops);
	counter->fid.ops = &weft_counter_ops;
	counter->domain = weft_fid_domain(domain);
	counter->waitable.ops = &weft_counter_waitable;
	counter->waitable.domain = &counter->domain->shared;
	ret = weft_waitable_init(&counter->waitable, attr->wait_obj, attr->wait_set);
	if (ret) {
		weft_os_free(counter);
		return ret;
	}
	counter->counter.wait = counter->waitable.wait;
	counter->domain->users++;
	*result = &counter->fid;
	return 0;
}
