#include "protocol/stripe.h"

#include "peer/upkeep.h"
#include "protocol/reads.h"

/* The links among which a transfer can be shared. The first is the main link, which has no path. */
struct weft_stripe_links {
	size_t count;
	struct weft_share_link shares[1 + WEFT_RAILS_MAX];
	struct weft_path *paths[1 + WEFT_RAILS_MAX];
};

static bool weft_stripe_has_keys(const struct weft_op *op, const struct weft_path *path)
{
	return op->stripe->keys[weft_path_rail(op->peer, path)].link == path->link->id;
}

/* With keyed, lists only the side links that the op has keys for. */
static void weft_stripe_list(const struct weft_op *op, bool keyed, uint64_t now,
			     struct weft_stripe_links *links)
{
	const struct weft_peer *peer = op->peer;

	links->count = 1;
	links->paths[0] = NULL;
	links->shares[0] = (struct weft_share_link){ weft_rate_get(&peer->hot->paths->rate, now),
						     peer->hot->reading, 0 };
	weft_each_path (path, peer) {
		if (!weft_upkeep_is_usable(path) || (keyed && !weft_stripe_has_keys(op, path)) ||
		    (path->link->transport->unreliable_reads && !peer->hot->terms.trailers.seed))
			continue;
		links->paths[links->count] = path;
		links->shares[links->count++] =
			(struct weft_share_link){ weft_rate_get(&path->rate, now), path->reading,
						  0 };
	}
}

bool weft_stripe_wants_keys(struct weft_op *op, uint64_t now)
{
	struct weft_peer *peer = op->peer;
	struct weft_paths *paths = peer->hot->paths;
	size_t rest = op->size - op->sink.chunks.issued;
	struct weft_stripe_links links;

	if (rest <= WEFT_STRIPE_MIN || !(peer->hot->terms.features & WEFT_FEATURE_REKEY) ||
	    weft_peer_is_local(peer) || peer->hot->parking)
		return false;
	/* The timer dials the side links. */
	if (peer->worker->now - paths->wanted_at >= weft_paths_tick(peer)) {
		paths->wanted_at = peer->worker->now;
		weft_peer_check_soon(peer);
	}
	if (op->sink.has_asked && op->sink.side_epoch == paths->side_epoch)
		return false;
	weft_stripe_list(op, false, now, &links);
	return links.count > 1 &&
	       weft_share_pays(links.shares, links.count, rest, paths->rekey_time);
}

void weft_stripe_note_asked(struct weft_op *op)
{
	struct weft_paths *paths = op->peer->hot->paths;

	if (!paths)
		return;
	op->sink.has_asked = true;
	op->sink.side_epoch = paths->side_epoch;
	/* Of a burst of requests, the first shows best what one costs. */
	if (weft_op_find(op->peer, paths->rekey_id))
		return;
	paths->rekey_id = op->id;
	paths->rekey_began = weft_os_now();
}

/* A quick answer counts at once. A slow one may have waited behind data, and counts little. */
void weft_stripe_note_granted(struct weft_op *op)
{
	struct weft_paths *paths = op->peer->hot->paths;
	uint64_t took, known;

	if (!paths || paths->rekey_id != op->id)
		return;
	took = weft_os_now() - paths->rekey_began;
	known = paths->rekey_time ? paths->rekey_time : weft_min(took, WEFT_MS);
	paths->rekey_time = took < known ? took : known + weft_min(took - known, known) / 16;
	paths->rekey_id = 0;
}

void weft_stripe_take_keys(struct weft_op *op, const struct weft_frame *frame)
{
	struct weft_peer *peer = op->peer;

	if (!peer->hot->paths || !frame->source_count)
		return;
	weft_each_path (path, peer) {
		struct weft_side_keys *keys;

		if (path->state != WEFT_SIDE_UP || path->link->id != frame->link ||
		    !weft_registration_open_stripe(op))
			continue;
		keys = &op->stripe->keys[weft_path_rail(peer, path)];
		keys->link = path->link->id;
		memcpy(keys->sources, frame->sources,
		       frame->source_count * sizeof(*frame->sources));
	}
}

/* Sets the chunk of each link that has room. Returns what the others wait for. */
static unsigned weft_stripe_find_room(struct weft_op *op, uint64_t now,
				      struct weft_stripe_links *links)
{
	unsigned blockers = WEFT_AWAITS_READ;

	for (size_t i = 0; i < links->count; i++)
		blockers |= weft_reads_find_room(op->peer, links->paths[i], now,
						 &links->shares[i].chunk);
	return blockers;
}

static enum weft_blocker weft_stripe_post(struct weft_op *op, struct weft_path *path,
					  size_t longest, uint64_t now)
{
	struct weft_stripe *stripe = op->stripe;
	const struct weft_chunk *lost = weft_chunk_table_first_lost(&stripe->chunks);
	struct weft_chunk chunk = { .offset = lost ? lost->offset : op->sink.chunks.issued,
				    .link = path ? weft_path_rail(op->peer, path)
						 : WEFT_MAIN_LINK };
	enum weft_blocker blocker;
	struct weft_read read;

	if (lost)
		longest = weft_min(longest, lost->size);
	read = weft_reads_describe(op, path ? stripe->keys[chunk.link].sources : op->sink.sources,
				   path ? stripe->registrations[chunk.link] : op->registration,
				   chunk.offset, longest);
	chunk.size = (uint32_t)read.into.iov_len;
	read.striped = true;
	read.chunk = weft_chunk_table_issue(&stripe->chunks, &chunk);
	if (!lost)
		op->sink.chunks.issued += chunk.size;
	blocker = weft_reads_post(op->peer, path, &read, now);
	if (blocker)
		weft_chunk_table_lose(&stripe->chunks, read.chunk);
	else
		weft_op_take_turn(op, WEFT_PENDING_READS,
				  op->sink.chunks.issued == op->size && !stripe->chunks.lost);
	return blocker;
}

/* The op's memory must be registered with the main link's transport, if that needs it. */
enum weft_blocker weft_stripe_read(struct weft_op *op, uint64_t now)
{
	struct weft_chunk_table *chunks = &op->stripe->chunks;
	const struct weft_chunk *lost;
	struct weft_stripe_links links;
	struct weft_share share;
	struct weft_path *path;
	unsigned blockers;

	/* The chunks from before the striping began must end first. */
	if (op->sink.chunks.count || !weft_chunk_table_make_room(chunks, &op->sink.chunks.issued))
		return WEFT_AWAITS_READ;
	lost = weft_chunk_table_first_lost(chunks);
	weft_stripe_list(op, true, now, &links);
	blockers = weft_stripe_find_room(op, now, &links);
	share = weft_share_next(links.shares, links.count,
				op->size - op->sink.chunks.issued + (lost ? lost->size : 0));
	if (!share.size)
		return (enum weft_blocker)blockers;
	path = links.paths[share.link];
	if (path && weft_registration_is_needed(op, path->link->transport)) {
		unsigned rail = weft_path_rail(op->peer, path);
		enum weft_blocker blocker = weft_registration_acquire_side(op, rail, FI_READ);

		if (blocker)
			return blocker;
		if (!weft_registration_elements(op->stripe->registrations[rail])) {
			op->stripe->keys[rail].link = 0;
			return WEFT_NOT_BLOCKED;
		}
	}
	return weft_stripe_post(op, path, share.size, now);
}

struct weft_path *weft_stripe_path_of(const struct weft_read *read)
{
	const struct weft_op *op = read->owner;
	unsigned link = op->stripe->chunks.chunks[read->chunk].link;

	return link == WEFT_MAIN_LINK ? NULL : &op->peer->hot->paths->paths[link];
}

bool weft_stripe_finish_chunk(struct weft_op *op, unsigned slot)
{
	struct weft_chunk_table *chunks = &op->stripe->chunks;

	weft_chunk_table_finish(chunks, slot);
	return op->sink.chunks.issued == op->size && !(chunks->in_flight | chunks->lost);
}
