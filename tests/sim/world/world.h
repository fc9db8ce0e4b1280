/*
 * The simulated world: one virtual clock, the timers that drive everything, and the chance that a
 * seed decides. It all runs in one thread.
 */
#ifndef SIM_WORLD_H
#define SIM_WORLD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/os.h"

#define SIM_NEVER UINT64_MAX
#define SIM_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define SIM_OWNER(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define SIM_PICK(array) ((array)[sim_below(SIM_COUNT(array))])

/* Zeroed, a timer is stopped. Timers that are due together fire in the order of their setting. */
struct sim_timer {
	void (*fire)(struct sim_timer *timer);
	uint64_t at, order;
	size_t slot; /* in the heap, from 1; 0 when stopped */
};

extern uint64_t sim_now;
extern bool sim_tracing;

/* replay says how to run this very world again; it is printed with any failure or crash. */
void sim_world_open(uint64_t seed, const char *replay, ...) __attribute__((format(printf, 2, 3)));
void sim_world_close(void);

void sim_timer_set(struct sim_timer *timer, uint64_t at);
void sim_timer_stop(struct sim_timer *timer);

/* Fires the next timer if it is due by limit. Timers may call these in turn. */
bool sim_step(uint64_t limit);
void sim_run(uint64_t duration);
/* Runs until no timer is set, or for at most duration. Returns whether the world fell idle. */
bool sim_settle(uint64_t duration);

uint64_t sim_random(void);
uint64_t sim_below(uint64_t bound);
bool sim_chance(unsigned permille);
/* From 0 to bound, with every order of magnitude about as likely as the next. */
uint64_t sim_spread(uint64_t bound);

/* Zeroed memory for the simulator's own use; sim_keep's lasts until the world closes. */
void *sim_alloc(size_t size);
void *sim_keep(size_t size);
/* Makes room in an array of count elements for one more. */
void *sim_grow(void *array, size_t count, size_t size);

_Noreturn void sim_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
void sim_print(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define sim_check(condition, ...) ((condition) ? (void)0 : sim_fail(__VA_ARGS__))
#define sim_trace(...) (sim_tracing ? sim_print(__VA_ARGS__) : (void)0)

#endif
