#include "transport/shm/shm_data.h"

#include "transport/events.h"
#include "transport/shm/shm_read.h"
#include "util/iov.h"
#include "wire/packet.h"

/* Records that one poll takes from one link, so that a busy peer keeps no other waiting. */
#define WEFT_SHM_BATCH 32
/* The writer hears of free space after this many bytes, or else when we have nothing to do. */
#define WEFT_SHM_TELL (16U << 10)
/* A link is watched for this many looks in vain, shared among all the watched links. */
#define WEFT_SHM_PATIENCE 16384

static enum weft_post weft_shm_refuse(struct weft_shm_link *link)
{
	link->refused = true;
	return WEFT_POST_FULL;
}

enum weft_post weft_shm_send(struct weft_link *base, struct weft_packet *packet)
{
	struct weft_shm_link *link = weft_shm_link_of(base);

	if (weft_unlikely(!weft_shm_link_reserve(link, packet->size)))
		return weft_shm_refuse(link);
	weft_ring_write(&link->out, WEFT_RECORD_PACKET, packet->bytes, packet->size);
	weft_shm_link_notify(link);
	return WEFT_POSTED;
}

enum weft_post weft_shm_send_in_place(struct weft_link *base, struct weft_packet *packet,
				      const struct weft_payload *payload)
{
	struct weft_shm_link *link = weft_shm_link_of(base);
	size_t before = packet->size - payload->size;
	size_t early = weft_min(payload->size, WEFT_CACHE_LINE);
	uint8_t *bytes;

	if (!weft_shm_link_reserve(link, packet->size))
		return weft_shm_refuse(link);
	packet->place = link->out.head;
	bytes = weft_ring_bytes(link->out.ring, packet->place);
	/* As in weft_ring_write, the first line is written last. */
	weft_iov_gather(bytes + before + early, payload->iov, early, payload->size - early);
	weft_iov_gather(bytes + before, payload->iov, 0, early);
	memcpy(bytes, packet->bytes, before);
	weft_ring_publish(&link->out, WEFT_RECORD_PACKET, packet->size,
			  packet->place + weft_record_span(packet->size));
	weft_shm_link_notify(link);
	weft_ring_prefetch(&link->out, packet->size);
	return WEFT_POSTED;
}

/*
 * A record is overwritten or given back only after the peer has taken it. The peer can change it at
 * any time, but nothing here reads a packet's frames, and they go to none but that peer.
 */
void weft_shm_recover(struct weft_link *base, struct weft_packet *packet)
{
	const struct weft_ring_writer *out = &weft_shm_link_of(base)->out;

	if (packet->place + weft_record_span(packet->size) <= out->committed)
		memcpy(packet->bytes, weft_ring_bytes(out->ring, packet->place), packet->size);
	else
		memset(packet->bytes, 0, packet->size);
	packet->place = 0;
}

static void weft_shm_tell(struct weft_shm_link *link)
{
	if (weft_ring_tell(&link->in))
		weft_shm_link_notify(link);
}

/* Returns false if the record is malformed. */
static inline bool weft_shm_take_record(struct weft_shm_link *link,
					const struct weft_record *record)
{
	if (weft_unlikely(record->kind != WEFT_RECORD_PACKET))
		return record->kind == WEFT_RECORD_WRAP || weft_shm_reads_take(link, record);
	if (weft_unlikely(record->size < WEFT_PACKET_HEADER ||
			  record->size > link->base.transport->limits.packet_size))
		return false;
	weft_on_packet(&link->base, record->bytes, record->size);
	return true;
}

/* Takes up to most records, and returns how many. The link may be closed afterwards. */
static weft_inline size_t weft_shm_take_records(struct weft_shm_link *link, size_t most)
{
	size_t count = 0;
	uint64_t header;

	while (count < most && (header = weft_ring_peek(&link->in))) {
		struct weft_record record;
		bool sound = weft_ring_take(&link->in, header, &record);

		count++;
		if (weft_likely(sound))
			weft_ring_prefetch_record(&link->in, &record);
		if (weft_unlikely(!sound || !weft_shm_take_record(link, &record)))
			weft_shm_link_fail(link, FI_WEFT_PROTOCOL);
		if (weft_unlikely(!link->base.owner || link->base.failure))
			break;
		if (weft_unlikely(link->in.untold >= WEFT_SHM_TELL))
			weft_shm_tell(link);
	}
	return count;
}

void weft_shm_link_drain(struct weft_shm_link *link)
{
	if (!link->base.failure)
		weft_shm_take_records(link, link->in.size / WEFT_CACHE_LINE);
}

/* Reports a failure or room, and moves reads. Returns the number of steps. */
static __attribute__((noinline)) size_t weft_shm_link_work(struct weft_shm_link *link)
{
	bool refused = link->refused;

	if (link->base.failure) {
		weft_on_link_failed(&link->base);
		return 1;
	}
	if (!weft_shm_link_is_unblocked(link))
		return link->has_work ? weft_shm_reads_move(link) : 0;
	link->blocked = link->refused = false;
	link->has_work = true;
	/* The reads go on at the next poll, so that packets have the first claim on the room. */
	if (refused)
		weft_on_room(&link->base);
	return 1;
}

static weft_inline size_t weft_shm_link_poll(struct weft_shm *shm, struct weft_shm_link *link)
{
	size_t count;

	if (weft_unlikely(!link->base.owner))
		return 0;
	count = weft_likely(!link->base.failure) ? weft_shm_take_records(link, WEFT_SHM_BATCH) : 0;
	if (weft_unlikely(link->has_work | link->blocked) && link->base.owner)
		count += weft_shm_link_work(link);
	if (count)
		link->idle = 0;
	else if (link->in.untold)
		weft_shm_tell(link);
	else if (weft_unlikely((link->idle += shm->watched_count) > WEFT_SHM_PATIENCE))
		weft_shm_link_unwatch(link);
	return count;
}

static void weft_shm_answer_slots(struct weft_shm *shm, unsigned word)
{
	for (uint64_t slots = atomic_exchange(&shm->bell->slots[word], 0); slots;
	     slots &= slots - 1) {
		size_t slot = 64 * (size_t)word + (size_t)__builtin_ctzll(slots);
		struct weft_shm_link *link = weft_idmap_at(&shm->slots, slot);

		if (link && link->base.established)
			weft_shm_link_watch(link);
	}
}

/* Watches the links whose peers have rung. */
static __attribute__((noinline)) void weft_shm_answer_bell(struct weft_shm *shm)
{
	uint64_t rung = atomic_fetch_and(&shm->bell->rung, WEFT_BELL_ASLEEP);

	for (uint64_t words = weft_bell_words(rung); words; words &= words - 1)
		weft_shm_answer_slots(shm, (unsigned)__builtin_ctzll(words));
}

size_t weft_shm_poll(struct weft_transport *transport)
{
	struct weft_shm *shm = weft_shm_of(transport);
	size_t count = 0;

	if (weft_unlikely(!shm->bell))
		return 0;
	if (weft_unlikely(
		    weft_bell_words(atomic_load_explicit(&shm->bell->rung, memory_order_relaxed))))
		weft_shm_answer_bell(shm);
	shm->reporting = true;
	weft_list_each_safe (node, &shm->watched)
		count += weft_shm_link_poll(shm, weft_owner(node, struct weft_shm_link, watch));
	shm->reporting = false;
	if (weft_unlikely(!weft_list_empty(&shm->closed)))
		weft_shm_free_closed(shm);
	return count;
}
