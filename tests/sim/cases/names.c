/* Peer identity behind address translation and firewalls, and with two networks. */
#include "cases/cases.h"

/* Ample for a listener to find out that nobody answers at the address of a newcomer. */
#define IDENTIFY_TIME (2 * WEFT_SECOND)

static union address inner_name(unsigned container)
{
	return address_make(SIM_INNER_NETWORK + 2 + container, SITE_PORT);
}

/* Makes the site the first container of what was its host. */
static void contain(size_t index, uint16_t published_port)
{
	struct site *site = &oracle.sites[index];

	site_contain(site, site->host->rails->address, inner_name(0), published_port);
}

static void ask(struct actor *client, struct actor *server)
{
	op_receive(client, server->site, LARGE, 0, 0, 0);
	op_receive(server, NULL, SMALL, 0, 0, 0);
	op_send(client, server->site, SMALL, 0, FI_DELIVERY_COMPLETE);
}

static void expect_all_done(uint64_t within)
{
	oracle_run(within);
	for (size_t i = 0; i < oracle.op_count; i++)
		check(oracle.ops[i]->state == OP_DONE);
}

/* Two containers declare one name. The server has inserted that, and both hosts' addresses. */
static struct actor *serve_namesakes(uint16_t published_port)
{
	struct actor *server;

	contain(1, published_port);
	contain(2, published_port);
	oracle.sites[3].address = oracle.sites[3].name = inner_name(0);
	server = script_start(0);
	ask(script_start(1), server);
	ask(script_start(2), server);
	oracle_run(2 * IDENTIFY_TIME);
	return server;
}

static bool namesakes_get_their_own_answers(unsigned round)
{
	struct actor *server = serve_namesakes(round & 1 ? SITE_PORT : 0);

	if (round & 2)
		script_reset_all();
	op_send(server, &oracle.sites[1], LARGE, 0, 0);
	op_send(server, &oracle.sites[2], LARGE, 0, 0);
	expect_all_done(WEFT_SECOND);
	return round < 3;
}

static bool shared_name_leads_to_nobody(unsigned round)
{
	struct actor *server = serve_namesakes(0);
	struct op *send = op_send(server, &oracle.sites[3], SMALL, 0, FI_DELIVERY_COMPLETE);

	check(oracle_await(send, SILENCE_TIMEOUT + WEFT_SECOND) == FI_WEFT_ALIAS);
	return false;
}

/* The server knows its client only by the name that the client gave it. */
static bool declared_name_serves(unsigned round)
{
	struct actor *server, *client;

	contain(1, 0);
	oracle.sites[1].address = oracle.sites[1].name;
	server = script_start(0);
	client = script_start(1);
	script_deliver(client, server, SMALL, IDENTIFY_TIME);
	script_deliver(server, client, LARGE, WEFT_SECOND);
	return false;
}

/* The server first uses the client's address long after it came, and before its message is read. */
static bool unused_address_stays_known(unsigned round)
{
	struct actor *server, *client;

	contain(1, 0);
	oracle.sites[1].host->firewall = SIM_DROPS;
	server = script_start(0);
	client = script_start(1);
	op_send(client, server->site, SMALL, 0, 0);
	oracle_run(10 * WEFT_SECOND);
	op_send(server, client->site, SMALL, 0, FI_DELIVERY_COMPLETE);
	op_receive(server, NULL, SMALL, 0, 0, 0);
	expect_all_done(MOMENT);
	return false;
}

/*
 * The server knows its client by name when it connects, and inserts the host's address later. That
 * becomes the source address, unless the name has been reported already.
 */
static bool later_address_ranks_before_name(unsigned round)
{
	const bool reports_name = round & 2;
	const fi_addr_t name_entry = oracle.site_count;
	struct site *site = &oracle.sites[1];
	fi_addr_t entry = site->index;
	struct actor *server, *client;
	struct op *send;

	contain(1, round & 1 ? SITE_PORT : 0);
	site->has_alias = true;
	server = script_start(0);
	must(fi_av_remove(server->node.av, &entry, 1, 0));
	client = script_start(1);
	if (reports_name)
		op_receive(server, NULL, SMALL, 0, 0, 0);
	op_send(client, server->site, SMALL, 0, 0);
	oracle_run(IDENTIFY_TIME);

	sim_current = server->process;
	check(fi_av_insert(server->node.av, &site->address, 1, &entry, 0, NULL) == 1);
	check_equal(entry, site->index);
	oracle_run(IDENTIFY_TIME);
	/* A change to one of the client's entries makes the provider choose its source anew. */
	if (reports_name)
		actor_reinsert(server, site);
	op_receive(server, NULL, SMALL, 1, 0, FI_TAGGED);
	send = op_send(client, server->site, SMALL, 1, FI_TAGGED);
	oracle_run(MOMENT);
	check(send->match);
	check_equal(send->source, reports_name ? name_entry : site->index);
	return round < 3;
}

/* One image on two hosts, each published. The client may be a third copy of it. */
static bool one_image_on_two_hosts(unsigned round)
{
	struct actor *client;

	for (size_t i = round ? 0 : 1; i < oracle.site_count; i++)
		contain(i, SITE_PORT);
	client = script_start(0);
	script_everything(client, script_start(1));
	script_everything(client, script_start(2));
	oracle_run(WEFT_SECOND);
	script_everything(oracle.sites[2].actor, client);
	oracle_settle();
	check(sim_core_connections_up() == 2);
	return !round;
}

/* Both listen on one port, and the gateway's port of that number leads to the first. */
static bool neighbours_behind_one_gateway(unsigned round)
{
	const uint32_t gateway = oracle.sites[1].host->rails->address;
	struct actor *server, *first, *second;

	site_contain(&oracle.sites[1], gateway, inner_name(0), SITE_PORT);
	site_contain(&oracle.sites[2], gateway, inner_name(1), SITE_PORT + 1);
	server = script_start(0);
	first = script_start(1);
	second = script_start(2);
	if (round == 1)
		script_deliver(first, server, SMALL, WEFT_SECOND);
	else if (round == 2)
		script_deliver(server, first, SMALL, WEFT_SECOND);
	ask(second, server);
	oracle_run(WEFT_SECOND);
	script_deliver(server, first, SMALL, WEFT_SECOND);
	op_send(server, second->site, LARGE, 0, 0);
	expect_all_done(WEFT_SECOND);
	return round < 2;
}

/* Both declare one name, and each sees the other at an address that is not that. */
static bool namesakes_cross_dials(unsigned round)
{
	struct actor *first, *second;

	contain(0, SITE_PORT);
	contain(1, SITE_PORT);
	first = script_start(0);
	second = script_start(1);
	op_send(first, second->site, SMALL, 0, FI_DELIVERY_COMPLETE);
	script_advance(round);
	op_send(second, first->site, SMALL, 0, FI_DELIVERY_COMPLETE);
	expect_all_done(10 * MOMENT);
	check(sim_core_connections_up() == 1);
	expect_no_warning();
	return round < 12;
}

/* The connection breaks when only the side that cannot dial has work. */
static bool idle_dialer_dials_again(unsigned round)
{
	const bool client_notices = round & 1;
	struct site *site = &oracle.sites[1];
	struct actor *server, *client;

	if (round / 2 % 2)
		site->host->firewall = SIM_DROPS;
	else
		contain(1, 0);
	site->is_firewalled = round >= 4;
	server = script_start(0);
	client = script_start(1);
	script_deliver(client, server, SMALL, WEFT_SECOND);
	oracle_run(WEFT_SECOND);
	sim_connection_reset(sim_core.newest, client_notices ? WEFT_US : SIM_NEVER, WEFT_US);
	check(!oracle_await(op_send(server, site, SMALL, 0, FI_DELIVERY_COMPLETE),
			    client_notices ? WEFT_SECOND : SILENCE_TIMEOUT / 2));
	return round < 7;
}

/* A peer inserted with FI_FIREWALL_ADDR is not dialed even during fi_close, without the AV. */
static bool firewalled_peer_is_never_dialed(unsigned round)
{
	struct actor *server, *client;

	oracle.sites[1].is_firewalled = true;
	server = script_start(0);
	client = script_start(1);
	script_deliver(client, server, SMALL, MOMENT);
	sim_connection_reset(sim_core.newest, WEFT_SECOND, WEFT_US);
	op_send(server, client->site, SMALL, 0, AS_INJECT);
	actor_close(server);
	return false;
}

/* Two dials cross, and a firewall drops the one that would win. */
static bool only_the_loser_gets_through(unsigned round)
{
	struct actor *inside = script_start(round), *outside = script_start(!round);

	inside->site->host->firewall = SIM_DROPS;
	op_send(outside, inside->site, SMALL, 0, FI_DELIVERY_COMPLETE);
	op_send(inside, outside->site, SMALL, 0, FI_DELIVERY_COMPLETE);
	expect_all_done(WEFT_SECOND);
	return !round;
}

/* Both listen on the wildcard, and know each other by the second network. */
static bool known_by_second_network(unsigned round)
{
	struct actor *first, *second;

	for (size_t i = 0; i < oracle.site_count; i++) {
		site_add_network(&oracle.sites[i]);
		oracle.sites[i].host->is_isolated = round & 1 && sim_core.transport == SIM_TCP;
	}
	first = script_start(0);
	second = script_start(1);
	script_everything(first, second);
	if (round & 2)
		oracle_run(WEFT_SECOND);
	script_everything(second, first);
	script_receive_the_unexpected(first, second);
	script_receive_the_unexpected(second, first);
	oracle_run(WEFT_SECOND);
	check(!oracle.pending[OP_SEND] && sim_core_connections_up() == 1);
	return round < 3;
}

/* Each has inserted both of the other's addresses, and uses them in every combination. */
static bool two_addresses_at_once(unsigned round)
{
	struct actor *actors[2];

	for (size_t i = 0; i < 2; i++) {
		site_add_network(&oracle.sites[i]);
		oracle.sites[i].has_alias = true;
	}
	for (size_t i = 0; i < 2; i++)
		actors[i] = script_start(i);
	for (unsigned turn = round; turn < round + 8; turn++) {
		actors[0]->routes[1].uses_alias = turn & 1;
		actors[1]->routes[0].uses_alias = turn & 2;
		script_deliver(actors[turn / 4 % 2], actors[!(turn / 4 % 2)], LARGE, WEFT_SECOND);
	}
	check(sim_core_connections_up() == 1);
	expect_no_warning();
	return round < 3;
}

/* An endpoint knows itself by another address than its name. */
static bool self_by_second_address(unsigned round)
{
	struct actor *actor;

	site_add_network(&oracle.sites[0]);
	actor = script_start(0);
	/*
	 * No receive is directed at the address yet, so only this send makes the provider dial it.
	 */
	op_send(actor, actor->site, SMALL, 0, 0);
	oracle_settle();
	script_deliver(actor, actor, LARGE, WEFT_SECOND);
	return false;
}

/*
 * The sender is connected by one address, and closes while still dialing the peer's other address.
 */
static bool close_drains_to_second_address(unsigned round)
{
	struct actor *sender, *receiver;

	site_add_network(&oracle.sites[1]);
	oracle.sites[1].has_alias = true;
	sender = script_start(0);
	receiver = script_start(1);
	sender->routes[1].uses_alias = true;
	script_deliver(sender, receiver, SMALL, MOMENT);
	sender->routes[1].uses_alias = false;
	receiver->site->host->accept_time = round * WEFT_MS;
	op_send(sender, receiver->site, SMALL, 0, AS_INJECT);
	actor_close(sender);
	return !round;
}

static bool hold_third_dial(const struct sim_channel *channel, const struct sim_message *message)
{
	return message->kind == SIM_REQUEST && channel->from->connection->number == 3;
}

/*
 * A send to the second address waits with the peer of the first, whose endpoint is leaving. Its
 * address is inserted anew, and the next send must not get to the successor before it.
 */
static bool reinserted_second_address_keeps_the_order(unsigned round)
{
	struct site *site = &oracle.sites[1];
	struct actor *sender, *leaver;

	site_add_network(site);
	sender = script_start(0);
	leaver = script_start(1);
	op_send(leaver, sender->site, SMALL, 0, 0);
	oracle_run(MOMENT);
	op_send(sender, site, SMALL, 0, 0);
	actor_reinsert(sender, site);
	sender->process->suspended_until = sim_now + WEFT_MS;
	sim_core.hold = hold_third_dial;
	script_advance(round);
	actor_close(leaver);
	actor_start(site);
	actor_reinsert(sender, site);
	op_send(sender, site, SMALL, 0, 0);
	oracle_run(MOMENT);
	sim_core_release();
	oracle_settle();
	return round < 5;
}

/*
 * The process that answered at the second address has died, and its successor dials from the first.
 */
static bool successor_has_two_addresses(unsigned round)
{
	struct actor *survivor, *victim;

	site_add_network(&oracle.sites[1]);
	oracle.sites[1].has_alias = true;
	survivor = script_start(0);
	victim = script_start(1);
	op_receive(survivor, victim->site, SMALL, 0, 0, 0);
	oracle_run(SILENCE_TIMEOUT / 4 + 2 * WEFT_SECOND);
	actor_kill(victim, false);
	victim = actor_start(victim->site);
	op_send(victim, survivor->site, VAST, 0, FI_TAGGED);
	script_advance(round);
	script_deliver(survivor, victim, SMALL, IDENTIFY_TIME);
	check(!actor_counters(victim, NULL).failures);
	return round < 20;
}

static bool hold_rejects(const struct sim_channel *channel, const struct sim_message *message)
{
	return message->kind == SIM_REJECT && channel->from->connection->number == 1;
}

/* A dead process's answer from its second address arrives only after its successor has dialed. */
static bool late_answer_of_a_predecessor(unsigned round)
{
	struct actor *survivor, *victim;
	struct op *send;

	site_add_network(&oracle.sites[1]);
	oracle.sites[1].has_alias = true;
	survivor = script_start(0);
	victim = script_start(1);
	sim_core.hold = hold_rejects;
	op_send(survivor, victim->site, SMALL, 0, 0);
	oracle_run(MOMENT);
	actor_kill(victim, false);
	send = op_send(actor_start(victim->site), survivor->site, VAST, 0, 0);
	oracle_run(MOMENT);
	sim_core_release();
	oracle_run(MOMENT);
	check(send->state == OP_PENDING);
	return false;
}

static bool hold_ends(const struct sim_channel *channel, const struct sim_message *message)
{
	return message->kind == SIM_END;
}

/* The first dial of a restarted container meets its predecessor's goodbye. */
static bool restarted_container_is_recognized(unsigned round)
{
	struct actor *server, *client;
	struct op *send;

	contain(1, SITE_PORT);
	server = script_start(0);
	client = script_start(1);
	script_deliver(server, client, SMALL, IDENTIFY_TIME);
	script_deliver(client, server, SMALL, MOMENT);
	sim_core.hold = hold_ends;
	actor_close(client);
	op_receive(server, NULL, SMALL, 0, 0, 0);
	send = op_send(actor_start(client->site), server->site, SMALL, 0, 0);
	expect_all_done(IDENTIFY_TIME);
	check(send->source == client->site->index);
	return false;
}

/*
 * An endpoint that lingers in its close answers at a second address, so the work for that address
 * moves to the first one's peer. Then its successor answers there. The address may have been
 * removed and inserted again in between.
 */
static bool successor_answers_for_a_second_address(unsigned round)
{
	struct actor *client, *server, *absent;
	struct op *send;

	site_add_network(&oracle.sites[1]);
	oracle.sites[1].has_alias = true;
	client = script_start(0);
	server = script_start(1);
	absent = script_start(2);
	client->routes[1].uses_alias = round & 1;
	script_deliver(client, server, SMALL, MOMENT);
	script_deliver(server, absent, SMALL, IDENTIFY_TIME);
	absent->site->host->silent_until = sim_now + WEFT_SECOND;
	op_send(server, absent->site, SMALL, 0, AS_INJECT);

	server->site->host->accept_time = MOMENT;
	client->routes[1].uses_alias = !(round & 1);
	send = op_send(client, server->site, SMALL, 0, FI_DELIVERY_COMPLETE);
	if (round & 2)
		actor_reinsert(client, server->site);
	actor_close(server);
	op_receive(actor_start(server->site), NULL, SMALL, 0, 0, 0);
	check_equal(oracle_await(send, IDENTIFY_TIME), FI_WEFT_OK);
	return round < 3;
}

const struct sim_case name_cases[] = {
	{ CASE(namesakes_get_their_own_answers), .sites = 4, .only = "tcp" },
	{ CASE(shared_name_leads_to_nobody), .sites = 4, .only = "tcp" },
	{ CASE(declared_name_serves), .sites = 2, .only = "tcp" },
	{ CASE(unused_address_stays_known), .sites = 2, .only = "tcp" },
	{ CASE(later_address_ranks_before_name), .sites = 2, .only = "tcp" },
	{ CASE(one_image_on_two_hosts), .sites = 3, .only = "tcp" },
	{ CASE(neighbours_behind_one_gateway), .sites = 3, .only = "tcp" },
	{ CASE(namesakes_cross_dials), .sites = 2, .only = "tcp" },
	{ CASE(idle_dialer_dials_again), .sites = 2, .only = "tcp" },
	{ CASE(firewalled_peer_is_never_dialed), .sites = 2 },
	{ CASE(only_the_loser_gets_through), .sites = 2 },
	{ CASE(known_by_second_network), .sites = 2 },
	{ CASE(two_addresses_at_once), .sites = 2 },
	{ CASE(self_by_second_address), .sites = 1 },
	{ CASE(close_drains_to_second_address), .sites = 2 },
	{ CASE(reinserted_second_address_keeps_the_order), .sites = 2 },
	{ CASE(successor_has_two_addresses), .sites = 2 },
	{ CASE(late_answer_of_a_predecessor), .sites = 2 },
	{ CASE(restarted_container_is_recognized), .sites = 2, .only = "tcp" },
	{ CASE(successor_answers_for_a_second_address), .sites = 3 },
	{ 0 },
};
