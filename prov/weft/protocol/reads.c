#include "protocol/reads.h"

#include "peer/connect.h"
#include "peer/park.h"
#include "protocol/verify.h"
#include "util/iov.h"
#include "wire/checksum.h"

/* Chunks in flight: one being read, and one so that the link does not fall idle. */
#define WEFT_READS_CHUNKS 2
#define WEFT_READS_CHUNKS_SLOW 6
/* The time between link probes during reads, in units of the time that one chunk should take. */
#define WEFT_READS_CHECK 3

/*
 * The tcp cores send the replies to reads before anything else, so reads that keep the peer's
 * socket full would hold its packets back for good. Reads pause if a link probe has no answer in
 * time.
 */
static bool weft_reads_must_pause(struct weft_peer *peer, uint64_t now)
{
	struct weft_bulk *bulk = peer->hot->bulk;

	if (peer->hot->reading &&
	    (now < bulk->check_at || !weft_peer_carrier(peer)->unreliable_reads))
		return false;
	if (peer->hot->reading && bulk->checking && peer->conn.link_probes)
		return true;
	bulk->checking = peer->hot->reading;
	bulk->check_at = now + WEFT_READS_CHECK * weft_flight_target(&bulk->reads);
	if (bulk->checking)
		weft_connect_probe(peer);
	return false;
}

/* The most that a link's limit on bytes in flight can be. */
static size_t weft_reads_full_limit(const struct weft_transport *carrier)
{
	return WEFT_READS_CHUNKS * carrier->limits.read_chunk;
}

enum weft_blocker weft_reads_find_room(struct weft_peer *peer, const struct weft_path *path,
				       uint64_t now, size_t *longest)
{
	struct weft_link *link = path ? path->link : peer->hot->link;
	const struct weft_transport *carrier = link->transport;
	struct weft_bulk *bulk = weft_peer_bulk(peer);
	size_t full = weft_reads_full_limit(carrier), limit = full;

	if (!bulk)
		return weft_peer_lacks_memory(peer, FI_WEFT_NO_MEMORY);
	if (!carrier->reads_by_copy)
		limit = weft_flight_limit(path ? &path->flight : &bulk->reads);
	if ((path ? path->reading : peer->hot->reading) >= limit ||
	    (peer->hot->parking && weft_park_stops_reads(peer->hot)))
		return WEFT_AWAITS_READ;
	if (!carrier->ops->has_room(link))
		return WEFT_AWAITS_LINK;
	if (!path && weft_reads_must_pause(peer, now))
		return WEFT_AWAITS_READ;
	/*
	 * On a slow link our requests queue behind data going the other way, so there many small
	 * chunks keep the replies flowing better than two large ones.
	 */
	*longest = limit < full ? limit / WEFT_READS_CHUNKS_SLOW : carrier->limits.read_chunk;
	if (link->is_checked)
		*longest = weft_min(*longest, WEFT_CHECKED_CHUNK);
	return WEFT_NOT_BLOCKED;
}

/* The source's contiguous run that starts at offset. */
static struct weft_range weft_reads_source_at(const struct weft_range *range, size_t offset)
{
	for (; offset >= range->size; range++)
		offset -= range->size;
	return (struct weft_range){ range->addr + offset, range->size - offset, range->key };
}

static void *weft_reads_mr_at(const struct weft_op *op,
			      const struct weft_registration *registration, size_t offset)
{
	size_t i = 0;

	if (!weft_registration_elements(registration))
		return NULL;
	for (; offset >= op->iov[i].iov_len; i++)
		offset -= op->iov[i].iov_len;
	return registration->mrs[i];
}

struct weft_read weft_reads_describe(struct weft_op *op, const struct weft_range *sources,
				     const struct weft_registration *registration, size_t offset,
				     size_t longest)
{
	struct weft_read read = { .owner = op,
				  .offset = offset,
				  .into = weft_iov_at(op->iov, offset),
				  .mr = weft_reads_mr_at(op, registration, offset),
				  .from = weft_reads_source_at(sources, offset) };

	read.into.iov_len = weft_min(weft_min(read.into.iov_len, read.from.size), longest);
	return read;
}

enum weft_blocker weft_reads_post(struct weft_peer *peer, struct weft_path *path,
				  struct weft_read *read, uint64_t now)
{
	struct weft_hot *hot = peer->hot;
	struct weft_link *link = path ? path->link : hot->link;
	size_t size = read->into.iov_len;
	enum weft_blocker blocker =
		link->is_checked ? weft_verify_prepare(read->owner) : WEFT_NOT_BLOCKED;

	if (blocker)
		return blocker;
	read->posted_at = now;
	read->in_flight = (path ? path->reading : hot->reading) + size;
	if (link->transport->ops->read(link, read, &hot->terms.trailers))
		return WEFT_AWAITS_LINK | WEFT_AWAITS_TIMER;
	if (link->is_checked)
		weft_verify_ask(read, path);
	if (!path) {
		hot->bulk->read_before = hot->stream.sent;
		hot->reading += (uint32_t)size;
		return WEFT_NOT_BLOCKED;
	}
	/* The timer watches the link from now on. */
	if (!path->reading) {
		path->moved_at = peer->worker->now;
		weft_peer_check_soon(peer);
	}
	path->reading += size;
	return WEFT_NOT_BLOCKED;
}

static void weft_reads_take_side(struct weft_peer *peer, struct weft_path *path,
				 const struct weft_read *read)
{
	size_t size = read->into.iov_len;
	uint64_t now = weft_os_now();

	weft_flight_learn(&path->flight, size, read->in_flight, now - read->posted_at,
			  weft_reads_full_limit(path->link->transport));
	weft_rate_note(&path->rate, size, read->posted_at, now);
	path->reading -= size;
	path->moved_at = path->used_at = peer->worker->now;
	path->doubted_at = 0;
	path->link->bytes_received += size;
	weft_peer_rare_counters(peer)->striped_bytes += size;
}

static void weft_reads_take_main(struct weft_peer *peer, const struct weft_read *read)
{
	const struct weft_transport *carrier = weft_peer_carrier(peer);
	struct weft_hot *hot = peer->hot;
	size_t size = read->into.iov_len;

	if (read->posted_at) {
		uint64_t now = weft_os_now();

		weft_flight_learn(&hot->bulk->reads, size, read->in_flight, now - read->posted_at,
				  weft_reads_full_limit(carrier));
		if (hot->paths)
			weft_rate_note(&hot->paths->rate, size, read->posted_at, now);
	}
	hot->reading -= (uint32_t)size;
	if (read->single_copy)
		weft_peer_rare_counters(peer)->shm_single_copy_bytes += size;
	*(read->is_write ? &hot->link->bytes_sent : &hot->link->bytes_received) += size;
	weft_fsm_heard(&peer->conn, peer->worker->now);
}

void weft_reads_take(struct weft_peer *peer, struct weft_path *path, const struct weft_read *read)
{
	if (path)
		weft_reads_take_side(peer, path, read);
	else
		weft_reads_take_main(peer, read);
	peer->hot->bulk->has_read = true;
	weft_peer_wake(peer, WEFT_AWAITS_READ | WEFT_AWAITS_LINK);
}
