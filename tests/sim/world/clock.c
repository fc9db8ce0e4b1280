#include "world/clock.h"

#include <stdlib.h>

#include "world/process.h"

uint64_t sim_now;

static struct sim_timer **heap;
static size_t heap_count, heap_room;
static uint64_t settings;

void sim_clock_reset(void)
{
	sim_now = SIM_EPOCH;
	heap_count = 0;
}

static bool earlier(const struct sim_timer *a, const struct sim_timer *b)
{
	return a->at != b->at ? a->at < b->at : a->order < b->order;
}

static void place(struct sim_timer *timer, size_t slot)
{
	heap[slot] = timer;
	timer->slot = slot;
}

static void sift(struct sim_timer *timer, size_t slot)
{
	for (; slot > 1 && earlier(timer, heap[slot / 2]); slot /= 2)
		place(heap[slot / 2], slot);
	for (size_t child; (child = slot * 2) <= heap_count; slot = child) {
		if (child < heap_count && earlier(heap[child + 1], heap[child]))
			child++;
		if (!earlier(heap[child], timer))
			break;
		place(heap[child], slot);
	}
	place(timer, slot);
}

void sim_timer_set(struct sim_timer *timer, uint64_t at)
{
	if (at == SIM_NEVER) {
		sim_timer_stop(timer);
		return;
	}
	if (heap_count + 1 >= heap_room) {
		heap_room = heap_room * 2 + 64;
		heap = reallocarray(heap, heap_room, sizeof(struct sim_timer *));
		require(heap, "no memory for the simulator");
	}
	timer->at = at;
	timer->order = settings++;
	sift(timer, timer->slot ? timer->slot : ++heap_count);
}

void sim_timer_stop(struct sim_timer *timer)
{
	struct sim_timer *last;

	if (!timer->slot)
		return;
	last = heap[heap_count--];
	if (last != timer)
		sift(last, timer->slot);
	timer->slot = 0;
}

bool sim_step(uint64_t limit)
{
	struct sim_process *caller = sim_current;
	struct sim_timer *timer;

	if (!heap_count || heap[1]->at > limit)
		return false;
	timer = heap[1];
	sim_timer_stop(timer);
	if (timer->at > sim_now)
		sim_now = timer->at;
	sim_current = NULL;
	timer->fire(timer);
	sim_current = caller;
	return true;
}

void sim_run(uint64_t duration)
{
	uint64_t limit = sim_now + duration;

	while (sim_step(limit))
		;
	if (sim_now < limit)
		sim_now = limit;
}
