/* RMA and atomic operations. The serving side is the target, and only reads its queue. */
#include <inttypes.h>
#include <math.h>

#include "system.h"
#include "tests.h"

enum {
	PHASES = 8,                /* reads of a busy target that make one sample */
	RMA_WINDOW_BYTES = 8 << 20 /* enough to fill any link, and few enough for an emulated one */
};

#define BUSY_SECONDS 5e-3 /* for which a busy target computes between two reads of its queue */

/* The first word of a buffer, which a provider's thread or a card may change at any time. */
static volatile uint64_t *first_word(uint8_t *buffer)
{
	return (volatile uint64_t *)buffer;
}

/*
 * The target's part of a batch: it reads its queue until a message says that the batch is over.
 * Nothing completes here before that, so only the initiator can tell a stall.
 */
static double serve_batch(struct side *side, double compute_seconds)
{
	struct fabric *fabric = &side->fabric;
	struct patience patience = { 0 };

	fabric->stall_seconds = INFINITY;
	transfer_receive(fabric, 0, 0, TAG_SIGNAL);
	side_await_server(side, 0);
	while (!fabric->unclaimed_receives) {
		if (compute_seconds) {
			compute_for(compute_seconds);
			fabric->while_waiting();
		}
		transfer_poll(fabric, &patience);
	}
	transfer_wait(fabric, 1);
	return 0;
}

static double begin_batch(struct side *side)
{
	side_await_server(side, 0);
	return now();
}

/* Returns the time since start. The message is empty, and so leaves the target's buffer alone. */
static double end_batch(struct side *side, double start)
{
	double seconds = now() - start;

	transfer_send(&side->fabric, 0, 0, TAG_SIGNAL);
	transfer_wait(&side->fabric, 0);
	return seconds;
}

struct rma_pattern {
	void (*post)(struct fabric *fabric, size_t size);
	size_t window; /* operations that are posted together, and then awaited */
};

static double rma_windows(struct side *side, uint64_t count)
{
	const struct rma_pattern *pattern = side->test_state;
	double start;

	if (!side->measures)
		return serve_batch(side, 0);
	start = begin_batch(side);
	while (count--) {
		for (size_t i = 0; i < pattern->window; i++)
			pattern->post(&side->fabric, side->step);
		transfer_wait(&side->fabric, 0);
	}
	return end_batch(side, start) / (double)pattern->window;
}

static void measure_rma(struct side *side, bool reads)
{
	struct rma_pattern pattern = { reads ? transfer_read : transfer_write, 1 };
	bool receives_data = side->measures == reads;

	side->test_state = &pattern;
	side_record(side, reads ? FIGURE_READ_LATENCY : FIGURE_WRITE_LATENCY,
		    measure_checked(side, rma_windows, receives_data));
	pattern.window = window_for(side->step, RMA_WINDOW_BYTES);
	side_record(side, reads ? FIGURE_READ_BANDWIDTH : FIGURE_WRITE_BANDWIDTH,
		    (double)side->step / measure_checked(side, rma_windows, receives_data));
	side->test_state = NULL;
}

void test_read(struct side *side, uint64_t size)
{
	measure_rma(side, true);
}

void test_write(struct side *side, uint64_t size)
{
	measure_rma(side, false);
}

static void expect_sum(struct fabric *fabric, uint64_t expected)
{
	uint64_t found = *first_word(fabric->incoming);

	if (found != expected)
		give_up(OUTCOME_CORRUPT, "%" PRIu64 " additions of 1 gave %" PRIu64, expected,
			found);
}

/* Both sides count the additions in test_state. */
static double additions(struct side *side, uint64_t count)
{
	struct fabric *fabric = &side->fabric;
	uint64_t *sum = side->test_state;
	double start;

	if (!side->measures) {
		serve_batch(side, 0);
		*sum += count;
		expect_sum(fabric, *sum);
		return 0;
	}
	start = begin_batch(side);
	while (count--) {
		transfer_fetch_add(fabric);
		transfer_wait(fabric, 0);
		expect_sum(fabric, (*sum)++);
	}
	return end_batch(side, start);
}

/* For loops that check each value as they go, and keep their count in test_state. */
static double measure_counted(struct side *side, side_loop loop)
{
	uint64_t count = 0;
	double seconds;

	side->test_state = &count;
	seconds = side_measure(side, loop);
	side->test_state = NULL;
	side_await_server(side, 0);
	return seconds;
}

void test_fetch_add(struct side *side, uint64_t size)
{
	*first_word(side->fabric.outgoing) = 1;
	side_record(side, FIGURE_FETCH_ADD, measure_counted(side, additions));
}

/*
 * The pauses spread the reads over the target's period. Reads without a pause would crowd into the
 * part of the period in which the target answers soonest, and hide the rest.
 */
static double spread_reads(struct side *side, uint64_t count)
{
	struct fabric *fabric = &side->fabric;
	double seconds = 0;

	if (!side->measures)
		return serve_batch(side, BUSY_SECONDS);
	begin_batch(side);
	for (uint64_t i = 0; i < count * PHASES; i++) {
		double start = now() + BUSY_SECONDS * ((double)(i % PHASES) + 0.5) / PHASES;

		while (now() < start)
			transfer_progress(fabric);
		start = now();
		transfer_read(fabric, side->step);
		transfer_wait(fabric, 0);
		seconds += now() - start;
	}
	end_batch(side, 0);
	return seconds / PHASES;
}

void test_busy_read(struct side *side, uint64_t size)
{
	side_record(side, FIGURE_BUSY_READ, measure_checked(side, spread_reads, side->measures));
}

static void write_flag(struct fabric *fabric, uint64_t value)
{
	*first_word(fabric->outgoing) = value;
	transfer_write(fabric, sizeof(value));
	transfer_wait(fabric, 0);
}

/* Makes no libfabric call. Any other value may be a write that is half done, and is waited out. */
static void watch_flag(struct fabric *fabric, uint64_t value)
{
	struct patience patience = { 0 };

	while (*first_word(fabric->incoming) != value)
		transfer_keep_waiting(fabric, &patience);
}

/* The flag is the number of the round trip, which both sides count in test_state. */
static double flag_ping_pong(struct side *side, uint64_t count)
{
	struct fabric *fabric = &side->fabric;
	uint64_t *trips = side->test_state;
	double start = begin_batch(side);

	while (count--) {
		++*trips;
		if (side->measures)
			write_flag(fabric, *trips);
		watch_flag(fabric, *trips);
		if (!side->measures)
			write_flag(fabric, *trips);
	}
	return now() - start;
}

void test_flags(struct side *side, uint64_t size)
{
	side_record(side, FIGURE_FLAGS, measure_counted(side, flag_ping_pong));
}
