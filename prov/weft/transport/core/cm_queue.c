#include "transport/core/cm_queue.h"

#include <errno.h>
#include <stdlib.h>

#include "util/iov.h"

/* InfiniBand's and RoCE's reason for a reject, "invalid service id". iWARP gives an errno. */
#define WEFT_CM_NO_LISTENER 8

static int weft_cm_queue_open_queue(struct weft_cm_queue *cm, struct fid_fabric *fabric)
{
	/* Any other wait object makes the tcp cores start a thread. */
	struct fi_eq_attr attr = { .wait_obj = cm->wait ? FI_WAIT_SET : FI_WAIT_FD,
				   .wait_set = cm->wait };
	struct fid_eq *eq;
	int ret = fi_eq_open(fabric, &attr, &eq, NULL);

	if (ret)
		return ret;
	cm->fabric = fabric;
	cm->eq = eq;
	if (fi_control(&eq->fid, FI_GETWAIT, &cm->fd))
		cm->fd = -1;
	return 0;
}

int weft_cm_queue_open(struct weft_cm_queue *cm, struct fid_fabric *fabric,
		       const struct weft_traits *traits)
{
	struct fi_wait_attr attr = { .wait_obj = FI_WAIT_FD };
	struct fid_wait *wait = NULL;
	/* Not fi_wait_open and fi_wait: they serve 1.17's net core, but 2.0 deprecates them. */
	int ret = traits->eq_is_fabric_wide ? fabric->ops->wait_open(fabric, &attr, &wait) : 0;

	if (ret)
		return ret;
	*cm = (struct weft_cm_queue){ .wait = wait };
	return weft_cm_queue_open_queue(cm, fabric);
}

void weft_cm_queue_close(struct weft_cm_queue *cm)
{
	if (cm->eq)
		fi_close(&cm->eq->fid);
	if (cm->wait)
		fi_close(&cm->wait->fid);
}

static bool weft_cm_queue_read_error(struct weft_cm_queue *cm, struct weft_cm_event *event)
{
	struct fi_eq_err_entry entry = { .err_data = event->data,
					 .err_data_size = sizeof(event->data) };

	if (fi_eq_readerr(cm->eq, &entry, 0) <= 0)
		return false;
	event->kind = WEFT_CM_DOWN;
	event->fid = entry.fid;
	event->error = entry.err;
	event->status = entry.prov_errno;
	event->size = entry.err_data ? weft_min(entry.err_data_size, sizeof(event->data)) : 0;
	if (entry.err_data != event->data)
		weft_copy(event->data, entry.err_data, event->size);
	return true;
}

static enum weft_cm_event_kind weft_cm_event_kind(uint32_t event)
{
	switch (event) {
	case FI_CONNREQ:
		return WEFT_CM_CONNREQ;
	case FI_CONNECTED:
		return WEFT_CM_CONNECTED;
	case FI_SHUTDOWN:
		return WEFT_CM_DOWN;
	default:
		return WEFT_CM_OTHER;
	}
}

bool weft_cm_queue_read(struct weft_cm_queue *cm, struct weft_cm_event *event)
{
	union {
		struct fi_eq_cm_entry entry;
		uint8_t bytes[sizeof(struct fi_eq_cm_entry) + WEFT_CM_DATA];
	} buffer;
	uint32_t type;
	ssize_t size;

	/*
	 * After a short socket read, the tcp cores of libfabric 1.17 trust errno, and a stale
	 * EAGAIN hides the end of the connection.
	 */
	errno = 0;
	size = fi_eq_read(cm->eq, &type, &buffer, sizeof(buffer), 0);
	if (size == -FI_EAVAIL)
		return weft_cm_queue_read_error(cm, event);
	/* An error without an entry names no connection; see refusals.h. */
	cm->refusals += size == -FI_ECONNREFUSED;
	cm->lost_errors += size < 0 && size != -FI_EAGAIN;
	if (size < (ssize_t)sizeof(buffer.entry))
		return false;
	event->kind = weft_cm_event_kind(type);
	event->fid = buffer.entry.fid;
	event->request = buffer.entry.info;
	event->error = 0;
	event->status = 0;
	event->size = (size_t)size - sizeof(buffer.entry);
	weft_copy(event->data, buffer.bytes + sizeof(buffer.entry), event->size);
	return true;
}

bool weft_cm_event_is_busy(const struct weft_cm_event *event, const struct weft_traits *traits)
{
	int status = abs(event->status);

	return traits->device && event->error == ECONNREFUSED && !event->size && status &&
	       status != WEFT_CM_NO_LISTENER && status != ECONNREFUSED;
}

bool weft_cm_queue_arm(struct weft_cm_queue *cm)
{
	struct fid *fid = &cm->eq->fid;

	/* Arming makes progress in the core, so errno is cleared as in weft_cm_queue_read. */
	errno = 0;
	if (cm->wait)
		return cm->wait->ops->wait(cm->wait, 0) != 0;
	return fi_trywait(cm->fabric, &fid, 1) != -FI_EAGAIN;
}
