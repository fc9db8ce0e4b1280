/*
 * Time, chance, memory and threads: all that the provider takes from the system. The simulator
 * links its own version of this module. Any thread may call it.
 */
#ifndef WEFT_OS_H
#define WEFT_OS_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WEFT_US 1000ULL
#define WEFT_MS (1000 * WEFT_US)
#define WEFT_SECOND (1000 * WEFT_MS)

/* Monotonic nanoseconds, never 0. */
uint64_t weft_os_now(void);
/* It is no cancellation point: its callers are in the middle of closing something. */
void weft_os_pause(uint64_t nanoseconds);
/* Lets another thread have the processor, if one is waiting for it. */
void weft_os_yield(void);
uint64_t weft_os_random(void);
/* Random bytes that nobody can foresee. libsodium must have been started. */
void weft_os_draw_secret(void *bytes, size_t size);
/* The processors that are online: at least 1. */
unsigned weft_os_processors(void);
/* The most file descriptors that the process may have open. */
size_t weft_os_descriptor_limit(void);
/* The most bytes that the process may lock or pin; SIZE_MAX if nothing limits that. */
size_t weft_os_lock_limit(void);
/* Adds change to the process's own count of the bytes that it has pinned, and returns the sum. */
size_t weft_os_count_pinned(ptrdiff_t change);

void *weft_os_alloc(size_t size);
void *weft_os_zalloc(size_t size);
void weft_os_free(void *memory);

#define WEFT_PAGE ((size_t)4096)

static inline size_t weft_whole_pages(size_t bytes)
{
	return (bytes + WEFT_PAGE - 1) / WEFT_PAGE * WEFT_PAGE;
}

/* The bytes in all the pages that the memory touches. */
static inline size_t weft_pages_spanned(const void *memory, size_t size)
{
	return weft_whole_pages((uintptr_t)memory % WEFT_PAGE + size);
}

/* Private zeroed pages, or NULL. */
void *weft_os_map(size_t size);
/* Leaves mapped pages out of a forked child, so that they never become copy-on-write. */
void weft_os_keep_from_children(void *pages, size_t size);
void weft_os_unmap(void *pages, size_t size);

/*
 * Whether pinning the memory would make only a little more of it resident: at most
 * half of one processor's share of the host's memory.
 */
bool weft_os_can_pin(const void *memory, size_t size);

/* Starts a joinable thread that blocks every signal. Returns 0 or a negative error. */
int weft_os_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *arg);

#endif
