#include "transport/shm/shm.h"

#include <errno.h>

#include "diag/log.h"
#include "transport/shm/shm_cm.h"
#include "transport/shm/shm_data.h"
#include "transport/shm/shm_read.h"
#include "transport/shm/system.h"
#include "util/os.h"
#include "util/wheel.h"

/* Once this many peers in a row were not on our processor, is_crowded looks this much less often.
 */
#define WEFT_SHM_CROWD_SEARCH 16
/* A long copy empties the caches, so each return to the poll loop costs microseconds. */
#define WEFT_SHM_READ_CHUNK ((size_t)4 << 20)
/* A send costs little, so a burst leaves in short packets, and the peer works on them meanwhile. */
#define WEFT_SHM_CORK_SIZE 304
#define WEFT_SHM_BURST_GAP (2 * WEFT_US)

int weft_shm_socket_adopt(struct weft_shm *shm, struct weft_shm_socket *socket, int fd)
{
	int ret;

	if (shm->set < 0) {
		shm->set = weft_shm_set_open();
		/* The service thread has a new file descriptor to watch. */
		shm->transport.runtime->deferred |= WEFT_DEFERRED_WAKE;
	}
	ret = shm->set < 0 ? shm->set : weft_shm_set_add(shm->set, fd, socket);
	if (ret)
		weft_shm_socket_close(fd);
	else
		socket->fd = fd;
	return ret;
}

void weft_shm_socket_end(struct weft_shm *shm, struct weft_shm_socket *socket)
{
	if (socket->fd < 0)
		return;
	/* A forked child's copy would keep it in the set. */
	weft_shm_set_remove(shm->set, socket->fd);
	weft_shm_socket_close(socket->fd);
	socket->fd = -1;
}

/* The kernel holds a dial until the peer takes it, and tells at once if the peer goes. */
static enum weft_queued weft_shm_is_queued(struct weft_link *link)
{
	return WEFT_QUEUED;
}

/*
 * What is in the ring has reached the peer's host, so there is never a backlog. A link is sampled
 * when it has been silent, and then both ends look at it, in case a third process has garbled a
 * bell.
 */
static struct weft_link_activity weft_shm_sample(const struct weft_link *base)
{
	struct weft_shm_link *link = weft_shm_link_of(base);

	weft_shm_link_knock(link);
	weft_shm_link_watch(link);
	return (struct weft_link_activity){ 0 };
}

static uint64_t weft_shm_arm(struct weft_transport *transport, int fds[WEFT_TRANSPORT_FDS])
{
	struct weft_shm *shm = weft_shm_of(transport);

	fds[0] = shm->set;
	weft_list_each_safe (node, &shm->watched) {
		if (!weft_shm_link_unwatch(weft_owner(node, struct weft_shm_link, watch)))
			return 0;
	}
	shm->armed = true;
	if (shm->bell && weft_bell_words(atomic_fetch_or(&shm->bell->rung, WEFT_BELL_ASLEEP)))
		return 0;
	return WEFT_NEVER;
}

/*
 * Looks at one peer at a time, and stays with one that polls on our processor. Yielding to just
 * anyone would let an unrelated program have most of that processor.
 */
static bool weft_shm_is_crowded(struct weft_transport *transport)
{
	struct weft_shm *shm = weft_shm_of(transport);
	struct weft_shm_link *link;
	uint32_t processor;

	if (shm->uncrowded >= WEFT_SHM_CROWD_SEARCH && ++shm->uncrowded % WEFT_SHM_CROWD_SEARCH)
		return false;
	processor = weft_shm_processor();
	if (weft_list_empty(&shm->established) || !processor)
		return false;
	if (atomic_load_explicit(&shm->bell->processor, memory_order_relaxed) != processor)
		atomic_store_explicit(&shm->bell->processor, processor, memory_order_relaxed);
	link = weft_owner(shm->established.next, struct weft_shm_link, member);
	if (link->is_foreign && link->peer_bell->processor == processor &&
	    !(link->peer_bell->rung & WEFT_BELL_ASLEEP)) {
		shm->uncrowded = 0;
		return true;
	}
	shm->uncrowded += shm->uncrowded < WEFT_SHM_CROWD_SEARCH;
	weft_list_move(&shm->established, &link->member);
	return false;
}

static bool weft_shm_trim(struct weft_transport *transport)
{
	struct weft_shm *shm = weft_shm_of(transport);
	struct weft_garbage **garbage = &transport->runtime->garbage;
	bool again = weft_pool_trim(&shm->reads, garbage);

	again |= weft_pool_trim(&shm->exposures, garbage);
	weft_list_each_safe (node, &shm->grown)
		weft_shm_link_trim(weft_owner(node, struct weft_shm_link, grown));
	return again || !weft_list_empty(&shm->grown);
}

static void weft_shm_close(struct weft_transport *transport)
{
	struct weft_shm *shm = weft_shm_of(transport);

	if (shm->bell)
		weft_shm_lifeline_unmap(shm->bell);
	weft_shm_file_close(shm->bell_file);
	weft_shm_file_close(shm->set);
	weft_warn_of_leak(weft_pool_fini(&shm->reads), "local reads");
	weft_warn_of_leak(weft_pool_fini(&shm->exposures), "exposures");
	weft_idmap_fini(&shm->slots);
	weft_idmap_fini(&shm->exposed);
	weft_os_free(shm);
}

static const struct weft_transport_ops weft_shm_ops = {
	.send = weft_shm_send,
	.send_in_place = weft_shm_send_in_place,
	.recover = weft_shm_recover,
	.poll = weft_shm_poll,
	.has_room = weft_shm_has_room,
	.read = weft_shm_read,
	.register_memory = weft_shm_register,
	.deregister_memory = weft_shm_deregister,

	.dial = weft_shm_dial,
	.establish = weft_shm_link_establish,
	.close_link = weft_shm_link_close,
	.is_queued = weft_shm_is_queued,
	.sample = weft_shm_sample,
	.listen = weft_shm_listen,
	.close_listener = weft_shm_close_listener,
	.accept = weft_shm_accept,
	.poll_connections = weft_shm_poll_connections,
	.arm = weft_shm_arm,
	.trim = weft_shm_trim,
	.prefers_read = weft_shm_prefers_read,
	.is_crowded = weft_shm_is_crowded,
	.close = weft_shm_close,
};

int weft_shm_open(const struct weft_transport *network, struct weft_transport **transport)
{
	struct weft_shm *shm = weft_os_alloc(sizeof(*shm));

	if (!shm)
		return -ENOMEM;
	*shm = (struct weft_shm){ .transport = { .ops = &weft_shm_ops,
						 .idle = true,
						 .reads_by_copy = true,
						 .runtime = network->runtime,
						 .limits = network->limits,
						 .interface = "shared memory" },
				  .set = -1,
				  .bell_file = -1,
				  .ports = network->ports };
	shm->transport.limits.read_chunk = WEFT_SHM_READ_CHUNK;
	shm->transport.limits.cork_size = WEFT_SHM_CORK_SIZE;
	shm->transport.limits.burst_gap = WEFT_SHM_BURST_GAP;
	weft_list_init(&shm->watched);
	weft_list_init(&shm->closed);
	weft_list_init(&shm->established);
	weft_list_init(&shm->grown);
	weft_list_init(&shm->callers);
	weft_idmap_init(&shm->slots, WEFT_BELL_SLOT_BITS, 32 - WEFT_BELL_SLOT_BITS);
	weft_idmap_init(&shm->exposed, 32, 32);
	weft_pool_init(&shm->exposures, sizeof(struct weft_shm_exposure), NULL);
	weft_pool_init(&shm->reads, sizeof(struct weft_shm_read), NULL);
	*transport = &shm->transport;
	return 0;
}
