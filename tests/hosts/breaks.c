/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Many verified streams between two hosts have their connections reset in every round. A reset is
 * redialed on the same rail, so the two rails also take turns to die, which drives the streams from
 * one to the other. WEFT_TEST_BREAKS says how many connections must be lost; each counts once, at
 * its end on the first host.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "rails.h"

#define STREAMS 32
#define DEFAULT_BREAKS 2000
/* Both rails are tried with each fault, even in the shortest run. */
#define LEAST_TURNS (2 * COUNT_OF(faults))
/* A turn costs a fail-over, in which little else happens. */
#define MOST_BREAKS_IN_A_TURN 8000
#define REPORT_SECONDS 20

static const char *const faults[] = { "reject", "cut", "down" };

/* The program's own standard error; that of a case is shown only after it has ended. */
static int progress;

/* Mostly short, since the time should go to breaks. Some go by rendezvous, and a few are striped.
 */
static size_t size_of(uint64_t chance)
{
	static const size_t short_sizes[] = { 0, 8, 17, 200, 1000, 4096, 9001 };

	if (chance % 256 == 0)
		return 300000;
	return chance % 64 == 0 ? 70000 : short_sizes[chance % COUNT_OF(short_sizes)];
}

static uint64_t breaks_wanted(void)
{
	const char *text = getenv("WEFT_TEST_BREAKS");
	char *end;
	uint64_t count = text ? strtoull(text, &end, 10) : DEFAULT_BREAKS;

	require(count && (!text || !*end), "WEFT_TEST_BREAKS is no number above 0: %s", text);
	return count;
}

/* Returns the connections that were lost while every stream was on the living rail. */
static uint64_t take_turn(unsigned turn, uint64_t count)
{
	unsigned dead = turn % 2, host = 1 + turn / LEAST_TURNS % 2;
	const char *fault = faults[turn / 2 % COUNT_OF(faults)];
	uint64_t before, lost;
	double started = now(), moved;

	hostctl("%s host%u %u", fault, host, dead);
	flow_await_rounds(0);
	moved = now();
	before = flow_read(0).breaks;
	eventually(flow_read(0).breaks >= before + count);
	lost = flow_read(0).breaks - before;
	fprintf(stderr, "%s eth%u of host%u: moved in %.2f s, then %" PRIu64 " breaks in %.2f s\n",
		fault, dead, host, moved - started, lost, now() - moved);
	hostctl("restore host%u", host);
	return lost;
}

static void report(unsigned turns, const uint64_t *lost_on, double seconds)
{
	struct flow_reading reading = flow_read(0);

	note("%" PRIu64
	     " connections broke under %u streams in %.0f s; nothing was lost or repeated",
	     reading.breaks, STREAMS, seconds);
	note("%" PRIu64 " rounds, %" PRIu64 " packets replayed, %u deaths of a rail, %" PRIu64
	     " fail-overs",
	     reading.rounds, reading.replays + flow_read(1).replays, turns, failovers());
	for (size_t rail = 0; rail < 2; rail++) {
		note("%s lost at least %" PRIu64 " connections, and brought %" PRIu64 " bytes",
		     reading.rails[rail].name, lost_on[rail], reading.rails[rail].received_bytes);
		check(reading.rails[rail].sent_bytes && reading.rails[rail].received_bytes);
	}
	check(failovers() >= (uint64_t)turns * STREAMS / 2);
}

static void streams_survive_breaks_across_rails(void)
{
	const uint64_t wanted = breaks_wanted();
	const uint64_t in_a_turn = MIN(wanted / LEAST_TURNS + 1, MOST_BREAKS_IN_A_TURN);
	double started = now(), reported = started;
	uint64_t lost_on[2] = { 0 };
	unsigned turn = 0;

	begin_with_two_rails();
	/* A reset leaves nothing behind, but each probe would hold a port for a minute. */
	for (unsigned host = 1; host <= 2; host++)
		hostctl("on host%u sh -c 'echo 1000 >/proc/sys/net/ipv4/tcp_max_tw_buckets'", host);
	flow_start(near, far,
		   &(struct flow_plan){ .streams = STREAMS, .size_of = size_of, .resets = true });
	for (; turn < LEAST_TURNS || flow_read(0).breaks < wanted; turn++) {
		lost_on[!(turn % 2)] += take_turn(turn, in_a_turn);
		if (now() - reported < REPORT_SECONDS)
			continue;
		reported = now();
		dprintf(progress, "# %" PRIu64 " of %" PRIu64 " breaks after %.0f s\n",
			flow_read(0).breaks, wanted, now() - started);
	}
	flow_finish();
	report(turn, lost_on, now() - started);
}

int main(int argc, char **argv)
{
	static const struct test_case cases[] = { CASE(streams_survive_breaks_across_rails) };

	progress = dup(STDERR_FILENO);
	suite_keep_log_level();
	return suite_main(argc, argv, cases, COUNT_OF(cases), 1);
}
