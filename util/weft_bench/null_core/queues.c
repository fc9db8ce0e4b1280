/* Event and completion queues. */
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "null.h"

struct null_item *null_items_pop(struct null_items *items)
{
	struct null_item *item = STAILQ_FIRST(items);

	if (item)
		STAILQ_REMOVE_HEAD(items, next);
	return item;
}

void null_queue_push(struct null_queue *queue, struct null_item *item)
{
	STAILQ_INSERT_TAIL(&queue->items, item, next);
	if (queue->armed)
		eventfd_write(queue->fd, 1);
	queue->armed = false;
}

/* Drops the items that are about fid, or all if that is NULL. */
void null_queue_purge(struct null_queue *queue, const struct fid *fid)
{
	struct null_items kept = STAILQ_HEAD_INITIALIZER(kept);
	struct null_item *item;

	while ((item = null_items_pop(&queue->items))) {
		if (fid && item->fid != fid) {
			STAILQ_INSERT_TAIL(&kept, item, next);
			continue;
		}
		fi_freeinfo(item->request);
		free(item);
	}
	STAILQ_CONCAT(&queue->items, &kept);
}

int null_trywait(struct fid_fabric *fabric, struct fid **fids, int count)
{
	int result = 0;
	eventfd_t ignored;

	pthread_mutex_lock(&null_lock);
	for (int i = 0; i < count; i++) {
		struct null_queue *queue = NULL_OWNER(fids[i], struct null_queue, fid);

		eventfd_read(queue->fd, &ignored);
		queue->armed = true;
		if (!STAILQ_EMPTY(&queue->items))
			result = -FI_EAGAIN;
	}
	pthread_mutex_unlock(&null_lock);
	return result;
}

/* Takes the first item if it is of the kind wanted. Otherwise *result says why not. */
static struct null_item *take(struct fid *fid, bool error, ssize_t *result)
{
	struct null_queue *queue = NULL_OWNER(fid, struct null_queue, fid);
	struct null_item *item;

	pthread_mutex_lock(&null_lock);
	item = STAILQ_FIRST(&queue->items);
	*result = item && item->error ? -FI_EAVAIL : -FI_EAGAIN;
	item = item && !item->error == !error ? null_items_pop(&queue->items) : NULL;
	pthread_mutex_unlock(&null_lock);
	return item;
}

static ssize_t null_eq_read(struct fid_eq *eq, uint32_t *event, void *buffer, size_t size,
			    uint64_t flags)
{
	struct fi_eq_cm_entry *entry = buffer;
	ssize_t result;
	struct null_item *item = take(&eq->fid, false, &result);

	if (!item)
		return result;
	size = size - sizeof(*entry) < item->size ? size - sizeof(*entry) : item->size;
	*event = item->event;
	entry->fid = item->fid;
	entry->info = item->request;
	memcpy(entry->data, item->bytes, size);
	free(item);
	return (ssize_t)(sizeof(*entry) + size);
}

static ssize_t null_cq_read(struct fid_cq *cq, void *buffer, size_t room)
{
	size_t entry_size = NULL_OWNER(cq, struct null_queue, cq)->entry_size, count = 0;
	ssize_t result = -FI_EAGAIN;
	struct null_item *item;

	for (; count < room && (item = take(&cq->fid, false, &result)); count++) {
		memcpy((char *)buffer + count * entry_size, &item->entry, entry_size);
		free(item);
	}
	return count ? (ssize_t)count : result;
}

static ssize_t null_cq_readerr(struct fid_cq *cq, struct fi_cq_err_entry *entry, uint64_t flags)
{
	ssize_t result;
	struct null_item *item = take(&cq->fid, true, &result);

	if (!item)
		return result;
	*entry = (struct fi_cq_err_entry){ .op_context = item->entry.op_context,
					   .flags = item->entry.flags,
					   .err = item->error };
	free(item);
	return 1;
}

static int queue_control(struct fid *fid, int command, void *argument)
{
	if (command != FI_GETWAIT)
		return -FI_ENOSYS;
	*(int *)argument = NULL_OWNER(fid, struct null_queue, fid)->fd;
	return 0;
}

static int queue_close(struct fid *fid)
{
	struct null_queue *queue = NULL_OWNER(fid, struct null_queue, fid);

	null_queue_purge(queue, NULL);
	close(queue->fd);
	return null_free(fid);
}

static struct null_queue *queue_open(size_t class, void *context)
{
	static struct fi_ops ops = { .size = sizeof(ops),
				     .close = queue_close,
				     .control = queue_control };
	struct null_queue *queue = null_allocate(sizeof(*queue));

	queue->fid = (struct fid){ class, context, &ops };
	STAILQ_INIT(&queue->items);
	queue->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	return queue;
}

int null_eq_open(struct fid_fabric *fabric, struct fi_eq_attr *attr, struct fid_eq **eq,
		 void *context)
{
	static struct fi_ops_eq ops = { .size = sizeof(ops), .read = null_eq_read };

	*eq = &queue_open(FI_CLASS_EQ, context)->eq;
	(*eq)->ops = &ops;
	return 0;
}

int null_cq_open(struct fid_domain *domain, struct fi_cq_attr *attr, struct fid_cq **cq,
		 void *context)
{
	static struct fi_ops_cq ops = { .size = sizeof(ops),
					.read = null_cq_read,
					.readerr = null_cq_readerr };
	struct null_queue *queue;

	if (attr->format != FI_CQ_FORMAT_MSG && attr->format != FI_CQ_FORMAT_DATA)
		return -FI_ENOSYS;
	queue = queue_open(FI_CLASS_CQ, context);
	queue->entry_size = attr->format == FI_CQ_FORMAT_MSG ? sizeof(struct fi_cq_msg_entry)
							     : sizeof(struct fi_cq_data_entry);
	queue->cq.ops = &ops;
	*cq = &queue->cq;
	return 0;
}
