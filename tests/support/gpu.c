#include "gpu.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

#define ATTACH_GLOBAL 1

static void *library, *context;

/* Calls a function of the driver's, with arguments of exactly its types. */
#define call(name, types, ...) check_equal(((int(*) types)find(name))(__VA_ARGS__), 0)

static void *find(const char *name)
{
	void *function = dlsym(library, name);

	require(function, "%s", dlerror());
	return function;
}

enum gpu_mode gpu_mode(void)
{
	static const char *const names[] = { "", "standin", "managed", "real" };
	const char *mode = getenv("WEFT_TEST_GPU") ?: "";

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		if (!strcmp(mode, names[i]))
			return (enum gpu_mode)i;
	}
	fail("WEFT_TEST_GPU is \"%s\", and not standin, managed or real", mode);
}

static void load(void)
{
	int device;

	library = dlopen(gpu_mode() == GPU_REAL ? "libcuda.so.1" : STANDIN_PATH, RTLD_NOW);
	require(library, "%s", dlerror());
	call("cuInit", (unsigned), 0);
	call("cuDeviceGet", (int *, int), &device, 0);
	call("cuDevicePrimaryCtxRetain", (void **, int), &context, device);
}

struct standin *gpu_load(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load);
	return dlsym(library, "standin");
}

/* The context is current only during our own calls, so that the provider cannot rely on it. */
static void enter(void)
{
	gpu_load();
	call("cuCtxPushCurrent_v2", (void *), context);
}

static void leave(void)
{
	void *popped;

	call("cuCtxPopCurrent_v2", (void **), &popped);
}

void *gpu_allocate(size_t size, bool managed)
{
	void *memory;

	enter();
	if (managed)
		call("cuMemAllocManaged", (void **, size_t, unsigned), &memory, size,
		     ATTACH_GLOBAL);
	else
		call("cuMemAlloc_v2", (void **, size_t), &memory, size);
	leave();
	return memory;
}

void gpu_free(void *memory)
{
	enter();
	call("cuMemFree_v2", (void *), memory);
	leave();
}

void gpu_copy(void *to, const void *from, size_t size)
{
	enter();
	call("cuMemcpy", (void *, const void *, size_t), to, from, size);
	check_equal(((int (*)(void))find("cuCtxSynchronize"))(), 0);
	leave();
}

void gpu_lock_pages(void *host, size_t size, bool locks)
{
	enter();
	if (locks)
		call("cuMemHostRegister_v2", (void *, size_t, unsigned), host, size, 0);
	else
		call("cuMemHostUnregister", (void *), host);
	leave();
}

void gpu_reset(void)
{
	call("cuDevicePrimaryCtxReset_v2", (int), 0);
}
