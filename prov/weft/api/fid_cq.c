#include "api/fid_cq.h"

#include <stdio.h>

#include "peer/coalesce.h"
#include "progress/progress.h"

/* Entries that are waiting are returned without a look at the core, this many times running. */
#define WEFT_CQ_SKIPS 16
#define WEFT_PEER_PREFIX "peer "

WEFT_WAITABLE_FOLLOWS(struct weft_fid_cq);

static inline struct weft_fid_cq *weft_cq(struct fid_cq *fid)
{
	return weft_owner(fid, struct weft_fid_cq, fid);
}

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

static weft_inline ssize_t weft_cq_take(struct weft_fid_cq *cq, char *entries, size_t room,
					fi_addr_t *sources)
{
	const struct weft_completion *completion = weft_cq_peek(&cq->queue);
	size_t count = 0, size = cq->entry_size;

	if (!completion)
		return -FI_EAGAIN;
	if (weft_unlikely(completion->cause))
		return -FI_EAVAIL;
	for (room = weft_min(room, cq->queue.count); count < room && !completion->cause;
	     completion = weft_cq_at(&cq->queue, ++count)) {
		weft_cq_copy_entry(entries + count * size, &completion->entry, size);
		if (sources)
			sources[count] = completion->source;
	}
	weft_cq_drop(&cq->queue, count);
	return (ssize_t)count;
}

static weft_inline ssize_t weft_cq_read_any(struct weft_fid_cq *cq, void *entries, size_t room,
					    fi_addr_t *sources)
{
	struct weft_domain *domain = cq->waitable.domain;
	ssize_t ret;

	if (weft_unlikely(room && !entries))
		return -FI_EINVAL;
	weft_domain_enter_fast(domain);
	if (cq->queue.count && room && !weft_cq_peek(&cq->queue)->cause &&
	    ++cq->skipped < WEFT_CQ_SKIPS) {
		weft_coalesce_end_bursts(&domain->worker);
	} else {
		cq->skipped = 0;
		weft_core_guard_data(&domain->worker.core);
		weft_progress(domain);
	}
	ret = weft_cq_take(cq, entries, room, sources);
	weft_domain_leave(domain);
	return ret;
}

/* Whether the next entry is an error without a context, as that of a lost inject is. */
static bool weft_cq_has_bare_error(const struct weft_fid_cq *cq)
{
	const struct weft_completion *completion = weft_cq_peek(&cq->queue);

	return completion && completion->cause && !completion->entry.op_context;
}

/*
 * Given such an entry, Open MPI 4.1 follows the null pointer, and the BTL of Open MPI 5 goes on to
 * wait for ever. An MPI library gets the entry's error from the read instead, and ends the job.
 */
static __attribute__((noinline)) ssize_t weft_cq_announce_error(struct weft_fid_cq *cq)
{
	struct weft_domain *domain = cq->waitable.domain;
	ssize_t ret = -FI_EAVAIL;

	if (cq->reader == WEFT_CALLER_UNKNOWN)
		cq->reader = weft_caller_find();
	if (cq->reader == WEFT_CALLER_PROGRAM)
		return ret;
	weft_domain_enter(domain);
	if (weft_cq_has_bare_error(cq)) {
		ret = -weft_cause_error(weft_cq_peek(&cq->queue)->cause);
		weft_cq_drop(&cq->queue, 1);
	}
	weft_domain_leave(domain);
	/* MPICH puts errno into its message. */
	if (ret != -FI_EAVAIL)
		errno = (int)-ret;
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

static ssize_t weft_cq_read(struct fid_cq *fid, void *entries, size_t room)
{
	return weft_cq_end_read(fid, weft_cq_read_any(weft_cq(fid), entries, room, NULL));
}

static ssize_t weft_cq_read_from(struct fid_cq *fid, void *entries, size_t room, fi_addr_t *sources)
{
	return weft_cq_end_read(fid, weft_cq_read_any(weft_cq(fid), entries, room, sources));
}

/* The sender's address for FI_SOURCE_ERR, and otherwise words. Returns the size. */
static size_t weft_cq_write_error_data(struct weft_fid_cq *cq,
				       const struct weft_completion *completion)
{
	char name[WEFT_ADDR_TEXT], text[WEFT_ERR_DATA_SIZE - WEFT_ADDR_TEXT - sizeof("peer : ")];
	union weft_sockaddr sockaddr;
	size_t size;

	if (completion->cause == FI_WEFT_NO_SOURCE) {
		size = weft_addr_to_sockaddr(&completion->peer, weft_domain_scope(cq->domain),
					     &sockaddr);
		memcpy(cq->error_data, &sockaddr, size);
		return size;
	}
	if (!completion->has_peer)
		return 0;
	return 1 + (size_t)snprintf(cq->error_data, sizeof(cq->error_data),
				    WEFT_PEER_PREFIX "%s: %s",
				    weft_addr_text(&completion->peer, name),
				    weft_cause_text(completion->cause, text, sizeof(text)));
}

static void weft_cq_give_error_data(struct weft_fid_cq *cq,
				    const struct weft_completion *completion,
				    struct fi_cq_err_entry *result)
{
	size_t size = weft_cq_write_error_data(cq, completion);
	bool sized = weft_api_version(cq->domain) >= FI_VERSION(1, 5);

	/* A caller that reuses its entry hands our own buffer back. */
	if (sized && result->err_data_size && result->err_data &&
	    result->err_data != cq->error_data) {
		char *data = result->err_data;

		size = weft_min(size, result->err_data_size);
		memcpy(data, cq->error_data, size);
		/* Some callers that expect a miss or a cancel do not initialize the entry. */
		if (size && completion->cause != FI_WEFT_NO_SOURCE)
			data[size - 1] = '\0';
	} else {
		result->err_data = size ? cq->error_data : NULL;
		/* With a size, a reused entry would offer our buffer to the next queue. */
		if (completion->cause != FI_WEFT_NO_SOURCE)
			size = 0;
	}
	if (sized)
		result->err_data_size = size;
}

static void weft_cq_give_error(struct weft_fid_cq *cq, const struct weft_completion *completion,
			       struct fi_cq_err_entry *result)
{
	memcpy(result, &completion->entry, sizeof(completion->entry));
	result->olen = completion->overflow;
	result->err = weft_cause_error(completion->cause);
	result->prov_errno = completion->cause;
	weft_cq_give_error_data(cq, completion, result);
	/* src_addr, which our headers may lack. */
	if (weft_api_version(cq->domain) >= FI_VERSION(1, 20))
		memcpy((char *)result + offsetof(struct fi_cq_err_entry, err_data_size) +
			       sizeof(size_t),
		       &completion->source, sizeof(fi_addr_t));
}

static ssize_t weft_cq_read_error(struct fid_cq *fid, struct fi_cq_err_entry *result,
				  uint64_t flags)
{
	struct weft_fid_cq *cq = weft_cq(fid);
	const struct weft_completion *completion;
	ssize_t ret = -FI_EAGAIN;

	if (!result)
		return -FI_EINVAL;
	weft_domain_enter(cq->waitable.domain);
	completion = weft_cq_peek(&cq->queue);
	/* Another thread may have taken the error that a read announced to this one. */
	if (cq->reader > WEFT_CALLER_PROGRAM && weft_cq_has_bare_error(cq))
		completion = NULL;
	if (completion && completion->cause) {
		weft_cq_give_error(cq, completion, result);
		weft_cq_drop(&cq->queue, 1);
		ret = 1;
	}
	weft_domain_leave(cq->waitable.domain);
	return ret;
}

static const char *weft_cq_strerror(struct fid_cq *fid, int cause, const void *data, char *text,
				    size_t room)
{
	static _Thread_local char own[WEFT_ERR_DATA_SIZE];

	if (!text || !room) {
		text = own;
		room = sizeof(own);
	}
	/* An error without data leaves an earlier one's words in the caller's buffer. */
	if (!data || cause == FI_WEFT_NO_SOURCE ||
	    strncmp(data, WEFT_PEER_PREFIX, strlen(WEFT_PEER_PREFIX)) != 0 ||
	    !strstr(data, weft_cause_words(cause)))
		return weft_cause_text(cause, text, room);
	if (text != data)
		snprintf(text, room, "%s", (const char *)data);
	return text;
}

struct weft_cq_reading {
	struct weft_fid_cq *cq;
	void *entries;
	size_t room;
	fi_addr_t *sources;
	unsigned answered; /* when the wait began */
};

/* A signal ends every wait that is under way, or else the next. */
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

static int weft_cq_close(struct fid *fid)
{
	struct weft_fid_cq *cq = weft_owner(fid, struct weft_fid_cq, fid.fid);
	int ret = weft_waitable_fini(&cq->waitable);

	if (ret)
		return ret;
	weft_cq_fini(&cq->queue);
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
	cq->waitable.domain = &cq->domain->engine;
	ret = weft_waitable_init(&cq->waitable, attr->wait_obj, attr->wait_set);
	if (ret) {
		weft_os_free(cq);
		return ret;
	}
	cq->queue.wait = attr->wait_obj == FI_WAIT_NONE ? NULL : cq->waitable.wait;
	if (attr->format == FI_CQ_FORMAT_UNSPEC)
		attr->format = FI_CQ_FORMAT_CONTEXT;
	cq->domain->users++;
	*result = &cq->fid;
	return 0;
}
