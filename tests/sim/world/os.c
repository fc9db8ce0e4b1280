/* The provider's system calls, on the virtual clock and on the account of the current process. */
#include "util/os.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "local/local.h"
#include "util/poison.h"
#include "util/pool.h"
#include "world/process.h"
#include "world/service.h"

/*
 * What a pause adds to a killed process's own clock: enough to end its linger in a few steps, and
 * too little for the provider to take it for a suspension.
 */
#define DEAD_PAUSE (150 * WEFT_MS)
/* Fills the start of memory from weft_os_alloc, to expose code that relies on zeros. */
#define JUNK 0xa5
#define JUNK_SIZE 1024
#define PAGE 4096
#define SPARE_MAX (4 << 20)

struct block {
	struct sim_process *owner;
	size_t size;
	max_align_t memory[];
};

static struct spare {
	struct spare *next;
} spares[SPARE_MAX / PAGE + 1];

uint64_t weft_os_now(void)
{
	return sim_now + sim_current->private_time;
}

void weft_os_pause(uint64_t nanoseconds)
{
	struct sim_process *process = sim_current;

	if (process->dead) {
		process->private_time += DEAD_PAUSE;
		sim_service_run_dead();
		return;
	}
	sim_run(nanoseconds);
	while (process->suspended_until > sim_now)
		sim_run(process->suspended_until - sim_now);
	if (process->dead)
		sim_local_quarantine(process);
}

void weft_os_yield(void)
{
}

uint64_t weft_os_random(void)
{
	return random_next();
}

void weft_os_draw_secret(void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((uint8_t *)bytes)[i] = (uint8_t)random_next();
}

unsigned weft_os_processors(void)
{
	return 2;
}

size_t weft_os_descriptor_limit(void)
{
	return sim_current->descriptor_limit;
}

bool weft_os_can_pin(const void *memory, size_t size)
{
	return true;
}

size_t weft_os_lock_limit(void)
{
	return sim_current->lock_limit;
}

size_t weft_os_count_pinned(ptrdiff_t change)
{
	return sim_current->counted_as_pinned += (size_t)change;
}

void weft_os_keep_from_children(void *pages, size_t size)
{
	sim_current->unforked = pages;
}

static void charge(struct sim_process *process, size_t size)
{
	process->bytes += size;
	process->blocks++;
}

static void refund(struct sim_process *process, size_t size)
{
	process->bytes -= size;
	process->blocks--;
}

static void *take(size_t size, bool zeroed)
{
	struct block *block;

	if (!sim_process_request("memory") || size > PTRDIFF_MAX / 2)
		return NULL;
	block = zeroed ? calloc(1, sizeof(*block) + size) : malloc(sizeof(*block) + size);
	if (!block)
		return NULL;
	if (!zeroed)
		memset(block->memory, JUNK, size < JUNK_SIZE ? size : JUNK_SIZE);
	block->owner = sim_current;
	block->size = size;
	charge(sim_current, size);
	return block->memory;
}

void *weft_os_alloc(size_t size)
{
	return take(size, false);
}

void *weft_os_zalloc(size_t size)
{
	return take(size, true);
}

void weft_os_free(void *memory)
{
	struct block *block;

	if (!memory)
		return;
	block = weft_owner(memory, struct block, memory);
	refund(block->owner, block->size);
	free(block);
}

static struct spare *spare_for(size_t size)
{
	return size <= SPARE_MAX ? &spares[size / PAGE] : NULL;
}

/* Page faults would be most of a short run, so pages are reused. Pools need no zeros. */
void *weft_os_map(size_t size)
{
	struct spare *spare = spare_for(size);
	void *pages;

	if (!sim_process_request("pages"))
		return NULL;
	if (spare && spare->next) {
		pages = spare->next;
		weft_unpoison(pages, size);
		spare->next = spare->next->next;
	} else {
		pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			     0);
		require(pages != MAP_FAILED, "no memory for the simulator");
	}
	charge(sim_current, size);
	return pages;
}

void weft_os_unmap(void *pages, size_t size)
{
	struct spare *spare = spare_for(size);

	refund(sim_current, size);
	if (!spare) {
		munmap(pages, size);
		return;
	}
	*(struct spare *)pages = *spare;
	spare->next = pages;
	weft_poison(pages, size);
}

__typeof__(weft_pool_carve) __real_weft_pool_carve, __wrap_weft_pool_carve;

/* Lets a test fail any new object of a pool, since any might be the one that needs another slab. */
bool __wrap_weft_pool_carve(struct weft_pool *pool)
{
	if (sim_process_request("an object of a pool"))
		return __real_weft_pool_carve(pool);
	pool->error = -ENOMEM;
	return false;
}
