#include "world/world.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "world/process.h"

#define SIM_EPOCH WEFT_SECOND

struct sim_kept {
	struct sim_kept *next;
	max_align_t memory[];
};

uint64_t sim_now;
bool sim_tracing;

static struct sim_timer **heap;
static size_t heap_count, heap_room;
static uint64_t settings, random_state;
static struct sim_kept *kept;
static char replay_line[256];

/* A sanitizer's runtime defines this. */
void __sanitizer_set_death_callback(void (*callback)(void)) __attribute__((weak));

static void print_replay(void)
{
	if (write(STDERR_FILENO, replay_line, strlen(replay_line)) >= 0)
		replay_line[0] = '\0';
}

static void on_crash(int number)
{
	print_replay();
	signal(number, SIG_DFL);
	raise(number);
}

static void catch_crashes(void)
{
	static bool done;
	struct sigaction before;

	if (done)
		return;
	done = true;
	sim_tracing |= getenv("SIM_TRACE") != NULL;
	/* libFuzzer has handlers of its own, which save the input. */
	if (sigaction(SIGABRT, NULL, &before) || before.sa_flags & SA_SIGINFO)
		return;
	signal(SIGABRT, on_crash);
	signal(SIGALRM, on_crash);
	if (__sanitizer_set_death_callback)
		__sanitizer_set_death_callback(print_replay);
	else
		signal(SIGSEGV, on_crash);
}

void sim_world_open(uint64_t seed, const char *replay, ...)
{
	char text[200];
	va_list arguments;

	va_start(arguments, replay);
	vsnprintf(text, sizeof(text), replay, arguments);
	va_end(arguments);
	snprintf(replay_line, sizeof(replay_line), "To replay: SIM_TRACE=1 %s\n", text);
	catch_crashes();
	sim_now = SIM_EPOCH;
	random_state = seed;
}

void sim_world_close(void)
{
	while (heap_count)
		sim_timer_stop(heap[heap_count]);
	while (kept) {
		struct sim_kept *next = kept->next;

		free(kept);
		kept = next;
	}
	replay_line[0] = '\0';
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
		sim_check(heap, "no memory for the simulator");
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

bool sim_settle(uint64_t duration)
{
	uint64_t limit = sim_now + duration;

	while (sim_step(limit))
		;
	if (heap_count && sim_now < limit)
		sim_now = limit;
	return !heap_count;
}

void sim_run(uint64_t duration)
{
	uint64_t limit = sim_now + duration;

	sim_settle(duration);
	if (sim_now < limit)
		sim_now = limit;
}

/* SplitMix64, whose streams for neighbouring seeds look unrelated. */
uint64_t sim_random(void)
{
	uint64_t value = random_state += 0x9e3779b97f4a7c15ULL;

	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9ULL;
	value = (value ^ value >> 27) * 0x94d049bb133111ebULL;
	return value ^ value >> 31;
}

uint64_t sim_below(uint64_t bound)
{
	return bound ? (uint64_t)((unsigned __int128)sim_random() * bound >> 64) : 0;
}

bool sim_chance(unsigned permille)
{
	return permille && sim_below(1000) < permille;
}

uint64_t sim_spread(uint64_t bound)
{
	uint64_t bits = bound ? 64 - (uint64_t)__builtin_clzll(bound) : 0;

	return sim_below((bound >> sim_below(bits)) + 1);
}

void *sim_alloc(size_t size)
{
	void *memory = calloc(1, size ? size : 1);

	sim_check(memory, "no memory for the simulator");
	return memory;
}

void *sim_keep(size_t size)
{
	struct sim_kept *block = sim_alloc(sizeof(*block) + size);

	block->next = kept;
	kept = block;
	return block->memory;
}

void *sim_grow(void *array, size_t count, size_t size)
{
	if (count & (count - 1))
		return array;
	array = reallocarray(array, 2 * count + 1, size);
	sim_check(array, "no memory for the simulator");
	return array;
}

static void print_line(const char *label, const char *format, va_list arguments)
{
	char text[1024];

	vsnprintf(text, sizeof(text), format, arguments);
	fprintf(stderr, "%12.6f %-6s %s%s\n", (double)(sim_now - SIM_EPOCH) / WEFT_SECOND,
		sim_current ? sim_current->name : "", label, text);
}

void sim_print(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_line("", format, arguments);
	va_end(arguments);
}

void sim_fail(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_line("FAILED: ", format, arguments);
	va_end(arguments);
	print_replay();
	abort();
}
