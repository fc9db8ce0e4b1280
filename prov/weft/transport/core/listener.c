#include "transport/core/listener.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include <rdma/fi_cm.h>

#include "diag/log.h"
#include "discovery/discover.h"
#include "transport/core/core_link.h"
#include "transport/core/opener.h"
#include "transport/core/rx_buffer.h"
#include "transport/core/socket.h"
#include "util/lock.h"

/* A tcp core takes one read to accept a socket, and another to find its hello. */
#define WEFT_READS_FOR_A_REQUEST 2

/*
 * One spare file descriptor for the whole process. It is closed when a tcp core has none left to
 * accept a dial with, so that the dial can be accepted and rejected.
 */
static struct {
	struct weft_lock lock;
	size_t listeners;
	int fd;
} weft_spare = { .fd = -1 };

static struct fi_info *weft_core_info(const struct weft_core *core, const void *source)
{
	struct fi_info *info = fi_dupinfo(core->info);

	if (info && !weft_info_set_address(&info->src_addr, &info->src_addrlen, source) &&
	    !weft_info_set_address(&info->dest_addr, &info->dest_addrlen, NULL)) {
		weft_core_link_size_queues(core, info);
		return info;
	}
	fi_freeinfo(info);
	return NULL;
}

void weft_listener_route(const struct weft_core_listener *from, const struct weft_addr *to,
			 union weft_sockaddr *source, union weft_sockaddr *destination)
{
	*source = from->base.sockaddr;
	weft_sockaddr_set_port(source, 0);
	weft_addr_to_sockaddr(to, source, destination);
	/* With no interface chosen, the routing table decides. Verbs must keep its device. */
	if (from->base.wildcard && !from->core->traits.device)
		*source = (union weft_sockaddr){ .v6.sin6_family = source->any.sa_family };
}

/*
 * Takes the listener's host address from info, and keeps the port. False if it is no usable name.
 */
static bool weft_listener_adopt(struct weft_core_listener *listener, const struct fi_info *info)
{
	union weft_sockaddr *own = &listener->base.sockaddr;
	uint16_t port = weft_sockaddr_port(own);

	if (!info->src_addr || ((struct sockaddr *)info->src_addr)->sa_family != own->any.sa_family)
		return false;
	memcpy(own, info->src_addr, weft_sockaddr_size(own));
	weft_sockaddr_set_port(own, port);
	weft_addr_from_sockaddr(&listener->base.name, own);
	return !weft_addr_is_wildcard(&listener->base.name);
}

/*
 * Peers cannot dial a wildcard, so the name is the first address that the core offers by default.
 */
static int weft_listener_make_concrete(struct weft_core_listener *listener)
{
	const struct weft_core *core = listener->core;
	struct fi_info *like = weft_core_info(core, NULL), *cores, *info;
	int ret;

	if (!like)
		return -FI_ENOMEM;
	free(like->fabric_attr->name);
	like->fabric_attr->name = NULL;
	if (!core->traits.device) {
		free(like->domain_attr->name);
		like->domain_attr->name = NULL;
	}
	ret = weft_discover(NULL, NULL, 0, like, false, &cores);
	fi_freeinfo(like);
	if (ret)
		return ret;
	for (info = cores; info && !weft_listener_adopt(listener, info);)
		info = info->next;
	ret = info ? 0 : -FI_EADDRNOTAVAIL;
	fi_freeinfo(cores);
	return ret;
}

static int weft_listener_learn_name(struct weft_core_listener *listener)
{
	size_t size = sizeof(listener->base.sockaddr);
	int ret = fi_getname(&listener->pep->fid, &listener->base.sockaddr, &size);

	if (ret)
		return ret;
	if (!weft_sockaddr_size(&listener->base.sockaddr))
		return -FI_EADDRNOTAVAIL;
	weft_addr_from_sockaddr(&listener->base.name, &listener->base.sockaddr);
	listener->base.wildcard = weft_addr_is_wildcard(&listener->base.name);
	return listener->base.wildcard ? weft_listener_make_concrete(listener) : 0;
}

/*
 * A domain's first worker usually has one endpoint, whose listener shares the event queue only on
 * cores where a queue costs the most file descriptors. A later worker lets enough listeners share
 * to make up for the file descriptors that the worker itself takes.
 */
void weft_listeners_plan_sharing(struct weft_core *core, bool is_first_worker)
{
	if (core->traits.eq_is_fabric_wide || !weft_fd_is_epoll(core->cm.fd))
		core->sharing_left = 0;
	else
		core->sharing_left =
			is_first_worker ? core->traits.eq_covers_cq : WEFT_SHARING_LISTENERS;
}

static bool weft_listener_is_sharing(const struct weft_core_listener *listener)
{
	return !listener->cm.eq;
}

static int weft_listener_listen(struct weft_core_listener *listener, struct fi_info *info)
{
	struct weft_core *core = listener->core;
	struct fid_fabric *fabric = core->fabric;
	struct fid_pep *pep;
	int ret = 0;

	if (core->traits.eq_is_fabric_wide) {
		ret = fi_fabric(info->fabric_attr, &fabric, NULL);
		if (ret)
			return ret;
		listener->own_fabric = fabric;
	}
	if (!core->sharing_left)
		ret = weft_cm_queue_open(&listener->cm, fabric, &core->traits);
	weft_socket_expect(core);
	if (!ret)
		ret = fi_passive_ep(fabric, info, &pep, listener);
	if (ret)
		return ret;
	listener->pep = pep;
	ret = fi_pep_bind(pep, &(core->sharing_left ? &core->cm : &listener->cm)->eq->fid, 0);
	if (!ret)
		ret = fi_listen(pep);
	if (!ret && core->sharing_left) {
		core->sharing_left--;
		weft_list_append(&core->sharing, &listener->node);
	}
	return ret;
}

/* Reopens the spare if it was closed. False if the process has no file descriptor left. */
static bool weft_spare_keep(const struct weft_core *core)
{
	bool kept;

	if (core->traits.device || core->cm.fd < 0)
		return true;
	weft_lock(&weft_spare.lock);
	if (weft_spare.fd < 0 && weft_spare.listeners)
		weft_spare.fd = fcntl(core->transport.runtime->waker.fd, F_DUPFD_CLOEXEC, 0);
	kept = weft_spare.fd >= 0;
	weft_unlock(&weft_spare.lock);
	return kept;
}

/* Closes the spare, if it is open; weft_spare.lock must be held. */
static void weft_spare_close(void)
{
	if (weft_spare.fd >= 0)
		close(weft_spare.fd);
	weft_spare.fd = -1;
}

/* change is 1 for a listener that opens, and -1 for one that closes. */
static void weft_spare_count(int change)
{
	weft_lock(&weft_spare.lock);
	weft_spare.listeners += (size_t)change;
	if (!weft_spare.listeners)
		weft_spare_close();
	weft_unlock(&weft_spare.lock);
}

static void weft_listener_report_starved(const struct weft_core_listener *listener)
{
	struct weft_runtime *runtime = listener->core->transport.runtime;

	runtime->starved = runtime->needs_maintenance = true;
	runtime->starved_at = listener->base.name;
}

/*
 * Call it after an event queue read that found nothing. If the core lacked a file descriptor for a
 * dial, this frees the spare. Otherwise the listening socket would stay readable, and we would
 * spin.
 */
static void weft_listener_check_starved(struct weft_core_listener *listener)
{
	if (errno != EMFILE && errno != ENFILE)
		return;
	weft_lock(&weft_spare.lock);
	weft_spare_close();
	weft_unlock(&weft_spare.lock);
	weft_listener_report_starved(listener);
}

static void weft_listener_turn_away(struct fid_pep *pep, struct fi_info *request)
{
	fi_reject(pep, request->handle, NULL, 0);
	fi_freeinfo(request);
}

/* Rejects the request, and returns false, if its socket took the spare's file descriptor. */
static bool weft_listener_admits(struct weft_core_listener *listener, struct fi_info *request)
{
	if (weft_spare_keep(listener->core))
		return true;
	weft_listener_report_starved(listener);
	weft_listener_reject_busy(&listener->base, request->handle);
	fi_freeinfo(request);
	weft_spare_keep(listener->core);
	return false;
}

static int weft_listener_watch(struct weft_core_listener *listener)
{
	struct weft_core *core = listener->core;
	int fd = listener->cm.fd;
	int ret = fd < 0 ? 0 : weft_listener_set_watch(&core->listener_set, fd, listener);

	if (ret)
		return ret;
	weft_cm_queue_arm(&listener->cm);
	core->unwatched += fd < 0;
	weft_list_append(&core->listeners, &listener->node);
	return 0;
}

static int weft_listener_enlist(struct weft_core_listener *listener)
{
	struct weft_core *core = listener->core;
	int ret = weft_listener_is_sharing(listener) ? 0 : weft_listener_watch(listener);

	if (ret)
		return ret;
	weft_socket_adopt_listener(core, listener->pep);
	weft_spare_keep(core);
	/*
	 * Post receives now, so that the first message does not wait for the core's pools to grow.
	 */
	weft_srx_fill(core);
	return 0;
}

int weft_listener_open(struct weft_transport *transport, const union weft_sockaddr *sockaddr,
		       uint64_t session, void *owner, struct weft_listener **result)
{
	struct weft_core *core = weft_core_of(transport);
	struct weft_core_listener *listener = weft_os_alloc(sizeof(*listener));
	struct fi_info *info;
	int ret;

	if (!listener)
		return -FI_ENOMEM;
	*listener = (struct weft_core_listener){ .base = { .transport = transport, .owner = owner },
						 .core = core,
						 .session = session };
	weft_spare_count(1);
	weft_list_init(&listener->node);
	weft_list_init(&listener->stale);
	info = weft_core_info(core, sockaddr ? sockaddr : core->info->src_addr);
	ret = info ? weft_listener_listen(listener, info) : -FI_ENOMEM;
	fi_freeinfo(info);
	if (!ret)
		ret = weft_listener_learn_name(listener);
	if (!ret)
		ret = weft_listener_enlist(listener);
	if (ret)
		weft_listener_close(&listener->base);
	else
		*result = &listener->base;
	return ret;
}

/*
 * Stops watching a listener's own event queue. Requests still in it are rejected, since they would
 * keep their connections open with nobody to answer.
 */
static void weft_listener_delist(struct weft_core_listener *listener)
{
	struct weft_cm_event event;

	for (int reads = 0; reads < WEFT_READS_FOR_A_REQUEST; reads++) {
		while (weft_listener_read(listener, &event))
			weft_listener_turn_away(listener->pep, event.request);
	}
	weft_list_cut(&listener->node);
	if (listener->cm.fd < 0)
		listener->core->unwatched--;
	else
		weft_listener_set_watch(&listener->core->listener_set, listener->cm.fd, NULL);
}

/*
 * Retires a listener that shares the core's event queue; see listener.h. Over verbs that is not
 * needed, because the kernel drops the unread requests of a closed listener.
 */
static void weft_listener_stop_sharing(struct weft_core_listener *listener)
{
	struct weft_core *core = listener->core;

	weft_list_cut(&listener->node);
	if (core->traits.device) {
		core->sharing_left++;
		return;
	}
	weft_socket_retire_listener(core, listener->pep);
	listener->pep->fid.context = NULL;
	core->retired[core->retired_count++] = listener->pep;
	listener->pep = NULL;
}

void weft_listener_close(struct weft_listener *base)
{
	struct weft_core_listener *listener = weft_core_listener_of(base);
	bool listed = !weft_list_empty(&listener->node);

	weft_opener_forget_listener(listener->core, base);
	if (listed && weft_listener_is_sharing(listener))
		weft_listener_stop_sharing(listener);
	else if (listed)
		weft_listener_delist(listener);
	weft_list_remove(&listener->stale);
	weft_spare_count(-1);
	if (listener->pep)
		fi_close(&listener->pep->fid);
	weft_cm_queue_close(&listener->cm);
	if (listener->own_fabric)
		fi_close(&listener->own_fabric->fid);
	weft_os_free(listener);
}

size_t weft_listeners_ready(struct weft_core *core,
			    struct weft_core_listener *listeners[WEFT_LISTENER_BATCH])
{
	void *owners[WEFT_LISTENER_BATCH];
	size_t count = 0;

	if (!core->unwatched) {
		count = (size_t)weft_listener_set_ready(&core->listener_set, owners);
		for (size_t i = 0; i < count; i++)
			listeners[i] = owners[i];
		return count;
	}
	/* Event queues without file descriptors cannot be watched, so the listeners take turns. */
	for (; count < weft_min(core->unwatched, WEFT_LISTENER_BATCH); count++) {
		listeners[count] =
			weft_owner(core->listeners.next, struct weft_core_listener, node);
		weft_list_move(&core->listeners, core->listeners.next);
	}
	return count;
}

/* Acts on an event that is no connection request. */
static void weft_listener_take_error(struct weft_core_listener *listener, int error)
{
	struct weft_core *core = listener->core;

	if (error == ENODEV)
		weft_core_check_removal(core, error);
	if (error == EADDRNOTAVAIL && core->traits.device && weft_list_empty(&listener->stale)) {
		weft_list_append(&core->stale, &listener->stale);
		core->rebind_at = 0;
	}
}

static int weft_listener_rebind(struct weft_core_listener *listener)
{
	struct weft_core *core = listener->core;
	struct weft_cm_queue *cm = weft_listener_is_sharing(listener) ? &core->cm : &listener->cm;
	struct fi_info *info = weft_core_info(core, &listener->base.sockaddr);
	struct fid_pep *pep;
	int ret;

	if (!info)
		return -FI_ENOMEM;
	weft_opener_forget_listener(core, &listener->base);
	if (listener->pep)
		fi_close(&listener->pep->fid);
	listener->pep = NULL;
	ret = fi_passive_ep(core->fabric, info, &pep, listener);
	fi_freeinfo(info);
	if (ret)
		return ret;
	listener->pep = pep;
	ret = fi_pep_bind(pep, &cm->eq->fid, 0);
	return ret ? ret : fi_listen(pep);
}

void weft_listeners_rebind(struct weft_core *core)
{
	if (weft_list_empty(&core->stale) || core->gone || weft_os_now() < core->rebind_at)
		return;
	core->rebind_at = weft_os_now() + WEFT_REBIND_INTERVAL;
	weft_list_each_safe (node, &core->stale) {
		if (!weft_listener_rebind(weft_owner(node, struct weft_core_listener, stale)))
			weft_list_remove(node);
	}
}

bool weft_listeners_read_event(struct weft_core *core, struct weft_cm_event *event)
{
	if (!weft_list_empty(&core->sharing))
		weft_socket_expect(core);
	while (weft_cm_queue_read(&core->cm, event)) {
		if (event->kind != WEFT_CM_CONNREQ) {
			if (event->fid && event->fid->fclass == FI_CLASS_PEP && event->fid->context)
				weft_listener_take_error(event->fid->context, event->error);
			return true;
		}
		/* A retired listener has no context. */
		if (!event->fid->context)
			weft_listener_turn_away(weft_owner(event->fid, struct fid_pep, fid),
						event->request);
		else if (weft_listener_admits(event->fid->context, event->request))
			return true;
	}
	if (!weft_list_empty(&core->sharing))
		weft_listener_check_starved(
			weft_owner(core->sharing.next, struct weft_core_listener, node));
	return false;
}

void weft_listeners_finish(struct weft_core *core)
{
	struct weft_cm_event event;

	if (!core->retired_count)
		return;
	while (weft_listeners_read_event(core, &event))
		continue;
	for (size_t i = 0; i < core->retired_count; i++)
		fi_close(&core->retired[i]->fid);
}

bool weft_listener_read(struct weft_core_listener *listener, struct weft_cm_event *event)
{
	struct weft_cm_queue *cm = &listener->cm;

	weft_socket_expect(listener->core);
	while (weft_cm_queue_read(cm, event)) {
		weft_listener_take_error(listener, event->error);
		if (event->kind == WEFT_CM_CONNREQ &&
		    weft_listener_admits(listener, event->request))
			return true;
	}
	weft_listener_check_starved(listener);
	weft_cm_queue_arm(cm);
	return false;
}

void weft_listener_reject_with(struct weft_listener *base, fid_t handle,
			       const struct weft_hello *hello)
{
	uint8_t bytes[WEFT_HELLO_SIZE];

	weft_hello_encode(hello, bytes);
	fi_reject(weft_core_listener_of(base)->pep, handle, bytes, sizeof(bytes));
}

void weft_listener_reject_busy(struct weft_listener *base, fid_t handle)
{
	const struct weft_hello hello = weft_listener_rejection(
		base, weft_core_listener_of(base)->session, WEFT_REJECT_BUSY);

	weft_listener_reject_with(base, handle, &hello);
}
