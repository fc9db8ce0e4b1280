/*
 * How the message rate of one FI_THREAD_SAFE domain grows with threads. Each thread has its own
 * completion queue with two endpoints on it, and streams from one to the other through the core.
 * Because a thread drives both ends of its traffic, N threads need only N processors.
 */
#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <string.h>

#include "system.h"
#include "tests.h"

enum {
	MAX_THREADS = 2,
	CACHE_LINE_PAIR = 128 /* processors prefetch cache lines in pairs */
};

/* The two routes of a thread, each named after the endpoint that uses it. */
enum {
	SENDER,
	RECEIVER,
	ROUTES
};

/* Aligned, so that the benchmark's own counters cause no false sharing. */
struct worker {
	_Alignas(CACHE_LINE_PAIR) struct fabric fabric;
	struct team *team;
	pthread_t thread;
	int cpu;
	double start, end; /* of its latest batch */
};

struct team {
	struct worker workers[MAX_THREADS];
	unsigned size;             /* workers that are running */
	pthread_barrier_t barrier; /* they and the main thread meet before and after each batch */
	uint64_t windows;          /* for each worker in the next batch; 0 tells them to exit */
};

static void stream_windows(struct worker *worker, uint64_t windows)
{
	struct fabric *fabric = &worker->fabric;
	uint64_t sent_bytes = windows * WINDOW * SMALL;

	transfer_prepare(fabric, SMALL);
	worker->start = now();
	while (windows--) {
		for (size_t i = 0; i < WINDOW; i++)
			transfer_receive(fabric, RECEIVER, SMALL, TAG_DATA);
		for (size_t i = 0; i < WINDOW; i++)
			transfer_send(fabric, SENDER, SMALL, TAG_DATA);
		transfer_wait(fabric, WINDOW);
	}
	worker->end = now();
	transfer_verify(fabric, SMALL);
	if (fabric->received_bytes != sent_bytes)
		give_up(OUTCOME_CORRUPT, "a thread sent %" PRIu64 " bytes and received %" PRIu64,
			sent_bytes, fabric->received_bytes);
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	struct team *team = worker->team;

	side_pin_thread(worker->cpu);
	for (;;) {
		pthread_barrier_wait(&team->barrier);
		if (!team->windows)
			return NULL;
		stream_windows(worker, team->windows);
		pthread_barrier_wait(&team->barrier);
	}
}

/* The time runs from the first start to the last end, so threads that take turns gain nothing. */
static double run_batch(struct side *side, uint64_t windows)
{
	struct team *team = side->test_state;
	double start, end;

	team->windows = windows;
	pthread_barrier_wait(&team->barrier);
	pthread_barrier_wait(&team->barrier);
	start = team->workers[0].start;
	end = team->workers[0].end;
	for (unsigned i = 1; i < team->size; i++) {
		start = fmin(start, team->workers[i].start);
		end = fmax(end, team->workers[i].end);
	}
	return end - start;
}

/* Returns the messages a second of that many threads together. */
static double measure_rate(struct side *side, struct team *team, unsigned size)
{
	double window_seconds;

	team->size = size;
	pthread_barrier_init(&team->barrier, NULL, size + 1);
	for (struct worker *worker = team->workers; worker < team->workers + size; worker++) {
		int error = pthread_create(&worker->thread, NULL, work, worker);

		if (error)
			give_up(OUTCOME_FAILED, "cannot start a thread: %s", strerror(error));
	}
	side->test_state = team;
	window_seconds = side_measure(side, run_batch);
	side->test_state = NULL;
	team->windows = 0;
	pthread_barrier_wait(&team->barrier);
	for (unsigned i = 0; i < size; i++)
		pthread_join(team->workers[i].thread, NULL);
	pthread_barrier_destroy(&team->barrier);
	return size * WINDOW / window_seconds;
}

/* The first worker opens the domain and the address vector, and the second shares them. */
static void open_worker(const struct side *side, struct team *team, unsigned index)
{
	const struct fabric_plan plan = { .provider = side->job->provider,
					  .address = side->address,
					  .thread_safe = true,
					  .routes = ROUTES,
					  .largest_message = SMALL,
					  .most_pending = 2 * (size_t)WINDOW };
	struct worker *worker = &team->workers[index];
	struct fabric *fabric = &worker->fabric;
	struct name names[ROUTES];

	worker->team = team;
	worker->cpu = index ? side->second_cpu : side->cpu;
	fabric->stall_seconds = (double)side->job->deadline_ms / 1000;
	if (index)
		fabric_open_shared(fabric, &plan, &team->workers[0].fabric);
	else
		fabric_open(fabric, &plan);
	for (size_t i = 0; i < ROUTES; i++)
		fabric->routes[i].endpoint = fabric_add_endpoint(fabric, &names[i]);
	fabric->routes[SENDER].address = fabric_insert(fabric, &names[RECEIVER]);
	fabric->routes[RECEIVER].address = fabric_insert(fabric, &names[SENDER]);
}

/* The second worker's endpoints open late, so that idle ones cannot slow the single thread. */
void test_threads(struct side *side, uint64_t size)
{
	struct team team = { 0 };
	double one, two;

	open_worker(side, &team, 0);
	one = measure_rate(side, &team, 1);
	side_record(side, FIGURE_ONE_THREAD, one);
	open_worker(side, &team, 1);
	two = measure_rate(side, &team, 2);
	side_record(side, FIGURE_TWO_THREADS, two);
	fabric_close(&team.workers[1].fabric);
	fabric_close(&team.workers[0].fabric);
	side_record(side, FIGURE_THREAD_SPEEDUP, two / one);
}
