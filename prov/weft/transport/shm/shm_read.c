#include "transport/shm/shm_read.h"

#include <errno.h>

#include "transport/events.h"
#include "transport/shm/system.h"

/* The most reads in flight on a link, each way. It is part of the protocol. */
#define WEFT_SHM_READS 64
/* Reads share a system call, whose fixed cost is that of copying several pages. */
#define WEFT_COPY_READS 32
#define WEFT_COPY_BYTES ((size_t)2 << 20)
/* Above this, one copy by a system call is faster than two between distant processors. */
#define WEFT_COPY_TWICE_MAX ((size_t)16 << 10)
/* A FETCH record holds a struct weft_range. */
#define WEFT_FETCH_SIZE 24
/* The longest DATA record that we write, and how many in one poll. */
#define WEFT_DATA_SIZE ((32U << 10) - WEFT_RECORD_HEADER)
#define WEFT_DATA_BATCH 32

void *weft_shm_register(struct weft_transport *transport, uint32_t link, const struct iovec *memory,
			uint64_t access, struct weft_range *range)
{
	struct weft_shm *shm = weft_shm_of(transport);
	struct weft_shm_exposure *exposure = weft_pool_get(&shm->exposures);

	if (!exposure)
		return NULL;
	*exposure = (struct weft_shm_exposure){ shm, *memory,
						weft_idmap_add(&shm->exposed, exposure), link };
	if (!exposure->key) {
		weft_pool_put(&shm->exposures, exposure);
		return NULL;
	}
	*range = (struct weft_range){ (uintptr_t)memory->iov_base, memory->iov_len, exposure->key };
	return exposure;
}

void weft_shm_deregister(void *mr)
{
	struct weft_shm_exposure *exposure = mr;

	weft_idmap_remove(&exposure->shm->exposed, exposure->key);
	weft_pool_put(&exposure->shm->exposures, exposure);
}

/* The peer must be polling, and able to read our memory, which we guess from whether we can its. */
bool weft_shm_prefers_read(const struct weft_link *base, size_t size)
{
	const struct weft_shm_link *link = weft_shm_link_of(base);

	return size > WEFT_COPY_TWICE_MAX && link->pid && link->out.ring->watched;
}

bool weft_shm_has_room(struct weft_link *base)
{
	return base->sends < WEFT_SHM_READS && !base->failure;
}

enum weft_post weft_shm_read(struct weft_link *base, const struct weft_read *request,
			     const struct weft_trailer_table *trailers)
{
	struct weft_shm_link *link = weft_shm_link_of(base);
	struct weft_shm_read *read = weft_pool_get(&weft_link_shm(link)->reads);

	if (!read)
		return WEFT_POST_RETRY;
	read->read = *request;
	read->read.from.size = request->into.iov_len;
	base->sends++;
	weft_list_append(link->pid ? &link->copies : &link->unasked, &read->node);
	weft_shm_link_schedule(link);
	return WEFT_POSTED;
}

static struct weft_shm_read *weft_shm_read_at(const struct weft_list *node)
{
	return weft_owner(node, struct weft_shm_read, node);
}

static void weft_shm_read_free(struct weft_shm_link *link, struct weft_shm_read *read)
{
	weft_list_cut(&read->node);
	weft_pool_put(&weft_link_shm(link)->reads, read);
}

static void weft_shm_read_finish(struct weft_shm_link *link, struct weft_shm_read *read,
				 bool single_copy)
{
	struct weft_read finished = read->read;

	finished.single_copy = single_copy;
	link->base.sends--;
	weft_shm_read_free(link, read);
	weft_on_read(&finished);
}

/* Whether the memory that has just been read was the peer's, and still exposed. */
static bool weft_shm_copy_is_true(const struct weft_shm_link *link)
{
	__sync_synchronize();
	return !link->out.ring->closed &&
	       weft_lifeline_holds(&link->peer_bell->lifeline, link->peer_lifeline);
}

/* Tries the oldest reads in a single copy. Returns how many. */
static size_t weft_shm_copy(struct weft_shm_link *link)
{
	struct iovec into[WEFT_COPY_READS], from[WEFT_COPY_READS];
	size_t count = 0, bytes = 0;
	int ret;

	weft_list_each (node, &link->copies) {
		const struct weft_read *read = &weft_shm_read_at(node)->read;

		if (count == WEFT_COPY_READS || bytes >= WEFT_COPY_BYTES)
			break;
		into[count] = read->into;
		from[count++] = (struct iovec){ (void *)read->from.addr, read->into.iov_len };
		bytes += read->into.iov_len;
	}
	ret = weft_shm_process_read(link->pid, into, from, count);
	if (!ret && weft_shm_copy_is_true(link)) {
		for (size_t i = 0; i < count && link->base.owner; i++)
			weft_shm_read_finish(link, weft_shm_read_at(link->copies.next), true);
		return count;
	}
	/* The kernel cannot reach some kinds of memory, which says nothing about the next read. */
	if (ret != -EFAULT && ret != -ENOMEM)
		link->pid = 0;
	weft_list_splice(&link->unasked, &link->copies);
	return count;
}

/* Writes FETCH records while there is room. Returns how many. */
static size_t weft_shm_ask(struct weft_shm_link *link)
{
	size_t count = 0;

	for (; !weft_list_empty(&link->unasked) && weft_shm_link_reserve(link, WEFT_FETCH_SIZE);
	     count++) {
		struct weft_shm_read *read = weft_shm_read_at(link->unasked.next);
		uint8_t bytes[WEFT_FETCH_SIZE], *cursor = bytes;

		weft_put(&cursor, read->read.from.addr, 8);
		weft_put(&cursor, read->read.from.size, 8);
		weft_put(&cursor, read->read.from.key, 8);
		weft_ring_write(&link->out, WEFT_RECORD_FETCH, bytes, sizeof(bytes));
		weft_list_move(&link->fetching, &read->node);
	}
	if (count)
		weft_shm_link_notify(link);
	return count;
}

static bool weft_shm_is_exposed(const struct weft_shm_link *link, const struct weft_range *range)
{
	const struct weft_shm_exposure *exposure =
		weft_idmap_find(&weft_link_shm(link)->exposed, range->key);
	uint64_t offset = exposure ? range->addr - (uintptr_t)exposure->memory.iov_base : 0;

	return exposure && exposure->link == link->base.id && offset <= exposure->memory.iov_len &&
	       range->size <= exposure->memory.iov_len - offset;
}

/* Writes the next DATA record for the peer's oldest FETCH. Returns whether it did. */
static bool weft_shm_serve(struct weft_shm_link *link)
{
	struct weft_shm_read *fetch = weft_shm_read_at(link->serving.next);
	struct weft_range *range = &fetch->read.from;
	uint32_t size = (uint32_t)weft_min(range->size, WEFT_DATA_SIZE);

	/* A false DONE may have ended the exposure since the last record. */
	if (!weft_shm_is_exposed(link, range)) {
		weft_shm_link_fail(link, FI_WEFT_PROTOCOL);
		return false;
	}
	if (!weft_shm_link_reserve(link, size))
		return false;
	weft_ring_write(&link->out, WEFT_RECORD_DATA, (const void *)range->addr, size);
	weft_shm_link_notify(link);
	range->addr += size;
	range->size -= size;
	if (!range->size) {
		weft_shm_read_free(link, fetch);
		link->serving_count--;
	}
	return true;
}

size_t weft_shm_reads_move(struct weft_shm_link *link)
{
	size_t count = weft_list_empty(&link->copies) ? 0 : weft_shm_copy(link);

	if (!link->base.owner)
		return count;
	if (!link->blocked)
		count += weft_shm_ask(link);
	for (int i = 0; i < WEFT_DATA_BATCH && !link->blocked && !link->base.failure &&
			!weft_list_empty(&link->serving);
	     i++)
		count += weft_shm_serve(link);
	link->has_work = link->base.failure || !weft_list_empty(&link->copies) ||
			 (!link->blocked && !weft_list_empty(&link->serving));
	return count;
}

static bool weft_shm_take_fetch(struct weft_shm_link *link, const struct weft_record *record)
{
	const uint8_t *cursor = record->bytes;
	struct weft_shm_read *fetch;

	if (record->size != WEFT_FETCH_SIZE || link->serving_count == WEFT_SHM_READS)
		return false;
	fetch = weft_pool_get(&weft_link_shm(link)->reads);
	if (!fetch) {
		weft_shm_link_fail(link, FI_WEFT_NO_MEMORY);
		return true;
	}
	fetch->read.from.addr = weft_take(&cursor, 8);
	fetch->read.from.size = weft_take(&cursor, 8);
	fetch->read.from.key = weft_take(&cursor, 8);
	weft_list_append(&link->serving, &fetch->node);
	link->serving_count++;
	weft_shm_link_schedule(link);
	return true;
}

static bool weft_shm_take_data(struct weft_shm_link *link, const struct weft_record *record)
{
	struct weft_shm_read *oldest;
	struct weft_read *read;

	if (weft_list_empty(&link->fetching))
		return false;
	oldest = weft_shm_read_at(link->fetching.next);
	read = &oldest->read;
	if (record->size > read->from.size)
		return false;
	memcpy((char *)read->into.iov_base + read->into.iov_len - read->from.size, record->bytes,
	       record->size);
	read->from.size -= record->size;
	if (!read->from.size)
		weft_shm_read_finish(link, oldest, false);
	return true;
}

bool weft_shm_reads_take(struct weft_shm_link *link, const struct weft_record *record)
{
	if (record->kind == WEFT_RECORD_FETCH)
		return weft_shm_take_fetch(link, record);
	return record->kind == WEFT_RECORD_DATA && weft_shm_take_data(link, record);
}

void weft_shm_reads_abandon(struct weft_shm_link *link)
{
	struct weft_list *node;

	weft_list_splice(&link->copies, &link->unasked);
	weft_list_splice(&link->copies, &link->fetching);
	weft_list_splice(&link->copies, &link->serving);
	while ((node = weft_list_pop(&link->copies)))
		weft_pool_put(&weft_link_shm(link)->reads, weft_shm_read_at(node));
}
