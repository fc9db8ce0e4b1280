/* The tests' bodies. Each runs on the measuring side and on the serving sides at once. */
#ifndef BENCH_TESTS_H
#define BENCH_TESTS_H

#include "side.h"

/* Message sizes, in bytes. */
enum {
	SMALL = 8,
	IDLE_TEST_LARGEST = 1 << 20,
	MESSAGE_WINDOW_BYTES = 64 << 20 /* the most that a window of messages holds */
};

/* Matching tests use the tags from TAG_FIRST_QUEUED on. */
enum {
	TAG_DATA,
	TAG_SIGNAL,
	TAG_FIRST_QUEUED
};

/* test_traffic.c */
/* How many operations of that size to have in flight. */
size_t window_for(size_t size, size_t most_bytes);
/* As side_measure, with the payload prepared before, and checked after by a side that gets it. */
double measure_checked(struct side *side, side_loop loop, bool receives_data);
double measure_latency(struct side *side); /* in seconds, at the size side->step */
void test_latency(struct side *side, uint64_t size);
void test_fresh(struct side *side, uint64_t size);
void test_bandwidth(struct side *side, uint64_t size);
void test_send_rate(struct side *side, uint64_t size);
void test_inject_rate(struct side *side, uint64_t size);
void test_delay(struct side *side, uint64_t size);
void test_pause(struct side *side, uint64_t size);

/* test_one_sided.c */
void test_read(struct side *side, uint64_t size);
void test_write(struct side *side, uint64_t size);
void test_fetch_add(struct side *side, uint64_t size);
void test_busy_read(struct side *side, uint64_t size);
void test_flags(struct side *side, uint64_t size);

/* test_progress.c */
void test_trywait(struct side *side, uint64_t size);
void test_overlap(struct side *side, uint64_t size);

/* test_matching.c */
void test_posted(struct side *side, uint64_t depth);
void test_unexpected(struct side *side, uint64_t depth);
void test_backlog(struct side *side, uint64_t depth);

/* test_peers.c */
void test_first(struct side *side, uint64_t size);
void test_memory(struct side *side, uint64_t peers);
void test_scale(struct side *side, uint64_t peers);

/* test_idle.c */
void test_idle(struct side *side, uint64_t peers);

/* test_quiet.c */
void test_quiet_remote(struct side *side, uint64_t size);
void test_quiet_local(struct side *side, uint64_t size);

/* test_threads.c */
void test_threads(struct side *side, uint64_t size);

#endif
