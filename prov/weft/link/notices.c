#include "link/notices.h"

#include <errno.h>
#include <stdlib.h>

#include "util/iov.h"

/* InfiniBand's and RoCE's reason for a reject, "invalid service id". iWARP gives an errno. */
#define WEFT_CM_NO_LISTENER 8

static int weft_notices_open_queue(struct weft_notices *notices, struct fid_fabric *fabric)
{
	/* Any other wait object makes the tcp cores start a thread. */
	struct fi_eq_attr attr = { .wait_obj = notices->wait ? FI_WAIT_SET : FI_WAIT_FD,
				   .wait_set = notices->wait };
	struct fid_eq *eq;
	int ret = fi_eq_open(fabric, &attr, &eq, NULL);

	if (ret)
		return ret;
	notices->fabric = fabric;
	notices->eq = eq;
	if (fi_control(&eq->fid, FI_GETWAIT, &notices->fd))
		notices->fd = -1;
	return 0;
}

int weft_notices_open(struct weft_notices *notices, struct fid_fabric *fabric,
		      const struct weft_traits *traits)
{
	struct fi_wait_attr attr = { .wait_obj = FI_WAIT_FD };
	struct fid_wait *wait = NULL;
	/* Not fi_wait_open and fi_wait: they serve 1.17's net core, but 2.0 deprecates them. */
	int ret = traits->eq_is_fabric_wide ? fabric->ops->wait_open(fabric, &attr, &wait) : 0;

	if (ret)
		return ret;
	*notices = (struct weft_notices){ .wait = wait };
	return weft_notices_open_queue(notices, fabric);
}

void weft_notices_close(struct weft_notices *notices)
{
	if (notices->eq)
		fi_close(&notices->eq->fid);
	if (notices->wait)
		fi_close(&notices->wait->fid);
}

static bool weft_notices_read_error(struct weft_notices *notices, struct weft_notice *notice)
{
	struct fi_eq_err_entry entry = { .err_data = notice->data,
					 .err_data_size = sizeof(notice->data) };

	if (fi_eq_readerr(notices->eq, &entry, 0) <= 0)
		return false;
	notice->kind = WEFT_NOTICE_DOWN;
	notice->fid = entry.fid;
	notice->error = entry.err;
	notice->status = entry.prov_errno;
	notice->size = entry.err_data ? weft_min(entry.err_data_size, sizeof(notice->data)) : 0;
	if (entry.err_data != notice->data)
		weft_copy(notice->data, entry.err_data, notice->size);
	return true;
}

static enum weft_notice_kind weft_notice_kind(uint32_t event)
{
	switch (event) {
	case FI_CONNREQ:
		return WEFT_NOTICE_REQUEST;
	case FI_CONNECTED:
		return WEFT_NOTICE_CONNECTED;
	case FI_SHUTDOWN:
		return WEFT_NOTICE_DOWN;
	default:
		return WEFT_NOTICE_OTHER;
	}
}

bool weft_notices_read(struct weft_notices *notices, struct weft_notice *notice)
{
	union {
		struct fi_eq_cm_entry entry;
		uint8_t bytes[sizeof(struct fi_eq_cm_entry) + WEFT_NOTICE_DATA];
	} buffer;
	uint32_t event;
	ssize_t size;

	/* After a short read 1.17's tcp cores trust errno, and a stale EAGAIN hides the end. */
	errno = 0;
	size = fi_eq_read(notices->eq, &event, &buffer, sizeof(buffer), 0);
	if (size == -FI_EAVAIL)
		return weft_notices_read_error(notices, notice);
	/* A bare error names no connection; the deadline of its dial will end it. */
	notices->lost_errors += size < 0 && size != -FI_EAGAIN;
	if (size < (ssize_t)sizeof(buffer.entry))
		return false;
	notice->kind = weft_notice_kind(event);
	notice->fid = buffer.entry.fid;
	notice->request = buffer.entry.info;
	notice->error = 0;
	notice->status = 0;
	notice->size = (size_t)size - sizeof(buffer.entry);
	weft_copy(notice->data, buffer.bytes + sizeof(buffer.entry), notice->size);
	return true;
}

bool weft_notice_is_busy(const struct weft_notice *notice, const struct weft_traits *traits)
{
	int status = abs(notice->status);

	return traits->device && notice->error == ECONNREFUSED && !notice->size && status &&
	       status != WEFT_CM_NO_LISTENER && status != ECONNREFUSED;
}

bool weft_notices_rest(struct weft_notices *notices)
{
	struct fid *fid = &notices->eq->fid;

	/* This drives the core as a read does. */
	errno = 0;
	if (notices->wait)
		return notices->wait->ops->wait(notices->wait, 0) != 0;
	return fi_trywait(notices->fabric, &fid, 1) != -FI_EAGAIN;
}
