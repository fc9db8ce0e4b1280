#include "hardware.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "system.h"

enum {
	CACHE_LINE_PAIR = 128, /* processors prefetch cache lines in pairs */
	PAGE = 4096,
};

/* The measuring thread makes the counter odd, and the echoing thread makes it even again. */
struct rally {
	_Alignas(CACHE_LINE_PAIR) atomic_uint_fast64_t counter;
	_Alignas(CACHE_LINE_PAIR) int echo_cpu;
	bool shares_cpu; /* both threads run on one processor, so they yield while they wait */
};

/* The value of the counter that tells the echoing thread to exit. */
#define RALLY_OVER UINT_FAST64_MAX

struct copy {
	uint8_t *from, *to;
};

/* Waits until the counter has moved on from the value, and returns the new one. */
static uint_fast64_t await_change(struct rally *rally, uint_fast64_t value)
{
	uint_fast64_t seen;

	while ((seen = atomic_load_explicit(&rally->counter, memory_order_acquire)) == value)
		if (rally->shares_cpu)
			sched_yield();
	return seen;
}

static void *echo(void *argument)
{
	struct rally *rally = argument;
	uint_fast64_t value = 0;

	side_pin_thread(rally->echo_cpu);
	while ((value = await_change(rally, value)) != RALLY_OVER)
		atomic_store_explicit(&rally->counter, ++value, memory_order_release);
	return NULL;
}

static double bounce_line(struct side *side, uint64_t count)
{
	struct rally *rally = side->test_state;
	uint_fast64_t value = atomic_load(&rally->counter);
	double start = now();

	while (count--) {
		atomic_store_explicit(&rally->counter, ++value, memory_order_release);
		value = await_change(rally, value);
	}
	return now() - start;
}

static void measure_cache_line(struct side *side)
{
	struct rally rally = { .echo_cpu = side->second_cpu,
			       .shares_cpu = side->fabric.shares_cpu };
	pthread_t thread;
	int error = pthread_create(&thread, NULL, echo, &rally);

	if (error)
		give_up(OUTCOME_FAILED, "cannot start a thread: %s", strerror(error));
	side->test_state = &rally;
	side_record(side, FIGURE_LATENCY, side_measure(side, bounce_line) / 2);
	side->test_state = NULL;
	atomic_store(&rally.counter, RALLY_OVER);
	pthread_join(thread, NULL);
}

static double copy_buffer(struct side *side, uint64_t count)
{
	/* Called through a volatile pointer, so that the compiler cannot drop repeated copies. */
	void *(*volatile copy_bytes)(void *, const void *, size_t) = memcpy;
	const struct copy *copy = side->test_state;
	double start = now();

	while (count--)
		copy_bytes(copy->to, copy->from, side->step);
	return now() - start;
}

static void measure_memcpy(struct side *side, size_t size)
{
	size_t half = (size + PAGE) / PAGE * PAGE;
	struct copy copy = { .from = aligned_alloc(PAGE, 2 * half) };

	if (!copy.from)
		give_up(OUTCOME_FAILED, "out of memory");
	copy.to = copy.from + half;
	memset(copy.from, 1, 2 * half);
	side->test_state = &copy;
	side_record(side, FIGURE_BANDWIDTH, (double)size / side_measure(side, copy_buffer));
	side->test_state = NULL;
	free(copy.from);
}

bool hardware_has_figure(const struct test *test, uint64_t step)
{
	return test->first_figure == FIGURE_BANDWIDTH ||
	       (test->first_figure == FIGURE_LATENCY && step <= CACHE_LINE);
}

void hardware_run(struct side *side, uint64_t size)
{
	if (side->job->test->first_figure == FIGURE_LATENCY)
		measure_cache_line(side);
	else
		measure_memcpy(side, size);
}
