#include "transport/shm/shm_link.h"

#include <unistd.h>

#include "transport/shm/shm_read.h"
#include "transport/shm/system.h"
#include "util/os.h"

/* Once a worker's rings have grown by this much together, each grows only as far as it must. */
#define WEFT_SHM_GROWTH ((size_t)8 << 20)
#define WEFT_RING_THRIFTY (16U << 10)

static int weft_shm_open_bell(struct weft_shm *shm)
{
	int file = weft_shm_file_open(WEFT_BELL_SIZE);
	void *pages;
	int ret = file < 0 ? file
			   : weft_shm_lifeline_map(file, shm->transport.runtime->lifelines, &pages);

	if (ret) {
		weft_shm_file_close(file);
		return ret;
	}
	shm->bell = pages;
	shm->lifeline = shm->bell->lifeline;
	shm->bell_file = file;
	return 0;
}

static struct weft_shm_link *weft_shm_link_make(struct weft_shm *shm, pid_t pid)
{
	struct weft_shm_link *link = weft_os_zalloc(sizeof(*link));

	if (!link)
		return NULL;
	link->slot_id = (uint32_t)weft_idmap_add(&shm->slots, link);
	if (!link->slot_id) {
		weft_os_free(link);
		return NULL;
	}
	shm->last_id = shm->last_id % WEFT_LOCAL_LINK_ID_MAX + 1;
	link->base = (struct weft_link){ .transport = &shm->transport, .id = shm->last_id };
	link->socket = (struct weft_shm_socket){ .kind = WEFT_SHM_LINK, .fd = -1 };
	link->pid = pid;
	link->is_foreign = pid != getpid();
	weft_list_init(&link->watch);
	weft_list_init(&link->copies);
	weft_list_init(&link->unasked);
	weft_list_init(&link->fetching);
	weft_list_init(&link->serving);
	weft_list_init(&link->member);
	weft_list_init(&link->grown);
	shm->transport.runtime->handshakes++;
	return link;
}

struct weft_shm_link *weft_shm_link_open(struct weft_shm *shm, int socket)
{
	struct weft_shm_link *link = NULL;
	pid_t pid;

	if (weft_shm_socket_is_ours(socket, &pid) && (shm->bell || !weft_shm_open_bell(shm)))
		link = weft_shm_link_make(shm, pid);
	if (!link) {
		weft_shm_socket_close(socket);
		return NULL;
	}
	if (!weft_shm_socket_adopt(shm, &link->socket, socket))
		return link;
	weft_shm_link_close(&link->base);
	return NULL;
}

int weft_shm_link_map(struct weft_shm_link *link, int file, uint32_t ring_size, bool is_dialer)
{
	int ret = weft_shm_file_map(file, 2 * (size_t)ring_size, &link->segment);
	char *first = link->segment, *second;

	if (ret)
		return ret;
	second = first + ring_size;
	weft_ring_writer_init(&link->out, is_dialer ? first : second, ring_size);
	weft_ring_reader_init(&link->in, is_dialer ? second : first, ring_size);
	ret = weft_shm_pages_commit(first, WEFT_RING_MIN);
	return ret ? ret : weft_shm_pages_commit(second, WEFT_RING_MIN);
}

int weft_shm_link_meet(struct weft_shm_link *link, const struct weft_greeting *greeting,
		       int bell_file)
{
	void *bell;
	int ret = weft_shm_file_map(bell_file, WEFT_BELL_SIZE, &bell);

	if (ret)
		return ret;
	link->peer_bell = bell;
	link->peer_slot = greeting->slot;
	link->peer_lifeline = greeting->lifeline;
	return 0;
}

void weft_shm_link_describe(const struct weft_shm_link *link, struct weft_hello *hello)
{
	hello->link = link->base.id;
	hello->packet_size = (uint32_t)link->base.transport->limits.packet_size;
	hello->window = (uint16_t)link->base.transport->limits.window;
}

int weft_shm_link_greet(struct weft_shm_link *link, const struct weft_hello *hello,
			int segment_file)
{
	const struct weft_shm *shm = weft_link_shm(link);
	const struct weft_greeting greeting = {
		.ring_size = link->out.size,
		.slot = (uint32_t)weft_idmap_index(&shm->slots, link->slot_id),
		.lifeline = shm->lifeline,
	};
	const int files[WEFT_SHM_FILES] = { shm->bell_file, segment_file };
	uint8_t bytes[WEFT_GREETING_SIZE];

	weft_greeting_encode(&greeting, hello, bytes);
	return weft_shm_socket_send(link->socket.fd, bytes, sizeof(bytes), files,
				    segment_file < 0 ? 1 : 2);
}

void weft_shm_link_establish(struct weft_link *base, uint32_t remote_id)
{
	struct weft_shm_link *link = weft_shm_link_of(base);
	struct weft_shm *shm = weft_link_shm(link);

	base->established = true;
	base->remote_id = remote_id;
	shm->transport.runtime->handshakes--;
	shm->transport.idle = false;
	weft_list_append(&shm->established, &link->member);
	/* Packets may be waiting already. */
	weft_shm_link_watch(link);
}

static void weft_shm_link_free(struct weft_shm_link *link)
{
	weft_link_shm(link)->watched_count -= !weft_list_empty(&link->watch);
	weft_list_cut(&link->watch);
	if (link->segment)
		weft_shm_pages_unmap(link->segment, 2 * (size_t)link->out.size);
	if (link->peer_bell)
		weft_shm_pages_unmap(link->peer_bell, WEFT_BELL_SIZE);
	weft_os_free(link);
}

void weft_shm_link_close(struct weft_link *base)
{
	struct weft_shm_link *link = weft_shm_link_of(base);
	struct weft_shm *shm = weft_link_shm(link);

	weft_shm_guard(shm);
	/* From here on the peer's single copies fail, so exposed memory may be used again. */
	if (base->established) {
		link->in.ring->closed = 1;
		/* This keeps the peer from ringing a slot that another link will get. */
		link->in.ring->watched = 1;
	}
	base->owner = NULL;
	shm->transport.runtime->handshakes -= !base->established;
	weft_shm_socket_end(shm, &link->socket);
	weft_shm_reads_abandon(link);
	weft_idmap_remove(&shm->slots, link->slot_id);
	if (!weft_list_empty(&link->grown))
		shm->growth -= link->out.committed - WEFT_RING_MIN;
	weft_list_remove(&link->grown);
	weft_list_remove(&link->member);
	shm->transport.idle = weft_list_empty(&shm->established);
	if (shm->reporting)
		weft_list_append(&shm->closed, &link->member);
	else
		weft_shm_link_free(link);
}

void weft_shm_free_closed(struct weft_shm *shm)
{
	struct weft_list *node;

	while ((node = weft_list_pop(&shm->closed)))
		weft_shm_link_free(weft_owner(node, struct weft_shm_link, member));
}

void weft_shm_link_fail(struct weft_shm_link *link, int cause)
{
	if (!link->base.failure)
		link->base.failure = cause;
	weft_shm_link_schedule(link);
}

void weft_shm_link_watch(struct weft_shm_link *link)
{
	struct weft_shm *shm = weft_link_shm(link);

	link->idle = 0;
	if (!weft_list_empty(&link->watch))
		return;
	weft_list_append(&shm->watched, &link->watch);
	shm->watched_count++;
	atomic_store_explicit(&link->in.ring->watched, 1, memory_order_relaxed);
	weft_shm_disarm(shm);
}

static bool weft_shm_link_is_busy(const struct weft_shm_link *link)
{
	return link->has_work || link->in.untold || weft_ring_peek(&link->in) ||
	       weft_shm_link_is_unblocked(link);
}

bool weft_shm_link_unwatch(struct weft_shm_link *link)
{
	link->idle = 0;
	atomic_store_explicit(&link->in.ring->watched, 0, memory_order_relaxed);
	/* See weft_shm_link_notify. */
	__sync_synchronize();
	if (weft_shm_link_is_busy(link)) {
		atomic_store_explicit(&link->in.ring->watched, 1, memory_order_relaxed);
		return false;
	}
	weft_list_remove(&link->watch);
	weft_link_shm(link)->watched_count--;
	return true;
}

/* If this fails, the socket is full of knocks already, or has ended. */
void weft_shm_link_knock(const struct weft_shm_link *link)
{
	weft_shm_guard(weft_link_shm(link));
	weft_shm_socket_send(link->socket.fd, "", 1, NULL, 0);
}

void weft_shm_link_trim(struct weft_shm_link *link)
{
	uint32_t committed = link->out.committed, head = link->out.head;

	if (!weft_ring_is_drained(&link->out))
		return;
	weft_ring_shrink(&link->out);
	weft_link_shm(link)->growth -= committed - link->out.committed;
	if (link->out.head != head)
		weft_shm_link_notify(link);
	if (link->out.committed == WEFT_RING_MIN)
		weft_list_remove(&link->grown);
}

bool weft_shm_link_make_room(struct weft_shm_link *link, uint32_t size)
{
	struct weft_shm *shm = weft_link_shm(link);
	uint32_t committed = link->out.committed;
	enum weft_ring_room room;

	link->out.limit = link->out.size;
	if (shm->growth >= WEFT_SHM_GROWTH)
		link->out.limit =
			weft_min(link->out.size, WEFT_RING_THRIFTY + 2 * weft_record_span(size));
	room = weft_ring_make_room(&link->out, size);
	shm->growth += link->out.committed - committed;
	if (link->out.committed > WEFT_RING_MIN && weft_list_empty(&link->grown))
		weft_list_append(&shm->grown, &link->grown);
	if (room == WEFT_RING_FITS)
		return true;
	if (room == WEFT_RING_TOO_SMALL) {
		weft_shm_link_fail(link, FI_WEFT_NO_MEMORY);
		return false;
	}
	link->blocked = true;
	/* The ring may have wrapped. */
	weft_shm_link_notify(link);
	return false;
}
