/*
 * The job is a series of rounds, the same in both guests. The harness checks the content and order
 * of every message, write and fetch as it completes, and end_job checks that none came twice.
 */
#include "rail_loss.h"

#include <net/if.h>
#include <stdlib.h>
#include <string.h>

#include "pair.h"

#define FETCHES 3
#define SHORT 200
/* Long enough to be striped. */
#define LONG MIB
#define MOST_ROUNDS_BEFORE_STRIPING 20

static uint64_t messages, writes, fetches;

static void post_messages(unsigned count, size_t size)
{
	post(local, RECEIVE, &remote, count, .size = size);
	post(local, SEND, &remote, count, .size = size);
	messages += count;
}

static void post_fetches(void)
{
	post(local, FETCH_ADD, &remote, FETCHES);
	fetches += FETCHES;
}

static void play_round(size_t size)
{
	post_messages(2, size);
	post_fetches();
	finish(local);
	meet();
}

static void begin_job(unsigned port, const char *variable, const char *rail)
{
	const char *core_end = strchr(rail, ':');

	lab_setting("WEFT_LAB_PEER");
	if (!if_nametoindex("eth1"))
		skip("needs tests/lab/lab --pair --wires 2");
	/* As in a real job. libfabric then hides every other core. */
	setenv("FI_PROVIDER", provider_name(), 1);
	set_parameter(variable, rail);
	pair_start(port);
	play_round(SHORT);
	check(!strcmp(rail_counters(local, 0).name, "rxe0"));
	check(!strcmp(rail_counters(local, 1).name, core_end ? core_end + 1 : rail));
}

static uint64_t received_on(size_t rail)
{
	return rail_counters(local, rail).received_bytes;
}

static uint64_t carried_by(size_t rail)
{
	return rail_counters(local, rail).sent_bytes + received_on(rail);
}

/* Waits for a round of long messages of which both rails bring a part, in both guests. */
static void await_striping(void)
{
	uint64_t striped, before[2];
	unsigned rounds = 0;

	do {
		require(rounds++ < MOST_ROUNDS_BEFORE_STRIPING, "nothing is striped");
		striped = counters(local).striped_bytes;
		before[0] = received_on(0);
		before[1] = received_on(1);
		play_round(LONG);
	} while (!both(counters(local).striped_bytes > striped &&
		       received_on(0) > before[0] + LONG / 16 &&
		       received_on(1) > before[1] + LONG / 16));
}

/* Waits for a round of short messages that takes this rail and not the other. */
static void await_traffic_only_on(size_t rail)
{
	double limit = now() + WAIT_SECONDS;
	uint64_t used, other;

	do {
		require(now() < limit, "the traffic never moves to rail %zu", rail);
		used = carried_by(rail);
		other = carried_by(!rail);
		play_round(SHORT);
	} while (!both(carried_by(rail) > used && carried_by(!rail) == other));
}

/*
 * Long messages are under way when the fault comes, and more wait for their receives. Messages of
 * all sizes, writes and atomics then begin on the dead rail.
 */
static void disturb_traffic(const char *fault)
{
	post(local, SEND, &remote, 2, .size = LONG);
	await_unexpected(local, 2);
	meet();
	post(local, RECEIVE, &remote, 1, .size = LONG);
	wire(fault, 0);
	post(local, RECEIVE, &remote, 1, .size = LONG);
	messages += 2;
	post_fetches();
	post_messages(SIZE_COUNT, ALL_SIZES);
	post(local, WRITE, &remote, WINDOW_SLOTS, .size = ALL_SIZES);
	writes += WINDOW_SLOTS;
}

/* The first wire must still be dead, so that only the second rail can have done it. */
static void finish_on_second_rail(void)
{
	uint64_t before = received_on(1);

	finish(local);
	post(local, READ, &remote, WINDOW_SLOTS, .size = ALL_SIZES);
	finish(local);
	meet();
	check(received_on(1) > before);
	eventually(either(counters(local).failovers > 0 && rail_counters(local, 0).failures > 0));
	eventually(either(actor_logged(local, "rail rxe0 does not reach peer .* goes on over %s",
				       rail_counters(local, 1).name)));
}

static void come_back(void)
{
	wire("restore", 0);
	await_traffic_only_on(0);
	eventually(either(rail_counters(local, 0).recoveries > 0));
	eventually(either(actor_logged(local, "rail rxe0 reaches peer .* again")));
}

static void end_job(void)
{
	struct fi_weft_counters totals;

	eventually(watch(local, 0).remote_writes >= writes);
	expect_drained(local);
	meet();
	totals = counters(local);
	check_equal(watch(local, 0).remote_writes, writes);
	check_equal(totals.eager_received + totals.rendezvous_received, messages);
	check_equal(totals.atomics_served, fetches);
	check_equal(totals.failures, 0);
	note("guest %u: %u fail-overs, %u bytes striped, %u copied", local->rank,
	     (unsigned)totals.failovers, (unsigned)totals.striped_bytes,
	     (unsigned)totals.copied_bytes);
	meet();
}

void a_second_device_takes_over_from_a_dark_wire(void)
{
	/* It chooses the endpoint's own device, and must not hide the other. */
	setenv("FI_VERBS_IFACE", "eth0", 1);
	begin_job(4711, "RAILS", "rxe1");
	await_striping();
	disturb_traffic("cut");
	finish_on_second_rail();
	come_back();
	await_striping();
	end_job();
}

/* Fail-over is quicker than the retries, so the second wire is dead too until they have run out. */
void a_second_device_takes_over_after_retries_are_exhausted(void)
{
	begin_job(4712, "RAILS", "rxe1");
	wire("cut", 1);
	disturb_traffic("cut");
	eventually(either(watch(local, 0.1).error || actor_logged(local, STATUS_WORDS)));
	wire("restore", 1);
	finish_on_second_rail();
	come_back();
	end_job();
}

void standby_tcp_takes_over_from_verbs(void)
{
	begin_job(4713, "STANDBY_RAILS", "tcp:eth1");
	play_round(LONG);
	check(rail_counters(local, 1).standby);
	check_equal(carried_by(1), 0);
	disturb_traffic("cut");
	finish_on_second_rail();
	come_back();
	end_job();
}

static void survive_removal(unsigned port, const char *fault)
{
	begin_job(port, "RAILS", "rxe1");
	disturb_traffic(fault);
	finish_on_second_rail();
	await_traffic_only_on(1);
	end_job();
}

void the_device_is_removed(void)
{
	survive_removal(4714, "remove-device");
}

void the_card_is_removed(void)
{
	survive_removal(4715, "remove-card");
}
