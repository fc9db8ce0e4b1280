/* Latency, bandwidth, rate, delay and pauses between two endpoints. Receives are posted in time. */
#include "system.h"
#include "tests.h"

enum {
	BURST = 8,
	LEAST_WINDOW = 2
};

#define COMPUTE_SECONDS 2e-3

typedef void (*sender)(struct fabric *fabric, size_t route, size_t size, uint64_t tag);

/* A figure counts only after both sides have found the payload whole. */
double measure_checked(struct side *side, side_loop loop, bool receives_data)
{
	double seconds;

	transfer_prepare(&side->fabric, side->step);
	seconds = side_measure(side, loop);
	if (receives_data)
		transfer_verify(&side->fabric, side->step);
	side_await_server(side, 0);
	return seconds;
}

/* Writes to each cache line of the message, so that no other processor has a copy of it. */
static void inject_fresh(struct fabric *fabric, size_t route, size_t size, uint64_t tag)
{
	volatile uint8_t *bytes = fabric->outgoing;

	for (size_t i = 0; i < size; i += CACHE_LINE)
		bytes[i] = bytes[i];
	transfer_inject(fabric, route, size, tag);
}

/* Each side posts a receive one turn ahead, while its own message is under way. */
static inline double exchange(struct side *side, uint64_t count, sender send)
{
	struct fabric *fabric = &side->fabric;
	uint64_t posted = 0, ahead = side->measures ? 1 : 2;
	double start;

	for (; posted < ahead && posted < count; posted++)
		transfer_receive(fabric, 0, side->step, TAG_DATA);
	side_await_server(side, 0);
	start = now();
	for (uint64_t i = 0; i < count; i++) {
		if (!side->measures)
			transfer_wait(fabric, 1);
		send(fabric, 0, side->step, TAG_DATA);
		if (posted++ < count)
			transfer_receive(fabric, 0, side->step, TAG_DATA);
		if (side->measures)
			transfer_wait(fabric, 1);
	}
	transfer_wait(fabric, 0);
	return now() - start;
}

static double ping_pong(struct side *side, uint64_t count)
{
	return exchange(side, count, transfer_inject);
}

static double ping_pong_fresh(struct side *side, uint64_t count)
{
	return exchange(side, count, inject_fresh);
}

double measure_latency(struct side *side)
{
	return measure_checked(side, ping_pong, true) / 2;
}

void test_latency(struct side *side, uint64_t size)
{
	side_record(side, FIGURE_LATENCY, measure_latency(side));
}

void test_fresh(struct side *side, uint64_t size)
{
	side_record(side, FIGURE_FRESH, measure_checked(side, ping_pong_fresh, true) / 2);
}

size_t window_for(size_t size, size_t most_bytes)
{
	size_t window = most_bytes / size;

	if (window > WINDOW)
		return WINDOW;
	return window < LEAST_WINDOW ? LEAST_WINDOW : window;
}

static void post_receives(struct side *side, size_t count)
{
	for (size_t i = 0; i < count; i++)
		transfer_receive(&side->fabric, 0, side->step, TAG_DATA);
}

static void serve_windows(struct side *side, uint64_t count, size_t window)
{
	post_receives(side, window);
	side_await_server(side, 0);
	while (count--) {
		transfer_wait(&side->fabric, window);
		if (count)
			post_receives(side, window);
		transfer_inject(&side->fabric, 0, 1, TAG_SIGNAL);
	}
}

static double stream(struct side *side, uint64_t count, sender send)
{
	struct fabric *fabric = &side->fabric;
	size_t window = window_for(side->step, MESSAGE_WINDOW_BYTES);
	double start;

	if (!side->measures) {
		serve_windows(side, count, window);
		return 0;
	}
	side_await_server(side, 0);
	start = now();
	while (count--) {
		transfer_receive(fabric, 0, 1, TAG_SIGNAL);
		for (size_t i = 0; i < window; i++)
			send(fabric, 0, side->step, TAG_DATA);
		transfer_wait(fabric, 1);
	}
	return (now() - start) / (double)window;
}

static double stream_sends(struct side *side, uint64_t count)
{
	return stream(side, count, transfer_send);
}

static double stream_injects(struct side *side, uint64_t count)
{
	return stream(side, count, transfer_inject);
}

void test_bandwidth(struct side *side, uint64_t size)
{
	double seconds = measure_checked(side, stream_sends, !side->measures);

	side_record(side, FIGURE_BANDWIDTH, (double)size / seconds);
}

void test_send_rate(struct side *side, uint64_t size)
{
	side_record(side, FIGURE_SEND_RATE,
		    1 / measure_checked(side, stream_sends, !side->measures));
}

void test_inject_rate(struct side *side, uint64_t size)
{
	side_record(side, FIGURE_INJECT_RATE,
		    1 / measure_checked(side, stream_injects, !side->measures));
}

static void burst_and_compute(struct side *side)
{
	transfer_receive(&side->fabric, 0, side->step, TAG_SIGNAL);
	side_await_server(side, 0);
	transfer_wait(&side->fabric, 1);
	for (int i = 0; i < BURST; i++)
		transfer_inject(&side->fabric, 0, side->step, TAG_DATA);
	compute_for(COMPUTE_SECONDS);
}

/* The receiver asks for the burst and times it, so two hosts need no common clock. */
static double time_burst(struct side *side)
{
	double start;

	post_receives(side, BURST);
	side_await_server(side, 0);
	start = now();
	transfer_inject(&side->fabric, 0, side->step, TAG_SIGNAL);
	transfer_wait(&side->fabric, BURST);
	return now() - start;
}

static double bursts(struct side *side, uint64_t count)
{
	double seconds = 0;

	while (count--) {
		if (side->measures)
			seconds += time_burst(side);
		else
			burst_and_compute(side);
	}
	return seconds;
}

void test_delay(struct side *side, uint64_t size)
{
	double request = measure_latency(side);

	side_record(side, FIGURE_DELAY, measure_checked(side, bursts, true) - request);
}

/* Keeps the longest round trip in test_state, those of the warm-up included. */
static double timed_ping_pong(struct side *side, uint64_t count)
{
	struct fabric *fabric = &side->fabric;
	double *longest = side->test_state, start = now(), last = start;

	while (count--) {
		double time;

		transfer_receive(fabric, 0, side->step, TAG_DATA);
		if (!side->measures)
			transfer_wait(fabric, 1);
		transfer_inject(fabric, 0, side->step, TAG_DATA);
		transfer_wait(fabric, side->measures ? 1 : 0);
		time = now();
		if (time - last > *longest)
			*longest = time - last;
		last = time;
	}
	return last - start;
}

/* The first round trip makes the connection, which is no pause. */
void test_pause(struct side *side, uint64_t size)
{
	double longest = 0;

	side->test_state = &longest;
	timed_ping_pong(side, 1);
	longest = 0;
	measure_checked(side, timed_ping_pong, true);
	side->test_state = NULL;
	side_record(side, FIGURE_PAUSE, longest);
}
