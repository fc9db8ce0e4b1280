#include "api/fid_eq.h"

#include <limits.h>
#include <stdio.h>

#include "api/fid_fabric.h"
#include "api/waitable.h"
#include "util/heap.h"
#include "util/iov.h"

struct weft_event {
	struct weft_list node;
	uint32_t type; /* the event number that fi_eq_read returns */
	int error;     /* not 0 for an error entry, whose bytes are a struct fi_eq_entry */
	size_t size;
	_Alignas(8) uint8_t bytes[];
};

struct weft_fid_eq {
	struct fid_eq fid;
	struct weft_waitable waitable;
	struct weft_fid_fabric *fabric;
	pthread_mutex_t lock;    /* covers events and heap */
	struct weft_list events; /* of struct weft_event, oldest first */
	struct weft_heap heap;   /* holds the events */
};

WEFT_WAITABLE_FOLLOWS(struct weft_fid_eq);

static struct weft_fid_eq *weft_eq(struct fid_eq *fid)
{
	return weft_owner(fid, struct weft_fid_eq, fid);
}

static int weft_eq_push(struct weft_fid_eq *eq, uint32_t type, const void *bytes, size_t size,
			int error)
{
	struct weft_event *event;

	pthread_mutex_lock(&eq->lock);
	event = size < SSIZE_MAX / 2 ? weft_heap_get(&eq->heap, sizeof(*event) + size) : NULL;
	if (event) {
		*event = (struct weft_event){ .type = type, .error = error, .size = size };
		weft_copy(event->bytes, bytes, size);
		weft_list_append(&eq->events, &event->node);
		weft_wait_signal(eq->waitable.wait);
	}
	pthread_mutex_unlock(&eq->lock);
	return event ? 0 : -FI_ENOMEM;
}

static void weft_eq_drop(struct weft_fid_eq *eq, struct weft_event *event)
{
	struct weft_garbage *garbage = NULL;

	weft_list_cut(&event->node);
	weft_heap_put(&eq->heap, event, sizeof(*event) + event->size);
	weft_heap_trim(&eq->heap, false, &garbage);
	weft_garbage_free(garbage);
}

int weft_eq_announce(struct weft_fid_eq *eq, uint32_t type, const struct fi_eq_entry *entry,
		     int error)
{
	return weft_eq_push(eq, type, entry, sizeof(*entry), error);
}

static ssize_t weft_eq_write(struct fid_eq *fid, uint32_t type, const void *bytes, size_t size,
			     uint64_t flags)
{
	int ret = size && !bytes ? -FI_EINVAL : weft_eq_push(weft_eq(fid), type, bytes, size, 0);

	return ret ? ret : (ssize_t)size;
}

/*
 * Reads the oldest event. With error NULL it must be a normal event; otherwise it must be an error
 * entry.
 */
static ssize_t weft_eq_take(struct weft_fid_eq *eq, int *error, uint32_t *type, void *bytes,
			    size_t room, uint64_t flags)
{
	struct weft_event *event;
	ssize_t ret;

	pthread_mutex_lock(&eq->lock);
	event = weft_list_empty(&eq->events) ? NULL
					     : weft_owner(eq->events.next, struct weft_event, node);
	if (!event || (error && !event->error)) {
		ret = -FI_EAGAIN;
	} else if (!error && event->error) {
		ret = -FI_EAVAIL;
	} else if (event->size > room) {
		ret = -FI_ETOOSMALL;
	} else {
		ret = (ssize_t)event->size;
		weft_copy(bytes, event->bytes, event->size);
		if (type)
			*type = event->type;
		if (error)
			*error = event->error;
		if (!(flags & FI_PEEK))
			weft_eq_drop(eq, event);
	}
	pthread_mutex_unlock(&eq->lock);
	return ret;
}

static ssize_t weft_eq_read(struct fid_eq *fid, uint32_t *type, void *bytes, size_t room,
			    uint64_t flags)
{
	pthread_testcancel();
	return weft_eq_take(weft_eq(fid), NULL, type, bytes, bytes ? room : 0, flags);
}

static ssize_t weft_eq_read_error(struct fid_eq *fid, struct fi_eq_err_entry *result,
				  uint64_t flags)
{
	struct weft_fid_eq *eq = weft_eq(fid);
	struct fi_eq_entry entry = { 0 };
	int error = 0;
	ssize_t ret =
		result ? weft_eq_take(eq, &error, NULL, &entry, sizeof(entry), flags) : -FI_EINVAL;

	if (ret < 0)
		return ret;
	result->fid = entry.fid;
	result->context = entry.context;
	result->data = entry.data;
	result->err = error;
	result->prov_errno = error;
	if (eq->fabric->fid.api_version < FI_VERSION(1, 5) || !result->err_data_size)
		result->err_data = NULL;
	else
		result->err_data_size = 0;
	return sizeof(*result);
}

struct weft_eq_reading {
	struct fid_eq *fid;
	uint32_t *type;
	void *bytes;
	size_t room;
	uint64_t flags;
};

static ssize_t weft_eq_attempt(void *argument)
{
	const struct weft_eq_reading *reading = argument;

	return weft_eq_read(reading->fid, reading->type, reading->bytes, reading->room,
			    reading->flags);
}

static ssize_t weft_eq_wait(struct fid_eq *fid, uint32_t *type, void *bytes, size_t room,
			    int timeout, uint64_t flags)
{
	struct weft_waitable *waitable = &weft_eq(fid)->waitable;
	struct weft_eq_reading reading = { fid, type, bytes, room, flags };
	ssize_t ret;

	if (waitable->kind == FI_WAIT_NONE)
		return -FI_EINVAL;
	ret = weft_waitable_block(waitable, timeout, weft_eq_attempt, &reading);
	return ret == -FI_ETIMEDOUT || ret == -FI_EINTR ? -FI_EAGAIN : ret;
}

static const char *weft_eq_strerror(struct fid_eq *fid, int error, const void *data, char *text,
				    size_t room)
{
	if (!text || !room)
		return fi_strerror(error);
	snprintf(text, room, "%s", fi_strerror(error));
	return text;
}

static bool weft_eq_has_news(struct weft_waitable *waitable)
{
	struct weft_fid_eq *eq = weft_owner(waitable, struct weft_fid_eq, waitable);
	bool news;

	pthread_mutex_lock(&eq->lock);
	news = !weft_list_empty(&eq->events);
	pthread_mutex_unlock(&eq->lock);
	return news;
}

static int weft_eq_close(struct fid *fid)
{
	struct weft_fid_eq *eq = weft_owner(fid, struct weft_fid_eq, fid.fid);
	int ret = weft_waitable_fini(&eq->waitable);

	if (ret)
		return ret;
	weft_list_each_safe (node, &eq->events)
		weft_eq_drop(eq, weft_owner(node, struct weft_event, node));
	weft_heap_fini(&eq->heap);
	pthread_mutex_destroy(&eq->lock);
	eq->fabric->users--;
	weft_os_free(eq);
	return 0;
}

static struct fi_ops weft_eq_fid_ops =
	WEFT_FID_OPS(weft_eq_close, WEFT_REFUSED, weft_waitable_control, WEFT_REFUSED);

static struct fi_ops_eq weft_eq_ops = {
	.size = sizeof(struct fi_ops_eq),
	.read = weft_eq_read,
	.readerr = weft_eq_read_error,
	.write = weft_eq_write,
	.sread = weft_eq_wait,
	.strerror = weft_eq_strerror,
};

static const struct weft_waitable_ops weft_eq_waitable = {
	.has_news = weft_eq_has_news,
	.poll = weft_eq_has_news,
};

int weft_eq_open(struct fid_fabric *fabric, struct fi_eq_attr *attr, struct fid_eq **result,
		 void *context)
{
	struct weft_fid_eq *eq;
	int ret;

	if (!attr || !result)
		return -FI_EINVAL;
	if (attr->flags & ~(FI_WRITE | FI_AFFINITY))
		return -FI_EBADFLAGS;
	eq = weft_os_zalloc(sizeof(*eq));
	if (!eq)
		return -FI_ENOMEM;
	weft_fid_init(&eq->fid.fid, FI_CLASS_EQ, context, &weft_eq_fid_ops);
	eq->fid.ops = &weft_eq_ops;
	eq->waitable.ops = &weft_eq_waitable;
	pthread_mutex_init(&eq->lock, NULL);
	weft_list_init(&eq->events);
	ret = weft_waitable_init(&eq->waitable, attr->wait_obj, attr->wait_set);
	if (ret) {
		weft_os_free(eq);
		return ret;
	}
	eq->fabric = weft_owner(fabric, struct weft_fid_fabric, fid);
	eq->fabric->users++;
	*result = &eq->fid;
	return 0;
}

int weft_eq_bind(struct weft_fid_eq **place, struct fid *fid)
{
	if (*place || !fid || fid->ops != &weft_eq_fid_ops)
		return -FI_EINVAL;
	*place = weft_owner(fid, struct weft_fid_eq, fid.fid);
	(*place)->waitable.users++;
	return 0;
}

void weft_eq_release(struct weft_fid_eq *eq)
{
	if (eq)
		eq->waitable.users--;
}
