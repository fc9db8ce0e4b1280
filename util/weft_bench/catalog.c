#include "catalog.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "tests.h"

const struct axis axes[AXIS_COUNT] = {
	[AXIS_SIZE] = { "8,4k,16k,64k,1M", 1, MAX_SIZE, NULL },
	[AXIS_SMALL] = { "8", SMALL, SMALL, NULL },
	[AXIS_DEPTH] = { "64,16384", 1, MAX_DEPTH, "deep" },
	[AXIS_BACKLOG] = { "16384", 1, MAX_DEPTH, "deep" },
	[AXIS_PEERS] = { "32", 2, MAX_PEERS, "peers" },
	[AXIS_SCALE] = { "10,100,1000", 2, MAX_PEERS, "peers" },
	[AXIS_IDLE] = { "256", 2, MAX_PEERS, "peers" },
};

const struct figure figures[FIGURE_COUNT] = {
	[FIGURE_LATENCY] = { "latency", "Latency", "us", 1e-6, false },
	[FIGURE_FRESH] = { "fresh", "Latency of fresh data", "us", 1e-6, false },
	[FIGURE_BANDWIDTH] = { "bandwidth", "Bandwidth", "MB/s", 1e6, true },
	[FIGURE_SEND_RATE] = { "rate", "Send rate", "M/s", 1e6, true },
	[FIGURE_INJECT_RATE] = { "inject", "Inject rate", "M/s", 1e6, true },
	[FIGURE_DELAY] = { "delay", "Delay of 8 injects", "us", 1e-6, false },
	[FIGURE_PAUSE] = { "pause", "Longest pause", "ms", 1e-3, false },
	[FIGURE_POSTED] = { "posted", "Match posted", "us", 1e-6, false },
	[FIGURE_UNEXPECTED] = { "unexpected", "Match unexpected", "us", 1e-6, false },
	[FIGURE_BACKLOG] = { "backlog", "Unexpected message", "B", 1, false },
	[FIGURE_FIRST] = { "first", "First round trip", "ms", 1e-3, false },
	[FIGURE_RESIDENT] = { "resident", "Resident memory", "MiB", 1 << 20, false },
	[FIGURE_IDLE_PEER] = { "idle-peer", "Added idle peer", "KiB", 1 << 10, false },
	[FIGURE_SCALE_MESSAGE] = { "scale-message", "Send and receive", "us", 1e-6, false },
	[FIGURE_SCALE_PROGRESS] = { "scale-progress", "Idle progress call", "us", 1e-6, false },
	[FIGURE_SCALE_NEW_PEER] = { "scale-new-peer", "New peer", "us", 1e-6, false },
	[FIGURE_SCALE_MEMORY] = { "scale-memory", "Memory for peers", "MiB", 1 << 20, false },
	[FIGURE_ONE_THREAD] = { "one-thread", "Rate of 1 thread", "M/s", 1e6, true },
	[FIGURE_TWO_THREADS] = { "two-threads", "Rate of 2 threads", "M/s", 1e6, true },
	[FIGURE_THREAD_SPEEDUP] = { "thread-speedup", "Speedup of 2 threads", "times", 1, true },
	[FIGURE_LOCAL_ALONE] = { "local-alone", "Local alone", "us", 1e-6, false },
	[FIGURE_LOCAL_BESIDE] = { "local-beside", "Local beside remote", "us", 1e-6, false },
	[FIGURE_LOCAL_SLOWDOWN] = { "local-slowdown", "Slowdown of local", "times", 1, false },
	[FIGURE_REMOTE_ALONE] = { "remote-alone", "Remote alone", "us", 1e-6, false },
	[FIGURE_REMOTE_BESIDE] = { "remote-beside", "Remote beside local", "us", 1e-6, false },
	[FIGURE_REMOTE_SLOWDOWN] = { "remote-slowdown", "Slowdown of remote", "times", 1, false },
	[FIGURE_POLL_ONE] = { "poll-one", "Idle poll with one", "ns", 1e-9, false },
	[FIGURE_POLL_ALL] = { "poll-all", "Idle poll with all", "ns", 1e-9, false },
	[FIGURE_POLL_SLOWDOWN] = { "poll-slowdown", "Slowdown of a poll", "times", 1, false },
	[FIGURE_USED_PEER] = { "used-peer", "Idle peer after use", "KiB", 1 << 10, false },
	[FIGURE_READ_LATENCY] = { "read-latency", "Read latency", "us", 1e-6, false },
	[FIGURE_READ_BANDWIDTH] = { "read-bandwidth", "Read bandwidth", "MB/s", 1e6, true },
	[FIGURE_WRITE_LATENCY] = { "write-latency", "Write latency", "us", 1e-6, false },
	[FIGURE_WRITE_BANDWIDTH] = { "write-bandwidth", "Write bandwidth", "MB/s", 1e6, true },
	[FIGURE_FETCH_ADD] = { "fetch-add", "Fetch-and-add", "us", 1e-6, false },
	[FIGURE_BUSY_READ] = { "busy-read", "Read from a busy target", "us", 1e-6, false },
	[FIGURE_FLAGS] = { "flags", "Round trip of flags", "us", 1e-6, false },
	[FIGURE_TRYWAIT] = { "trywait", "Round trip by trywait", "us", 1e-6, false },
	[FIGURE_STREAM_POLLING] = { "stream-polling", "Stream while polling", "MB/s", 1e6, true },
	[FIGURE_STREAM_SLEEPING] = { "stream-sleeping", "Stream while sleeping", "MB/s", 1e6,
				     true },
	[FIGURE_STREAM_COMPUTING] = { "stream-computing", "Stream while computing", "MB/s", 1e6,
				      true },
	[FIGURE_OVERLAP_SLEEPING] = { "overlap-sleeping", "Share while sleeping", "times", 1,
				      true },
	[FIGURE_OVERLAP_COMPUTING] = { "overlap-computing", "Share while computing", "times", 1,
				       true },
};

const struct test tests[TEST_COUNT] = {
	{ "latency", "half a round trip, at each size", test_latency, AXIS_SIZE, FIGURE_LATENCY,
	  FIGURE_LATENCY, .needs_rdm = false },
	{ "fresh", "the same, of data that was just written (only on request)", test_fresh,
	  AXIS_SIZE, FIGURE_FRESH, FIGURE_FRESH, .on_request = true },
	{ "bandwidth", "windows of sends with a reply after each, at each size", test_bandwidth,
	  AXIS_SIZE, FIGURE_BANDWIDTH, FIGURE_BANDWIDTH, .needs_rdm = false },
	{ "rate", "8-byte sends in windows of 64", test_send_rate, AXIS_SMALL, FIGURE_SEND_RATE,
	  FIGURE_SEND_RATE, .needs_rdm = false },
	{ "inject", "8-byte injects in windows of 64", test_inject_rate, AXIS_SMALL,
	  FIGURE_INJECT_RATE, FIGURE_INJECT_RATE, .needs_rdm = false },
	{ "delay", "8 injects whose sender then computes for 2 ms", test_delay, AXIS_SMALL,
	  FIGURE_DELAY, FIGURE_DELAY, .needs_rdm = false },
	{ "pause", "the longest round trip of a ping-pong (only on request)", test_pause,
	  AXIS_SMALL, FIGURE_PAUSE, FIGURE_PAUSE, .on_request = true },
	{ "posted", "messages that match the newest posted receive, at each depth", test_posted,
	  AXIS_DEPTH, FIGURE_POSTED, FIGURE_POSTED, .needs_rdm = true },
	{ "unexpected", "receives that match the newest waiting message, at each depth",
	  test_unexpected, AXIS_DEPTH, FIGURE_UNEXPECTED, FIGURE_UNEXPECTED, .needs_rdm = true },
	{ "backlog", "memory for an unexpected 8-byte message", test_backlog, AXIS_BACKLOG,
	  FIGURE_BACKLOG, FIGURE_BACKLOG, .needs_rdm = true, .weighs_memory = true },
	{ "first", "the first round trip, with connecting", test_first, AXIS_SMALL, FIGURE_FIRST,
	  FIGURE_FIRST, .needs_rdm = true },
	{ "memory", "resident memory with many peers, and for each added one", test_memory,
	  AXIS_PEERS, FIGURE_RESIDENT, FIGURE_IDLE_PEER, .needs_rdm = true, .weighs_memory = true,
	  .meets_itself = true },
	{ "scale", "costs and memory as peers grow (only on request)", test_scale, AXIS_SCALE,
	  FIGURE_SCALE_MESSAGE, FIGURE_SCALE_MEMORY, .weighs_memory = true, .meets_itself = true,
	  .on_request = true },
	{ "threads", "8-byte sends by 1 and by 2 threads of one domain (only on request)",
	  test_threads, AXIS_SMALL, FIGURE_ONE_THREAD, FIGURE_THREAD_SPEEDUP, .needs_rdm = true,
	  .one_process = true, .on_request = true },
	{ "quiet-remote", "local latency beside a quiet remote peer (only on request)",
	  test_quiet_remote, AXIS_SMALL, FIGURE_LOCAL_ALONE, FIGURE_LOCAL_SLOWDOWN,
	  .needs_rdm = true, .on_request = true, .one_host = true, .spare_route = true },
	{ "quiet-local", "remote latency beside 8 quiet local peers (only on request)",
	  test_quiet_local, AXIS_SMALL, FIGURE_REMOTE_ALONE, FIGURE_REMOTE_SLOWDOWN,
	  .needs_rdm = true, .on_request = true, .one_host = true, .spare_route = true,
	  .remote_server = true },
	{ "idle", "a poll and memory, when many peers have gone idle (only on request)", test_idle,
	  AXIS_IDLE, FIGURE_POLL_ONE, FIGURE_USED_PEER, .needs_rdm = true, .weighs_memory = true,
	  .meets_itself = true, .on_request = true, .one_host = true },
	{ "read", "latency and bandwidth of fi_read, at each size (only on request)", test_read,
	  AXIS_SIZE, FIGURE_READ_LATENCY, FIGURE_READ_BANDWIDTH, NEED_RMA, .on_request = true },
	{ "write", "the same for fi_write, to delivery (only on request)", test_write, AXIS_SIZE,
	  FIGURE_WRITE_LATENCY, FIGURE_WRITE_BANDWIDTH, NEED_RMA, .on_request = true },
	{ "fetch-add", "latency of a 64-bit fetch-and-add (only on request)", test_fetch_add,
	  AXIS_SMALL, FIGURE_FETCH_ADD, FIGURE_FETCH_ADD, NEED_ATOMICS, .needs_rdm = true,
	  .on_request = true },
	{ "busy-read", "fi_read from a target that polls every 5 ms (only on request)",
	  test_busy_read, AXIS_SMALL, FIGURE_BUSY_READ, FIGURE_BUSY_READ, NEED_RMA,
	  .on_request = true },
	{ "flags", "ping-pong by fi_write, under automatic progress (only on request)", test_flags,
	  AXIS_SMALL, FIGURE_FLAGS, FIGURE_FLAGS, NEED_REMOTE_ACCESS | NEED_AUTO_PROGRESS,
	  .needs_rdm = true, .on_request = true },
	{ "trywait", "a round trip by fi_trywait and poll (only on request)", test_trywait,
	  AXIS_SMALL, FIGURE_TRYWAIT, FIGURE_TRYWAIT, NEED_WAIT_FD, .on_request = true },
	{ "overlap", "bandwidth when the queue is read every 4 ms (only on request)", test_overlap,
	  AXIS_SIZE, FIGURE_STREAM_POLLING, FIGURE_OVERLAP_COMPUTING, NEED_REGION,
	  .on_request = true },
};

const struct test *test_find(const char *name)
{
	for (size_t i = 0; i < TEST_COUNT; i++)
		if (!strcmp(tests[i].name, name))
			return &tests[i];
	return NULL;
}

bool test_shares_trial(const struct test *test)
{
	return test->axis == AXIS_SIZE;
}

bool job_has_server(const struct job *job)
{
	return !job->test->one_process && !job->hardware;
}

uint64_t job_peers(const struct job *job)
{
	enum axis_id axis = job->test->axis;

	if (!job_has_server(job))
		return 0;
	return axis == AXIS_PEERS || axis == AXIS_SCALE || axis == AXIS_IDLE ? job->steps.at[0] : 1;
}

unsigned job_groups(const struct job *job)
{
	return (unsigned)((job_peers(job) + GROUP_PEERS - 1) / GROUP_PEERS);
}

void axis_describe(enum axis_id axis, uint64_t step, char *text)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB" };
	const char *noun = axes[axis].noun;
	size_t unit = 0;

	while (!noun && step % 1024 == 0 && unit + 1 < COUNT_OF(units)) {
		step /= 1024;
		unit++;
	}
	snprintf(text, TEXT_SIZE, "%" PRIu64 " %s", step, noun ? noun : units[unit]);
}
