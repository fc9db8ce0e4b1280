/*
 * A copy is made as late as the real driver might make it: when its stream is synchronized, or an
 * event behind it is queried for the second time. A call that the real driver would refuse aborts.
 *
 * STANDIN_NO_GPU makes cuInit fail. STANDIN_RATE, in bytes a nanosecond, is for benchmarks: a copy
 * with locked pages then takes the time that a copy engine would, no processor, and moves no bytes.
 */
#include "standin.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <time.h>
#include <unistd.h>

#define DEINITIALIZED 4
#define NO_DEVICE 100
#define NOT_READY 600
#define ILLEGAL_ADDRESS 700
#define NOT_REGISTERED 713
#define PAGE 4096
/* What starting a copy adds to its time with STANDIN_RATE, in nanoseconds. */
#define COPY_LATENCY 5000

#define expect(condition) ((condition) ? (void)0 : refuse(__func__, #condition))
/* Defines one of the driver's functions. */
#define DRIVER(name, ...)      \
	int name(__VA_ARGS__); \
	int name(__VA_ARGS__)

struct copy {
	STAILQ_ENTRY(copy) entry;
	void *to;
	const void *from;
	size_t size;
};

struct stream {
	LIST_ENTRY(stream) entry;
	STAILQ_HEAD(, copy) copies;
	size_t started, finished; /* counts of copies */
	size_t failed;            /* the number of the last one that failed, from 1; or 0 */
	size_t reported;          /* finished, as it was when an event or a wait last told of it */
	double busy_until;
	int gpu;
	unsigned resets; /* as it was when the stream was made */
};

struct event {
	struct stream *stream;
	size_t after;
	double due;
	bool was_queried;
};

struct range {
	LIST_ENTRY(range) entry;
	const char *start;
	size_t size;
};

LIST_HEAD(ranges, range);

struct standin standin;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct ranges locked, managed;
/* Those that a reset has ended stay here, so that their use is noticed. */
static LIST_HEAD(, stream) streams;
static double rate;
static bool is_started;
static unsigned resets;
/* A context is the address of its count of users. */
static _Atomic int users[STANDIN_GPUS];
static __thread _Atomic int *contexts[8];
static __thread size_t depth;
static __thread int capture_mode;

static _Noreturn void refuse(const char *function, const char *condition)
{
	fprintf(stderr, "the stand-in driver's %s needs %s\n", function, condition);
	abort();
}

static int current_gpu(void)
{
	expect(is_started && depth && *contexts[depth - 1]);
	return (int)(contexts[depth - 1] - users);
}

static void *make(size_t size)
{
	void *object = calloc(1, size);

	expect(object);
	return object;
}

static void add_range(struct ranges *ranges, const void *start, size_t size)
{
	struct range *range = make(sizeof(*range));

	*range = (struct range){ .start = start, .size = size };
	pthread_mutex_lock(&lock);
	LIST_INSERT_HEAD(ranges, range, entry);
	pthread_mutex_unlock(&lock);
}

/* The size of the range that holds the address, or 0. With removes it is forgotten. */
static size_t find_range(struct ranges *ranges, const void *address, bool removes)
{
	struct range *range;
	size_t size;

	pthread_mutex_lock(&lock);
	LIST_FOREACH(range, ranges, entry)
	{
		if ((uintptr_t)address - (uintptr_t)range->start < range->size)
			break;
	}
	size = range ? range->size : 0;
	if (range && removes) {
		LIST_REMOVE(range, entry);
		free(range);
	}
	pthread_mutex_unlock(&lock);
	return size;
}

/* -1 for the host. */
static int gpu_of(const void *address)
{
	if ((uintptr_t)address & STANDIN_BIT)
		return !!((uintptr_t)address & STANDIN_SECOND_BIT);
	return find_range(&managed, address, false) ? 0 : -1;
}

static double nanoseconds(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

DRIVER(cuInit, unsigned flags)
{
	const char *given = getenv("STANDIN_RATE");

	rate = given ? strtod(given, NULL) : 0;
	is_started = !getenv("STANDIN_NO_GPU");
	return is_started ? 0 : NO_DEVICE;
}

DRIVER(cuGetErrorString, int error, const char **text)
{
	*text = error == NO_DEVICE ? "the stand-in has no GPU" : "the stand-in's memory is broken";
	return 0;
}

DRIVER(cuDeviceGetCount, int *count)
{
	*count = STANDIN_GPUS;
	return 0;
}

DRIVER(cuDeviceGet, int *device, int ordinal)
{
	expect(ordinal >= 0 && ordinal < STANDIN_GPUS);
	*device = ordinal;
	return 0;
}

DRIVER(cuDevicePrimaryCtxRetain, void **context, int device)
{
	users[device]++;
	standin.handles++;
	*context = &users[device];
	return 0;
}

DRIVER(cuDevicePrimaryCtxRelease_v2, int device)
{
	expect(users[device]--);
	standin.handles--;
	return 0;
}

DRIVER(cuCtxPushCurrent_v2, void *context)
{
	expect(context && depth < sizeof(contexts) / sizeof(*contexts));
	if (standin.is_shut_down)
		return DEINITIALIZED;
	contexts[depth++] = context;
	return 0;
}

DRIVER(cuCtxPopCurrent_v2, void **context)
{
	expect(depth);
	*context = contexts[--depth];
	return 0;
}

DRIVER(cuThreadExchangeStreamCaptureMode, int *mode)
{
	int former = capture_mode;

	capture_mode = *mode;
	*mode = former;
	return 0;
}

DRIVER(cuPointerGetAttributes, unsigned count, const int *names, void **values, const void *address)
{
	int gpu = gpu_of(address);
	bool is_locked = gpu < 0 && find_range(&locked, address, false);
	const int known[] = { [2] = gpu >= 0 ? 2 : is_locked,
			      [6] = 0,
			      [8] = gpu >= 0 && !((uintptr_t)address & STANDIN_BIT),
			      [9] = gpu >= 0 ? gpu : -2 };

	expect(is_started);
	if (standin.is_shut_down)
		return DEINITIALIZED;
	standin.questions++;
	for (unsigned i = 0; i < count; i++) {
		expect(names[i] == 2 || names[i] == 6 || names[i] == 8 || names[i] == 9);
		*(int *)values[i] = known[names[i]];
	}
	return 0;
}

DRIVER(cuPointerSetAttribute, const void *value, int name, const void *address)
{
	expect(name == 6 && gpu_of(address) >= 0);
	return 0;
}

DRIVER(cuMemAlloc_v2, void **address, size_t size)
{
	*address = standin_twin(make(size), (unsigned)current_gpu());
	return 0;
}

DRIVER(cuMemAllocManaged, void **address, size_t size, unsigned flags)
{
	expect(!current_gpu() && flags == 1);
	*address = make(size);
	add_range(&managed, *address, size);
	return 0;
}

DRIVER(cuMemFree_v2, void *address)
{
	expect((uintptr_t)address & STANDIN_BIT || find_range(&managed, address, true));
	free(standin_backing(address));
	return 0;
}

DRIVER(cuMemHostRegister_v2, void *pages, size_t size, unsigned flags)
{
	expect(current_gpu() >= 0 && !find_range(&locked, pages, false));
	/* Locking gives each page memory of its own, where it had shared the one of zeros. */
	for (size_t at = 0; rate && at < size; at += PAGE)
		((volatile char *)pages)[at] = ((volatile char *)pages)[at];
	add_range(&locked, pages, size);
	standin.locked_bytes += size > PAGE ? size : 0;
	return 0;
}

DRIVER(cuMemHostUnregister, void *pages)
{
	size_t size;

	expect(current_gpu() >= 0);
	standin.unlocking++;
	while (standin.kernel_runs)
		usleep(1000);
	standin.unlocking--;
	size = find_range(&locked, pages, true);
	standin.locked_bytes -= size > PAGE ? size : 0;
	return size ? 0 : NOT_REGISTERED;
}

DRIVER(cuMemGetHandleForAddressRange, int *fd, const void *pages, size_t size, int type,
       unsigned long long flags)
{
	expect(current_gpu() == gpu_of(pages) && !(((uintptr_t)pages | size) % PAGE) && type == 1);
	standin.exports++;
	*fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
	return 0;
}

/* As cudaDeviceReset, but for every GPU: it unlocks all pages, and no stream may be used again. */
DRIVER(cuDevicePrimaryCtxReset_v2, int device)
{
	while (!LIST_EMPTY(&locked))
		find_range(&locked, LIST_FIRST(&locked)->start, true);
	standin.locked_bytes = 0;
	resets++;
	return 0;
}

DRIVER(cuMemcpy, void *to, const void *from, size_t size)
{
	expect(current_gpu() >= 0);
	memcpy(standin_backing(to), standin_backing(from), size);
	return 0;
}

DRIVER(cuCtxSynchronize, void)
{
	expect(current_gpu() >= 0);
	return 0;
}

/* A stream that blocks would wait for the application's kernels. */
DRIVER(cuStreamCreate, struct stream **stream, unsigned flags)
{
	expect(flags == 1);
	*stream = make(sizeof(**stream));
	(*stream)->gpu = current_gpu();
	(*stream)->resets = resets;
	STAILQ_INIT(&(*stream)->copies);
	pthread_mutex_lock(&lock);
	LIST_INSERT_HEAD(&streams, *stream, entry);
	pthread_mutex_unlock(&lock);
	standin.handles++;
	return 0;
}

DRIVER(cuStreamDestroy_v2, struct stream *stream)
{
	expect(STAILQ_EMPTY(&stream->copies) && stream->resets == resets);
	pthread_mutex_lock(&lock);
	LIST_REMOVE(stream, entry);
	pthread_mutex_unlock(&lock);
	free(stream);
	standin.handles--;
	return 0;
}

DRIVER(cuMemcpyAsync, void *to, const void *from, size_t size, struct stream *stream)
{
	const void *host = gpu_of(to) < 0 ? to : from, *device = host == to ? from : to;
	bool is_locked = find_range(&locked, host, false);
	struct copy *copy = make(sizeof(*copy));

	expect(stream->gpu == current_gpu() && stream->gpu == gpu_of(device) && gpu_of(host) < 0);
	expect(stream->resets == resets);
	*(is_locked ? &standin.locked_copied : &standin.pageable_copied) += size;
	*copy = (struct copy){ .to = to, .from = from, .size = rate && is_locked ? 0 : size };
	STAILQ_INSERT_TAIL(&stream->copies, copy, entry);
	if (++stream->started - stream->finished > standin.most_queued)
		standin.most_queued = stream->started - stream->finished;
	if (rate) {
		double earliest = nanoseconds() + COPY_LATENCY;

		stream->busy_until =
			(stream->busy_until > earliest ? stream->busy_until : earliest) +
			(double)size / rate;
	}
	return 0;
}

static bool touches(const void *start, size_t size, const void *address)
{
	return address && (uintptr_t)address - (uintptr_t)start < size;
}

/* Makes the stream's copies up to this count, and returns the error of those not yet reported. */
static int finish(struct stream *stream, size_t count)
{
	int error;

	/* Waiting is among the calls that would end the capture of a graph in another thread. */
	expect(capture_mode == 2 && stream->gpu == current_gpu());
	while (stream->finished < count) {
		struct copy *copy = STAILQ_FIRST(&stream->copies);

		STAILQ_REMOVE_HEAD(&stream->copies, entry);
		stream->finished++;
		if (touches(copy->to, copy->size, standin.broken) ||
		    touches(copy->from, copy->size, standin.broken))
			stream->failed = stream->finished;
		else
			memcpy(standin_backing(copy->to), standin_backing(copy->from), copy->size);
		free(copy);
	}
	error = stream->failed > stream->reported ? ILLEGAL_ADDRESS : 0;
	stream->reported = stream->finished;
	return error;
}

DRIVER(cuStreamSynchronize, struct stream *stream)
{
	while (rate && nanoseconds() < stream->busy_until)
		continue;
	return finish(stream, stream->started);
}

DRIVER(cuEventCreate, struct event **event, unsigned flags)
{
	expect(current_gpu() >= 0);
	*event = make(sizeof(**event));
	standin.handles++;
	return 0;
}

DRIVER(cuEventRecord, struct event *event, struct stream *stream)
{
	*event = (struct event){ stream, stream->started, stream->busy_until, false };
	return 0;
}

DRIVER(cuEventQuery, struct event *event)
{
	bool is_due = rate ? nanoseconds() >= event->due : event->was_queried;

	event->was_queried = true;
	return is_due ? finish(event->stream, event->after) : NOT_READY;
}

DRIVER(cuEventDestroy_v2, struct event *event)
{
	free(event);
	standin.handles--;
	return 0;
}
