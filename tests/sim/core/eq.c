/* The simulated core's event queue. */
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "core/objects.h"

/* The simulated descriptors are numbered above any real one. */
#define FIRST_DESCRIPTOR (1 << 30)

static struct sim_eq **queues;
static size_t queue_count;

void sim_eq_reset(void)
{
	queue_count = 0;
}

struct sim_eq *sim_eq_find(int descriptor)
{
	return descriptor >= FIRST_DESCRIPTOR ? queues[descriptor - FIRST_DESCRIPTOR] : NULL;
}

static void take(struct sim_eq *eq, struct sim_message *event)
{
	TAILQ_REMOVE(&eq->events, event, entry);
	if (TAILQ_EMPTY(&eq->events))
		TAILQ_REMOVE(&eq->fabric->ready_eqs, eq, entry);
}

void sim_eq_write(struct sim_eq *eq, struct sim_message *event)
{
	if (TAILQ_EMPTY(&eq->events))
		TAILQ_INSERT_TAIL(&eq->fabric->ready_eqs, eq, entry);
	TAILQ_INSERT_TAIL(&eq->events, event, entry);
	sim_fabric_notify(eq->fabric);
}

void sim_eq_purge(struct sim_eq *eq, const struct fid *subject)
{
	struct sim_message *event, *next;

	for (event = TAILQ_FIRST(&eq->events); event; event = next) {
		next = TAILQ_NEXT(event, entry);
		if (event->subject != subject)
			continue;
		take(eq, event);
		sim_message_free(event);
	}
}

void sim_eq_drive(struct sim_eq *eq)
{
	struct sim_message *event;

	TAILQ_FOREACH (event, &eq->events, entry) {
		if (event->trusts_errno && errno)
			event->error = errno;
		event->trusts_errno = false;
	}
}

static ssize_t eq_read(struct fid_eq *fid, uint32_t *kind, void *buffer, size_t size,
		       uint64_t flags)
{
	struct sim_eq *eq = (struct sim_eq *)fid;
	struct fi_eq_cm_entry *entry = buffer;
	struct sim_message *event;
	size_t length;

	sim_object_check(&fid->fid);
	if (sim_is_old())
		sim_eq_drive(eq);
	else
		sim_input_progress(eq->fabric);
	event = TAILQ_FIRST(&eq->events);
	if (!event)
		return sim_found_empty(&fid->fid);
	if (sim_core.is_siw && sim_is_old() && sim_fabric_is_verbs(eq->fabric) &&
	    event->status == SIM_NO_SERVICE) {
		take(eq, event);
		sim_message_free(event);
		return -FI_ECONNREFUSED;
	}
	if (event->error)
		return -FI_EAVAIL;
	if (size < sizeof(*entry))
		return -FI_ETOOSMALL;
	take(eq, event);
	length = MIN(event->length, size - sizeof(*entry));
	*kind = event->event;
	entry->fid = event->subject;
	entry->info = event->info;
	memcpy(entry->data, event->data, length);
	sim_connection_event_read(event);
	event->info = NULL;
	sim_message_free(event);
	return (ssize_t)(sizeof(*entry) + length);
}

static ssize_t eq_readerr(struct fid_eq *fid, struct fi_eq_err_entry *entry, uint64_t flags)
{
	struct sim_eq *eq = (struct sim_eq *)fid;
	struct sim_message *event = TAILQ_FIRST(&eq->events);

	sim_object_check(&fid->fid);
	if (!event || !event->error)
		return -FI_EAGAIN;
	take(eq, event);
	sim_message_free(eq->last_error);
	eq->last_error = event;
	entry->fid = event->subject;
	entry->context = sim_fabric_is_verbs(eq->fabric) ? NULL : event->subject->context;
	entry->data = 0;
	entry->err = event->error;
	entry->prov_errno = sim_fabric_is_verbs(eq->fabric) ? -event->status : 0;
	if (entry->err_data_size) {
		entry->err_data_size = MIN(entry->err_data_size, event->length);
		memcpy(entry->err_data, event->data, entry->err_data_size);
	} else {
		entry->err_data = event->length ? event->data : NULL;
		entry->err_data_size = event->length;
	}
	return sizeof(*entry);
}

static int eq_control(struct fid *fid, int command, void *argument)
{
	sim_object_check(fid);
	if (command != FI_GETWAIT)
		return -FI_ENOSYS;
	*(int *)argument = ((struct sim_eq *)fid)->descriptor;
	return 0;
}

static int eq_close(struct fid *fid)
{
	struct sim_eq *eq = (struct sim_eq *)fid;

	sim_object_close(fid, eq->users);
	require(!eq->watcher, "closes an event queue whose descriptor is watched");
	sim_message_free(eq->last_error);
	eq->fabric->users--;
	return 0;
}

int sim_eq_open(struct fid_fabric *fid, struct fi_eq_attr *attr, struct fid_eq **result,
		void *context)
{
	static struct fi_ops fid_ops = {
		.size = sizeof(fid_ops),
		.close = eq_close,
		.control = eq_control,
	};
	static struct fi_ops_eq ops = { .size = sizeof(ops),
					.read = eq_read,
					.readerr = eq_readerr };
	struct sim_fabric *fabric = (struct sim_fabric *)fid;
	struct sim_eq *eq;

	sim_object_check(&fid->fid);
	require(attr->wait_obj == FI_WAIT_FD, "opens an event queue without FI_WAIT_FD");
	eq = sim_object_open(sizeof(*eq), FI_CLASS_EQ, &fid_ops, context);
	if (!eq)
		return -FI_ENOMEM;
	eq->fid.ops = &ops;
	eq->fabric = fabric;
	TAILQ_INIT(&eq->events);
	queues = sim_grow(queues, queue_count, sizeof(struct sim_eq *));
	eq->descriptor = FIRST_DESCRIPTOR + (int)queue_count;
	queues[queue_count++] = eq;
	fabric->users++;
	*result = &eq->fid;
	return 0;
}
