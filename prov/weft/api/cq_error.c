/* The error entries of a completion queue: fi_cq_readerr and fi_cq_strerror. */
#include <stdio.h>

#include "api/fid_cq.h"

#define WEFT_PEER_PREFIX "peer "

enum weft_error_kinds {
	WEFT_BARE_ERRORS = 1 << 0, /* with a null context, as for a lost inject */
	WEFT_OTHER_ERRORS = 1 << 1,
};

/*
 * Takes an error of one of these kinds from the head of any worker's part. False if there is none.
 */
static bool weft_cq_take_error(struct weft_fid_cq *cq, unsigned kinds,
			       struct weft_completion *error)
{
	unsigned count = cq->waitable.domain->worker_count, turn = cq->turn;
	bool taken = false;

	for (unsigned i = 0; i < count && !taken; i++) {
		struct weft_cq_part *part = weft_cq_part_at(cq, (turn + i) % count);
		struct weft_completion *head;

		if (!part)
			continue;
		weft_worker_enter(part->worker);
		head = weft_cq_peek(&part->queue);
		taken = head && head->cause &&
			kinds & (head->entry.op_context ? WEFT_OTHER_ERRORS : WEFT_BARE_ERRORS);
		if (taken) {
			*error = *head;
			if (weft_cq_drop(&part->queue, 1, weft_cq_next(&part->queue, head)))
				weft_cq_shrink(&part->queue);
		}
		weft_worker_leave(part->worker);
	}
	return taken;
}

/*
 * Given an error entry with a null context, Open MPI 4.1 follows the pointer, and the BTL of Open
 * MPI 5 waits for ever. So an MPI library gets the entry's error as the result of fi_cq_read, and
 * ends the job.
 */
__attribute__((noinline)) ssize_t weft_cq_announce_error(struct weft_fid_cq *cq)
{
	struct weft_completion error;

	if (cq->reader == WEFT_CALLER_UNKNOWN)
		cq->reader = weft_caller_find();
	if (cq->reader == WEFT_CALLER_PROGRAM || !weft_cq_take_error(cq, WEFT_BARE_ERRORS, &error))
		return -FI_EAVAIL;
	/* MPICH puts errno into its message. */
	errno = weft_cause_error(error.cause);
	return -errno;
}

/*
 * Fills cq->error_data: the sender's address for FI_SOURCE_ERR, otherwise text. Returns the size.
 */
static size_t weft_cq_write_error_data(struct weft_fid_cq *cq,
				       const struct weft_completion *completion)
{
	char name[WEFT_ADDR_TEXT], text[WEFT_ERR_DATA_SIZE - WEFT_ADDR_TEXT - sizeof("peer : ")];
	union weft_sockaddr sockaddr;
	size_t size;

	if (completion->cause == FI_WEFT_NO_SOURCE) {
		size = weft_addr_to_sockaddr(&completion->peer, weft_domain_address(cq->domain),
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
		/* If the size were set, a reused entry would offer our buffer to the next queue. */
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
	/* Set src_addr by offset, since the headers that we are built with may lack it. */
	if (weft_api_version(cq->domain) >= FI_VERSION(1, 20))
		memcpy((char *)result + offsetof(struct fi_cq_err_entry, err_data_size) +
			       sizeof(size_t),
		       &completion->source, sizeof(fi_addr_t));
}

ssize_t weft_cq_read_error(struct fid_cq *fid, struct fi_cq_err_entry *result, uint64_t flags)
{
	struct weft_fid_cq *cq = weft_cq(fid);
	/*
	 * An MPI library must never get a null context, even if another thread has taken the error
	 * that fi_cq_read announced.
	 */
	unsigned kinds =
		WEFT_OTHER_ERRORS | (cq->reader > WEFT_CALLER_PROGRAM ? 0 : WEFT_BARE_ERRORS);
	struct weft_completion error;

	if (!result)
		return -FI_EINVAL;
	if (!weft_cq_take_error(cq, kinds, &error))
		return -FI_EAGAIN;
	weft_lock(&cq->error_lock);
	weft_cq_give_error(cq, &error, result);
	weft_unlock(&cq->error_lock);
	return 1;
}

const char *weft_cq_strerror(struct fid_cq *fid, int cause, const void *data, char *text,
			     size_t room)
{
	static _Thread_local char own[WEFT_ERR_DATA_SIZE];

	if (!text || !room) {
		text = own;
		room = sizeof(own);
	}
	/* data may be stale: an error without err_data leaves an earlier error's text there. */
	if (!data || cause == FI_WEFT_NO_SOURCE ||
	    strncmp(data, WEFT_PEER_PREFIX, strlen(WEFT_PEER_PREFIX)) != 0 ||
	    !strstr(data, weft_cause_words(cause)))
		return weft_cause_text(cause, text, room);
	if (text != data)
		snprintf(text, room, "%s", (const char *)data);
	return text;
}
