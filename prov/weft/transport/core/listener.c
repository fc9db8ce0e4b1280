#include "transport/core/listener.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include <rdma/fi_cm.h>

#include "diag/log.h"
#include "discovery/discover.h"
#include "transport/core/core_link.h"
#include "transport/core/rx_buffer.h"
#include "transport/core/socket.h"
#include "util/lock.h"

/* A tcp core takes one read to accept a socket, and another to find its hello. */
#define WEFT_READS_FOR_A_REQUEST 2

/* One descriptor for the whole process, to give up when a core has none for a dial. */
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
		weft_link_size_queues(core, info);
		return info;
	}
	fi_freeinfo(info);
	return NULL;
}

void weft_listener_route(const struct weft_listener *from, const struct weft_addr *to,
			 union weft_sockaddr *source, union weft_sockaddr *destination)
{
	*source = from->sockaddr;
	source->v4.sin_port = 0;
	weft_addr_to_sockaddr(to, source->any.sa_family == AF_INET6 ? source->v6.sin6_scope_id : 0,
			      destination);
	/* With no interface chosen, the routing table decides. A device must stay the domain's. */
	if (from->wildcard && !from->core->traits.device)
		*source = (union weft_sockaddr){ .v6.sin6_family = source->any.sa_family };
}

static bool weft_listener_adopt(struct weft_listener *listener, const struct fi_info *info)
{
	union weft_sockaddr *own = &listener->sockaddr;
	in_port_t port = own->v4.sin_port;

	if (!info->src_addr || ((struct sockaddr *)info->src_addr)->sa_family != own->any.sa_family)
		return false;
	memcpy(own, info->src_addr, weft_sockaddr_size(own));
	own->v4.sin_port = port;
	weft_addr_from_sockaddr(&listener->name, own);
	return !weft_addr_is_wildcard(&listener->name);
}

/* A wildcard is no name: take the first address that the core would choose by itself. */
static int weft_listener_make_concrete(struct weft_listener *listener)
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

static int weft_listener_learn_name(struct weft_listener *listener)
{
	size_t size = sizeof(listener->sockaddr);
	int ret = fi_getname(&listener->pep->fid, &listener->sockaddr, &size);

	if (ret)
		return ret;
	if (!weft_sockaddr_size(&listener->sockaddr))
		return -FI_EADDRNOTAVAIL;
	weft_addr_from_sockaddr(&listener->name, &listener->sockaddr);
	listener->wildcard = weft_addr_is_wildcard(&listener->name);
	return listener->wildcard ? weft_listener_make_concrete(listener) : 0;
}

static bool weft_listener_may_share(const struct weft_core *core)
{
	return core->traits.eq_covers_cq && !core->traits.eq_is_fabric_wide && !core->shared_pep &&
	       weft_doorbell_is_poll_set(core->cm.fd);
}

static int weft_listener_listen_shared(struct weft_listener *listener, struct fi_info *info)
{
	struct weft_core *core = listener->core;
	struct fid_pep *pep;
	int ret;

	weft_socket_expect(core);
	ret = fi_passive_ep(core->fabric, info, &pep, NULL);
	if (ret)
		return ret;
	listener->pep = pep;
	ret = fi_pep_bind(pep, &core->cm.eq->fid, 0);
	if (!ret)
		ret = fi_listen(pep);
	if (ret)
		return ret;
	core->shared_pep = pep;
	core->sharing_listener = listener;
	return 0;
}

static int weft_listener_listen(struct weft_listener *listener, struct fi_info *info)
{
	struct fid_fabric *fabric = listener->core->fabric;
	struct fid_pep *pep;
	int ret;

	if (weft_listener_may_share(listener->core))
		return weft_listener_listen_shared(listener, info);
	if (listener->core->traits.eq_is_fabric_wide) {
		ret = fi_fabric(info->fabric_attr, &fabric, NULL);
		if (ret)
			return ret;
		listener->own_fabric = fabric;
	}
	ret = weft_cm_queue_open(&listener->cm, fabric, &listener->core->traits);
	weft_socket_expect(listener->core);
	if (!ret)
		ret = fi_passive_ep(fabric, info, &pep, listener);
	if (ret)
		return ret;
	listener->pep = pep;
	ret = fi_pep_bind(pep, &listener->cm.eq->fid, 0);
	return ret ? ret : fi_listen(pep);
}

/* False if the process has no descriptor left. */
static bool weft_spare_keep(const struct weft_core *core)
{
	bool kept;

	if (core->traits.device || core->cm.fd < 0)
		return true;
	weft_lock(&weft_spare.lock);
	if (weft_spare.fd < 0 && weft_spare.listeners)
		weft_spare.fd = fcntl(core->doorbell.bell, F_DUPFD_CLOEXEC, 0);
	kept = weft_spare.fd >= 0;
	weft_unlock(&weft_spare.lock);
	return kept;
}

/* Closes it, with its lock held. False if there was none. */
static bool weft_spare_close(void)
{
	if (weft_spare.fd < 0)
		return false;
	close(weft_spare.fd);
	weft_spare.fd = -1;
	return true;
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

/*
 * After a read that found nothing. A dial that the core cannot accept would keep the listener
 * readable, and us spinning.
 */
static void weft_listener_check_starved(struct weft_listener *listener)
{
	char name[WEFT_ADDR_TEXT];
	bool spent;

	if (errno != EMFILE && errno != ENFILE)
		return;
	weft_lock(&weft_spare.lock);
	spent = weft_spare_close();
	weft_unlock(&weft_spare.lock);
	if (!spent || listener->starved)
		return;
	listener->starved = true;
	weft_log_always(FI_LOG_WARN, FI_LOG_EP_CTRL, "%s refuses dials: %s\n",
			weft_addr_text(&listener->name, name),
			weft_cause_words(FI_WEFT_NO_DESCRIPTORS));
}

static void weft_listener_turn_away(struct fid_pep *pep, struct fi_info *request)
{
	fi_reject(pep, request->handle, NULL, 0);
	fi_freeinfo(request);
}

/* Turns the request away if it has taken the last descriptor, which the spare needs back. */
static bool weft_listener_admits(struct weft_listener *listener, struct fi_info *request)
{
	if (weft_spare_keep(listener->core))
		return true;
	weft_listener_reject(listener, request, WEFT_REJECT_BUSY);
	fi_freeinfo(request);
	weft_spare_keep(listener->core);
	return false;
}

static int weft_listener_watch(struct weft_listener *listener)
{
	struct weft_core *core = listener->core;
	int fd = listener->cm.fd;
	int ret = fd < 0 ? 0 : weft_doorbell_watch(&core->doorbell, fd, listener);

	if (ret)
		return ret;
	weft_cm_queue_arm(&listener->cm);
	core->unwatched += fd < 0;
	weft_list_append(&core->listeners, &listener->node);
	return 0;
}

static int weft_listener_enlist(struct weft_listener *listener)
{
	struct weft_core *core = listener->core;
	int ret = listener == core->sharing_listener ? 0 : weft_listener_watch(listener);

	if (ret)
		return ret;
	weft_socket_adopt_listener(core, listener->pep);
	weft_spare_keep(core);
	/* Now, so that the first message does not wait for the core to grow its pools. */
	weft_srx_fill(core);
	return 0;
}

int weft_listener_open(struct weft_listener *listener, struct weft_core *core, const void *source,
		       uint64_t session)
{
	struct fi_info *info = weft_core_info(core, source ? source : core->info->src_addr);
	int ret;

	*listener = (struct weft_listener){ .core = core, .session = session };
	weft_spare_count(1);
	weft_list_init(&listener->node);
	ret = info ? weft_listener_listen(listener, info) : -FI_ENOMEM;
	fi_freeinfo(info);
	if (!ret)
		ret = weft_listener_learn_name(listener);
	if (!ret)
		ret = weft_listener_enlist(listener);
	if (ret)
		weft_listener_close(listener);
	return ret;
}

/* Left in the queue, a request would keep its connection open with nobody to answer. */
static void weft_listener_delist(struct weft_listener *listener)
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
		weft_doorbell_watch(&listener->core->doorbell, listener->cm.fd, NULL);
}

void weft_listener_close(struct weft_listener *listener)
{
	if (!listener->core)
		return;
	if (!weft_list_empty(&listener->node))
		weft_listener_delist(listener);
	weft_spare_count(-1);
	if (listener == listener->core->sharing_listener) {
		weft_socket_retire_listener(listener->core, listener->pep);
		listener->core->sharing_listener = NULL;
	} else if (listener->pep) {
		fi_close(&listener->pep->fid);
	}
	weft_cm_queue_close(&listener->cm);
	if (listener->own_fabric)
		fi_close(&listener->own_fabric->fid);
	*listener = (struct weft_listener){ 0 };
}

size_t weft_listeners_ready(struct weft_core *core,
			    struct weft_listener *listeners[WEFT_DOORBELL_BATCH])
{
	void *owners[WEFT_DOORBELL_BATCH];
	size_t count = 0;

	if (!core->unwatched) {
		count = (size_t)weft_doorbell_ready(&core->doorbell, owners);
		for (size_t i = 0; i < count; i++)
			listeners[i] = owners[i];
		return count;
	}
	/* Without descriptors they take turns. */
	for (; count < weft_min(core->unwatched, WEFT_DOORBELL_BATCH); count++) {
		listeners[count] = weft_owner(core->listeners.next, struct weft_listener, node);
		weft_list_move(&core->listeners, core->listeners.next);
	}
	return count;
}

bool weft_listeners_read_event(struct weft_core *core, struct weft_cm_event *event)
{
	struct weft_listener *listener = core->sharing_listener;

	if (listener)
		weft_socket_expect(core);
	while (weft_cm_queue_read(&core->cm, event)) {
		if (event->kind != WEFT_CM_CONNREQ)
			return true;
		if (!listener) {
			weft_listener_turn_away(core->shared_pep, event->request);
		} else if (weft_listener_admits(listener, event->request)) {
			listener->request = event;
			return true;
		}
	}
	if (listener)
		weft_listener_check_starved(listener);
	return false;
}

void weft_listeners_finish(struct weft_core *core)
{
	struct weft_cm_event event;

	if (!core->shared_pep)
		return;
	while (weft_listeners_read_event(core, &event))
		continue;
	fi_close(&core->shared_pep->fid);
}

bool weft_listener_read(struct weft_listener *listener, struct weft_cm_event *event)
{
	struct weft_cm_queue *cm = &listener->cm;

	if (listener->request) {
		*event = *listener->request;
		listener->request = NULL;
		return true;
	}
	if (listener == listener->core->sharing_listener)
		return false;
	weft_socket_expect(listener->core);
	while (weft_cm_queue_read(cm, event)) {
		if (event->kind == WEFT_CM_CONNREQ &&
		    weft_listener_admits(listener, event->request))
			return true;
	}
	weft_listener_check_starved(listener);
	weft_cm_queue_arm(cm);
	return false;
}

void weft_listener_reject(struct weft_listener *listener, struct fi_info *request,
			  enum weft_rejection rejection)
{
	const struct weft_hello hello = { .kind = WEFT_HELLO_REJECT,
					  .rejection = rejection,
					  .name = listener->name,
					  .session = listener->session };
	uint8_t bytes[WEFT_HELLO_SIZE];

	weft_hello_encode(&hello, bytes);
	fi_reject(listener->pep, request->handle, bytes, sizeof(bytes));
}
