#include "gpu/gpu.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "diag/log.h"
#include "util/macros.h"
#include "util/os.h"

static const struct weft_gpu_driver *const weft_drivers[] = { &weft_cuda };
/* A bit for each driver that works. */
static atomic_uint weft_working;

/* libfabric's own variable lists the interfaces that a process may load. */
static bool weft_gpus_are_allowed(const struct weft_gpu_driver *driver)
{
	const char *allowed = getenv("FI_HMEM");

	if (!allowed || !*allowed || strcasestr(allowed, driver->name))
		return true;
	weft_inform(FI_LOG_CORE, "FI_HMEM does not list %s\n", driver->name);
	return false;
}

static void weft_gpus_load_once(void)
{
	for (size_t i = 0; i < weft_count(weft_drivers); i++) {
		if (weft_gpus_are_allowed(weft_drivers[i]) && weft_drivers[i]->load())
			weft_working |= 1U << i;
	}
}

bool weft_gpus_load(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, weft_gpus_load_once);
	return weft_working;
}

bool weft_gpus_have(enum fi_hmem_iface iface)
{
	for (size_t i = 0; i < weft_count(weft_drivers); i++) {
		if (weft_drivers[i]->iface == iface)
			return weft_working >> i & 1;
	}
	return false;
}

bool weft_gpus_are_in_use(void)
{
	for (size_t i = 0; i < weft_count(weft_drivers); i++) {
		if (weft_drivers[i]->is_in_use())
			return true;
	}
	return false;
}

/* This call reads its argument before it refuses the unknown request, and changes nothing. */
static bool weft_host_can_read(const void *address)
{
	return syscall(SYS_rt_sigprocmask, -1, (uintptr_t)address & ~7UL, NULL, 8) &&
	       errno != EFAULT;
}

struct weft_gpu weft_gpu_locate(const void *address)
{
	for (size_t i = 0; i < weft_count(weft_drivers); i++) {
		bool migrates = false;
		int ordinal = -1;

		/*
		 * A driver answers no more once exit has shut it down. Host memory must still work
		 * then, and the copy of any other must fail rather than crash.
		 */
		if (weft_working >> i & 1 && weft_drivers[i]->locate(address, &ordinal, &migrates))
			ordinal = weft_host_can_read(address) ? -1 : 0;
		if (ordinal >= 0)
			return (struct weft_gpu){ (uint8_t)(i + 1), (uint8_t)ordinal, migrates };
	}
	return (struct weft_gpu){ 0 };
}

struct weft_dmabuf weft_dmabuf_export(struct weft_gpu gpu, const void *memory, size_t size)
{
	struct weft_dmabuf dmabuf = { .offset = (uintptr_t)memory % WEFT_PAGE };

	if (weft_gpu_driver(gpu)->export_pages(gpu.ordinal, (const char *)memory - dmabuf.offset,
					       weft_pages_spanned(memory, size), &dmabuf.fd))
		dmabuf.fd = -1;
	return dmabuf;
}

struct weft_dmabuf weft_dmabuf_duplicate(struct weft_dmabuf dmabuf)
{
	if (dmabuf.fd >= 0)
		dmabuf.fd = fcntl(dmabuf.fd, F_DUPFD_CLOEXEC, 0);
	return dmabuf;
}

void weft_dmabuf_close(struct weft_dmabuf dmabuf)
{
	struct weft_thread_cancel_guard guard = { 0 };

	if (dmabuf.fd < 0)
		return;
	weft_thread_cancel_defer(&guard);
	close(dmabuf.fd);
	weft_thread_cancel_allow(&guard);
}

const struct weft_gpu_driver *weft_gpu_driver(struct weft_gpu gpu)
{
	return weft_drivers[gpu.driver - 1];
}
