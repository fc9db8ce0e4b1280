/*
 * One process of a trial. The measuring side has one endpoint and keeps the time. Its peers are
 * the endpoints of one or more serving sides, each a group of at most GROUP_PEERS.
 */
#ifndef BENCH_SIDE_H
#define BENCH_SIDE_H

#include "catalog.h"
#include "transfer.h"

/* What the measuring side writes to its pipe: a figure, or why there will be no more. */
struct record {
	enum outcome outcome;
	enum figure_id figure;
	uint64_t step;
	double value;
	char reason[TEXT_SIZE];
};

struct side {
	/* Set by whoever starts the process. */
	const struct job *job;
	const char *address;
	int cpu;
	int second_cpu; /* for the second thread of a test that has no serving side */
	bool measures;
	unsigned group;           /* of a serving side */
	int controls[MAX_GROUPS]; /* to each group; a serving side has one, to the measuring side */
	unsigned control_count;
	int record_pipe;

	struct fabric fabric;
	size_t route_count;
	struct name own_name;    /* of the endpoint of route 0 */
	struct name *names;      /* of the peers, on the measuring side */
	struct fid_ep *endpoint; /* of the measuring side */
	uint64_t step;
	bool warm;        /* side_measure is past its warm-up */
	void *test_state; /* whatever the running test passes to its side_loop */
};

/* Runs the job in this process, which must not have called libfabric yet. */
_Noreturn void side_run(struct side *side);

/* Pins the calling thread, or gives the trial up. */
void side_pin_thread(int cpu);

/* Makes a route usable. A bare one needs this call at both ends at once. */
void side_open_route(struct side *side, size_t route);

/* The provider is kept progressing while a side listens. */
void side_tell(struct side *side, unsigned control, uint64_t value);
uint64_t side_listen(struct side *side, unsigned control);

/* Holds the measuring side back until the group's serving side has made this call too. */
void side_await_server(struct side *side, unsigned group);

/* Does nothing on a serving side. */
void side_record(struct side *side, enum figure_id figure, double value);

/* Repeats something count times on each side, and returns the seconds that count. */
typedef double (*side_loop)(struct side *side, uint64_t count);

/*
 * Warms the loop up, runs it in batches for the job's time, and returns the median over the batches
 * of the seconds for one repetition. A serving side follows along, and gets 1.
 */
double side_measure(struct side *side, side_loop loop);

#endif
