/*
 * The cost of deep queues. Every entry has a tag of its own, and the queue is emptied from its
 * newest entry to its oldest, which is the worst order for a list.
 */
#include "system.h"
#include "tests.h"

static uint64_t tag_of(const struct side *side, uint64_t i, bool newest_first)
{
	return TAG_FIRST_QUEUED + (newest_first ? side->step - 1 - i : i);
}

/* The last word of a burst is a signal, which send order keeps behind the rest. */
static void send_all(struct side *side, bool newest_first)
{
	for (uint64_t i = 0; i < side->step; i++)
		transfer_inject(&side->fabric, 0, SMALL, tag_of(side, i, newest_first));
	transfer_inject(&side->fabric, 0, SMALL, TAG_SIGNAL);
	transfer_wait(&side->fabric, 0);
}

static void serve_burst(struct side *side, bool newest_first)
{
	transfer_receive(&side->fabric, 0, SMALL, TAG_SIGNAL);
	transfer_wait(&side->fabric, 1);
	send_all(side, newest_first);
}

static void ask_for_burst(struct side *side)
{
	transfer_receive(&side->fabric, 0, SMALL, TAG_SIGNAL);
	transfer_inject(&side->fabric, 0, SMALL, TAG_SIGNAL);
}

static void fill_unexpected(struct side *side)
{
	ask_for_burst(side);
	transfer_wait(&side->fabric, 1);
}

static void drain_unexpected(struct side *side, bool newest_first)
{
	for (uint64_t i = 0; i < side->step; i++) {
		transfer_receive(&side->fabric, 0, SMALL, tag_of(side, i, newest_first));
		transfer_wait(&side->fabric, 1);
	}
}

/* Posting, transport and matching together: the last happens inside the progress call. */
static double match_posted(struct side *side, bool worst_order)
{
	double start = now();

	if (!side->measures) {
		serve_burst(side, worst_order);
		return 0;
	}
	for (uint64_t i = 0; i < side->step; i++)
		transfer_receive(&side->fabric, 0, SMALL, tag_of(side, i, false));
	ask_for_burst(side);
	transfer_wait(&side->fabric, side->step + 1);
	return now() - start;
}

/* Only the receives and their completions are timed: the messages are all there by then. */
static double match_unexpected(struct side *side, bool worst_order)
{
	double start;

	if (!side->measures) {
		serve_burst(side, false);
		return 0;
	}
	fill_unexpected(side);
	start = now();
	drain_unexpected(side, worst_order);
	return now() - start;
}

/* A list takes seconds to empty in the worst order, so the warm-up uses the best. */
static double repeat(struct side *side, uint64_t count, double (*match)(struct side *, bool))
{
	double seconds = 0;

	while (count--) {
		seconds += match(side, side->warm);
		side_await_server(side, 0);
	}
	return seconds / (double)side->step;
}

static double repeat_posted(struct side *side, uint64_t count)
{
	return repeat(side, count, match_posted);
}

static double repeat_unexpected(struct side *side, uint64_t count)
{
	return repeat(side, count, match_unexpected);
}

void test_posted(struct side *side, uint64_t depth)
{
	side_record(side, FIGURE_POSTED, side_measure(side, repeat_posted));
}

void test_unexpected(struct side *side, uint64_t depth)
{
	side_record(side, FIGURE_UNEXPECTED, side_measure(side, repeat_unexpected));
}

void test_backlog(struct side *side, uint64_t depth)
{
	double before, grown;

	/* One message first, so that the connection is not charged to the rest. */
	side->step = 1;
	match_unexpected(side, false);
	side->step = depth;
	if (!side->measures) {
		serve_burst(side, false);
		return;
	}
	before = (double)resident_memory();
	fill_unexpected(side);
	grown = (double)resident_memory() - before;
	drain_unexpected(side, false);
	side_record(side, FIGURE_BACKLOG, grown / (double)depth);
}
