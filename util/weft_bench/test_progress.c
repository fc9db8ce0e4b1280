/* Messages between applications that do not spin on their completion queues. */
#include <unistd.h>

#include "system.h"
#include "tests.h"

enum {
	PAUSE_MICROSECONDS = 4000, /* between two reads of the queue in the overlap test */
	STREAM_WINDOWS = 8         /* in one stream, so that its last pause weighs little */
};

#define STREAM_SECONDS 1.0

static double sleeping_ping_pong(struct side *side, uint64_t count)
{
	struct fabric *fabric = &side->fabric;
	double start;

	transfer_receive(fabric, 0, side->step, TAG_DATA);
	side_await_server(side, 0);
	start = now();
	while (count--) {
		if (side->measures)
			transfer_inject(fabric, 0, side->step, TAG_DATA);
		transfer_wait_asleep(fabric, 1);
		if (count)
			transfer_receive(fabric, 0, side->step, TAG_DATA);
		if (!side->measures)
			transfer_inject(fabric, 0, side->step, TAG_DATA);
	}
	transfer_wait(fabric, 0);
	return now() - start;
}

void test_trywait(struct side *side, uint64_t size)
{
	side_record(side, FIGURE_TRYWAIT, measure_checked(side, sleeping_ping_pong, true));
}

/* What both applications do between two reads of their queues. */
enum pastime {
	POLLING,
	SLEEPING,
	COMPUTING
};

struct pace {
	enum pastime pastime;
	double until; /* after which the rest of the stream is polled for, and not counted */
};

/* A provider that crawls between pauses would otherwise take minutes over one stream. */
static struct pace start_pace(const struct side *side)
{
	const enum pastime *pastime = side->test_state;

	return (struct pace){ *pastime,
			      now() + STREAM_SECONDS + (double)side->job->time_ms / 1000 };
}

/* Pauses and then reads the queue once, until something has completed. */
static void await_completion(struct fabric *fabric, const struct pace *pace)
{
	struct patience patience = { 0 };

	for (;;) {
		if (pace->pastime == SLEEPING && now() < pace->until)
			usleep(PAUSE_MICROSECONDS);
		else if (pace->pastime == COMPUTING && now() < pace->until)
			compute_for(PAUSE_MICROSECONDS * 1e-6);
		if (transfer_progress(fabric))
			return;
		transfer_keep_waiting(fabric, &patience);
	}
}

static void send_stream(struct side *side, uint64_t messages)
{
	struct fabric *fabric = &side->fabric;
	size_t window = window_for(side->step, MESSAGE_WINDOW_BYTES);
	struct pace pace;

	transfer_receive(fabric, 0, 0, TAG_SIGNAL);
	side_await_server(side, 0);
	transfer_wait(fabric, 1);
	pace = start_pace(side);
	while (messages || fabric->pending_sends) {
		for (; messages && fabric->pending_sends < window; messages--)
			transfer_send(fabric, 0, side->step, TAG_DATA);
		await_completion(fabric, &pace);
	}
}

/* Returns the seconds for one message. */
static double receive_stream(struct side *side, uint64_t messages)
{
	struct fabric *fabric = &side->fabric;
	size_t window = window_for(side->step, MESSAGE_WINDOW_BYTES);
	double start, seconds = 0;
	uint64_t posted = 0;
	struct pace pace;

	side_await_server(side, 0);
	start = now();
	pace = start_pace(side);
	transfer_inject(fabric, 0, 0, TAG_SIGNAL);
	while (fabric->unclaimed_receives < messages) {
		for (; posted < messages && posted - fabric->unclaimed_receives < window; posted++)
			transfer_receive(fabric, 0, side->step, TAG_DATA);
		if (fabric->unclaimed_receives < posted)
			await_completion(fabric, &pace);
		if (fabric->unclaimed_receives && (now() < pace.until || !seconds))
			seconds = (now() - start) / (double)fabric->unclaimed_receives;
	}
	transfer_wait(fabric, messages);
	return seconds;
}

/* Each side replaces what has completed at once, so the provider always has a window of work. */
static double stream(struct side *side, uint64_t count)
{
	uint64_t messages = count * STREAM_WINDOWS * window_for(side->step, MESSAGE_WINDOW_BYTES);

	if (side->measures)
		return receive_stream(side, messages) * (double)count;
	send_stream(side, messages);
	return 0;
}

static double measure_stream(struct side *side, enum pastime pastime, enum figure_id figure)
{
	double bandwidth;

	side->test_state = &pastime;
	bandwidth = (double)side->step / measure_checked(side, stream, side->measures);
	side->test_state = NULL;
	side_record(side, figure, bandwidth);
	return bandwidth;
}

void test_overlap(struct side *side, uint64_t size)
{
	double polling = measure_stream(side, POLLING, FIGURE_STREAM_POLLING);
	double sleeping = measure_stream(side, SLEEPING, FIGURE_STREAM_SLEEPING);
	double computing = measure_stream(side, COMPUTING, FIGURE_STREAM_COMPUTING);

	side_record(side, FIGURE_OVERLAP_SLEEPING, sleeping / polling);
	side_record(side, FIGURE_OVERLAP_COMPUTING, computing / polling);
}
