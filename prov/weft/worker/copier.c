#include "worker/copier.h"

#include <stdlib.h>
#include <string.h>

#define WEFT_BOUNCE_PLENTY ((size_t)64 << 20)

/* A GPU copies both ways at once, and a short copy must not wait behind long ones. */
enum weft_stream_use {
	WEFT_STREAM_TO_HOST = WEFT_TO_HOST,
	WEFT_STREAM_TO_GPU = WEFT_TO_GPU,
	WEFT_STREAM_SHORT,
};

struct weft_gpu_stream {
	struct weft_gpu_stream *next;
	struct weft_gpu gpu;
	enum weft_stream_use use;
	const struct weft_gpu_driver *driver;
	void *handle;
};

struct weft_copier {
	struct weft_transport transport;
	struct weft_worker *worker;
	struct weft_gpu_stream *streams;
	struct weft_list copying[2]; /* bounce buffers by direction, oldest first */
	struct weft_bounce_pool bounces;
	struct weft_log_limit failures;
};

static struct weft_copier *weft_copier_of(struct weft_transport *transport)
{
	return weft_owner(transport, struct weft_copier, transport);
}

static struct weft_copier *weft_bounce_copier(const struct weft_bounce *bounce)
{
	return weft_owner(bounce->pool, struct weft_copier, bounces);
}

/* Turns a driver's result into a cause, and tells the user of a failure. */
static int weft_copier_judge(struct weft_copier *copier, struct weft_gpu gpu, int error)
{
	const struct weft_gpu_driver *driver = weft_gpu_driver(gpu);

	if (error && weft_log_limit_allows(&copier->failures, weft_os_now()))
		weft_log_always(FI_LOG_WARN, FI_LOG_EP_DATA,
				"a copy to or from %s device %u has failed: %s. Check that the "
				"buffer is still allocated, and that no kernel has crashed\n",
				driver->name, gpu.ordinal, driver->describe(error));
	return error ? FI_WEFT_DEVICE_MEMORY : 0;
}

/* Finds or opens a stream. Returns a cause. Its memory comes from where the driver's does. */
static int weft_copier_stream(struct weft_copier *copier, struct weft_gpu gpu,
			      enum weft_stream_use use, struct weft_gpu_stream **result)
{
	const struct weft_gpu_driver *driver = weft_gpu_driver(gpu);
	struct weft_gpu_stream *stream = copier->streams;
	int error;

	while (stream && (stream->use != use || !weft_gpu_is_same(stream->gpu, gpu)))
		stream = stream->next;
	if (!stream) {
		stream = malloc(sizeof(*stream));
		if (!stream)
			return FI_WEFT_DEVICE_MEMORY;
		*stream = (struct weft_gpu_stream){ copier->streams, gpu, use, driver, NULL };
		error = driver->open_stream(gpu.ordinal, &stream->handle);
		if (error) {
			free(stream);
			return weft_copier_judge(copier, gpu, error);
		}
		copier->streams = stream;
	}
	*result = stream;
	return 0;
}

static int weft_copier_drain(struct weft_copier *copier, const struct weft_gpu_stream *stream)
{
	return weft_copier_judge(copier, stream->gpu, stream->driver->drain(stream->handle));
}

/* Pages that cannot be locked are copied all the same, only more slowly. */
static void weft_bounce_lock(struct weft_bounce *bounce, struct weft_gpu_stream *stream)
{
	const struct iovec *pages = &bounce->pages;

	if (bounce->locker ||
	    stream->driver->lock_pages(stream->handle, pages->iov_base, pages->iov_len))
		return;
	bounce->locker = stream->driver;
	bounce->locker_stream = stream->handle;
}

/*
 * Copies the span's runs, and leaves in *last the one stream that may still be at work, even after
 * a failure. bounce is the buffer that host lies in, or NULL. Returns a cause.
 */
static int weft_copier_start(struct weft_copier *copier, const struct weft_gpu_span *span,
			     char *host, enum weft_copy_direction direction,
			     struct weft_bounce *bounce, struct weft_gpu_stream **last)
{
	enum weft_stream_use use = bounce ? (enum weft_stream_use)direction : WEFT_STREAM_SHORT;
	int cause = 0;

	weft_worker_defer_thread_cancel(copier->worker);
	*last = NULL;
	for (size_t i = 0; i < span->count && !cause; host += span->runs[i++].iov_len) {
		void *to = direction == WEFT_TO_HOST ? host : span->runs[i].iov_base;
		void *from = direction == WEFT_TO_HOST ? span->runs[i].iov_base : host;
		struct weft_gpu gpu = span->gpus[i];

		if (!gpu.driver) {
			memcpy(to, from, span->runs[i].iov_len);
			continue;
		}
		if (*last && !weft_gpu_is_same((*last)->gpu, gpu))
			cause = weft_copier_drain(copier, *last);
		cause = cause ?: weft_copier_stream(copier, gpu, use, last);
		if (cause)
			break;
		if (bounce)
			weft_bounce_lock(bounce, *last);
		cause = weft_copier_judge(
			copier, gpu,
			(*last)->driver->copy((*last)->handle, to, from, span->runs[i].iov_len));
	}
	return cause;
}

int weft_copier_copy(struct weft_copier *copier, const struct weft_gpu_span *span, void *host,
		     enum weft_copy_direction direction)
{
	struct weft_gpu_stream *stream;
	int cause = weft_copier_start(copier, span, host, direction, NULL, &stream);
	int drained = stream ? weft_copier_drain(copier, stream) : 0;

	return cause ?: drained;
}

void weft_bounce_copy(struct weft_bounce *bounce, const struct weft_gpu_span *span,
		      enum weft_copy_direction direction, void (*copied)(void *owner, int cause),
		      void *owner)
{
	struct weft_copier *copier = weft_bounce_copier(bounce);
	struct weft_gpu_stream *stream;
	int cause = weft_copier_start(copier, span, bounce->region.memory.iov_base, direction,
				      bounce, &stream);

	if (stream && (cause || stream->driver->open_fence(stream->handle, &bounce->fence))) {
		cause = weft_copier_drain(copier, stream) ?: cause;
		stream = NULL;
	}
	bounce->stream = stream;
	bounce->cause = cause;
	bounce->copied = copied;
	bounce->owner = owner;
	weft_list_append(&copier->copying[direction], &bounce->node);
	copier->transport.idle = false;
	/* No file descriptor announces the end of a copy. */
	weft_worker_wake_by(copier->worker, copier->worker->now);
}

/* Whether the buffer's copy is over. If so, it has set bounce->cause. */
static bool weft_bounce_test(struct weft_bounce *bounce)
{
	const struct weft_gpu_stream *stream = bounce->stream;
	int result = stream ? stream->driver->test_fence(stream->handle, bounce->fence) : 0;

	if (stream && result != WEFT_GPU_BUSY) {
		bounce->cause = weft_copier_judge(weft_bounce_copier(bounce), stream->gpu, result);
		stream->driver->close_fence(stream->handle, bounce->fence);
		bounce->stream = NULL;
	}
	return !bounce->stream;
}

/* Waits for the buffer's copy, if it has one. */
static void weft_bounce_settle(struct weft_bounce *bounce)
{
	const struct weft_gpu_stream *stream = bounce->stream;

	weft_list_remove(&bounce->node);
	if (!stream)
		return;
	weft_worker_defer_thread_cancel(bounce->pool->worker);
	stream->driver->drain(stream->handle);
	stream->driver->close_fence(stream->handle, bounce->fence);
	bounce->stream = NULL;
}

static size_t weft_copier_poll(struct weft_transport *transport)
{
	struct weft_copier *copier = weft_copier_of(transport);
	size_t count = 0;

	if (transport->idle)
		return 0;
	weft_worker_defer_thread_cancel(copier->worker);
	for (size_t i = 0; i < weft_count(copier->copying); i++) {
		while (!weft_list_empty(&copier->copying[i])) {
			struct weft_bounce *bounce =
				weft_owner(copier->copying[i].next, struct weft_bounce, node);

			if (!weft_bounce_test(bounce))
				break;
			weft_list_remove(&bounce->node);
			bounce->copied(bounce->owner, bounce->cause);
			count++;
		}
	}
	transport->idle = weft_list_empty(&copier->copying[WEFT_TO_HOST]) &&
			  weft_list_empty(&copier->copying[WEFT_TO_GPU]);
	return count;
}

struct weft_bounce *weft_bounce_get(struct weft_copier *copier, size_t size)
{
	return weft_bounce_take(&copier->bounces, size);
}

void weft_bounce_put(struct weft_bounce *bounce)
{
	weft_bounce_settle(bounce);
	weft_bounce_return(bounce);
}

bool weft_copier_is_strained(const struct weft_copier *copier)
{
	return copier && copier->bounces.busy_bytes >= WEFT_BOUNCE_PLENTY;
}

static bool weft_copier_trim(struct weft_transport *transport)
{
	return weft_bounce_pool_trim(&weft_copier_of(transport)->bounces);
}

static void weft_copier_close(struct weft_transport *transport)
{
	struct weft_copier *copier = weft_copier_of(transport);

	weft_bounce_pool_fini(&copier->bounces);
	for (struct weft_gpu_stream *stream; (stream = copier->streams);) {
		copier->streams = stream->next;
		stream->driver->close_stream(stream->handle);
		free(stream);
	}
	weft_os_free(copier);
}

/* A copy takes a fraction of a millisecond, so nobody sleeps through it. */
static uint64_t weft_copier_arm(struct weft_transport *transport, int fds[WEFT_TRANSPORT_FDS])
{
	return transport->idle ? WEFT_NEVER : 0;
}

static bool weft_copier_reaches(const struct weft_addr *name, const struct weft_addr *address)
{
	return false;
}

int weft_copier_open(struct weft_worker *worker)
{
	static const struct weft_transport_ops ops = { .poll = weft_copier_poll,
						       .reaches = weft_copier_reaches,
						       .arm = weft_copier_arm,
						       .trim = weft_copier_trim,
						       .close = weft_copier_close };
	struct weft_copier *copier = worker->copier ?: weft_os_zalloc(sizeof(*copier));

	if (!copier || worker->copier)
		return copier ? 0 : -FI_ENOMEM;
	/* At the head of the list it is closed first, while the cores can still deregister. */
	copier->transport = (struct weft_transport){
		.ops = &ops, .next = worker->transports, .idle = true, .runtime = &worker->runtime
	};
	copier->worker = worker;
	for (size_t i = 0; i < weft_count(copier->copying); i++)
		weft_list_init(&copier->copying[i]);
	weft_bounce_pool_init(&copier->bounces, worker);
	worker->transports = &copier->transport;
	worker->copier = copier;
	return 0;
}
