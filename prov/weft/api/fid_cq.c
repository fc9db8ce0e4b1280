#include "api/fid_cq.h"

#include "peer/coalesce.h"

/* While entries are waiting, only one read in this many polls the transports. */
#define WEFT_CQ_SKIPS 16

WEFT_WAITABLE_FOLLOWS(struct weft_fid_cq);

/* Each format is the start of the next. Constant sizes save a call for each entry. */
static inline void weft_cq_copy_entry(void *to, const struct fi_cq_tagged_entry *entry, size_t size)
{
	if (weft_likely(size == sizeof(struct fi_cq_tagged_entry)))
		memcpy(to, entry, sizeof(struct fi_cq_tagged_entry));
	else if (size == sizeof(struct fi_cq_entry))
		memcpy(to, entry, sizeof(struct fi_cq_entry));
	else if (size == sizeof(struct fi_cq_msg_entry))
		memcpy(to, entry, sizeof(struct fi_cq_msg_entry));
	else
		memcpy(to, entry, sizeof(struct fi_cq_data_entry));
}

/* Whether the oldest entry is a success. */
static inline bool weft_cq_has_success(const struct weft_cq *queue)
{
	return queue->count && weft_likely(!queue->head->cause);
}

/* Copies out the oldest entry, which is a success, and those that follow it. room is not 0. */
static weft_inline ssize_t weft_cq_take(struct weft_cq *queue, size_t size, char *entries,
					size_t room, fi_addr_t *sources)
{
	struct weft_completion *completion = queue->head;
	size_t count = 0;

	do {
		weft_cq_copy_entry(entries, &completion->entry, size);
		if (sources)
			sources[count] = completion->source;
		entries += size;
		completion = weft_cq_next(queue, completion);
	} while (++count != queue->count && count != room && !completion->cause);
	if (weft_cq_drop(queue, count, completion))
		weft_cq_shrink(queue);
	return (ssize_t)count;
}

/* Whether a read may return what is waiting, and leave the transports alone. */
static inline bool weft_cq_may_skip_poll(struct weft_cq_part *part)
{
	return weft_cq_has_success(&part->queue) && ++part->skipped < WEFT_CQ_SKIPS;
}

static weft_inline ssize_t weft_cq_read_part(struct weft_cq_part *part, void *entries, size_t room,
					     fi_addr_t *sources)
{
	struct weft_worker *worker = part->worker;
	ssize_t ret;

	weft_worker_enter_fast(worker);
	if (room && weft_cq_may_skip_poll(part)) {
		weft_coalesce_end_bursts(worker);
	} else {
		part->skipped = 0;
		weft_progress(worker);
	}
	if (!weft_cq_has_success(&part->queue))
		ret = part->queue.count ? -FI_EAVAIL : -FI_EAGAIN;
	else
		ret = room ? weft_cq_take(&part->queue, part->entry_size, entries, room, sources)
			   : 0;
	weft_worker_leave(worker);
	return ret;
}

/*
 * Reads a queue with no part, or several. It starts after the part that last had entries, so that
 * none is starved.
 */
static __attribute__((noinline)) ssize_t weft_cq_read_parts(struct weft_fid_cq *cq, void *entries,
							    size_t room, fi_addr_t *sources)
{
	struct weft_domain *domain = cq->waitable.domain;
	unsigned count = domain->worker_count, turn = cq->turn;
	struct weft_worker *polled = NULL;

	for (unsigned i = 0; i < count; i++) {
		struct weft_cq_part *part = weft_cq_part_at(cq, (turn + i) % count);
		ssize_t ret = part ? weft_cq_read_part(part, entries, room, sources) : -FI_EAGAIN;

		if (ret != -FI_EAGAIN) {
			/* An error keeps the turn until it has been read. */
			cq->turn = part->worker->index + (ret > 0);
			return ret;
		}
		polled = part ? part->worker : polled;
	}
	if (polled)
		weft_workers_help(polled);
	else
		weft_workers_progress(domain, 0);
	return -FI_EAGAIN;
}

static weft_inline ssize_t weft_cq_read_any(struct weft_fid_cq *cq, void *entries, size_t room,
					    fi_addr_t *sources)
{
	struct weft_cq_part *part = atomic_load_explicit(&cq->sole, memory_order_acquire);
	ssize_t ret;

	if (weft_unlikely(room && !entries))
		return -FI_EINVAL;
	if (weft_unlikely(!part))
		return weft_cq_read_parts(cq, entries, room, sources);
	ret = weft_cq_read_part(part, entries, room, sources);
	if (weft_likely(ret > 0))
		return ret;
	if (ret == -FI_EAGAIN)
		weft_workers_help(part->worker);
	return ret;
}

static inline ssize_t weft_cq_end_read(struct fid_cq *fid, ssize_t ret)
{
	if (weft_likely(ret >= 0))
		return ret;
	if (ret == -FI_EAVAIL)
		return weft_cq_announce_error(weft_cq(fid));
	/* A thread that polls can be canceled, but only with no entry in hand. */
	if (ret == -FI_EAGAIN)
		pthread_testcancel();
	return ret;
}

static ssize_t weft_cq_read_from(struct fid_cq *fid, void *entries, size_t room, fi_addr_t *sources)
{
	return weft_cq_end_read(fid, weft_cq_read_any(weft_cq(fid), entries, room, sources));
}

/* The usual case has a copy of its own, from which the compiler drops the tests that it fails. */
static ssize_t weft_cq_read(struct fid_cq *fid, void *entries, size_t room)
{
	if (weft_unlikely(!room || !entries))
		return weft_cq_read_from(fid, entries, room, NULL);
	return weft_cq_end_read(fid, weft_cq_read_any(weft_cq(fid), entries, room, NULL));
}

/* The arguments of one fi_cq_sread, for weft_cq_attempt. */
struct weft_cq_reading {
	struct weft_fid_cq *cq;
	void *entries;
	size_t room;
	fi_addr_t *sources;
	unsigned answered; /* cq->answered when the wait began */
};

/* Whether an fi_cq_signal ends this wait. It ends every wait under way, or else the next one. */
static bool weft_cq_answer_signal(struct weft_fid_cq *cq, unsigned answered)
{
	unsigned signals = cq->signals;

	if (signals != answered)
		cq->answered = signals;
	return signals != answered;
}

static ssize_t weft_cq_attempt(void *argument)
{
	const struct weft_cq_reading *reading = argument;
	ssize_t ret = weft_cq_read_from(&reading->cq->fid, reading->entries, reading->room,
					reading->sources);

	if (ret == -FI_EAGAIN && weft_cq_answer_signal(reading->cq, reading->answered))
		return -FI_EINTR;
	return ret;
}

/* A threshold is a hint: we return as soon as there is one entry. */
static ssize_t weft_cq_wait_from(struct fid_cq *fid, void *entries, size_t room, fi_addr_t *sources,
				 const void *condition, int timeout)
{
	struct weft_cq_reading reading = { weft_cq(fid), entries, room, sources,
					   weft_cq(fid)->answered };
	struct weft_waitable *waitable = &reading.cq->waitable;
	ssize_t ret;

	if (waitable->kind == FI_WAIT_NONE)
		return -FI_EINVAL;
	ret = weft_waitable_block(waitable, timeout, weft_cq_attempt, &reading);
	return ret == -FI_ETIMEDOUT || ret == -FI_EINTR ? -FI_EAGAIN : ret;
}

static ssize_t weft_cq_wait(struct fid_cq *fid, void *entries, size_t room, const void *condition,
			    int timeout)
{
	return weft_cq_wait_from(fid, entries, room, NULL, condition, timeout);
}

static int weft_cq_signal(struct fid_cq *fid)
{
	struct weft_fid_cq *cq = weft_cq(fid);

	if (cq->waitable.kind == FI_WAIT_NONE)
		return -FI_EINVAL;
	cq->signals++;
	weft_wait_wake(cq->waitable.wait);
	return 0;
}

static bool weft_cq_poll(struct weft_waitable *waitable)
{
	struct weft_fid_cq *cq = weft_owner(waitable, struct weft_fid_cq, waitable);

	return weft_cq_read_any(cq, NULL, 0, NULL) != -FI_EAGAIN;
}

static bool weft_cq_has_news(struct weft_waitable *waitable)
{
	struct weft_fid_cq *cq = weft_owner(waitable, struct weft_fid_cq, waitable);

	return weft_cq_poll(waitable) || weft_cq_answer_signal(cq, cq->answered);
}

struct weft_cq *weft_cq_attach(struct weft_fid_cq *cq, struct weft_worker *worker)
{
	struct weft_cq_part *part = cq->parts[worker->index];

	if (part)
		return &part->queue;
	part = weft_os_zalloc(sizeof(*part));
	if (!part)
		return NULL;
	part->worker = worker;
	part->entry_size = cq->entry_size;
	part->queue.wait = cq->waitable.kind == FI_WAIT_NONE ? NULL : cq->waitable.wait;
	worker->users++;
	cq->parts[worker->index] = part;
	cq->sole = atomic_fetch_or(&cq->waitable.workers, 1ULL << worker->index) ? NULL : part;
	return &part->queue;
}

static int weft_cq_close(struct fid *fid)
{
	struct weft_fid_cq *cq = weft_owner(fid, struct weft_fid_cq, fid.fid);
	int ret = weft_waitable_fini(&cq->waitable);

	if (ret)
		return ret;
	for (size_t i = 0; i < weft_count(cq->parts); i++) {
		if (!cq->parts[i])
			continue;
		cq->parts[i]->worker->users--;
		weft_cq_fini(&cq->parts[i]->queue);
		weft_os_free(cq->parts[i]);
	}
	cq->domain->users--;
	weft_os_free(cq);
	return 0;
}

static struct fi_ops weft_cq_fid_ops =
	WEFT_FID_OPS(weft_cq_close, WEFT_REFUSED, weft_waitable_control, WEFT_REFUSED);

static struct fi_ops_cq weft_cq_ops = {
	.size = sizeof(struct fi_ops_cq),
	.read = weft_cq_read,
	.readfrom = weft_cq_read_from,
	.readerr = weft_cq_read_error,
	.sread = weft_cq_wait,
	.sreadfrom = weft_cq_wait_from,
	.signal = weft_cq_signal,
	.strerror = weft_cq_strerror,
};

static const struct weft_waitable_ops weft_cq_waitable = {
	.has_news = weft_cq_has_news,
	.poll = weft_cq_poll,
	.hand_over = weft_waitable_hand_over,
};

static const size_t weft_cq_entry_sizes[] = {
	[FI_CQ_FORMAT_UNSPEC] = sizeof(struct fi_cq_entry),
	[FI_CQ_FORMAT_CONTEXT] = sizeof(struct fi_cq_entry),
	[FI_CQ_FORMAT_MSG] = sizeof(struct fi_cq_msg_entry),
	[FI_CQ_FORMAT_DATA] = sizeof(struct fi_cq_data_entry),
	[FI_CQ_FORMAT_TAGGED] = sizeof(struct fi_cq_tagged_entry),
};

int weft_cq_open(struct fid_domain *domain, struct fi_cq_attr *attr, struct fid_cq **result,
		 void *context)
{
	struct weft_fid_cq *cq;
	int ret;

	if (!attr || !result || (size_t)attr->format >= weft_count(weft_cq_entry_sizes) ||
	    (attr->wait_obj != FI_WAIT_NONE && (unsigned)attr->wait_cond > FI_CQ_COND_THRESHOLD))
		return -FI_EINVAL;
	if (attr->flags & ~FI_AFFINITY)
		return -FI_EBADFLAGS;
	cq = weft_os_zalloc(sizeof(*cq));
	if (!cq)
		return -FI_ENOMEM;
	weft_fid_init(&cq->fid.fid, FI_CLASS_CQ, context, &weft_cq_fid_ops);
	cq->fid.ops = &weft_cq_ops;
	cq->domain = weft_fid_domain(domain);
	cq->entry_size = weft_cq_entry_sizes[attr->format];
	cq->waitable.ops = &weft_cq_waitable;
	cq->waitable.domain = &cq->domain->shared;
	ret = weft_waitable_init(&cq->waitable, attr->wait_obj, attr->wait_set);
	if (ret) {
		weft_os_free(cq);
		return ret;
	}

	if (attr->format == FI_CQ_FORMAT_UNSPEC)
		attr->format = FI_CQ_FORMAT_CONTEXT;
	cq->domain->users++;
	*result = &cq->fid;
	return 0;
}
