/* NVIDIA's driver API. Its library is loaded at run time, so building needs no toolkit. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

#include "diag/log.h"
#include "gpu/driver.h"
#include "util/macros.h"
#include "util/os.h"

#define WEFT_CUDA_LIBRARY "libcuda.so.1"

/* Values of the driver's binary interface. */
enum {
	CUDA_OUT_OF_MEMORY = 2,
	CUDA_NOT_READY = 600,
	CUDA_CONTEXT_IS_DESTROYED = 709,
	CUDA_NOT_SUPPORTED = 801,
	CUDA_POINTER_MEMORY_TYPE = 2,
	CUDA_POINTER_SYNC_MEMOPS = 6,
	CUDA_POINTER_IS_MANAGED = 8,
	CUDA_POINTER_ORDINAL = 9,
	CUDA_MEMORY_HOST = 1,
	CUDA_MEMORY_DEVICE = 2,
	CUDA_HANDLE_DMABUF = 1,
	CUDA_STREAM_NON_BLOCKING = 1,
	CUDA_EVENT_UNTIMED = 2,
	CUDA_REGISTER_PORTABLE = 1,
	CUDA_CAPTURE_RELAXED = 2,
};

/* X(name, parameters), for each function that we call. They all return an error number. */
#define WEFT_CUDA_FUNCTIONS(X)                                          \
	X(cuInit, (unsigned))                                           \
	X(cuGetErrorString, (int, const char **))                       \
	X(cuDeviceGetCount, (int *))                                    \
	X(cuDeviceGet, (int *, int))                                    \
	X(cuDevicePrimaryCtxRetain, (void **, int))                     \
	X(cuDevicePrimaryCtxRelease_v2, (int))                          \
	X(cuCtxPushCurrent_v2, (void *))                                \
	X(cuCtxPopCurrent_v2, (void **))                                \
	X(cuThreadExchangeStreamCaptureMode, (int *))                   \
	X(cuPointerGetAttributes, (unsigned, int *, void **, uint64_t)) \
	X(cuPointerSetAttribute, (const void *, int, uint64_t))         \
	X(cuStreamCreate, (void **, unsigned))                          \
	X(cuStreamDestroy_v2, (void *))                                 \
	X(cuStreamSynchronize, (void *))                                \
	X(cuMemcpyAsync, (uint64_t, uint64_t, size_t, void *))          \
	X(cuEventCreate, (void **, unsigned))                           \
	X(cuEventRecord, (void *, void *))                              \
	X(cuEventQuery, (void *))                                       \
	X(cuEventDestroy_v2, (void *))                                  \
	X(cuMemHostRegister_v2, (void *, size_t, unsigned))             \
	X(cuMemHostUnregister, (void *))

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declarator */
#define WEFT_CUDA_MEMBER(name, parameters) int(*name) parameters;
#define WEFT_CUDA_SYMBOL(name, parameters) { #name, (void **)&cuda.name },

static struct {
	WEFT_CUDA_FUNCTIONS(WEFT_CUDA_MEMBER)
	/* NULL before CUDA 11.7. */
	int (*cuMemGetHandleForAddressRange)(int *, uint64_t, size_t, int, unsigned long long);
} cuda;

struct weft_cuda_stream {
	int device;
	void *context; /* the device's primary one, which the CUDA runtime uses too */
	void *handle;
	/*
	 * A page that the context has locked, or NULL. cudaDeviceReset destroys a context's streams
	 * without telling us, and unlocks its pages.
	 */
	void *witness;
};

/* The calling thread's state that weft_cuda_enter has changed. */
struct weft_cuda_visit {
	int capture_mode;
	int error; /* if it is not 0, the context is not current */
};

/*
 * Makes the stream's context current. Our calls would also spoil a graph that the application is
 * capturing in any thread, unless the capture mode is relaxed.
 */
static struct weft_cuda_visit weft_cuda_enter(const struct weft_cuda_stream *stream)
{
	struct weft_cuda_visit visit = { .capture_mode = CUDA_CAPTURE_RELAXED };

	cuda.cuThreadExchangeStreamCaptureMode(&visit.capture_mode);
	visit.error = cuda.cuCtxPushCurrent_v2(stream->context);
	return visit;
}

/* Undoes weft_cuda_enter, and returns error. */
static int weft_cuda_leave(struct weft_cuda_visit *visit, int error)
{
	void *context;

	if (!visit->error)
		cuda.cuCtxPopCurrent_v2(&context);
	cuda.cuThreadExchangeStreamCaptureMode(&visit->capture_mode);
	return error;
}

/* Makes a call of the driver's in the stream's context, and gives its error. */
#define weft_cuda_call(stream, call)                                    \
	({                                                              \
		struct weft_cuda_visit visit = weft_cuda_enter(stream); \
		weft_cuda_leave(&visit, visit.error ?: cuda.call);      \
	})

static const char *weft_cuda_describe(int error)
{
	const char *text = NULL;

	return cuda.cuGetErrorString(error, &text) || !text ? "unknown error" : text;
}

static bool weft_cuda_is_in_use(void)
{
	void *library = dlopen(WEFT_CUDA_LIBRARY, RTLD_LAZY | RTLD_NOLOAD);

	if (library)
		dlclose(library);
	return library;
}

static unsigned weft_cuda_load(void)
{
	static const struct {
		const char *name;
		void **function;
	} symbols[] = { WEFT_CUDA_FUNCTIONS(WEFT_CUDA_SYMBOL) };
	void *library = dlopen(WEFT_CUDA_LIBRARY, RTLD_NOW);
	int count = 0, error;

	for (size_t i = 0; i < weft_count(symbols); i++) {
		*symbols[i].function = library ? dlsym(library, symbols[i].name) : NULL;
		if (!*symbols[i].function) {
			weft_inform(FI_LOG_CORE, "no CUDA driver of version 11 or later: %s\n",
				    dlerror());
			return 0;
		}
	}
	*(void **)&cuda.cuMemGetHandleForAddressRange =
		dlsym(library, "cuMemGetHandleForAddressRange");
	error = cuda.cuInit(0) ?: cuda.cuDeviceGetCount(&count);
	if (error || !count)
		weft_inform(FI_LOG_CORE, "the CUDA driver does not work: %s\n",
			    error ? weft_cuda_describe(error) : "it has no GPU");
	return error ? 0 : (unsigned)count;
}

/* One attribute of an address, or 0 if it has none. */
static unsigned weft_cuda_attribute(const void *address, int name)
{
	unsigned value = 0;

	return cuda.cuPointerGetAttributes(1, &name, (void *[]){ &value }, (uintptr_t)address)
		       ? 0
		       : value;
}

static int weft_cuda_locate(const void *address, int *ordinal, bool *migrates)
{
	int names[] = { CUDA_POINTER_MEMORY_TYPE, CUDA_POINTER_IS_MANAGED, CUDA_POINTER_ORDINAL };
	unsigned type = 0, managed = 0;
	int number = 0;
	int error = cuda.cuPointerGetAttributes(weft_count(names), names,
						(void *[]){ &type, &managed, &number },
						(uintptr_t)address);

	*ordinal = type == CUDA_MEMORY_DEVICE || managed ? weft_max(number, 0) : -1;
	*migrates = managed;
	/*
	 * Otherwise the application's cudaMemcpy may return before its data has reached the GPU.
	 * Some kinds of memory lack this attribute.
	 */
	if (!error && *ordinal >= 0 && !weft_cuda_attribute(address, CUDA_POINTER_SYNC_MEMOPS))
		cuda.cuPointerSetAttribute(&(unsigned){ 1 }, CUDA_POINTER_SYNC_MEMOPS,
					   (uintptr_t)address);
	return error;
}

static int weft_cuda_retain(struct weft_cuda_stream *stream, unsigned ordinal)
{
	return cuda.cuDeviceGet(&stream->device, (int)ordinal)
		       ?: cuda.cuDevicePrimaryCtxRetain(&stream->context, stream->device);
}

static int weft_cuda_export_pages(unsigned ordinal, const void *pages, size_t size, int *fd)
{
	struct weft_cuda_stream none = { 0 };
	int error = cuda.cuMemGetHandleForAddressRange ? weft_cuda_retain(&none, ordinal)
						       : CUDA_NOT_SUPPORTED;

	if (error)
		return error;
	error = weft_cuda_call(&none, cuMemGetHandleForAddressRange(fd, (uintptr_t)pages, size,
								    CUDA_HANDLE_DMABUF, 0));
	cuda.cuDevicePrimaryCtxRelease_v2(none.device);
	return error;
}

static int weft_cuda_lock_pages(void *stream, void *pages, size_t size)
{
	return weft_cuda_call(stream, cuMemHostRegister_v2(pages, size, CUDA_REGISTER_PORTABLE));
}

static void weft_cuda_unlock_pages(void *stream, void *pages)
{
	weft_cuda_call(stream, cuMemHostUnregister(pages));
}

static bool weft_cuda_is_alive(const struct weft_cuda_stream *stream)
{
	return stream->handle &&
	       (!stream->witness ||
		weft_cuda_attribute(stream->witness, CUDA_POINTER_MEMORY_TYPE) == CUDA_MEMORY_HOST);
}

/* Gives a stream, whose context is retained, a new handle and witness. */
static int weft_cuda_revive(struct weft_cuda_stream *stream)
{
	void *handle = NULL;
	int error = weft_cuda_call(stream, cuStreamCreate(&handle, CUDA_STREAM_NON_BLOCKING));

	if (error)
		return error;
	stream->handle = handle;
	free(stream->witness);
	stream->witness = aligned_alloc(WEFT_PAGE, WEFT_PAGE);
	if (stream->witness && weft_cuda_lock_pages(stream, stream->witness, WEFT_PAGE)) {
		free(stream->witness);
		stream->witness = NULL;
	}
	return 0;
}

static void weft_cuda_close_stream(void *opened)
{
	struct weft_cuda_stream *stream = opened;

	if (weft_cuda_is_alive(stream)) {
		weft_cuda_call(stream, cuStreamDestroy_v2(stream->handle));
		if (stream->witness)
			weft_cuda_unlock_pages(stream, stream->witness);
	}
	cuda.cuDevicePrimaryCtxRelease_v2(stream->device);
	free(stream->witness);
	free(stream);
}

static int weft_cuda_open_stream(unsigned ordinal, void **opened)
{
	struct weft_cuda_stream *stream = calloc(1, sizeof(*stream));
	int error = stream ? weft_cuda_retain(stream, ordinal) : CUDA_OUT_OF_MEMORY;

	if (error)
		free(stream);
	else
		*opened = stream;
	return error;
}

static void *weft_cuda_handle(const struct weft_cuda_stream *stream)
{
	return stream->handle;
}

static int weft_cuda_copy(void *stream, void *to, const void *from, size_t size)
{
	int error = weft_cuda_is_alive(stream) ? 0 : weft_cuda_revive(stream);

	return error
		       ?: weft_cuda_call(stream, cuMemcpyAsync((uintptr_t)to, (uintptr_t)from, size,
							       weft_cuda_handle(stream)));
}

static int weft_cuda_drain(void *stream)
{
	if (!weft_cuda_is_alive(stream))
		return CUDA_CONTEXT_IS_DESTROYED;
	return weft_cuda_call(stream, cuStreamSynchronize(weft_cuda_handle(stream)));
}

static void weft_cuda_close_fence(void *stream, void *fence)
{
	weft_cuda_call(stream, cuEventDestroy_v2(fence));
}

static int weft_cuda_open_fence(void *stream, void **fence)
{
	int error = weft_cuda_call(stream, cuEventCreate(fence, CUDA_EVENT_UNTIMED));

	if (error)
		return error;
	error = weft_cuda_call(stream, cuEventRecord(*fence, weft_cuda_handle(stream)));
	if (error)
		weft_cuda_close_fence(stream, *fence);
	return error;
}

static int weft_cuda_test_fence(void *stream, void *fence)
{
	int error = weft_cuda_call(stream, cuEventQuery(fence));

	return error == CUDA_NOT_READY ? WEFT_GPU_BUSY : error;
}

const struct weft_gpu_driver weft_cuda = {
	.iface = FI_HMEM_CUDA,
	.name = "cuda",
	.is_in_use = weft_cuda_is_in_use,
	.load = weft_cuda_load,
	.describe = weft_cuda_describe,
	.locate = weft_cuda_locate,
	.export_pages = weft_cuda_export_pages,
	.open_stream = weft_cuda_open_stream,
	.close_stream = weft_cuda_close_stream,
	.copy = weft_cuda_copy,
	.drain = weft_cuda_drain,
	.open_fence = weft_cuda_open_fence,
	.test_fence = weft_cuda_test_fence,
	.close_fence = weft_cuda_close_fence,
	.lock_pages = weft_cuda_lock_pages,
	.unlock_pages = weft_cuda_unlock_pages,
};
