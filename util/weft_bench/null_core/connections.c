/* Listeners and endpoints. A port is a place in a table, and no request fails. */
#include <stdlib.h>
#include <string.h>

#include "null.h"

enum {
	PORTS = 64
};

struct null_listener {
	struct fid_pep pep;
	struct null_queue *eq;
	struct fi_info *info;
	struct sockaddr_in name;
};

static struct null_listener *listeners[PORTS];

static struct null_listener *listener_of(struct fid *fid)
{
	return NULL_OWNER(fid, struct null_listener, pep.fid);
}

static struct null_item *announce(struct null_queue *eq, uint32_t event, struct fid *fid,
				  const void *data, size_t size)
{
	struct null_item *item = null_allocate(sizeof(*item) + size);

	item->event = event;
	item->fid = fid;
	item->size = size;
	if (size)
		memcpy(item->bytes, data, size);
	null_queue_push(eq, item);
	return item;
}

static int null_getopt(struct fid *fid, int level, int option, void *value, size_t *size)
{
	if (option != FI_OPT_CM_DATA_SIZE)
		return -FI_ENOPROTOOPT;
	*(size_t *)value = NULL_CM_DATA_SIZE;
	return 0;
}

static int null_setopt(struct fid *fid, int level, int option, const void *value, size_t size)
{
	return -FI_ENOPROTOOPT;
}

static struct fi_ops_ep option_ops = { .size = sizeof(struct fi_ops_ep),
				       .getopt = null_getopt,
				       .setopt = null_setopt };

static int listener_name(struct fid *fid, void *name, size_t *size)
{
	size_t room = *size;

	*size = sizeof(struct sockaddr_in);
	if (room < *size)
		return -FI_ETOOSMALL;
	memcpy(name, &listener_of(fid)->name, *size);
	return 0;
}

static int listener_listen(struct fid_pep *pep)
{
	struct null_listener *listener = listener_of(&pep->fid);
	uint16_t port = 1;

	pthread_mutex_lock(&null_lock);
	while (port < PORTS && listeners[port])
		port++;
	if (port < PORTS) {
		listeners[port] = listener;
		listener->name.sin_port = htons(port);
	}
	pthread_mutex_unlock(&null_lock);
	return port < PORTS ? 0 : -FI_EADDRINUSE;
}

/* The dialer is left to its deadline. */
static int listener_reject(struct fid_pep *pep, struct fid *request, const void *data, size_t size)
{
	return 0;
}

static int listener_bind(struct fid *fid, struct fid *eq, uint64_t flags)
{
	listener_of(fid)->eq = NULL_OWNER(eq, struct null_queue, fid);
	return 0;
}

static int listener_close(struct fid *fid)
{
	struct null_listener *listener = listener_of(fid);

	pthread_mutex_lock(&null_lock);
	listeners[ntohs(listener->name.sin_port)] = NULL;
	pthread_mutex_unlock(&null_lock);
	fi_freeinfo(listener->info);
	return null_free(fid);
}

int null_passive_ep(struct fid_fabric *fabric, struct fi_info *info, struct fid_pep **pep,
		    void *context)
{
	static struct fi_ops ops = { .size = sizeof(ops),
				     .close = listener_close,
				     .bind = listener_bind };
	static struct fi_ops_cm cm = { .size = sizeof(cm),
				       .getname = listener_name,
				       .listen = listener_listen,
				       .reject = listener_reject };
	struct null_listener *listener = null_allocate(sizeof(*listener));

	listener->pep = (struct fid_pep){ { FI_CLASS_PEP, context, &ops }, &option_ops, &cm };
	listener->info = fi_dupinfo(info);
	listener->name.sin_family = AF_INET;
	listener->name.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	*pep = &listener->pep;
	return 0;
}

/* The request's handle is the endpoint that dials. */
static struct fi_info *make_request(const struct null_listener *listener, struct fid_ep *from)
{
	struct fi_info *request = fi_dupinfo(listener->info);

	request->handle = &from->fid;
	free(request->dest_addr);
	request->dest_addrlen = sizeof(listener->name);
	request->dest_addr = memcpy(null_allocate(request->dest_addrlen), &listener->name,
				    request->dest_addrlen);
	return request;
}

static int endpoint_connect(struct fid_ep *ep, const void *address, const void *data, size_t size)
{
	uint16_t port = ntohs(((const struct sockaddr_in *)address)->sin_port);
	struct null_listener *listener;

	pthread_mutex_lock(&null_lock);
	listener = port < PORTS ? listeners[port] : NULL;
	if (listener)
		announce(listener->eq, FI_CONNREQ, &listener->pep.fid, data, size)->request =
			make_request(listener, ep);
	pthread_mutex_unlock(&null_lock);
	return listener ? 0 : -FI_ECONNREFUSED;
}

static int endpoint_accept(struct fid_ep *ep, const void *data, size_t size)
{
	struct null_endpoint *endpoint = null_endpoint_of(&ep->fid), *peer = endpoint->peer;

	pthread_mutex_lock(&null_lock);
	peer->peer = endpoint;
	announce(peer->eq, FI_CONNECTED, &peer->ep.fid, data, size);
	announce(endpoint->eq, FI_CONNECTED, &ep->fid, NULL, 0);
	pthread_mutex_unlock(&null_lock);
	return 0;
}

static int endpoint_shutdown(struct fid_ep *ep, uint64_t flags)
{
	struct null_endpoint *endpoint = null_endpoint_of(&ep->fid), *peer;

	pthread_mutex_lock(&null_lock);
	peer = endpoint->peer;
	if (peer) {
		null_messages_flush(endpoint);
		null_messages_flush(peer);
		announce(peer->eq, FI_SHUTDOWN, &peer->ep.fid, NULL, 0);
		endpoint->peer = peer->peer = NULL;
	}
	pthread_mutex_unlock(&null_lock);
	return 0;
}

static int endpoint_close(struct fid *fid)
{
	struct null_endpoint *endpoint = null_endpoint_of(fid);

	endpoint_shutdown(&endpoint->ep, 0);
	pthread_mutex_lock(&null_lock);
	null_messages_flush(endpoint);
	if (endpoint->eq)
		null_queue_purge(endpoint->eq, fid);
	pthread_mutex_unlock(&null_lock);
	return null_free(fid);
}

static int endpoint_bind(struct fid *fid, struct fid *other, uint64_t flags)
{
	struct null_queue *queue = NULL_OWNER(other, struct null_queue, fid);
	struct null_endpoint *endpoint = null_endpoint_of(fid);

	if (other->fclass == FI_CLASS_SRX_CTX)
		endpoint->receiver = null_endpoint_of(other);
	if (other->fclass == FI_CLASS_EQ)
		endpoint->eq = queue;
	if (other->fclass == FI_CLASS_CQ && flags & FI_RECV)
		endpoint->receive_cq = queue;
	if (other->fclass == FI_CLASS_CQ && flags & FI_TRANSMIT) {
		endpoint->transmit_cq = queue;
		endpoint->selective = flags & FI_SELECTIVE_COMPLETION;
	}
	return 0;
}

static int endpoint_control(struct fid *fid, int command, void *argument)
{
	return command == FI_ENABLE ? 0 : -FI_ENOSYS;
}

static struct null_endpoint *endpoint_open(size_t class, void *context)
{
	static struct fi_ops ops = { .size = sizeof(ops),
				     .close = endpoint_close,
				     .bind = endpoint_bind,
				     .control = endpoint_control,
				     .ops_open = null_no_ops };
	static struct fi_ops_cm cm = { .size = sizeof(cm),
				       .connect = endpoint_connect,
				       .accept = endpoint_accept,
				       .shutdown = endpoint_shutdown };
	struct null_endpoint *endpoint = null_allocate(sizeof(*endpoint));

	endpoint->ep = (struct fid_ep){
		{ class, context, &ops }, .ops = &option_ops, .cm = &cm, .msg = &null_message_ops
	};
	endpoint->receiver = endpoint;
	STAILQ_INIT(&endpoint->receives);
	STAILQ_INIT(&endpoint->messages);
	return endpoint;
}

int null_endpoint(struct fid_domain *domain, struct fi_info *info, struct fid_ep **ep,
		  void *context)
{
	struct null_endpoint *endpoint = endpoint_open(FI_CLASS_EP, context);

	endpoint->op_flags = info->tx_attr->op_flags;
	if (info->handle)
		endpoint->peer = null_endpoint_of(info->handle);
	*ep = &endpoint->ep;
	return 0;
}

int null_srx_context(struct fid_domain *domain, struct fi_rx_attr *attr, struct fid_ep **ep,
		     void *context)
{
	*ep = &endpoint_open(FI_CLASS_SRX_CTX, context)->ep;
	return 0;
}
