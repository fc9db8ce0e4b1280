#include "look/look.h"

#include "peer/connect.h"
#include "peer/scheduler.h"

/* A step ends after this long, or when its answer is full. */
#define WEFT_LOOK_STEP (500 * WEFT_US)
/* A step waits this long for a lock, and a look passes the worker over after the second time. */
#define WEFT_LOOK_LOCK_WAIT (2 * WEFT_MS)
#define WEFT_LOOK_LOCK_STUCK WEFT_SECOND
/* A look whose next step has not been asked for in this time gives way to a new one. */
#define WEFT_LOOK_ABANDONED (3 * WEFT_SECOND)
/* The end of each answer is kept for the short items that are written outside a slice. */
#define WEFT_LOOK_RESERVE 256

void weft_looks_init(struct weft_looks *looks, weft_leave_function *leave)
{
	*looks = (struct weft_looks){ .leave = leave };
	weft_list_init(&looks->domains);
}

void weft_looks_add(struct weft_looks *looks, struct weft_domain *domain)
{
	domain->look_number = ++looks->last_number;
	weft_list_append(&looks->domains, &domain->look_node);
}

void weft_looks_remove(struct weft_domain *domain)
{
	weft_list_remove(&domain->look_node);
}

/* The endpoint that was being described has closed, or is out of reach. */
static void weft_look_drop_endpoint(struct weft_look *look, struct weft_items *items)
{
	if (!look->in_endpoint)
		return;
	weft_item_flag(items, "incomplete", true);
	weft_item_end(items);
	look->in_endpoint = false;
}

/* Describes what the bookmark points to, and moves on only if all of that has fitted. */
static void weft_look_advance(struct weft_look *look, struct weft_bookmark *bookmark,
			      struct weft_slice *slice)
{
	struct weft_endpoint *endpoint = weft_owner(bookmark->endpoint, struct weft_endpoint, node);

	if (!bookmark->peer) {
		weft_item_element(&slice->items, "endpoints");
		weft_describe_endpoint(slice, endpoint);
		if (slice->items.is_full)
			return;
		weft_totals_begin(&look->totals, endpoint);
		look->in_endpoint = true;
		bookmark->peer = endpoint->peers.next;
	} else if (bookmark->peer != &endpoint->peers) {
		struct weft_peer *peer = weft_owner(bookmark->peer, struct weft_peer, member);

		if (peer->holder == peer)
			weft_describe_peer(slice, peer);
		if (slice->items.is_full)
			return;
		weft_totals_add(&look->totals, peer);
		bookmark->peer = bookmark->peer->next;
		if (weft_describe_wants_probe(slice, peer)) {
			weft_connect_probe(peer);
			weft_scheduler_run_ready(peer->worker);
		}
	} else {
		weft_describe_totals(slice, endpoint, &look->totals);
		weft_item_end(&slice->items);
		if (slice->items.is_full)
			return;
		look->in_endpoint = false;
		*bookmark = (struct weft_bookmark){ .endpoint = endpoint->node.next };
	}
}

/* Describes the worker's endpoints up to the time until. Returns whether it has come to the end. */
static bool weft_look_slice(struct weft_look *look, struct weft_bookmark *bookmark,
			    struct weft_slice *slice, uint64_t until)
{
	const struct weft_list *endpoints = &slice->worker->endpoints;

	if (!look->has_bookmark)
		*bookmark = (struct weft_bookmark){ .endpoint = endpoints->next };
	look->has_bookmark = true;
	if (!bookmark->peer)
		weft_look_drop_endpoint(look, &slice->items);
	while (bookmark->endpoint != endpoints) {
		uint8_t *before = slice->items.cursor;

		weft_look_advance(look, bookmark, slice);
		if (slice->items.is_full) {
			slice->items.cursor = before;
			return false;
		}
		if (weft_os_now() >= until)
			return false;
	}
	return true;
}

/* Returns whether the lock has been held for so long that the look goes on without that worker. */
static bool weft_look_gives_up_waiting(struct weft_look *look, struct weft_items *items)
{
	uint64_t now = weft_os_now();

	if (!look->waits_since)
		look->waits_since = now;
	if (now - look->waits_since < WEFT_LOOK_LOCK_STUCK)
		return false;
	weft_look_drop_endpoint(look, items);
	weft_item_flag(items, "lock_stuck", true);
	return true;
}

/* Returns whether the look is done with the worker. */
static bool weft_look_visit(struct weft_looks *looks, struct weft_look *look,
			    struct weft_worker *worker, struct weft_items *items)
{
	struct weft_slice slice = { .items = *items, .worker = worker };
	bool is_done;

	if (!weft_lock_within(&worker->lock, WEFT_LOOK_LOCK_WAIT))
		return weft_look_gives_up_waiting(look, items);
	slice.items.end -= WEFT_LOOK_RESERVE;
	slice.system_now = weft_os_now();
	slice.now = worker->now + weft_worker_clock_step(worker, slice.system_now);
	is_done = weft_look_slice(look, &worker->bookmarks[look - looks->looks], &slice,
				  slice.system_now + WEFT_LOOK_STEP);
	look->longest = weft_max(look->longest, weft_os_now() - slice.system_now);
	looks->leave(worker, false);
	items->cursor = slice.items.cursor;
	look->waits_since = 0;
	look->slices++;
	return is_done;
}

static void weft_look_turn_to(struct weft_look *look, uint64_t domain, unsigned worker)
{
	look->domain = domain;
	look->worker = worker;
	look->has_bookmark = false;
	look->waits_since = 0;
}

/* The worker at the look's place, or the next if its domain has closed. NULL after the last. */
static struct weft_worker *weft_look_find_worker(struct weft_looks *looks, struct weft_look *look,
						 struct weft_items *items)
{
	weft_list_each (node, &looks->domains) {
		struct weft_domain *domain = weft_owner(node, struct weft_domain, look_node);

		if (domain->look_number > look->domain) {
			weft_look_drop_endpoint(look, items);
			weft_look_turn_to(look, domain->look_number, 0);
		}
		if (domain->look_number == look->domain && look->worker < domain->worker_count)
			return domain->workers[look->worker];
	}
	weft_look_drop_endpoint(look, items);
	return NULL;
}

static enum weft_look_kind weft_look_step(struct weft_looks *looks, struct weft_look *look,
					  struct weft_items *items)
{
	struct weft_worker *worker;

	look->asked_at = weft_os_now();
	look->step++;
	while ((worker = weft_look_find_worker(looks, look, items))) {
		if (items->end - items->cursor < 2 * (ptrdiff_t)WEFT_LOOK_RESERVE ||
		    !weft_look_visit(looks, look, worker, items))
			return WEFT_LOOK_MORE;
		weft_look_turn_to(look, look->domain, look->worker + 1);
		if (weft_os_now() >= look->asked_at + WEFT_LOOK_STEP)
			return WEFT_LOOK_MORE;
	}
	weft_item_text(items, "version", WEFT_VERSION);
	weft_item_number(items, "slices", look->slices);
	weft_item_time(items, "longest_slice", look->longest);
	look->step = 0;
	return WEFT_LOOK_LAST;
}

/* The look that the request is for, which is a new one for step 0; or NULL. */
static struct weft_look *weft_looks_find(struct weft_looks *looks,
					 const struct weft_look_header *request)
{
	for (struct weft_look *look = looks->looks; look < looks->looks + WEFT_LOOKS; look++) {
		if (request->step) {
			if (look->id == request->id && look->step == request->step)
				return look;
		} else if (!look->step || weft_os_now() - look->asked_at >= WEFT_LOOK_ABANDONED) {
			*look = (struct weft_look){ .id = request->id };
			return look;
		}
	}
	return NULL;
}

size_t weft_looks_answer(struct weft_looks *looks, const uint8_t *request, size_t size,
			 bool is_permitted, uint8_t answer[WEFT_LOOK_ANSWER_MAX])
{
	struct weft_items items = { .cursor = answer + WEFT_LOOK_HEADER,
				    .end = answer + WEFT_LOOK_ANSWER_MAX };
	struct weft_look_header header;
	struct weft_look *look;

	if (!weft_look_header_read(&header, request, size) || header.kind != WEFT_LOOK_ASK)
		return 0;
	if (!is_permitted)
		header.kind = WEFT_LOOK_REFUSED;
	else if (header.version != WEFT_LOOK_VERSION)
		header.kind = WEFT_LOOK_OTHER_VERSION;
	else if ((look = weft_looks_find(looks, &header)))
		header.kind = weft_look_step(looks, look, &items);
	else
		header.kind = header.step ? WEFT_LOOK_LOST : WEFT_LOOK_BUSY;
	header.version = WEFT_LOOK_VERSION;
	weft_look_header_write(&header, answer);
	return (size_t)(items.cursor - answer);
}
