/* Long transfers over several rails, and across a break. Times are those of the virtual clock. */
#include <sys/param.h>

#include "api/fid_ep.h"
#include "cases/rails.h"
#include "peer/negotiate.h"
#include "peer/paths.h"

/* In bytes a second. */
#define MBITS(count) ((uint64_t)(count)*125000)
#define FAST MBITS(400)
/* Transfers after which the provider has its side links, and knows their rates. */
#define WARM_UP 8
#define MEASURED 16

static void set_rates(size_t rail, uint64_t rate)
{
	oracle.sites[0].host->rails[rail].rate = oracle.sites[1].host->rails[rail].rate = rate;
	oracle.slowest_rate = MIN(oracle.slowest_rate, rate);
}

/* Starts to move size bytes in this direction. Returns the operation that ends last. */
static struct op *transfer(struct actor *from, struct actor *to, enum op_kind kind, size_t size)
{
	if (kind == OP_READ)
		return op_access(to, from->site, kind, size, 0, FI_WEFT_OK);
	if (kind == OP_WRITE)
		return op_access(from, to->site, kind, size, 0, FI_WEFT_OK);
	op_receive(to, from->site, size, 0, 0, 0);
	return op_send(from, to->site, size, 0, 0);
}

/* Returns the time for count messages of 1 MiB, of which window are under way at a time. */
static uint64_t stream(struct actor *from, struct actor *to, unsigned count, unsigned window)
{
	struct op *sends[MEASURED];
	uint64_t start = sim_now;

	for (unsigned i = 0; i < count + window; i++) {
		if (i >= window)
			time_until_done(sends[i - window], SILENCE_TIMEOUT);
		if (i < count)
			sends[i] = transfer(from, to, OP_SEND, MIB);
	}
	return sim_now - start;
}

/* How much faster sites 0 and 1 are than sites 2 and 3, which have one FAST rail. */
static double speed_up(unsigned window)
{
	uint64_t times[2];

	oracle.sites[2].host->rails->rate = oracle.sites[3].host->rails->rate = FAST;
	for (size_t pair = 0; pair < weft_count(times); pair++) {
		struct actor *from = script_start(2 * pair), *to = script_start(2 * pair + 1);

		stream(from, to, pair ? 1 : WARM_UP, window);
		times[pair] = stream(from, to, MEASURED, window);
	}
	sim_trace("the speed-up is %.3f", (double)times[1] / (double)times[0]);
	return (double)times[1] / (double)times[0];
}

static void expect_speed_up(unsigned window, double least)
{
	double found = speed_up(window);

	require(found >= least, "is %.3f times as fast as one rail, not %.3f", found, least);
}

/* One message at a time, or four. */
static bool equal_rails_add_up(unsigned round)
{
	rails_install(2, round / 2 ? ONE_NETWORK : TWO_NETWORKS);
	set_rates(0, FAST);
	set_rates(1, FAST);
	expect_speed_up(round % 2 ? 4 : 1, 1.8);
	check(oracle_total(striped_bytes) >= MEASURED * MIB / 3);
	expect_no_warning();
	return round < 3;
}

/* The slow rail is the further one, or the one that carries the stream. */
static bool slow_rail_never_slows(unsigned round)
{
	/* A rail of next to no use may cost the hundredth that it takes to keep measuring it. */
	static const struct {
		uint64_t rate;
		double least;
	} rails[] = { { MBITS(200), 1.3 }, { MBITS(40), 1 }, { MBITS(4), 0.99 } };
	unsigned window = take_digit(&round, 2) ? 4 : 1;
	size_t slow = take_digit(&round, 2);

	rails_install(2, TWO_NETWORKS);
	set_rates(slow, rails[round].rate);
	set_rates(!slow, FAST);
	expect_speed_up(window, rails[round].least);
	expect_no_warning();
	return window == 1 || !slow || round + 1 < weft_count(rails);
}

/* The further rail is a standby, or leads nowhere, or the peer has none. */
static bool useless_rail_costs_nothing(unsigned round)
{
	struct sim_rail *further = &oracle.sites->host->rails[1];

	rails_install(round == 3 ? 1 : 2, round ? TWO_NETWORKS : TCP_STANDBY);
	if (round == 1 || round == 2)
		further->segment++;
	further->reports_no_route = round == 2;
	set_rates(0, FAST);
	expect_speed_up(1, 0.99);
	check(!further->carried && !oracle_total(striped_bytes) && !oracle_total(failovers));
	return round < 3;
}

static void start_striping(struct actor **from, struct actor **to, uint64_t rate)
{
	rails_install(2, TWO_NETWORKS);
	set_rates(0, rate);
	set_rates(1, rate);
	*from = script_start(0);
	*to = script_start(1);
	for (unsigned i = 0; !oracle_total(striped_bytes); i++) {
		check(i < WARM_UP);
		stream(*from, *to, 1, 1);
	}
}

/* Every fault, on either rail and at either end. Sends, reads and writes take turns. */
static bool rail_fails_in_a_striped_transfer(unsigned round)
{
	const size_t size = 3 * MIB;
	const uint64_t alone = size * WEFT_SECOND / FAST;
	enum op_kind kind = round % (OP_WRITE + 1);
	enum sim_rail_fault fault = take_digit(&round, SIM_RAIL_FAULTS);
	size_t rail = take_digit(&round, 2);
	struct actor *from, *to;
	struct op *op;

	start_striping(&from, &to, FAST);
	op = transfer(from, to, kind, size);
	oracle_run(alone / 4);
	check(op->state == OP_PENDING);
	sim_rail_fail(rail_of(round ? to : from, rail), fault, SIM_NEVER);
	time_until_done(op, FAILOVER_TIME + alone);
	time_until_done(transfer(from, to, kind, size), FAILOVER_TIME + alone);
	oracle_run(FAILOVER_TIME);
	check(sim_log_count(NULL, rail ? "rail sim1 " RAIL_LOST : "rail sim0 " RAIL_LOST));
	return fault + 1 < SIM_RAIL_FAULTS || !rail || !round;
}

/* The sink's close is lost on the dark rail, where the source's core is in the middle of a reply.
 */
static bool source_lets_go_before_its_send_ends(unsigned round)
{
	struct actor *from, *to;
	struct op *send;

	start_striping(&from, &to, FAST);
	send = transfer(from, to, OP_SEND, 3 * MIB);
	oracle_run(MOMENT / 2);
	sim_rail_fail(rail_of(to, 1), SIM_RAIL_DARK, SIM_NEVER);
	time_until_done(send, 2 * FAILOVER_TIME);
	for (const struct sim_connection *each = sim_core.newest; each; each = each->previous)
		check(each->acceptor.rail != rail_of(from, 1) ||
		      each->acceptor.state != SIM_CONNECTED);
	return false;
}

static struct weft_peer *peer_of(const struct actor *actor, const struct actor *other)
{
	return weft_endpoint_slot(&weft_ep(actor->ep)->endpoint, other->site->index);
}

/* The two sides may pair their rails differently, so a side link may lie where the sink has no
 * pair. */
static bool side_link_without_a_partner_stalls(unsigned round)
{
	struct actor *from, *to;
	struct op *send;

	start_striping(&from, &to, FAST);
	peer_of(to, from)->hot->paths->paths[1].partner = WEFT_NO_RAIL;
	send = transfer(from, to, OP_SEND, 3 * MIB);
	oracle_run(MOMENT / 2);
	sim_rail_fail(rail_of(from, 1), SIM_RAIL_DARK, SIM_NEVER);
	time_until_done(send, 2 * FAILOVER_TIME);
	/* Nothing would ever probe such a path, so it must not be marked as failed. */
	check_equal(actor_rail_counters(to, 1).failures, 0);
	return false;
}

/* A hostile source takes its trailers back, on which reads in flight depend. */
static bool second_settings_change_nothing(unsigned round)
{
	struct actor *from = script_start(0), *to = script_start(1);
	struct weft_trailer_table trailers;
	struct weft_peer *peer;
	uint64_t frames;

	script_deliver(from, to, SMALL, MOMENT);
	frames = actor_counters(from, NULL).frames_sent;
	peer = peer_of(from, to);
	weft_worker_enter(peer->worker);
	trailers = peer->worker->runtime.trailers;
	peer->worker->runtime.trailers = (struct weft_trailer_table){ 0 };
	peer->hot->terms.settings_due = true;
	weft_negotiate(peer);
	peer->worker->runtime.trailers = trailers;
	weft_worker_leave(peer->worker);
	oracle_run(MOMENT);
	check(actor_counters(from, NULL).frames_sent > frames);
	script_deliver(from, to, VAST, MOMENT);
	check_equal(actor_counters(to, NULL).direct_bytes, VAST);
	return false;
}

static bool mended_rail_carries_stripes_again(unsigned round)
{
	struct actor *from, *to;
	uint64_t before;

	start_striping(&from, &to, FAST);
	sim_rail_fail(rail_of(from, round), SIM_RAIL_DARK, 2 * FAILOVER_TIME);
	for (uint64_t end = sim_now + 6 * FAILOVER_TIME; sim_now < end; oracle_run(200 * WEFT_MS))
		stream(from, to, 1, 1);
	before = oracle_total(striped_bytes);
	stream(from, to, 4, 1);
	check(oracle_total(striped_bytes) - before >= MIB);
	check_equal(sim_log_count(NULL, RAIL_BACK), sim_log_count(NULL, RAIL_LOST));
	return !round;
}

static bool unused_side_links_close(unsigned round)
{
	struct actor *from, *to;

	start_striping(&from, &to, FAST);
	check_equal(sim_core_connections_up(), 2);
	oracle_run(40 * WEFT_SECOND);
	check(from->process->connections == 1 && to->process->connections == 1);
	check(!oracle_total(breaks));
	expect_no_warning();
	return false;
}

/* The buffer goes back to the application at once, so no rail may still read or write it. */
static bool striped_transfer_is_canceled(unsigned round)
{
	struct actor *from, *to;
	struct op *send, *receive;

	/* It outlasts the time for which a canceled transfer may still try to finish. */
	start_striping(&from, &to, MBITS(16));
	receive = op_receive(to, from->site, 6 * MIB, 0, 0, 0);
	send = op_send(from, to->site, 6 * MIB, 0, 0);
	oracle_run((1 + round / 2 * 70) * WEFT_MS);
	op_cancel(round % 2 ? send : receive);
	check_equal(oracle_await(round % 2 ? send : receive, WEFT_SECOND), FI_WEFT_CANCELED);
	stream(from, to, 2, 1);
	return round < 7;
}

/* One rail, and a reset when more than a chunk has been read. */
static bool transfer_gets_new_keys(unsigned round)
{
	const size_t size = 10 * MIB;
	struct actor *from = script_start(0), *to = script_start(1);
	struct op *op;

	set_rates(0, FAST);
	op = transfer(from, to, round, size);
	oracle_run(size * WEFT_SECOND / FAST * 2 / 3);
	check(op->state == OP_PENDING);
	script_reset_all();
	time_until_done(op, WEFT_SECOND);
	check(oracle_total(breaks));
	check_equal(oracle_total(copied_bytes), 0);
	return round < OP_WRITE;
}

static bool hold_ready(const struct sim_channel *channel, const struct sim_message *message)
{
	return message->kind == SIM_READY;
}

/*
 * Our side dial runs out of time while the peer is stopped, so the path is in doubt. The peer's own
 * side dial, which we were still accepting, was once taken for a second one without an answer.
 */
static bool accept_in_a_doubt_blames_no_rail(unsigned round)
{
	const uint64_t step = 20 * WEFT_MS;
	struct actor *first, *second;

	rails_install(2, TWO_NETWORKS);
	set_rates(0, FAST);
	set_rates(1, FAST);
	sim_set("SILENCE_TIMEOUT", "6s");
	first = script_start(0);
	second = script_start(1);
	script_deliver(second, first, SMALL, MOMENT);
	op_send(second, first->site, MIB, 0, 0);
	oracle_run(MOMENT);
	second->process->suspended_until = sim_now + 1750 * WEFT_MS;
	op_receive(first, second->site, MIB, 0, 0, 0);
	oracle_run(1750 * WEFT_MS + (round + 1) * step);
	sim_core.hold = hold_ready;
	transfer(first, second, OP_SEND, MIB);
	oracle_run(3 * step);
	sim_core_release();
	oracle_run(WEFT_SECOND);
	expect_no_warning();
	return round < 20;
}

/* After a pause a link's rate is measured by one read. A stop during it makes that rate tiny. */
static bool side_rail_fails_after_a_stop(unsigned round)
{
	const struct weft_path *side;
	struct actor *from, *to;
	struct op *send;

	start_striping(&from, &to, FAST);
	side = &peer_of(to, from)->hot->paths->paths[1];
	oracle_run(3 * WEFT_SECOND);
	send = transfer(from, to, OP_SEND, 3 * MIB);
	for (int i = 0; i < 1000 && !side->reading; i++)
		oracle_run(10 * WEFT_US);
	check(side->reading);
	to->process->suspended_until = sim_now + SILENCE_TIMEOUT / 2;
	oracle_run(WEFT_SECOND);
	sim_rail_fail(rail_of(from, 1), SIM_RAIL_DARK, SIM_NEVER);
	time_until_done(send, SILENCE_TIMEOUT / 2 + FAILOVER_TIME);
	return false;
}

const struct sim_case striping_cases[] = {
	{ CASE(equal_rails_add_up), .sites = 4, .is_long = true },
	{ CASE(slow_rail_never_slows), .sites = 4, .is_long = true },
	{ CASE(useless_rail_costs_nothing), .sites = 4, .is_long = true },
	{ CASE(rail_fails_in_a_striped_transfer), .sites = 2, .is_long = true },
	{ CASE(side_rail_fails_after_a_stop), .sites = 2, .is_long = true },
	{ CASE(source_lets_go_before_its_send_ends), .sites = 2, .only = "tcp" },
	{ CASE(side_link_without_a_partner_stalls), .sites = 2, .is_long = true },
	{ CASE(second_settings_change_nothing), .sites = 2, .only = "tcp" },
	{ CASE(mended_rail_carries_stripes_again), .sites = 2, .is_long = true },
	{ CASE(accept_in_a_doubt_blames_no_rail), .sites = 2, .only = "verbs-2.6-shared" },
	{ CASE(unused_side_links_close), .sites = 2 },
	{ CASE(striped_transfer_is_canceled), .sites = 2, .is_long = true },
	{ CASE(transfer_gets_new_keys), .sites = 2, .is_long = true },
	{ 0 },
};
