/* A rail fails, and the stream goes on over another; and what must not be taken for that. */
#include <sys/param.h>

#include "cases/rails.h"

/* Too long for a rail with SIM_RAIL_SMALL_MTU. */
#define PING 2000
#define PING_GAP (40 * WEFT_MS)
/* Enough for traffic to return to a rail that has failed once. */
#define RETURN_TIME (4 * WEFT_SECOND)

static struct actor *first, *second;

static void start_pair(enum cabling cabling)
{
	rails_install(2, cabling);
	first = script_start(0);
	second = script_start(1);
}

static uint64_t ping(struct actor *from, struct actor *to, uint64_t within)
{
	struct op *receive = op_receive(to, from->site, PING, 0, 0, 0);

	op_send(from, to->site, PING, 0, 0);
	return time_until_done(receive, within);
}

/* No round trip may take longer than FAILOVER_TIME. Returns the time of all of them together. */
static uint64_t ping_pong(uint64_t duration)
{
	uint64_t total = 0;

	for (uint64_t end = sim_now + duration; sim_now < end; oracle_run(PING_GAP)) {
		uint64_t there = ping(first, second, FAILOVER_TIME);

		total += there + ping(second, first, FAILOVER_TIME - MIN(there, FAILOVER_TIME));
	}
	return total;
}

static uint64_t carried(size_t rail)
{
	return rail_of(first, rail)->carried + rail_of(second, rail)->carried;
}

/* Checks that a ping-pong uses this rail, and nothing of the other. */
static void expect_traffic_on(size_t rail)
{
	uint64_t used = carried(rail), other = carried(!rail);

	ping_pong(5 * PING_GAP);
	check(carried(rail) > used + PING);
	check_equal(carried(!rail), other);
}

static unsigned lines(const struct actor *actor, const char *text)
{
	return sim_log_count_unconditional(actor->process, text);
}

static void expect_no_failover(void)
{
	check_equal(oracle_total(failovers), 0);
	require(!sim_log_count(NULL, RAIL_LOST), "%s", sim_log_find(NULL, RAIL_LOST));
}

/* Every fault, at either end, and with every cabling. The rail then stays dead. */
static bool rail_fails_in_a_ping_pong(unsigned round)
{
	enum sim_rail_fault fault = take_digit(&round, SIM_RAIL_FAULTS);
	bool at_second = take_digit(&round, 2);

	start_pair(round);
	expect_traffic_on(0);
	sim_rail_fail(rail_of(at_second ? second : first, 0), fault, SIM_NEVER);
	ping_pong(RETURN_TIME);
	check(oracle_total(failovers) && carried(1));
	check(lines(first, "rail sim0 " RAIL_LOST) + lines(second, "rail sim0 " RAIL_LOST));
	/* A probe is short, so it cannot tell that long packets are still dropped. */
	if (fault != SIM_RAIL_SMALL_MTU) {
		expect_traffic_on(1);
		check(lines(first, RAIL_LOST) <= 1 && lines(second, RAIL_LOST) <= 1);
		check(!sim_log_count(NULL, RAIL_BACK));
	}
	return fault + 1 < SIM_RAIL_FAULTS || !at_second || round + 1 < CABLINGS;
}

/* Each change is one line. A standby rail carries nothing before, and nothing afterwards. */
static bool rail_comes_back(unsigned round)
{
	static const enum sim_rail_fault faults[] = { SIM_RAIL_DARK, SIM_RAIL_DOWN, SIM_RAIL_MUTE };
	unsigned rest = round;
	enum sim_rail_fault fault = faults[take_digit(&rest, weft_count(faults))];

	start_pair(rest);
	ping_pong(RETURN_TIME / 2);
	check_equal(carried(1), 0);
	for (unsigned outage = 1; outage <= 2; outage++) {
		sim_rail_fail(rail_of(first, 0), fault, SIM_NEVER);
		ping_pong(2 * FAILOVER_TIME);
		expect_traffic_on(1);
		sim_rail_mend(rail_of(first, 0));
		ping_pong(outage * RETURN_TIME);
		expect_traffic_on(0);
		for (struct actor *each = first; each; each = each == first ? second : NULL) {
			struct fi_weft_rail_counters counters = actor_rail_counters(each, 0);

			check(lines(each, RAIL_LOST) <= outage);
			check_equal(lines(each, "rail sim0 " RAIL_BACK), lines(each, RAIL_LOST));
			check_equal(counters.failures, lines(each, RAIL_LOST));
			check_equal(counters.recoveries, counters.failures);
		}
		check(lines(first, RAIL_LOST) + lines(second, RAIL_LOST) >= outage);
	}
	return round + 1 < CABLINGS * weft_count(faults);
}

/* The rail that was left is mended just as the other fails: its probation must not count then. */
static bool rails_fail_in_turn(unsigned round)
{
	start_pair(round);
	ping_pong(PING_GAP);
	for (unsigned turn = 0; turn < 8; turn++) {
		sim_rail_fail(rail_of(turn & 2 ? first : second, turn % 2), SIM_RAIL_DARK,
			      2 * FAILOVER_TIME);
		ping_pong(2 * FAILOVER_TIME);
	}
	return round + 1 < CABLINGS;
}

/* A job on a rail that flaps twenty times pays for only the first few. */
static bool flapping_rail_is_left_alone(unsigned round)
{
	static const uint64_t periods[] = { 1200 * WEFT_MS, 3500 * WEFT_MS };
	const unsigned flaps = 20, relapses = 4;
	uint64_t period = periods[round / 2], lost;

	start_pair(TWO_NETWORKS);
	ping_pong(PING_GAP);
	sim_rail_flap(rail_of(second, 0), round % 2 ? SIM_RAIL_DOWN : SIM_RAIL_DARK, 800 * WEFT_MS,
		      period, flaps);
	lost = ping_pong(flaps * period);
	require(lost <= relapses * FAILOVER_TIME / 2, "loses %.3f s", (double)lost / WEFT_SECOND);
	check(lines(first, RAIL_LOST) <= relapses && lines(second, RAIL_LOST) <= relapses);
	check(sim_log_count(NULL, RAIL_LOST));
	return round + 1 < 2 * weft_count(periods);
}

/* Two endpoints of one domain, each on a worker of its own, lose the rail to all their peers. */
static bool one_line_for_all_peers(unsigned round)
{
	struct sim_rail *rail = oracle.sites->host->rails;

	sim_set("WORKERS", "2");
	site_share_domain(&oracle.sites[1], oracle.sites);
	rails_install(oracle.site_count, TWO_NETWORKS);
	for (size_t i = 0; i < oracle.site_count; i++)
		script_start(i);
	for (uint64_t start = sim_now; sim_now < start + 2 * RETURN_TIME; oracle_run(PING_GAP)) {
		for (size_t i = 2; i < oracle.site_count; i++)
			ping(oracle.sites[i % 2].actor, oracle.sites[i].actor, FAILOVER_TIME);
		if (!rail->was_faulty)
			sim_rail_fail(rail, SIM_RAIL_DARK, RETURN_TIME);
	}
	check_equal(lines(oracle.sites->actor, RAIL_LOST), 1);
	check_equal(lines(oracle.sites->actor, RAIL_BACK), 1);
	return false;
}

/* All but the last of the most rails that there can be fail, one after another or at once. */
static bool last_of_many_rails(unsigned round)
{
	sim_core.retry_time = 0;
	for (unsigned subnet = 1; subnet < WEFT_RAILS_MAX; subnet++) {
		site_add_rail(&oracle.sites[0], subnet, sim_core.transport);
		site_add_rail(&oracle.sites[1], subnet, sim_core.transport);
	}
	first = script_start(0), second = script_start(1);
	ping_pong(PING_GAP);
	for (size_t i = 0; i + 1 < WEFT_RAILS_MAX; i++) {
		sim_rail_fail(rail_of(i % 2 ? first : second, i), SIM_RAIL_DARK, SIM_NEVER);
		if (round)
			ping_pong(PING_GAP);
	}
	ping_pong(FAILOVER_TIME);
	check(carried(WEFT_RAILS_MAX - 1));
	return !round;
}

/* On one network, each host loses another rail. Or the peer has only the one that it is named by.
 */
static bool unpaired_rails_are_a_last_resort(unsigned round)
{
	rails_install(round ? 1 : 2, ONE_NETWORK);
	first = script_start(0), second = script_start(1);
	ping_pong(PING_GAP);
	sim_rail_fail(rail_of(first, 0), SIM_RAIL_DARK, SIM_NEVER);
	if (!round)
		sim_rail_fail(rail_of(second, 1), SIM_RAIL_DARK, SIM_NEVER);
	ping_pong(2 * FAILOVER_TIME);
	return !round;
}

/* Every regular path leads through the peer's one rail, and answers probes. */
static bool standby_follows_paths_that_drop_long_packets(unsigned round)
{
	site_add_rail(oracle.sites, 0, sim_core.transport);
	site_add_rail(&oracle.sites[0], 1, SIM_TCP)->is_standby = true;
	site_add_rail(&oracle.sites[1], 1, SIM_TCP)->is_standby = true;
	first = script_start(0), second = script_start(1);
	ping_pong(PING_GAP);
	sim_rail_fail(rail_of(second, 0), SIM_RAIL_SMALL_MTU, SIM_NEVER);
	ping(round ? first : second, round ? second : first, 2 * FAILOVER_TIME);
	return !round;
}

/*
 * The receiver's reads stall, and it flees. The sender hears of the break over the bad rail, and at
 * once dials there again. Whichever has the greater name, the dial on the other rail must win.
 */
static bool fleeing_dial_wins_the_crossing(unsigned round)
{
	struct actor *sender, *receiver;

	rails_install(2, TWO_NETWORKS);
	first = script_start(0), second = script_start(1);
	sender = round ? first : second, receiver = round ? second : first;
	script_deliver(sender, receiver, SMALL, MOMENT);
	/* The listeners are slow, so the two dials are sure to cross. */
	receiver->site->host->accept_time = sender->site->host->accept_time = 5 * WEFT_MS;
	sim_rail_fail(rail_of(sender, 0), SIM_RAIL_SMALL_MTU, SIM_NEVER);
	script_deliver(sender, receiver, VAST, FAILOVER_TIME);
	return !round;
}

/*
 * The receive names its source, so the sender must be recognized on its other rail. A receiver that
 * has its name only as text first spends a while asking who is at that address.
 */
static bool first_contact_on_another_rail(unsigned round)
{
	enum sim_rail_fault fault = take_digit(&round, SIM_RAIL_FAULTS);
	bool at_second = take_digit(&round, 2), is_mutual = take_digit(&round, 2);

	rails_install(2, round);
	oracle.sites[0].passes_bytes = is_mutual;
	oracle.sites[1].passes_bytes = true;
	second = script_start(1), first = script_start(0);
	actor_reinsert(second, first->site);
	sim_rail_fail(rail_of(at_second ? second : first, 0), fault, SIM_NEVER);
	ping(first, second, is_mutual ? FAILOVER_TIME : DIAL_TIMEOUT);
	ping_pong(FAILOVER_TIME);
	return fault + 1 < SIM_RAIL_FAULTS || !at_second || !is_mutual || round + 1 < CABLINGS;
}

/* The rail dies before the peer has told its addresses. The oracle checks whom the error names. */
static bool peer_met_on_another_rail_keeps_its_name(unsigned round)
{
	struct op *send;

	rails_install(2, round);
	oracle.sites[1].passes_bytes = true;
	second = script_start(1), first = script_start(0);
	actor_reinsert(second, first->site);
	sim_rail_fail(rail_of(first, 0), SIM_RAIL_DARK, SIM_NEVER);
	actor_impair(first);
	op_send(first, second->site, SMALL, 0, 0);
	send = op_send(second, first->site, SMALL, 0, FI_DELIVERY_COMPLETE);
	while (!actor_counters(second, NULL).accepts)
		check(sim_step(DIAL_TIMEOUT));
	sim_rail_fail(rail_of(first, 1), SIM_RAIL_DARK, SIM_NEVER);
	check_equal(oracle_await(send, 2 * SILENCE_TIMEOUT), FI_WEFT_SILENT);
	check(sim_log_count_unconditional(second->process, "gave up on peer 10.0.0.1:"));
	return round + 1 < CABLINGS;
}

/*
 * Both rails drop long packets, so switches become rare, and then one is mended. Each link runs out
 * of retries before the wait for a switch is over.
 */
static bool short_lived_links_do_not_stop_a_switch(unsigned round)
{
	struct op *send;

	start_pair(TWO_NETWORKS);
	sim_core.retry_time = 500 * WEFT_MS;
	ping_pong(PING_GAP);
	sim_rail_fail(rail_of(first, 0), SIM_RAIL_SMALL_MTU, SIM_NEVER);
	sim_rail_fail(rail_of(first, 1), SIM_RAIL_SMALL_MTU, SIM_NEVER);
	send = op_send(first, second->site, PING, 0, FI_DELIVERY_COMPLETE);
	oracle_run(5 * WEFT_SECOND);
	sim_rail_mend(rail_of(first, round));
	time_until_done(send, 5 * WEFT_SECOND);
	return !round;
}

static bool stopped_peer_is_no_failed_rail(unsigned round)
{
	const uint64_t stop = 5 * WEFT_SECOND;
	size_t size = take_digit(&round, 2) ? MIB : SMALL;
	bool has_met = take_digit(&round, 2);
	struct op *receive;

	rails_install(2, round);
	oracle.sites[1].passes_bytes = true;
	second = script_start(1), first = script_start(0);
	if (has_met)
		ping_pong(PING_GAP);
	receive = op_receive(second, first->site, size, 0, 0, 0);
	op_send(first, second->site, size, 0, FI_DELIVERY_COMPLETE);
	second->process->suspended_until = sim_now + stop;
	time_until_done(receive, stop + FAILOVER_TIME);
	ping_pong(2 * FAILOVER_TIME);
	expect_no_failover();
	return size == SMALL || !has_met || round + 1 < CABLINGS;
}

/* The dials queue at the named listener, while the one on the second rail answers at once. */
static bool storm_of_dials_is_no_failed_rail(unsigned round)
{
	rails_install(oracle.site_count, TWO_NETWORKS);
	oracle.sites->passes_bytes = true;
	oracle.sites->host->accept_time = 50 * WEFT_MS;
	script_start(0);
	for (size_t i = 1; i < oracle.site_count; i++)
		op_send(script_start(i), oracle.sites, SMALL, 0, FI_DELIVERY_COMPLETE);
	oracle_run(2 * RETURN_TIME);
	check_equal(oracle.pending[OP_SEND], 0);
	expect_no_failover();
	return false;
}

static bool reset_is_redialed_on_its_rail(unsigned round)
{
	start_pair(round);
	for (int resets = 0; resets < 5; resets++) {
		ping_pong(PING_GAP);
		script_reset_all();
	}
	ping_pong(FAILOVER_TIME);
	expect_no_failover();
	check_equal(carried(1), 0);
	return round + 1 < CABLINGS;
}

/* With both rails sound, or on the second while the one that names the peer stays dark. */
static bool dead_peer_is_found_quickly(unsigned round)
{
	start_pair(round / 2);
	ping_pong(PING_GAP);
	if (round % 2) {
		sim_rail_fail(rail_of(second, 0), SIM_RAIL_DARK, SIM_NEVER);
		ping_pong(FAILOVER_TIME);
	}
	actor_kill(second, false);
	check_equal(oracle_await(op_send(first, second->site, SMALL, 0, FI_DELIVERY_COMPLETE),
				 2 * DIAL_TIMEOUT),
		    FI_WEFT_REFUSED);
	if (round % 2 == 0)
		expect_no_failover();
	return round + 1 < 2 * CABLINGS;
}

/*
 * While the first rail is dark, dials on the second are refused: by a firewall, or because its
 * device was removed and has come back without its listeners. The peer lives.
 */
static bool refusal_on_a_further_rail_is_no_death(unsigned round)
{
	const uint64_t outage = 4 * DIAL_TIMEOUT;

	start_pair(TWO_NETWORKS);
	if (round)
		sim_rail_fail(rail_of(second, 1), SIM_RAIL_REMOVED, MOMENT);
	else
		rail_of(second, 1)->firewall = SIM_REFUSES;
	ping_pong(PING_GAP);
	sim_rail_fail(rail_of(second, 0), SIM_RAIL_DARK, outage);
	ping(first, second, outage + 2 * DIAL_TIMEOUT);
	return !round;
}

/* A driver is reloaded. Nobody listens at the peer's name any more, but the other rail works. */
static bool returned_device_is_no_death(unsigned round)
{
	start_pair(TWO_NETWORKS);
	ping_pong(PING_GAP);
	sim_rail_fail(rail_of(second, 0), SIM_RAIL_REMOVED, 2 * FAILOVER_TIME);
	ping_pong(2 * RETURN_TIME);
	script_reset_all();
	ping_pong(2 * DIAL_TIMEOUT);
	return false;
}

/* Only the peer can dial, and it has nothing to send. Its idle probe must find the other rail. */
static bool firewalled_peer_fails_over(unsigned round)
{
	oracle.sites[1].host->firewall = round / 2 ? SIM_REFUSES : SIM_DROPS;
	oracle.sites[1].is_firewalled = round % 2;
	start_pair(TWO_NETWORKS);
	script_deliver(second, first, SMALL, MOMENT);
	oracle_run(WEFT_SECOND);
	sim_rail_fail(rail_of(first, 0), SIM_RAIL_DARK, SIM_NEVER);
	ping(first, second, SILENCE_TIMEOUT / 2);
	return round < 3;
}

/*
 * The peer is dialed on another network, and has a rail that we cannot reach but whose address is
 * more like ours. Our second rail, which shares the first one's subnet, makes the first contact.
 */
static bool first_rail_is_paired_by_its_neighbour(unsigned round)
{
	oracle.sites[0].passes_bytes = true;
	site_add_network(&oracle.sites[1]);
	rails_install(2, ONE_NETWORK);
	site_add_rail(&oracle.sites[1], 2, sim_core.transport);
	start_pair(ONE_NETWORK);
	sim_rail_fail(rail_of(first, 0), SIM_RAIL_DARK, SIM_NEVER);
	ping(first, second, FAILOVER_TIME);
	sim_rail_mend(rail_of(first, 0));
	ping_pong(RETURN_TIME);
	expect_traffic_on(0);
	return false;
}

/* The rail dies under messages that have completed and are not yet delivered. */
static bool close_drains_over_another_rail(unsigned round)
{
	struct op *receive;

	start_pair(round);
	ping_pong(PING_GAP);
	sim_rail_fail(rail_of(first, 0), SIM_RAIL_DARK, SIM_NEVER);
	receive = op_receive(second, NULL, SMALL, 0, 0, 0);
	op_send(first, second->site, SMALL, 0, AS_INJECT);
	actor_close(first);
	time_until_done(receive, MOMENT);
	return round + 1 < CABLINGS;
}

/* The packets that wait to be copied for a further rail may be what holds the locked memory. */
static bool further_rail_sends_with_nothing_left_to_lock(unsigned round)
{
	const size_t size = 16000;

	start_pair(TWO_NETWORKS);
	script_deliver(first, second, size, MOMENT);
	sim_rail_fail(rail_of(first, 0), SIM_RAIL_DARK, SIM_NEVER);
	script_deliver(first, second, SMALL, FAILOVER_TIME);
	/* Idle pools are trimmed meanwhile. */
	oracle_run(10 * WEFT_SECOND * round);
	first->process->lock_limit = first->process->locked;
	script_deliver(first, second, size, MOMENT);
	first->process->lock_limit = SIZE_MAX;
	return !round;
}

const struct sim_case failover_cases[] = {
	{ CASE(rail_fails_in_a_ping_pong), .sites = 2 },
	{ CASE(rail_comes_back), .sites = 2, .is_long = true },
	{ CASE(rails_fail_in_turn), .sites = 2, .is_long = true },
	{ CASE(flapping_rail_is_left_alone), .sites = 2, .is_long = true },
	{ CASE(one_line_for_all_peers), .sites = 6, .is_long = true },
	{ CASE(last_of_many_rails), .sites = 2 },
	{ CASE(unpaired_rails_are_a_last_resort), .sites = 2 },
	{ CASE(standby_follows_paths_that_drop_long_packets), .sites = 2 },
	{ CASE(short_lived_links_do_not_stop_a_switch), .sites = 2, .only = "verbs" },
	{ CASE(fleeing_dial_wins_the_crossing), .sites = 2, .only = "verbs" },
	{ CASE(first_contact_on_another_rail), .sites = 2, .is_long = true },
	{ CASE(peer_met_on_another_rail_keeps_its_name), .sites = 2, .is_long = true },
	{ CASE(first_rail_is_paired_by_its_neighbour), .sites = 2 },
	{ CASE(stopped_peer_is_no_failed_rail), .sites = 2 },
	{ CASE(storm_of_dials_is_no_failed_rail), .sites = 14 },
	{ CASE(reset_is_redialed_on_its_rail), .sites = 2 },
	{ CASE(dead_peer_is_found_quickly), .sites = 2 },
	{ CASE(refusal_on_a_further_rail_is_no_death), .sites = 2 },
	{ CASE(returned_device_is_no_death), .sites = 2, .is_long = true },
	{ CASE(firewalled_peer_fails_over), .sites = 2 },
	{ CASE(close_drains_over_another_rail), .sites = 2 },
	{ CASE(further_rail_sends_with_nothing_left_to_lock), .sites = 2, .only = "verbs" },
	{ 0 },
};
