/* Passive endpoints, and the table of the addresses that they have bound. */
#include <string.h>
#include <sys/param.h>

#include "core/objects.h"

#define PORTS 65536
#define FIRST_FREE_PORT 32768

static LIST_HEAD(, sim_listener) bound[PORTS];
static unsigned next_port;

void sim_listener_reset(void)
{
	next_port = 0;
}

static struct sim_listener *find_bound(const struct sim_host *host, enum sim_transport transport,
				       bool is_gid, const union address *address)
{
	struct sim_listener *listener;

	LIST_FOREACH (listener, &bound[address_port(address)], entry) {
		if (listener->fabric->process->dead || listener->fabric->process->host != host ||
		    listener->fabric->transport != transport || !!listener->pkey != is_gid ||
		    listener->address.any.sa_family != address->any.sa_family)
			continue;
		if (address_same_host(&listener->address, address) ||
		    address_is_wildcard(&listener->address))
			return listener;
	}
	return NULL;
}

struct sim_listener *sim_listener_find(const struct sim_connection *connection)
{
	const struct sim_path *path = &connection->path;
	struct sim_listener *listener =
		path->outcome == SIM_ARRIVES ? find_bound(path->to->host, connection->transport,
							  connection->pkey, &path->seen_destination)
					     : NULL;

	return listener && listener->listening ? listener : NULL;
}

void sim_listener_lose(struct sim_listener *listener, int error)
{
	struct sim_message *event;

	if (!listener->listening)
		return;
	listener->listening = false;
	if (!sim_fabric_is_verbs(listener->fabric))
		return;
	event = sim_message_make(SIM_EVENT, NULL, 0);
	event->subject = &listener->fid.fid;
	event->error = error;
	sim_eq_write(listener->eq, event);
}

static bool bind_address(enum sim_transport transport, bool is_gid, union address *address)
{
	if (address_port(address))
		return !find_bound(sim_current->host, transport, is_gid, address);
	for (unsigned tried = FIRST_FREE_PORT; tried < PORTS; tried++) {
		address_set_port(address,
				 sim_current->host->reuses_ports
					 ? tried
					 : FIRST_FREE_PORT +
						   next_port++ % (PORTS - FIRST_FREE_PORT));
		if (!find_bound(sim_current->host, transport, is_gid, address))
			return true;
	}
	return false;
}

int sim_copy_name(const union address *inner, uint16_t pkey, void *address, size_t *length)
{
	const union address name = pkey ? sim_gid_make(inner, pkey) : *inner;
	size_t room = *length;

	*length = address_size(&name);
	if (room)
		memcpy(address, &name, MIN(room, *length));
	return room < *length ? -FI_ETOOSMALL : 0;
}

int sim_cm_getopt(enum sim_transport transport, int level, int name, void *value, size_t *length)
{
	if (level != FI_OPT_ENDPOINT || name != FI_OPT_CM_DATA_SIZE)
		return -FI_ENOPROTOOPT;
	*(size_t *)value = transport == SIM_VERBS ? SIM_VERBS_CM_DATA : SIM_TCP_CM_DATA;
	*length = sizeof(size_t);
	return 0;
}

static int listener_getopt(fid_t fid, int level, int name, void *value, size_t *length)
{
	sim_object_check(fid);
	return sim_cm_getopt(((struct sim_listener *)fid)->fabric->transport, level, name, value,
			     length);
}

static int listener_getname(fid_t fid, void *address, size_t *length)
{
	const struct sim_listener *listener = (struct sim_listener *)fid;

	sim_object_check(fid);
	return sim_copy_name(&listener->address, listener->pkey, address, length);
}

/* Requests still in flight from earlier processes on this host are delivered now, or dropped. */
static void settle_old_requests(const struct sim_process *process)
{
	for (struct sim_connection *each = sim_core.newest; each; each = each->previous) {
		struct sim_end *dialer = &each->dialer;

		if (dialer->state != SIM_CLOSED || dialer->process->host != process->host ||
		    each->acceptor.state != SIM_UNUSED || !dialer->wire.count)
			continue;
		if (random_permille(500))
			sim_channel_step(&dialer->wire);
		else
			sim_channel_cut(&dialer->wire, 0);
	}
}

static int listener_listen(struct fid_pep *fid)
{
	struct sim_listener *listener = (struct sim_listener *)fid;

	sim_object_check(&fid->fid);
	require(listener->eq, "listens with no event queue");
	listener->listening = true;
	settle_old_requests(listener->fabric->process);
	return 0;
}

static int listener_reject(struct fid_pep *fid, fid_t handle, const void *data, size_t length)
{
	struct sim_connection *connection = weft_owner(handle, struct sim_connection, handle);

	sim_object_check(&fid->fid);
	require(length <= SIM_VERBS_CM_DATA, "rejects with %zu bytes", length);
	sim_object_close(handle, 0);
	/* An endpoint was opened for the request, and owns the connection now. */
	if (connection->acceptor.state != SIM_REQUESTED)
		return sim_end_is_verbs(&connection->acceptor) ? -FI_EBUSY : 0;
	sim_connection_refuse(&connection->acceptor, SIM_CONSUMER_REJECT, data, length);
	return 0;
}

static int listener_bind(struct fid *fid, struct fid *queue, uint64_t flags)
{
	struct sim_listener *listener = (struct sim_listener *)fid;

	sim_object_check(fid);
	if (queue->fclass != FI_CLASS_EQ)
		return -FI_EINVAL;
	listener->eq = (struct sim_eq *)queue;
	listener->eq->users++;
	return 0;
}

static int listener_control(struct fid *fid, int command, void *argument)
{
	sim_object_check(fid);
	return command == FI_BACKLOG && sim_fabric_is_verbs(((struct sim_listener *)fid)->fabric)
		       ? 0
		       : -FI_ENOSYS;
}

static int listener_close(struct fid *fid)
{
	struct sim_listener *listener = (struct sim_listener *)fid;

	sim_object_close(fid, 0);
	LIST_REMOVE(listener, entry);
	LIST_REMOVE(listener, sibling);
	if (listener->eq) {
		sim_backlog_refuse(listener);
		listener->eq->users--;
	}
	fi_freeinfo(listener->info);
	listener->fabric->users--;
	return 0;
}

int sim_listener_open(struct fid_fabric *fid, struct fi_info *info, struct fid_pep **result,
		      void *context)
{
	static struct fi_ops fid_ops = {
		.size = sizeof(fid_ops),
		.close = listener_close,
		.bind = listener_bind,
		.control = listener_control,
	};
	static struct fi_ops_ep ops = { .size = sizeof(ops), .getopt = listener_getopt };
	static struct fi_ops_cm cm_ops = {
		.size = sizeof(cm_ops),
		.getname = listener_getname,
		.listen = listener_listen,
		.reject = listener_reject,
	};
	const struct sim_rail *rail =
		sim_host_find_rail(sim_current->host, info->domain_attr->name);
	struct sim_fabric *fabric = (struct sim_fabric *)fid;
	struct sim_listener *listener;
	union address address;
	uint16_t pkey;
	int ret = sim_address_bind(info, &address, &pkey);

	sim_object_check(&fid->fid);
	if (ret)
		return ret;
	if (sim_rail_has(rail, SIM_RAIL_REMOVED))
		return -FI_ENODEV;
	if (!bind_address(fabric->transport, pkey, &address))
		return -FI_EADDRINUSE;
	listener = sim_object_open(sizeof(*listener), FI_CLASS_PEP, &fid_ops, context);
	if (!listener)
		return -FI_ENOMEM;
	listener->fid.ops = &ops;
	listener->fid.cm = &cm_ops;
	listener->fabric = fabric;
	listener->fabric->users++;
	listener->info = fi_dupinfo(info);
	listener->address = address;
	listener->pkey = pkey;
	sim_backlog_init(listener);
	LIST_INSERT_HEAD(&bound[address_port(&address)], listener, entry);
	LIST_INSERT_HEAD(&fabric->listeners, listener, sibling);
	*result = &listener->fid;
	return 0;
}
