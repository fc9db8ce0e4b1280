/* The calls that open, connect and close a MSG endpoint. */
#include "core/objects.h"

#define FIRST_SOURCE_PORT 8192
#define SOURCE_PORTS 24000

static struct sim_end *use(struct fid *fid)
{
	struct sim_end *end = (struct sim_end *)fid;

	require(end->state != SIM_CLOSED, "uses the closed endpoint of connection %u",
		end->connection->number);
	return end;
}

/* Verbs in 1.17 sets part of the CQ aside for each receive queue, if there is that much. */
static void reserve_receives(struct sim_end *end)
{
	if (!end->srx && end->cq->committed + end->receives->limit <= end->cq->entries.limit)
		end->reserved = end->receives->limit;
	end->cq->committed += end->reserved;
}

static int end_bind(struct fid *fid, struct fid *object, uint64_t flags)
{
	struct sim_end *end = use(fid);

	sim_object_check(object);
	require(!end->enabled, "binds an enabled endpoint");
	if (object->fclass == FI_CLASS_EQ) {
		end->eq = (struct sim_eq *)object;
		end->eq->users++;
		require(end->eq->fabric == end->domain->fabric,
			"binds another fabric's event queue");
	} else if (object->fclass == FI_CLASS_SRX_CTX) {
		end->srx = (struct sim_srx *)object;
		end->srx->users++;
		require(end->srx->domain == end->domain, "binds another domain's receive context");
	} else if (!end->cq) {
		end->cq = (struct sim_cq *)object;
		end->cq->users++;
		require(end->cq->domain == end->domain, "binds another domain's completion queue");
	}
	return 0;
}

static int end_control(struct fid *fid, int command, void *argument)
{
	struct sim_end *end = use(fid);

	if (command != FI_ENABLE)
		return -FI_ENOSYS;
	if (sim_core.slow_call)
		sim_core.slow_call();
	require(end->eq && end->cq, "enables an endpoint that lacks a queue");
	if (end->enabled)
		return 0;
	if (sim_core.enabling)
		sim_core.enabling(end);
	if (end->domain->is_lost)
		return -FI_EIO;
	if (!sim_process_request("a queue pair") ||
	    (sim_end_is_verbs(end) &&
	     (!sim_process_has_queue_pair() || !sim_process_lock(SIM_QUEUE_PAIR_BYTES))))
		return -FI_ENOMEM;
	end->process->queue_pairs += sim_end_is_verbs(end);
	reserve_receives(end);
	end->enabled = true;
	return 0;
}

static int start_handshake(struct sim_end *end, size_t length)
{
	require(end->enabled && end->state == SIM_OPEN, "connects an endpoint that is not ready");
	require(length <= SIM_VERBS_CM_DATA, "connects with %zu bytes", length);
	if (end->domain->is_lost)
		return -FI_ENODEV;
	if (!sim_process_request("a handshake"))
		return -FI_ENOMEM;
	end->state = SIM_CONNECTING;
	end->is_counted = true;
	sim_process_add_connection();
	return 0;
}

static int end_getopt(fid_t fid, int level, int name, void *value, size_t *length)
{
	return sim_cm_getopt(use(fid)->connection->transport, level, name, value, length);
}

static int end_getname(fid_t fid, void *address, size_t *length)
{
	const struct sim_end *end = use(fid);
	const struct sim_connection *connection = end->connection;

	return sim_copy_name(end == &connection->dialer ? &connection->path.source
							: &connection->path.seen_destination,
			     connection->pkey, address, length);
}

static int end_getpeer(struct fid_ep *fid, void *address, size_t *length)
{
	const struct sim_end *end = use(&fid->fid);
	const struct sim_connection *connection = end->connection;

	if (!sim_end_is_verbs(end) && (!connection->is_taken || end->state == SIM_BROKEN))
		return -FI_ENOTCONN;
	return sim_copy_name(end == &connection->dialer ? &connection->path.destination
							: &connection->path.seen_source,
			     connection->pkey, address, length);
}

static void find_path(struct sim_connection *connection, const void *address)
{
	union address source = connection->path.source, destination = address_copy(address);
	struct sim_rail *rail = connection->dialer.domain->rail, *to;

	require((destination.any.sa_family == AF_IB) == !!connection->pkey,
		"dials an address of another family than its own");
	if (connection->pkey)
		destination = sim_gid_target(&destination);
	address_set_port(&source, FIRST_SOURCE_PORT + connection->number % SOURCE_PORTS);
	connection->path = sim_path_find(rail, &source, &destination);
	connection->dialer.rail = connection->path.from;
	connection->acceptor.rail = to = connection->path.to;
	sim_trace("dials connection %u from %s to %s", connection->number,
		  connection->path.from->name, address_text(&destination));
	if (to && to->host != rail->host && to->segment == connection->path.from->segment)
		to->host->dials++;
}

/* The error with which the dialer's own host ends the dial, or 0. */
static int local_error(const struct sim_connection *connection)
{
	const struct sim_rail *rail = connection->path.from, *to = connection->path.to;
	const struct sim_host *from = rail->host;
	bool has_route = from->routeless_until <= sim_now && !sim_rail_has(rail, SIM_RAIL_DOWN);

	if (from->unaddressed_until > sim_now || (!has_route && (!to || to->host != from)))
		return FI_ENETUNREACH;
	/* The core reports every failure to resolve a route as a timeout. */
	if (connection->pkey && (!to || connection->path.outcome == SIM_UNREACHABLE ||
				 !sim_partition_joins(rail, to, connection->pkey)))
		return FI_ETIMEDOUT;
	if (connection->path.outcome == SIM_UNREACHABLE)
		return FI_EHOSTUNREACH;
	if (connection->transport == SIM_TCP && connection->path.outcome != SIM_DROPPED &&
	    sim_channel_reachable_from(&connection->dialer.wire) <= sim_now &&
	    random_permille(sim_core.quirks) && !sim_listener_find(connection))
		return FI_ECONNREFUSED;
	return 0;
}

static int end_connect(struct fid_ep *fid, const void *address, const void *data, size_t length)
{
	struct sim_end *end = use(&fid->fid);
	int error = start_handshake(end, length);

	if (error)
		return error;
	find_path(end->connection, address);
	error = local_error(end->connection);
	if (!error) {
		sim_channel_push(&end->wire, sim_message_make(SIM_REQUEST, data, length));
		return 0;
	}
	sim_trace("cannot dial connection %u: %s", end->connection->number, fi_strerror(error));
	end->has_left = true;
	if (sim_end_is_verbs(end) || error == FI_EHOSTUNREACH) {
		sim_end_fail_handshake(end, error, NULL);
		return 0;
	}
	end->state = SIM_BROKEN;
	return -error;
}

static int end_accept(struct fid_ep *fid, const void *data, size_t length)
{
	unsigned char junk[SIM_TCP_CM_DATA];
	struct sim_end *end = use(&fid->fid);
	int error = start_handshake(end, length);

	if (error)
		return error;
	sim_object_close(&end->connection->handle, 0);
	sim_channel_push(&end->wire, sim_message_make(SIM_ACCEPT, data, length));
	if (!sim_end_is_verbs(end)) {
		for (size_t i = 0; i < sizeof(junk); i++)
			junk[i] = (unsigned char)(i * 37 + end->connection->number);
		end->state = SIM_CONNECTED;
		sim_end_report(end, FI_CONNECTED, junk, sim_is_old() ? 0 : sizeof(junk));
	}
	sim_input_kick(end);
	return 0;
}

static int end_shutdown(struct fid_ep *fid, uint64_t flags)
{
	struct sim_end *end = use(&fid->fid);
	bool was_connected = end->state == SIM_CONNECTED;

	sim_trace("shuts connection %u down", end->connection->number);
	if (end->state == SIM_OPEN)
		return -FI_ENOTCONN;
	end->was_shut_down = true;
	sim_connection_leave(end);
	end->state = SIM_BROKEN;
	sim_input_drop(end);
	/* An RDMA device may flush the posted work only later. */
	if (!sim_end_is_verbs(end) || random_permille(500))
		sim_end_flush(end, 0);
	if (was_connected)
		sim_end_report(end, FI_SHUTDOWN, NULL, 0);
	return 0;
}

/*
 * Fails the test if an endpoint is closed with unread completions that the real verbs provider
 * mishandles. A driver may drop them with the queue pair. The provider makes up for that for the
 * endpoint's own work, but not for receives of an srx. And if a failure stays in the queue, 2.6
 * later raises an event that names the freed endpoint.
 */
static void check_unread(const struct sim_end *end)
{
	const struct sim_work *work;

	if (!sim_end_is_verbs(end) || !end->cq)
		return;
	TAILQ_FOREACH (work, &end->cq->entries.list, entry) {
		if (work->end != end)
			continue;
		require(!end->srx || !(work->flags & FI_RECV),
			"loses a shared receive with connection %u", end->connection->number);
		require(sim_is_old() || work->error != FI_EIO,
			"closes connection %u with its failure unread", end->connection->number);
	}
}

static int end_close(struct fid *fid)
{
	struct sim_end *end = use(fid);

	sim_trace("closes connection %u", end->connection->number);
	check_unread(end);
	if (sim_end_is_verbs(end) && end->srx)
		sim_srx_drop_completions(end);
	sim_object_close(fid, 0);
	sim_connection_leave(end);
	end->state = SIM_CLOSED;
	sim_input_drop(end);
	sim_end_flush(end, 0);
	sim_channel_cut(&end->events, 0);
	sim_end_keep_alive(end, false);
	if (end->eq) {
		sim_eq_purge(end->eq, fid);
		end->eq->users--;
	}
	if (end->cq) {
		end->cq->committed -= end->reserved;
		end->cq->users--;
	}
	if (end->srx)
		end->srx->users--;
	end->domain->users--;
	end->process->connections -= end->is_counted;
	end->process->queue_pairs -= sim_end_is_verbs(end) && end->enabled;
	end->process->locked -= sim_end_is_verbs(end) && end->enabled ? SIM_QUEUE_PAIR_BYTES : 0;
	end->process->sockets -= !sim_end_is_verbs(end);
	return 0;
}

/* NULL if a wildcard listener has got the request on another device than the domain's. */
static struct sim_end *claim_request(const struct sim_domain *domain, fid_t handle)
{
	struct sim_connection *connection = weft_owner(handle, struct sim_connection, handle);
	const struct sim_path *path = &connection->path;

	require(connection->acceptor.state == SIM_REQUESTED, "answers a request twice");
	sim_object_check(handle);
	if (domain->rail == path->to || path->to == path->from)
		return &connection->acceptor;
	require(connection->is_for_wildcard, "accepts on %s a dial that came on %s",
		domain->rail->name, path->to->name);
	return connection->transport == SIM_TCP ? &connection->acceptor : NULL;
}

static bool is_bound(const struct fi_info *info)
{
	union address source = info->src_addr ? address_copy(info->src_addr) : address_make(0, 0);

	return !address_is_wildcard(&source);
}

static struct sim_end *start_dial(const struct sim_domain *domain, const struct fi_info *info)
{
	struct sim_connection *connection = sim_connection_open(domain->fabric->transport);
	const union address *source = &connection->path.source;
	const struct sim_rail *bound;

	require(connection->transport != SIM_VERBS || !sim_is_old() || info->dest_addr,
		"verbs in 1.17 needs the destination at fi_endpoint");
	require(connection->transport != SIM_VERBS || !sim_core.resolve_time ||
			sim_core.is_in_thread,
		"waits for an address to be resolved, with the worker's lock held");
	require(!sim_address_bind(info, &connection->path.source, &connection->pkey),
		"dials from an address that cannot be bound");
	require(!address_port(source), "dials from its listening port");
	bound = source->any.sa_family == AF_INET
			? sim_host_rail_at(domain->rail->host, address_host(source))
			: NULL;
	require(!bound || bound == domain->rail, "dials on %s from the address of %s",
		domain->rail->name, bound->name);
	return &connection->dialer;
}

int sim_end_open(struct fid_domain *fid, struct fi_info *info, struct fid_ep **result,
		 void *context)
{
	static struct fi_ops fid_ops = {
		.size = sizeof(fid_ops),
		.close = end_close,
		.bind = end_bind,
		.control = end_control,
	};
	static struct fi_ops_ep ops = { .size = sizeof(ops), .getopt = end_getopt };
	static struct fi_ops_cm cm_ops = {
		.size = sizeof(cm_ops),
		.getname = end_getname,
		.getpeer = end_getpeer,
		.connect = end_connect,
		.accept = end_accept,
		.shutdown = end_shutdown,
	};
	struct sim_domain *domain = (struct sim_domain *)fid;
	bool is_socket = !sim_fabric_is_verbs(domain->fabric);
	struct sim_end *end;

	sim_object_check(&fid->fid);
	if (domain->is_lost)
		return -FI_ENODEV;
	if (!sim_process_request("an endpoint") || (is_socket && !sim_process_has_descriptor()))
		return is_socket ? -FI_EMFILE : -FI_ENOMEM;
	if (!info->handle && is_bound(info) && sim_current->host->unaddressed_until > sim_now)
		return -FI_EADDRNOTAVAIL;
	end = info->handle ? claim_request(domain, info->handle) : start_dial(domain, info);
	if (!end)
		return -FI_EINVAL;
	end->fid = (struct fid_ep){
		.fid = { .fclass = FI_CLASS_EP, .context = context, .ops = &fid_ops },
		.ops = &ops,
		.cm = &cm_ops,
		.msg = &sim_end_msg_ops,
		.rma = &sim_end_rma_ops,
	};
	end->state = SIM_OPEN;
	end->process = sim_current;
	end->process->sockets += is_socket;
	end->process->core_objects++;
	end->domain = domain;
	end->domain->users++;
	end->transmits = sim_keep(2 * sizeof(struct sim_works));
	end->receives = end->transmits + 1;
	sim_works_init(end->transmits, info->tx_attr->size);
	sim_works_init(end->receives, info->rx_attr->size);
	*result = &end->fid;
	return 0;
}
