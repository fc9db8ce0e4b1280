/*
 * Once warm, a message costs no allocation. This file stands in for the C library's allocator,
 * to count the calls that come from the plug-in, so it cannot be built with a sanitizer.
 */
#include <dlfcn.h>
#include <malloc.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "harness/test.h"

#define WINDOW 32
#define ROUNDS 40

void *libc_malloc(size_t size) __asm__("__libc_malloc");
void *libc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *libc_realloc(void *memory, size_t size) __asm__("__libc_realloc");

static _Atomic uintptr_t plugin_start, plugin_end;
static atomic_size_t allocations;

#define count_call()    \
	(allocations += \
	 (uintptr_t)__builtin_return_address(0) - plugin_start < plugin_end - plugin_start)

void *malloc(size_t size)
{
	count_call();
	return libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
	count_call();
	return libc_calloc(count, size);
}

void *realloc(void *memory, size_t size)
{
	count_call();
	return libc_realloc(memory, size);
}

void *mmap(void *place, size_t size, int protection, int flags, int fd, off_t offset)
{
	count_call();
	return (void *)syscall(SYS_mmap, place, size, protection, flags, fd, offset);
}

/* Finds the plug-in's code: between its load address and its data, where the endpoint's ops are. */
static void watch_plugin(const struct node *node)
{
	Dl_info plugin;

	check(dladdr(node->ep->cm, &plugin) && strstr(plugin.dli_fname, "libweft-fi"));
	plugin_start = plugin_end = (uintptr_t)plugin.dli_fbase;
	plugin_end = (uintptr_t)node->ep->cm;
}

static void run_window(struct node *a, const struct region *region, size_t size,
		       enum arrival arrival)
{
	struct op *sends[WINDOW], *receives[WINDOW];
	struct node *b = region->node;
	uint64_t one = 1, result;

	for (size_t i = 0; i < WINDOW && arrival == EXPECTED; i++)
		receives[i] = RECEIVE(b, size, .tag = WINDOW - 1 - i);
	for (size_t i = 0; i < WINDOW; i++)
		sends[i] = SEND(a, b, size, .tag = i, .flags = i % 4 ? 0 : FI_DELIVERY_COMPLETE);
	await(arrival == EXPECTED || totals(b).unexpected_depth == WINDOW);
	for (size_t i = 0; i < WINDOW && arrival == UNEXPECTED; i++)
		receives[i] = RECEIVE(b, size, .tag = WINDOW - 1 - i);
	for (size_t i = 0; i < WINDOW; i++)
		delivers(sends[i], receives[WINDOW - 1 - i]);
	succeeds(WRITE(a, region, .size = size));
	succeeds(READ(a, region, .size = size));
	succeeds(ATOMIC(a, region, ONE_WORD, .op = FI_SUM, .operand = &one, .result = &result));
}

/*
 * A pool may still grow in a round whose timing makes a queue longer than ever, and shrink after a
 * pause. But an allocation for each message, or for each window, would show in every round.
 */
API_TEST(allocations, none_for_a_message_once_warm)
{
	struct node *a = NODE(), *b = NODE();
	struct region *region = region_open(b, LARGE, REMOTE_ACCESS);

	watch_plugin(a);
	all_pass(a, b);
	check(allocations > 0);
	for (size_t i = 0; i < PROTOCOLS * ARRIVALS; i++) {
		int free_in_a_row = 0;

		during("%zu bytes, arrival %zu", protocol_size(i), i / PROTOCOLS);
		for (int round = 0; round < ROUNDS && free_in_a_row < 5; round++) {
			allocations = 0;
			run_window(a, region, protocol_size(i), i / PROTOCOLS);
			free_in_a_row = allocations ? 0 : free_in_a_row + 1;
		}
		check_equal(free_in_a_row, 5);
	}
}
