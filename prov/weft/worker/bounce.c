#include "worker/bounce.h"

#include "worker/pin.h"

#define WEFT_BOUNCE_MIN (WEFT_BOUNCE_MAX >> (WEFT_BOUNCE_CLASSES - 1))
/*
 * Where in its first page a buffer begins. Some AMD processors copy five times as slowly to an
 * address that lies just after the source's within a page, as malloc's blocks do after its start.
 */
#define WEFT_BOUNCE_SKEW (WEFT_PAGE / 2)

void weft_bounce_pool_init(struct weft_bounce_pool *pool, struct weft_worker *worker)
{
	*pool = (struct weft_bounce_pool){ .worker = worker };
	for (size_t i = 0; i < WEFT_BOUNCE_CLASSES; i++)
		weft_list_init(&pool->idle[i]);
	weft_list_init(&pool->trimmed);
}

static size_t weft_bounce_class(size_t size)
{
	size_t index = 0;

	while (WEFT_BOUNCE_MIN << index < size)
		index++;
	return index;
}

static struct weft_bounce *weft_bounce_open(struct weft_bounce_pool *pool, size_t size)
{
	struct weft_bounce *bounce = weft_os_zalloc(sizeof(*bounce));
	char *pages = bounce ? weft_os_map(size + WEFT_PAGE) : NULL;

	if (!pages) {
		weft_os_free(bounce);
		return NULL;
	}
	bounce->pages = (struct iovec){ pages, size + WEFT_PAGE };
	weft_os_keep_from_children(pages, bounce->pages.iov_len);
	bounce->pool = pool;
	bounce->region.memory = (struct iovec){ pages + WEFT_BOUNCE_SKEW, size };
	bounce->region.dmabuf.fd = -1;
	weft_list_init(&bounce->node);
	weft_pins_allow(pool->worker->domain, &bounce->region);
	return bounce;
}

struct weft_bounce *weft_bounce_take(struct weft_bounce_pool *pool, size_t size)
{
	size_t index = weft_bounce_class(size);
	struct weft_list *idle = &pool->idle[index];
	struct weft_bounce *bounce = weft_list_empty(idle)
					     ? weft_bounce_open(pool, WEFT_BOUNCE_MIN << index)
					     : weft_owner(idle->prev, struct weft_bounce, node);

	if (!bounce)
		return NULL;
	weft_list_remove(&bounce->node);
	pool->busy_bytes += bounce->region.memory.iov_len;
	return bounce;
}

void weft_bounce_return(struct weft_bounce *bounce)
{
	size_t size = bounce->region.memory.iov_len;

	bounce->was_used = true;
	bounce->pool->busy_bytes -= size;
	weft_list_append(&bounce->pool->idle[weft_bounce_class(size)], &bounce->node);
}

/* Moves an idle buffer to the trimmed ones. Its pins go within this call if at_once is set. */
static void weft_bounce_retire(struct weft_bounce *bounce, bool at_once)
{
	struct weft_worker *worker = bounce->pool->worker;
	struct weft_list pins, *node;

	weft_list_init(&pins);
	weft_pins_forbid(worker->domain, &bounce->region);
	weft_pins_withdraw(worker, &bounce->region, &pins);
	while ((node = weft_list_pop(&pins)))
		weft_pin_put(weft_owner(node, struct weft_pin, withdrawn), at_once);
	weft_list_move(&bounce->pool->trimmed, &bounce->node);
}

static void *weft_bounce_free_trimmed(void *argument)
{
	struct weft_bounce_pool *pool = argument;
	struct weft_list *node;

	while ((node = weft_list_pop(&pool->trimmed))) {
		struct weft_bounce *bounce = weft_owner(node, struct weft_bounce, node);
		const struct iovec *pages = &bounce->pages;

		if (bounce->locker)
			bounce->locker->unlock_pages(bounce->locker_stream, pages->iov_base);
		weft_os_unmap(pages->iov_base, pages->iov_len);
		weft_os_free(bounce);
	}
	pool->thread_is_done = true;
	return NULL;
}

static void weft_bounce_pool_join(struct weft_bounce_pool *pool)
{
	if (pool->has_thread)
		pthread_join(pool->thread, NULL);
	pool->has_thread = false;
	pool->thread_is_done = false;
}

bool weft_bounce_pool_trim(struct weft_bounce_pool *pool)
{
	bool again = false;

	if (pool->has_thread && !pool->thread_is_done)
		return true;
	weft_worker_defer_thread_cancel(pool->worker);
	weft_bounce_pool_join(pool);
	for (size_t i = 0; i < WEFT_BOUNCE_CLASSES; i++) {
		weft_list_each_safe (node, &pool->idle[i]) {
			struct weft_bounce *bounce = weft_owner(node, struct weft_bounce, node);

			again |= bounce->was_used;
			if (bounce->was_used)
				bounce->was_used = false;
			else
				weft_bounce_retire(bounce, false);
		}
	}
	if (weft_list_empty(&pool->trimmed))
		return again;
	pool->has_thread =
		!weft_os_thread_start(&pool->thread, "weft-unlock", weft_bounce_free_trimmed, pool);
	return true;
}

void weft_bounce_pool_fini(struct weft_bounce_pool *pool)
{
	weft_warn_of_leak(pool->busy_bytes, "bytes of bounce buffers");
	weft_bounce_pool_join(pool);
	for (size_t i = 0; i < WEFT_BOUNCE_CLASSES; i++) {
		weft_list_each_safe (node, &pool->idle[i])
			weft_bounce_retire(weft_owner(node, struct weft_bounce, node), true);
	}
	weft_bounce_free_trimmed(pool);
}
