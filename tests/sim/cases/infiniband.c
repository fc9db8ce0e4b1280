/* Traffic between endpoints with InfiniBand addresses: dials, breaks, partitions and rails. */
#include <string.h>

#include "cases/rails.h"

#define TENANT 0x0123

static void expect_text(const char *text, const char *part)
{
	require(strstr(text, part), "\"%s\" lacks \"%s\"", text, part);
}

/* The hello has all 55 bytes that a dial can carry, and either side may hold the higher GID. */
static bool gids_settle_crossed_dials(unsigned round)
{
	struct actor *first, *second;
	struct op *there, *back;

	sim_core.is_infiniband = true;
	/* On one host, only the ports in the service ids differ. */
	if (round / 2)
		site_join(&oracle.sites[1], oracle.sites);
	first = script_start(round % 2);
	second = script_start(!(round % 2));
	there = op_send(first, second->site, SMALL, 0, FI_DELIVERY_COMPLETE);
	back = op_send(second, first->site, SMALL, 0, FI_DELIVERY_COMPLETE);
	check(!oracle_await(there, WEFT_MS) && !oracle_await(back, WEFT_MS));
	oracle_settle();
	check(sim_core.newest->number == 2 && sim_core.newest->pkey);
	check_equal(sim_core_connections_up(), 1);
	check(!oracle_total(breaks));
	expect_no_warning();
	return round < 3;
}

static bool gids_are_redialed_after_a_break(unsigned round)
{
	struct actor *first, *second;
	bool is_under_way;

	sim_core.is_infiniband = true;
	first = script_start(0);
	second = script_start(1);
	script_deliver(first, second, SMALL, MOMENT);
	script_everything(first, second);
	script_everything(second, first);
	is_under_way = script_advance(round * 16);
	script_reset_all();
	script_deliver(second, first, SMALL, WEFT_SECOND);
	oracle_settle();
	check(oracle_total(breaks));
	return is_under_way;
}

/* The error and the warning name the peer by its GID and port. */
static bool gid_dies_and_is_replaced(unsigned round)
{
	const char *name = "peer [fe80:0:a:0:2:c903:a00:2]:7000: ";
	struct actor *survivor, *victim;
	struct op *send;

	sim_core.is_infiniband = true;
	survivor = script_start(0);
	victim = script_start(1);
	script_deliver(survivor, victim, SMALL, MOMENT);
	send = op_send(survivor, victim->site, VAST, 0, 0);
	oracle_run(MOMENT);
	actor_kill(victim, round);
	if (round)
		victim = actor_start(victim->site);
	check(oracle_await(send, SILENCE_TIMEOUT) == (round ? FI_WEFT_RESTARTED : FI_WEFT_REFUSED));
	expect_text(send->text, name);
	expect_text(sim_log_find(survivor->process, "gave up"), name);
	script_deliver(survivor, round ? victim : actor_start(victim->site), SMALL, MOMENT);
	return !round;
}

/* The server is a full member, and its clients limited ones, so their keys differ from its own. */
static bool members_of_a_partition_meet(unsigned round)
{
	struct actor *server;

	sim_core.is_infiniband = true;
	for (size_t i = 0; i < oracle.site_count; i++)
		oracle.sites[i].host->rails->pkeys[0] = i ? TENANT : SIM_PKEY_FULL_MEMBER | TENANT;
	server = script_start(0);
	script_deliver(script_start(1), server, LARGE, MOMENT);
	check_equal(sim_core.newest->pkey, TENANT);
	script_deliver(server, script_start(2), LARGE, MOMENT);
	check_equal(sim_core.newest->pkey, SIM_PKEY_FULL_MEMBER | TENANT);
	expect_no_warning();
	return false;
}

/* A missing path is no proof of death: the subnet manager may yet add the port. */
static bool peer_outside_the_partition_is_waited_for(unsigned round)
{
	struct actor *dialer, *outsider;
	struct op *send;

	sim_core.is_infiniband = true;
	oracle.sites[1].host->rails->pkeys[0] = SIM_PKEY_FULL_MEMBER | TENANT;
	dialer = script_start(0);
	outsider = script_start(1);
	send = op_send(dialer, outsider->site, SMALL, 0, FI_DELIVERY_COMPLETE);
	oracle_run(SILENCE_TIMEOUT / 2);
	check(send->state == OP_PENDING);
	expect_text(sim_log_find(dialer->process, "[fe80:0:a:0:2:c903:a00:2]:7000"), "partition");
	rail_of(outsider, 0)->pkeys[1] = UINT16_MAX;
	check(!oracle_await(send, SILENCE_TIMEOUT / 4));
	return false;
}

static bool gids_meet_in_shared_memory(unsigned round)
{
	struct actor *first, *second;

	sim_core.is_infiniband = true;
	script_share_host(2);
	first = script_start(0);
	second = script_start(1);
	script_everything(first, second);
	oracle_settle();
	check(sim_node_local_link(first->ep, second->site->index) && !sim_core.newest);
	expect_no_warning();
	return false;
}

/* The further rail is another InfiniBand port, in its own subnet or not; or tcp; or RoCE. */
static bool gid_fails_over(unsigned round)
{
	bool is_roce = round == CABLINGS;
	struct actor *first, *second;

	sim_core.is_infiniband = true;
	rails_install(2, is_roce ? TWO_NETWORKS : round);
	for (size_t i = 0; i < oracle.site_count; i++) {
		oracle.sites[i].host->rails[1].is_roce = is_roce;
		/* A rail has the first one's partition, though its port prefers another. */
		oracle.sites[i].host->rails[1].pkeys[0] = SIM_PKEY_FULL_MEMBER | (TENANT + i);
		oracle.sites[i].host->rails[1].pkeys[1] = UINT16_MAX;
	}
	first = script_start(0);
	second = script_start(1);
	script_deliver(first, second, SMALL, MOMENT);
	sim_rail_fail(rail_of(first, 0), SIM_RAIL_DARK, SIM_NEVER);
	script_deliver(first, second, LARGE, FAILOVER_TIME);
	check(oracle_total(failovers) && rail_of(first, 1)->carried);
	return !is_roce;
}

static bool gids_stripe(unsigned round)
{
	struct actor *first, *second;

	sim_core.is_infiniband = true;
	rails_install(2, ONE_NETWORK);
	for (size_t i = 0; i < oracle.site_count; i++) {
		SIM_EACH_RAIL (rail, oracle.sites[i].host)
			rail->rate = oracle.slowest_rate = 100 * MIB;
	}
	first = script_start(0);
	second = script_start(1);
	for (int i = 0; i < 24; i++) {
		op_receive(second, first->site, MIB, 0, 0, 0);
		time_until_done(op_send(first, second->site, MIB, 0, 0), WEFT_SECOND);
	}
	check(oracle_total(striped_bytes) >= 24 * MIB / 4);
	expect_no_warning();
	return false;
}

static bool rail_outside_the_partition_is_left_out(unsigned round)
{
	struct actor *actor;

	sim_core.is_infiniband = true;
	rails_install(1, ONE_NETWORK);
	oracle.sites->host->rails[1].pkeys[0] = SIM_PKEY_FULL_MEMBER | TENANT;
	actor = script_start(0);
	check_equal(
		sim_log_count_unconditional(actor->process, "rail sim1 is not in the partition"),
		1);
	script_deliver(actor, script_start(1), SMALL, MOMENT);
	return false;
}

const struct sim_case infiniband_cases[] = {
	{ CASE(gids_settle_crossed_dials), .sites = 2, .only = "verbs" },
	{ CASE(gids_are_redialed_after_a_break), .sites = 2, .only = "verbs" },
	{ CASE(gid_dies_and_is_replaced), .sites = 2, .only = "verbs" },
	{ CASE(members_of_a_partition_meet), .sites = 3, .only = "verbs" },
	{ CASE(peer_outside_the_partition_is_waited_for), .sites = 2, .only = "verbs" },
	{ CASE(gids_meet_in_shared_memory), .sites = 2, .only = "verbs" },
	{ CASE(gid_fails_over), .sites = 2, .only = "verbs" },
	{ CASE(gids_stripe), .sites = 2, .only = "verbs" },
	{ CASE(rail_outside_the_partition_is_left_out), .sites = 2, .only = "verbs-2.6-shared" },
	{ 0 },
};
