/* The tests, and the figures that they yield. */
#ifndef BENCH_CATALOG_H
#define BENCH_CATALOG_H

#include "job.h"

struct side;

/* What a test's steps are, and so which option chooses them. */
enum axis_id {
	AXIS_SIZE,
	AXIS_SMALL,
	AXIS_DEPTH,
	AXIS_BACKLOG,
	AXIS_PEERS,
	AXIS_SCALE,
	AXIS_IDLE,
	AXIS_COUNT
};

struct axis {
	const char *defaults;
	uint64_t least, most;
	const char *noun; /* NULL for bytes */
};

enum figure_id {
	FIGURE_LATENCY,
	FIGURE_FRESH,
	FIGURE_BANDWIDTH,
	FIGURE_SEND_RATE,
	FIGURE_INJECT_RATE,
	FIGURE_DELAY,
	FIGURE_PAUSE,
	FIGURE_POSTED,
	FIGURE_UNEXPECTED,
	FIGURE_BACKLOG,
	FIGURE_FIRST,
	FIGURE_RESIDENT,
	FIGURE_IDLE_PEER,
	FIGURE_SCALE_MESSAGE,
	FIGURE_SCALE_PROGRESS,
	FIGURE_SCALE_NEW_PEER,
	FIGURE_SCALE_MEMORY,
	FIGURE_ONE_THREAD,
	FIGURE_TWO_THREADS,
	FIGURE_THREAD_SPEEDUP,
	FIGURE_LOCAL_ALONE,
	FIGURE_LOCAL_BESIDE,
	FIGURE_LOCAL_SLOWDOWN,
	FIGURE_REMOTE_ALONE,
	FIGURE_REMOTE_BESIDE,
	FIGURE_REMOTE_SLOWDOWN,
	FIGURE_POLL_ONE,
	FIGURE_POLL_ALL,
	FIGURE_POLL_SLOWDOWN,
	FIGURE_USED_PEER,
	FIGURE_READ_LATENCY,
	FIGURE_READ_BANDWIDTH,
	FIGURE_WRITE_LATENCY,
	FIGURE_WRITE_BANDWIDTH,
	FIGURE_FETCH_ADD,
	FIGURE_BUSY_READ,
	FIGURE_FLAGS,
	FIGURE_TRYWAIT,
	FIGURE_STREAM_POLLING,
	FIGURE_STREAM_SLEEPING,
	FIGURE_STREAM_COMPUTING,
	FIGURE_OVERLAP_SLEEPING,
	FIGURE_OVERLAP_COMPUTING,
	FIGURE_COUNT,
};

struct figure {
	const char *name, *title, *unit;
	double per_unit; /* tests record seconds, bytes and counts a second */
	bool more_is_better;
};

struct test {
	const char *name, *summary;
	void (*run)(struct side *side, uint64_t step); /* on every side */
	enum axis_id axis;
	enum figure_id first_figure, last_figure;
	unsigned needs;     /* enum fabric_need */
	bool needs_rdm;     /* has no meaning for a bare connection */
	bool weighs_memory; /* huge pages would blur it */
	bool meets_itself;  /* opens its routes as part of what it measures */
	bool one_process;   /* has no serving side, and opens its own libfabric objects */
	bool on_request;    /* runs only when --tests names it */
	bool one_host;      /* has no meaning between two hosts */
	bool spare_route;   /* needs one route more than it has peers */
	bool remote_server; /* its serving side has shared memory off */
};

enum {
	TEST_COUNT = 24
};

extern const struct axis axes[AXIS_COUNT];
extern const struct figure figures[FIGURE_COUNT];
extern const struct test tests[TEST_COUNT];

const struct test *test_find(const char *name);

/* Sizes share one trial; any other step leaves traces, and gets processes of its own. */
bool test_shares_trial(const struct test *test);

/* False if the job has no serving side, and opens whatever it needs by itself. */
bool job_has_server(const struct job *job);

uint64_t job_peers(const struct job *job);
unsigned job_groups(const struct job *job);

/* Writes "64 KiB" or "32 peers" into text, of TEXT_SIZE bytes. */
void axis_describe(enum axis_id axis, uint64_t step, char *text);

#endif
