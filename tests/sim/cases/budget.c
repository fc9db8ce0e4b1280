/*
 * More peers than a domain has room for. The simulated core fails any test in which a process goes
 * above its budget.
 */
#include "cases/rails.h"
#include "wire/hello.h"

/* The longest that a peer may wait for its turn, while few others do. */
#define TURN (3 * WEFT_SECOND)
#define BUSY_RATE 5000000

static struct actor *actor_at(size_t index)
{
	return oracle.sites[index].actor;
}

static void start_from(size_t first)
{
	for (size_t i = first; i < oracle.site_count; i++)
		script_start(i);
}

/* Only site 0 has a budget. */
static struct actor *start_server(size_t budget)
{
	oracle.budget = budget;
	script_start(0);
	oracle.budget = 0;
	start_from(1);
	return actor_at(0);
}

static void expect_only_parks(void)
{
	check(oracle_total(parks));
	check_equal(oracle_total(breaks), 0);
	expect_no_warning();
}

/* Everybody posts to everybody else at once. Each has a long message for a few. */
static void exchange_all(uint64_t within)
{
	size_t count = oracle.site_count, first = oracle.op_count;
	uint64_t end = sim_now + within;

	for (size_t from = 0; from < count; from++) {
		for (size_t to = 0; to < count; to++) {
			size_t size = (from + 3 * to) % 7 ? SMALL : VAST;

			if (from == to)
				continue;
			op_receive(actor_at(to), &oracle.sites[from], size, 0, 0, 0);
			op_send(actor_at(from), &oracle.sites[to], size, 0, 0);
		}
	}
	for (size_t i = first; i < oracle.op_count; i++)
		require(!oracle_await(oracle.ops[i], end - sim_now), "%s", oracle.ops[i]->text);
	sim_trace("the exchange has taken %.3f s", (double)(sim_now + within - end) / WEFT_SECOND);
}

/* Over the core, with a second rail, and with half of the peers on one host. */
static bool all_to_all_between_full_hosts(unsigned round)
{
	static const size_t budgets[] = { 2, 4, 16 };

	if (round / weft_count(budgets) == 1)
		rails_install(oracle.site_count, TWO_NETWORKS);
	else if (round / weft_count(budgets) == 2)
		script_share_host(oracle.site_count / 2);
	oracle.budget = budgets[round % weft_count(budgets)];
	start_from(0);
	exchange_all(SILENCE_TIMEOUT / 2);
	exchange_all(SILENCE_TIMEOUT / 2);
	check(oracle_total(budget_waits));
	expect_only_parks();
	return round + 1 < 3 * weft_count(budgets);
}

/* Runs until op has succeeded, while site 0 always has two long reads from each of these sites. */
static void stay_busy(size_t first, size_t end, const struct op *op, uint64_t duration)
{
	struct op **reads = sim_keep(2 * end * sizeof(struct op *));
	uint64_t limit = sim_now + duration;

	for (; sim_now < limit && (!op || op->state == OP_PENDING); oracle_run(WEFT_MS)) {
		for (size_t i = 2 * first; i < 2 * end; i++) {
			struct site *site = &oracle.sites[i / 2];

			site->host->rails->rate = BUSY_RATE;
			if (!reads[i] || reads[i]->state != OP_PENDING)
				reads[i] =
					op_access(actor_at(0), site, OP_READ, VAST, 0, FI_WEFT_OK);
		}
	}
	require(!op || op->state == OP_DONE, "operation %u starves", op->id);
}

/*
 * Busy links hold the whole budget. Another peer is dialed, or dials; by the same endpoint, or by
 * one on another worker.
 */
static bool busy_links_starve_nobody(unsigned round)
{
	bool is_dialed = take_digit(&round, 2), has_two_workers = take_digit(&round, 2);
	const size_t budget = round ? 4 : 2, first_busy = 3;
	struct actor *inside, *outside;

	sim_set("WORKERS", "2");
	site_share_domain(&oracle.sites[1], oracle.sites);
	start_server(budget);
	inside = actor_at(has_two_workers), outside = actor_at(2);
	stay_busy(first_busy, first_busy + budget, NULL, 10 * MOMENT);
	stay_busy(first_busy, first_busy + budget,
		  op_atomic(is_dialed ? inside : outside, (is_dialed ? outside : inside)->site,
			    FI_READ),
		  TURN);
	expect_only_parks();
	return !is_dialed || !has_two_workers || !round;
}

/* The idle links belong to a worker whose application is asleep, and that has no timer due. */
static bool idle_worker_gives_way(unsigned round)
{
	struct op *atomic;

	sim_set("WORKERS", "2");
	site_share_domain(&oracle.sites[1], oracle.sites);
	start_server(2);
	script_deliver(actor_at(0), actor_at(3), SMALL, TURN);
	script_deliver(actor_at(0), actor_at(4), SMALL, TURN);
	oracle_run(5 * WEFT_SECOND);
	atomic = op_atomic(actor_at(1 + round), &oracle.sites[2 - round], FI_READ);
	sim_run(WEFT_SECOND);
	actor_poll(atomic->actor);
	check(atomic->state == OP_DONE);
	expect_only_parks();
	return !round;
}

/*
 * The worker with the idle links parks one for another worker's dial, and waits for that peer,
 * which is stopped. It must be woken again when more dials join the queue.
 */
static bool later_dials_wake_the_idle_worker(unsigned round)
{
	const size_t budget = 8, first_new = 2 + budget - 1;

	sim_set("WORKERS", "2");
	site_share_domain(&oracle.sites[1], oracle.sites);
	start_server(budget);
	for (size_t i = 2; i < first_new; i++)
		script_deliver(actor_at(0), actor_at(i), SMALL, MOMENT);
	oracle_run(5 * WEFT_SECOND);
	actor_at(2)->process->suspended_until = sim_now + TURN;
	for (size_t i = first_new; i < oracle.site_count; i++) {
		op_atomic(actor_at(1), &oracle.sites[i], FI_READ);
		sim_run(i == first_new ? 12 * MOMENT : 0);
	}
	sim_run(MOMENT);
	actor_poll(actor_at(1));
	/* One may be waiting for the slot of the stopped peer. */
	check(oracle.pending[OP_ATOMIC] <= 1);
	return false;
}

/* Twice as many peers as the budget are stopped or cut off, before their links are made or after.
 */
static bool absent_peers_do_not_block_the_rest(unsigned round)
{
	const uint64_t absence = SILENCE_TIMEOUT * 2 / 3;
	struct actor *server = start_server(4);

	for (size_t i = 2; round & 2 && i < oracle.site_count; i++)
		script_deliver(server, actor_at(i), SMALL, TURN);
	for (size_t i = 2; i < oracle.site_count; i++) {
		if (round & 1)
			actor_at(i)->site->host->silent_until = sim_now + absence;
		else
			actor_at(i)->process->suspended_until = sim_now + absence;
		op_send(server, &oracle.sites[i], SMALL, 0, FI_DELIVERY_COMPLETE);
	}
	oracle_run(MOMENT);
	if (round & 4)
		script_deliver(actor_at(1), server, SMALL, absence / 4);
	else
		script_deliver(server, actor_at(1), SMALL, absence / 4);
	return round < 7;
}

/* Gives the server work for each site from first on, whose hosts are cut off for the duration. */
static void address_the_silent(struct actor *server, size_t first, uint64_t duration)
{
	for (size_t i = first; i < oracle.site_count; i++) {
		actor_impair(actor_at(i));
		oracle.sites[i].host->silent_until = sim_now + duration;
		op_send(server, &oracle.sites[i], SMALL, 0, AS_INJECT);
	}
}

/* One round of dials to all the silent peers takes far longer than the healthy one may wait. */
static bool healthy_peer_passes_silent_ones(unsigned round)
{
	struct actor *server;

	sim_set("SILENCE_TIMEOUT", "900s");
	sim_core.retry_time = 0;
	server = start_server(4);
	address_the_silent(server, 2, 3 * SILENCE_TIMEOUT);
	oracle_run(SILENCE_TIMEOUT);
	script_deliver(server, actor_at(1), SMALL, 2 * TURN);
	return false;
}

/* At every moment one of their dials is waiting for room. Each gets about one linger. */
static bool close_gives_up_on_many_silent_peers(unsigned round)
{
	struct actor *server = start_server(2);
	uint64_t start = sim_now;

	address_the_silent(server, 1, 20 * SILENCE_TIMEOUT);
	actor_close(server);
	require(sim_now - start >= LINGER && sim_now - start < oracle.site_count * LINGER * 5 / 4,
		"the close takes %.1f s", (double)(sim_now - start) / WEFT_SECOND);
	return false;
}

/* A dial under a wrong name is rejected, and the rejection is made to say that there is no room. */
static struct sim_message *pretend_to_be_full(struct sim_end *from, struct sim_message *message)
{
	uint8_t bytes[WEFT_HELLO_SIZE];
	struct weft_hello hello;

	check(weft_hello_decode(&hello, message->data, message->length) == WEFT_HELLO_VALID);
	if (message->kind == SIM_REQUEST)
		hello.dialed ^= 1;
	else
		hello.rejection = WEFT_REJECT_FULL;
	weft_hello_encode(&hello, bytes);
	return sim_message_edit(message, bytes, sizeof(bytes));
}

/* That is a sign of life, so it is borne for longer than silence. It is told, and it ends. */
static bool peer_is_full_for_ever(unsigned round)
{
	struct actor *dialer = start_server(0);
	struct op *send;

	actor_impair(actor_at(1));
	sim_core.tamper = pretend_to_be_full;
	send = op_send(dialer, &oracle.sites[1], SMALL, 0, FI_DELIVERY_COMPLETE);
	oracle_run(30 * WEFT_SECOND);
	check_equal(sim_log_count_unconditional(dialer->process, "room in that peer's budget"), 1);
	oracle_run(SILENCE_TIMEOUT);
	check(send->state == OP_PENDING);
	check_equal(oracle_await(send, 4 * SILENCE_TIMEOUT), FI_WEFT_SILENT);
	return false;
}

/* Has the server meet each client, which dials it. The first client's link ends up parked. */
static void visit(struct actor *server)
{
	struct fi_weft_counters counters;

	for (size_t i = 1; i < oracle.site_count; i++) {
		script_deliver(actor_at(i), server, SMALL, TURN);
		oracle_run(WEFT_SECOND);
	}
	counters = actor_counters(server, &oracle.sites[1]);
	/* One that knows that it cannot be dialed calls again each second. */
	check(counters.parked ||
	      (counters.parks && (oracle.sites[1].host->gateway || oracle.sites[1].is_firewalled)));
}

/* The server cannot dial its clients, so it depends on their dialing again unasked. */
static bool parked_peer_cannot_be_dialed(unsigned round)
{
	struct actor *server;

	for (size_t i = 1; i < oracle.site_count; i++) {
		struct site *site = &oracle.sites[i];

		if (round / 2 == 2)
			site_contain(site, site->host->rails->address,
				     address_make(SIM_INNER_NETWORK + 2, SITE_PORT), 0);
		else
			site->host->firewall = round / 2 ? SIM_REFUSES : SIM_DROPS;
		site->is_firewalled = round % 2;
	}
	server = start_server(2);
	visit(server);
	for (size_t i = 1; i < oracle.site_count; i++) {
		/* A receive that named the server would be a reason to dial. */
		struct op *receive = op_receive(actor_at(i), NULL, LARGE, 0, 0, 0);

		op_send(server, &oracle.sites[i], LARGE, 0, 0);
		check(!oracle_await(receive, SILENCE_TIMEOUT / 2));
	}
	expect_only_parks();
	return round + 1 < (sim_core.transport == SIM_TCP ? 6 : 4);
}

/* Offers wait for their receives far beyond the silence timeout, on links that take turns. */
static bool parked_time_is_no_silence(unsigned round)
{
	struct actor *server = start_server(2);

	for (size_t i = 1; i < oracle.site_count; i++)
		op_send(round ? server : actor_at(i), round ? &oracle.sites[i] : server->site, VAST,
			0, 0);
	oracle_run(3 * SILENCE_TIMEOUT);
	check_equal(oracle.pending[OP_SEND], oracle.site_count - 1);
	oracle_settle();
	expect_only_parks();
	return !round;
}

/* It is killed, closes, or is restarted. Work for it must end, and must not reach its successor. */
static bool parked_peer_goes_away(unsigned round)
{
	struct actor *server = start_server(2);
	struct site *site = &oracle.sites[1];
	struct op *send = op_send(server, site, VAST, 0, 0);

	visit(server);
	if (round == 1)
		actor_close(site->actor);
	else
		actor_kill(site->actor, false);
	if (round == 2)
		actor_start(site);
	check(oracle_await(send, SILENCE_TIMEOUT / 2));
	return round < 2;
}

/* Injects survive the close, to peers that are parked and to those that were never dialed. */
static bool close_delivers_beyond_the_budget(unsigned round)
{
	struct actor *server;

	if (round & 2)
		script_share_host(oracle.site_count);
	server = start_server(2);
	if (round & 1)
		visit(server);
	for (size_t i = 1; i < oracle.site_count; i++) {
		op_receive(actor_at(i), NULL, SMALL, 0, 0, 0);
		op_send(server, &oracle.sites[i], SMALL, 0, AS_INJECT);
	}
	actor_close(server);
	oracle_run(MOMENT);
	check_equal(oracle.pending[OP_RECEIVE], 0);
	expect_no_warning();
	return round < 3;
}

/* Parked peers that have nothing outstanding are not worth a wait. */
static bool close_is_quick_with_parked_peers(unsigned round)
{
	struct actor *server = start_server(2);
	uint64_t start;

	visit(server);
	actor_at(1)->process->suspended_until = sim_now + 2 * LINGER;
	start = sim_now;
	actor_close(server);
	check(sim_now - start < WEFT_SECOND);
	return false;
}

/* No budget is set. The limit is one that the provider can read, or one that it only runs into. */
static bool shortage_only_slows(unsigned round)
{
	const size_t room = 8;
	bool is_hidden = round & 1;

	if (round & 2)
		script_share_host(oracle.site_count / 2);
	if (!is_hidden)
		sim_core.queue_pair_limit = (int)room;
	for (size_t i = 0; i < oracle.site_count; i++) {
		struct sim_process *process = site_process(&oracle.sites[i]);

		if (is_hidden)
			process->descriptors_taken = process->descriptor_limit - room;
		else
			process->descriptor_limit = room;
		process->queue_pair_limit = room;
		actor_open(&oracle.sites[i], process);
	}
	exchange_all(SILENCE_TIMEOUT / 2);
	exchange_all(SILENCE_TIMEOUT / 2);
	check(oracle_total(parks));
	check(!is_hidden || actor_at(0)->process->shortages);
	return round < 3;
}

static bool budget_grows_back(unsigned round)
{
	struct actor *server = start_server(0);
	struct sim_process *process = server->process;

	process->queue_pair_limit = 3;
	process->descriptors_taken = process->descriptor_limit - 3;
	visit(server);
	process->queue_pair_limit = SIZE_MAX;
	process->descriptors_taken = 0;
	for (uint64_t end = sim_now + 2 * SILENCE_TIMEOUT; oracle_total(parked);
	     oracle_run(WEFT_SECOND)) {
		check(sim_now < end);
		for (size_t i = 1; i < oracle.site_count; i++)
			script_deliver(server, actor_at(i), SMALL, TURN);
	}
	return false;
}

/* Now and then a dial to the dead peer fails for lack of room, between those that are refused. */
static bool dead_peer_is_found_in_a_shortage(unsigned round)
{
	struct actor *server = start_server(0);
	struct sim_process *process = server->process;
	struct op *send;

	script_deliver(server, actor_at(1), SMALL, MOMENT);
	actor_kill(actor_at(1), false);
	send = op_send(server, &oracle.sites[1], SMALL, 0, FI_DELIVERY_COMPLETE);
	for (uint64_t end = sim_now + 3 * DIAL_TIMEOUT; send->state == OP_PENDING;
	     oracle_run(WEFT_SECOND)) {
		check(sim_now < end);
		script_deliver(server, actor_at(2), SMALL, TURN);
		process->queue_pair_limit = 0;
		process->descriptors_taken = process->descriptor_limit;
		oracle_run(WEFT_SECOND / 3);
		process->queue_pair_limit = SIZE_MAX;
		process->descriptors_taken = 0;
	}
	check(process->shortages);
	check_equal(FI_WEFT_CAUSE(send->cause), FI_WEFT_REFUSED);
	return false;
}

/* Probes and the new links need room too, and the links on the dead rail cannot be asked to go. */
static bool full_domain_fails_over(unsigned round)
{
	struct actor *server;

	rails_install(oracle.site_count, TWO_NETWORKS);
	server = start_server(round / 2 ? 4 : 2);
	visit(server);
	sim_rail_fail(rail_of(server, 0), SIM_RAIL_DARK, SIM_NEVER);
	for (size_t i = 1; i < oracle.site_count; i++)
		script_deliver(round % 2 ? server : actor_at(i), round % 2 ? actor_at(i) : server,
			       LARGE, TURN);
	return round < 3;
}

/*
 * The first rail connects, and breaks at each long packet, which cuts every search for another path
 * short. There is room for one probe, and only the last rail leads to the peer.
 */
static bool short_searches_reach_every_rail(unsigned round)
{
	const size_t size = 2 * (size_t)SIM_SMALL_MTU;
	struct actor *server;

	for (unsigned dead = 0; dead <= round; dead++)
		site_add_rail(&oracle.sites[0], 2 + dead, sim_core.transport);
	site_add_rail(&oracle.sites[0], 1, sim_core.transport);
	site_add_rail(&oracle.sites[1], 1, sim_core.transport);
	server = start_server(2);
	script_deliver(server, actor_at(1), SMALL, MOMENT);
	oracle_run(WEFT_SECOND);
	sim_rail_fail(rail_of(server, 0), SIM_RAIL_SMALL_MTU, SIM_NEVER);
	/* With a directed receive, the peer would search for a path too. */
	op_send(server, &oracle.sites[1], size, 0, 0);
	time_until_done(op_receive(actor_at(1), NULL, size, 0, 0, 0), 2 * TURN);
	return round < 2;
}

/*
 * The first rail is down, so dials on it fail at once, and two of the other three are dark. There
 * is no room to probe them all. A failed dial must not discard the sound one's probe or its answer.
 */
static bool failed_dial_spares_the_probe(unsigned round)
{
	struct actor *server;

	for (unsigned subnet = 1; subnet <= 3; subnet++) {
		site_add_rail(&oracle.sites[0], subnet, sim_core.transport);
		site_add_rail(&oracle.sites[1], subnet, sim_core.transport);
	}
	server = start_server(2);
	script_deliver(server, actor_at(1), SMALL, MOMENT);
	/* The peer is parked for two others, so the next send needs a dial. */
	for (size_t i = 2; i < oracle.site_count; i++)
		script_deliver(server, actor_at(i), SMALL, TURN);
	oracle.sites[1].host->accept_time = round * MOMENT;
	sim_rail_fail(rail_of(server, 0), SIM_RAIL_DOWN, SIM_NEVER);
	sim_rail_fail(rail_of(server, 1), SIM_RAIL_DARK, SIM_NEVER);
	sim_rail_fail(rail_of(server, 3), SIM_RAIL_DARK, SIM_NEVER);
	op_send(server, &oracle.sites[1], SMALL, 0, 0);
	time_until_done(op_receive(actor_at(1), NULL, SMALL, 0, 0, 0), FAILOVER_TIME);
	return !round;
}

/* Each client's second send waits for its first to be matched, which no dial can hasten. */
static bool fenced_send_stays_parked(unsigned round)
{
	struct actor *server = start_server(2);

	for (size_t i = 1; i < oracle.site_count; i++) {
		op_send(actor_at(i), server->site, VAST, 0, 0);
		op_send(actor_at(i), server->site, SMALL, 0, FI_FENCE);
	}
	oracle_run(TURN);
	check(oracle_total(parks) && oracle_total(dials) < 10 * oracle.site_count);
	return false;
}

const struct sim_case budget_cases[] = {
	{ CASE(all_to_all_between_full_hosts), .sites = 20, .is_long = true },
	{ CASE(busy_links_starve_nobody), .sites = 7, .is_long = true },
	{ CASE(idle_worker_gives_way), .sites = 5 },
	{ CASE(absent_peers_do_not_block_the_rest), .sites = 10 },
	{ CASE(later_dials_wake_the_idle_worker), .sites = 14 },
	{ CASE(healthy_peer_passes_silent_ones), .sites = 32, .is_long = true },
	{ CASE(close_gives_up_on_many_silent_peers), .sites = 12, .is_long = true },
	{ CASE(peer_is_full_for_ever), .sites = 2, .is_long = true },
	{ CASE(parked_peer_cannot_be_dialed), .sites = 5 },
	{ CASE(parked_time_is_no_silence), .sites = 6 },
	{ CASE(parked_peer_goes_away), .sites = 6 },
	{ CASE(close_delivers_beyond_the_budget), .sites = 12 },
	{ CASE(close_is_quick_with_parked_peers), .sites = 6 },
	{ CASE(shortage_only_slows), .sites = 14, .is_long = true },
	{ CASE(budget_grows_back), .sites = 8 },
	{ CASE(dead_peer_is_found_in_a_shortage), .sites = 3 },
	{ CASE(full_domain_fails_over), .sites = 8 },
	{ CASE(short_searches_reach_every_rail), .sites = 2 },
	{ CASE(failed_dial_spares_the_probe), .sites = 4 },
	{ CASE(fenced_send_stays_parked), .sites = 4 },
	{ 0 },
};
