#include "util/os.h"

#include <linux/capability.h>
#include <sched.h>
#include <signal.h>
#include <sodium.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "util/macros.h"
#include "util/thread_cancel.h"

/* The inode number of the initial user namespace, which the kernel fixes. */
#define WEFT_FIRST_USER_NAMESPACE 0xeffffffdU

static uint64_t weft_os_read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * WEFT_SECOND + (uint64_t)now.tv_nsec;
}

uint64_t weft_os_now(void)
{
	return weft_os_read_clock(CLOCK_MONOTONIC);
}

void weft_os_pause(uint64_t nanoseconds)
{
	struct timespec pause = { (time_t)(nanoseconds / WEFT_SECOND),
				  (long)(nanoseconds % WEFT_SECOND) };
	struct weft_thread_cancel_guard guard = { 0 };

	weft_thread_cancel_defer(&guard);
	nanosleep(&pause, NULL);
	weft_thread_cancel_allow(&guard);
}

void weft_os_yield(void)
{
	sched_yield();
}

uint64_t weft_os_random(void)
{
	uint64_t value;

	if (getrandom(&value, sizeof(value), GRND_NONBLOCK) == sizeof(value))
		return value;
	/* Early in boot there is no entropy; it is enough to differ from a predecessor. */
	return (weft_os_read_clock(CLOCK_REALTIME) ^ (uint64_t)getpid() << 40) *
	       0x9e3779b97f4a7c15ULL;
}

void weft_os_draw_secret(void *bytes, size_t size)
{
	randombytes_buf(bytes, size);
}

unsigned weft_os_processors(void)
{
	long count = sysconf(_SC_NPROCESSORS_ONLN);

	return count > 0 ? (unsigned)count : 1;
}

size_t weft_os_descriptor_limit(void)
{
	return (size_t)sysconf(_SC_OPEN_MAX);
}

/* The capability lifts the limit only in the initial user namespace. */
static bool weft_os_may_lock_all(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3];
	struct stat space;

	return !syscall(SYS_capget, &header, held) &&
	       held[CAP_TO_INDEX(CAP_IPC_LOCK)].effective & CAP_TO_MASK(CAP_IPC_LOCK) &&
	       (stat("/proc/self/ns/user", &space) || space.st_ino == WEFT_FIRST_USER_NAMESPACE);
}

size_t weft_os_lock_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_MEMLOCK, &limit) || limit.rlim_cur == RLIM_INFINITY ||
	    weft_os_may_lock_all())
		return SIZE_MAX;
	return limit.rlim_cur;
}

size_t weft_os_count_pinned(ptrdiff_t change)
{
	static _Atomic size_t pinned;

	return atomic_fetch_add(&pinned, (size_t)change) + (size_t)change;
}

void *weft_os_alloc(size_t size)
{
	return malloc(size);
}

void *weft_os_zalloc(size_t size)
{
	return calloc(1, size);
}

void weft_os_free(void *memory)
{
	free(memory);
}

void *weft_os_map(size_t size)
{
	void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		return NULL;
	/* A huge page would make the untouched part of every buffer resident. */
	madvise(pages, size, MADV_NOHUGEPAGE);
	return pages;
}

void weft_os_keep_from_children(void *pages, size_t size)
{
	madvise(pages, size, MADV_DONTFORK);
}

void weft_os_unmap(void *pages, size_t size)
{
	munmap(pages, size);
}

bool weft_os_can_pin(const void *memory, size_t size)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE), absent = 0;
	size_t allowed = (size_t)sysconf(_SC_PHYS_PAGES) / weft_os_processors() / 2;
	uintptr_t at = (uintptr_t)memory / page, end = ((uintptr_t)memory + size - 1) / page + 1;
	unsigned char resident[4096];

	if (end - at <= allowed)
		return true;
	for (size_t count; at < end && absent <= allowed; at += count) {
		count = weft_min(end - at, sizeof(resident));
		if (mincore((void *)(at * page), count * page, resident))
			return false;
		for (size_t i = 0; i < count; i++)
			absent += !(resident[i] & 1);
	}
	return absent <= allowed;
}

int weft_os_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *arg)
{
	sigset_t all, before;
	int ret;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	ret = pthread_create(thread, NULL, run, arg);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (!ret)
		pthread_setname_np(*thread, name);
	return -ret;
}
