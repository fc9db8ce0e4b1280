/* FI_OFI_WEFT_CHECKSUM, on rails that flip bits. The oracle finds any wrong byte that succeeds. */
#include "cases/rails.h"
#include "support/gpu.h"
#include "support/relocation.h"
#include "wire/checksum.h"
#include "wire/hello.h"

#define MISMATCH "checksum mismatch on rail "
#define BANNED " keeps damaging data"
#define BAN (60 * WEFT_SECOND)
#define PING_GAP (40 * WEFT_MS)

#define HELLOS (1 << SIM_REQUEST | 1 << SIM_ACCEPT | 1 << SIM_REJECT)
#define PACKETS (1 << SIM_DATA)
#define READS (1 << SIM_REPLY)
#define FOR_EVER UINT64_MAX

enum askers {
	FIRST = 1,
	SECOND,
	BOTH,
};

static struct actor *first, *second;

static struct actor *start_one(size_t index, bool asks)
{
	sim_set("CHECKSUM", asks ? "1" : "");
	return script_start(index);
}

static void start(enum askers askers)
{
	first = start_one(0, askers & FIRST);
	second = start_one(1, askers & SECOND);
}

static void flip_once(const struct actor *sender, unsigned kinds, size_t bit)
{
	rail_of(sender, 0)->flips =
		(struct sim_flips){ .kinds = kinds, .left = 1, .has_bit = true, .bit = bit };
}

static void flip_often(const struct actor *sender, size_t rail, unsigned kinds, unsigned permille)
{
	rail_of(sender, rail)->flips =
		(struct sim_flips){ .kinds = kinds, .left = FOR_EVER, .spared = 1000 - permille };
}

static unsigned lines(const struct actor *actor, const char *text)
{
	return sim_log_count_unconditional(actor->process, text);
}

static void expect_one_mismatch_at(struct actor *receiver, const struct actor *sender)
{
	check_equal(sim_core.flips, 1);
	check_equal(oracle_total(checksum_mismatches), 1);
	check_equal(actor_counters(receiver, sender->site).checksum_mismatches, 1);
	check_equal(actor_rail_counters(receiver, 0).checksum_mismatches, 1);
	check_equal(lines(receiver, MISMATCH "sim0"), 1);
}

/* Sizes around the ends of the buffers, where a checksum needs another one. */
static bool checksums_cost_no_break(unsigned round)
{
	static const size_t ends[] = { 304, 4096 + 256, 16384 + 256, 65536 + 256 };

	start(1 + round);
	for (size_t i = 0; i < weft_count(ends); i++) {
		for (size_t size = ends[i] - 48; size <= ends[i] - 16; size += 4)
			script_deliver(first, second, size, MOMENT);
	}
	script_everything(first, second);
	script_everything(second, first);
	oracle_settle();
	check_equal(oracle_total(checked_connections), 2);
	check(oracle_total(direct_bytes) && !oracle_total(breaks));
	expect_no_warning();
	return round < 2;
}

/*
 * The second has a link without checksums too, whose id is one bit away. Nothing follows the
 * damaged packet, so its loss must be noticed without a timeout.
 */
static bool any_bit_of_a_packet_flips(unsigned round)
{
	const size_t size = WEFT_PACKET_HEADER + 16 + SMALL + WEFT_CHECKSUM_SIZE;
	struct actor *bystander = start_one(2, false);

	start(FIRST);
	script_deliver(bystander, second, SMALL, MOMENT);
	script_deliver(first, second, SMALL, MOMENT);
	oracle_run(5 * MOMENT);
	flip_once(first, PACKETS, round);
	rail_of(first, 0)->flips.shortest = size;
	script_deliver(first, second, SMALL, MOMENT);
	expect_one_mismatch_at(second, first);
	check(!actor_counters(second, bystander->site).breaks);
	return round + 1 < 8 * size;
}

static bool any_bit_of_a_token_packet_flips(unsigned round)
{
	const size_t size = WEFT_TOKEN_PACKET + WEFT_CHECKSUM_SIZE;

	start(SECOND);
	flip_once(second, PACKETS, round);
	rail_of(second, 0)->flips.longest = size;
	for (int i = 0; i < 200 && !sim_core.flips; i++) {
		op_receive(second, first->site, SMALL, 0, 0, 0);
		op_send(first, second->site, SMALL, 0, 0);
		oracle_run(WEFT_MS / 4);
	}
	script_deliver(first, second, SMALL, MOMENT);
	expect_one_mismatch_at(first, second);
	return round + 1 < 8 * size;
}

/*
 * The first dial, plain or checked; its rejection or acceptance; and both hellos after a break.
 * They take the bits in turn. The unit tests try every bit of each checked hello.
 */
static bool any_bit_of_a_hello_flips(unsigned round)
{
	bool is_answer = take_digit(&round, 2), resumes = round % 3 == 2;
	size_t bit = round;

	start(round % 3 == 1 ? SECOND : FIRST);
	if (resumes)
		script_deliver(first, second, SMALL, MOMENT);
	flip_once(is_answer ? second : first, HELLOS, bit);
	if (resumes)
		script_reset_all();
	script_deliver(first, second, SMALL, 2 * MOMENT);
	script_deliver(second, first, SMALL, MOMENT);
	check_equal(sim_core.flips, 1);
	check_equal(oracle_total(checked_connections), 2);
	check_equal(oracle_total(peers), 2);
	/* A plain dial is rejected whatever it says, so its damage may go unnoticed. */
	if (is_answer || round % 3 != 1)
		check_equal(oracle_total(checksum_mismatches), 1);
	return bit + 1 < 8 * WEFT_HELLO_SIZE || !is_answer;
}

static bool everything_outlasts_a_noisy_rail(unsigned round)
{
	start(1 + round);
	flip_often(first, 0, HELLOS | PACKETS | READS, 40 + 50 * round);
	flip_often(second, 0, HELLOS | PACKETS | READS, 40 + 50 * round);
	for (int i = 0; i < 3; i++) {
		script_everything(first, second);
		script_everything(second, first);
		script_deliver(first, second, 4 * VAST, 10 * WEFT_SECOND);
	}
	oracle_settle();
	check(oracle_total(checksum_mismatches) && !oracle_total(failures));
	return round < 2;
}

/* The receive is as long as the message, or shorter; or the offer is fetched before it comes. */
static bool damaged_chunk_is_read_again(unsigned round)
{
	const size_t size = round % 3 == 2 ? LARGE : 3 * MIB;
	struct op *send, *receive;

	start(1 + round / 3);
	script_deliver(first, second, SMALL, MOMENT);
	rail_of(first, 0)->flips = (struct sim_flips){
		.kinds = READS, .left = 1, .shortest = 1000, .has_bit = true, .bit = 4000
	};
	/* A message that is alone would be sent in packets. */
	op_send(first, second->site, VAST, 1, FI_TAGGED);
	send = op_send(first, second->site, size, 0, 0);
	if (size == LARGE)
		check(!oracle_await(send, WEFT_SECOND));
	receive = op_receive(second, first->site, round % 3 == 1 ? size - VAST : size, 0, 0, 0);
	check_equal(oracle_await(receive, WEFT_SECOND), round % 3 == 1 ? FI_WEFT_TRUNCATED : 0);
	check(!oracle_await(send, WEFT_SECOND));
	expect_one_mismatch_at(second, first);
	return round < 8;
}

/* A chunk in three is hit, or every one, so that only packets get through. */
static bool long_transfer_outlasts_flips(unsigned round)
{
	const size_t size = 16 * MIB;

	start(BOTH);
	flip_often(first, 0, READS, round ? 1000 : 300);
	script_deliver(first, second, size, 10 * WEFT_SECOND);
	check(oracle_total(checksum_mismatches) >= 3);
	check(oracle_total(direct_bytes) + oracle_total(copied_bytes) < 5 * size);
	return !round;
}

/* Only one direction is damaged, so the sender learns the cause from its peer. */
static bool nothing_arrives_intact(unsigned round)
{
	struct op *send;

	start(1 + round % 3);
	script_deliver(first, second, SMALL, MOMENT);
	actor_impair(first);
	flip_often(round / 3 == 1 ? second : first, 0, round / 3 == 2 ? HELLOS | PACKETS : PACKETS,
		   1000);
	send = op_send(first, second->site, 1000, 0, FI_DELIVERY_COMPLETE);
	oracle_run(SILENCE_TIMEOUT / 2);
	check(send->state == OP_PENDING && lines(first, "still waited for: data arrives damaged"));
	check_equal(oracle_await(send, SILENCE_TIMEOUT), FI_WEFT_CORRUPT);
	check_equal(lines(first, "gave up on peer"), 1);
	rail_of(first, 0)->flips.left = rail_of(second, 0)->flips.left = 0;
	return round < 8;
}

static void ping_pong(uint64_t duration, uint64_t gap)
{
	for (uint64_t end = sim_now + duration; sim_now < end; oracle_run(gap)) {
		script_deliver(first, second, SMALL, FAILOVER_TIME);
		script_deliver(second, first, SMALL, FAILOVER_TIME);
	}
}

static void expect_traffic_on(size_t rail, uint64_t duration)
{
	uint64_t other = rail_of(first, !rail)->carried;

	ping_pong(duration, duration / 100);
	check_equal(rail_of(first, !rail)->carried, other);
}

/* Its probes are intact, and still it is left: for a minute, and after a relapse for two. */
static bool corrupting_rail_is_left(unsigned round)
{
	bool always = take_digit(&round, 2), by_second = (round + always) % 2;
	struct actor *culprit;

	rails_install(2, round);
	start(by_second ? FIRST : SECOND);
	culprit = by_second ? second : first;
	expect_traffic_on(0, WEFT_SECOND);
	flip_often(culprit, 0, PACKETS, always ? 1000 : 200);
	ping_pong(4 * WEFT_SECOND, PING_GAP);
	check_equal(oracle_total(checksum_mismatches), 3);
	check(lines(first, "rail sim0" BANNED) == 1 && lines(second, "rail sim0" BANNED) == 1);
	check(oracle_total(failovers) && !sim_log_count(NULL, RAIL_LOST));
	expect_traffic_on(1, BAN - 5 * WEFT_SECOND);
	ping_pong(15 * WEFT_SECOND, 2 * PING_GAP);
	check_equal(oracle_total(checksum_mismatches), 4);
	rail_of(culprit, 0)->flips.left = 0;
	expect_traffic_on(1, 2 * BAN - 20 * WEFT_SECOND);
	ping_pong(30 * WEFT_SECOND, 5 * PING_GAP);
	expect_traffic_on(0, WEFT_SECOND);
	return !always || round + 1 < CABLINGS;
}

static bool rare_flips_leave_no_rail(unsigned round)
{
	rails_install(2, TWO_NETWORKS);
	start(BOTH);
	for (int i = 0; i < 5; i++) {
		script_deliver(first, second, SMALL, MOMENT);
		flip_once(first, PACKETS, 100);
		script_deliver(first, second, SMALL, MOMENT);
		oracle_run(BAN + WEFT_SECOND);
	}
	check_equal(oracle_total(checksum_mismatches), 5);
	check(!rail_of(first, 1)->carried && !sim_log_count(NULL, BANNED));
	return false;
}

static bool corrupting_rail_beats_a_dead_one(unsigned round)
{
	rails_install(2, round);
	start(BOTH);
	ping_pong(PING_GAP, PING_GAP);
	sim_rail_fail(rail_of(second, 1), SIM_RAIL_DARK, SIM_NEVER);
	flip_often(first, 0, PACKETS, 100);
	for (int i = 0; i < 300; i++)
		script_deliver(first, second, SMALL, 3 * WEFT_SECOND);
	check(sim_log_count(NULL, BANNED) && !oracle_total(failures));
	return round + 1 < CABLINGS;
}

/* The move back breaks a link, which must not be taken for one more reason to leave. */
static bool banned_rail_is_the_last_resort(unsigned round)
{
	bool is_narrow = take_digit(&round, 2);

	rails_install(2, round);
	start(BOTH);
	ping_pong(PING_GAP, PING_GAP);
	flip_often(first, 0, PACKETS, 200);
	ping_pong(4 * WEFT_SECOND, PING_GAP);
	check(sim_log_count(NULL, BANNED));
	rail_of(first, 0)->flips.left = 0;
	expect_traffic_on(1, 10 * WEFT_SECOND);
	sim_rail_fail(rail_of(second, 1), is_narrow ? SIM_RAIL_SMALL_MTU : SIM_RAIL_DARK,
		      SIM_NEVER);
	script_deliver(first, second, 10000, FAILOVER_TIME);
	return !is_narrow || round + 1 < CABLINGS;
}

/* A search that waited for an intact answer would first spend a second on another path. */
static bool damaged_answer_shows_a_path(unsigned round)
{
	rails_install(2, round);
	start(BOTH);
	ping_pong(PING_GAP, PING_GAP);
	sim_rail_fail(rail_of(first, 0), SIM_RAIL_DARK, SIM_NEVER);
	rail_of(second, 1)->flips = (struct sim_flips){ .kinds = HELLOS, .left = 5 };
	script_deliver(first, second, SMALL, FAILOVER_TIME);
	check_equal(sim_core.flips, 5);
	return round + 1 < CABLINGS;
}

static void stream_for(uint64_t duration)
{
	for (uint64_t end = sim_now + duration; sim_now < end;)
		script_deliver(first, second, MIB, WEFT_SECOND);
}

static bool corrupting_side_link_is_left(unsigned round)
{
	uint64_t carried;

	rails_install(2, round);
	for (size_t i = 0; i < 4; i++)
		oracle.sites[i / 2].host->rails[i % 2].rate = oracle.slowest_rate = 10000000;
	start(FIRST);
	stream_for(WEFT_SECOND);
	check(oracle_total(striped_bytes) > 4 * MIB);
	flip_often(first, 1, READS, 500);
	stream_for(2 * WEFT_SECOND);
	check_equal(actor_rail_counters(second, 1).checksum_mismatches, 3);
	check(lines(second, MISMATCH "sim1") == 1 && lines(second, "rail sim1" BANNED) == 1);
	carried = rail_of(first, 1)->carried;
	stream_for(4 * WEFT_SECOND);
	check_equal(rail_of(first, 1)->carried, carried);
	check(!oracle_total(breaks) && !actor_rail_counters(second, 0).checksum_mismatches);
	return !round;
}

/* No byte of a region crosses in an RMA operation of the card's, which would all be damaged. */
static bool checked_session_has_no_lease(unsigned round)
{
	struct op *access;

	sim_set("NATIVE_WRITES", "1");
	start(1 + round / 2);
	flip_often(first, 0, READS | 1 << SIM_WRITE, 1000);
	flip_often(second, 0, READS | 1 << SIM_WRITE, 1000);
	access = op_access(first, second->site, OP_WRITE, round % 2 ? VAST : SMALL, 0, FI_WEFT_OK);
	check(!oracle_await(access, MOMENT));
	for (int i = 0; i < 4; i++)
		check(!oracle_await(op_revisit(first, access, i % 2 ? OP_WRITE : OP_READ, 0, 0),
				    MOMENT));
	check(!oracle_total(leases) && !oracle_total(rma_native) && !sim_core.flips);
	return round < 5;
}

/* A full packet is copied to a larger buffer for its checksum, and that buffer cannot be pinned. */
static bool copy_finds_the_device_removed(unsigned round)
{
	const size_t end = 4096 + 256, size = end - 48 + 4 * (size_t)round;
	struct op *send;

	start(BOTH);
	script_deliver(first, second, 1000, MOMENT);
	oracle_run(5 * MOMENT);
	actor_impair(first);
	sim_rail_fail(rail_of(first, 0), SIM_RAIL_REMOVED, SIM_NEVER);
	send = op_send(first, second->site, size, 0, FI_DELIVERY_COMPLETE);
	check_equal(oracle_await(send, 2 * DIAL_TIMEOUT), FI_WEFT_NO_DEVICE);
	actor_close(first);
	return size < end - 16;
}

static const struct sim_process *on_host;

static void *move_to_gpu(const void *buffer)
{
	return sim_current == on_host ? (void *)buffer : standin_twin(buffer, 0);
}

/* Both ends are on a GPU, or one. A card that could read it is not left to. */
static bool damaged_segments_are_read_again(unsigned round)
{
	const size_t size = 2 * MIB;
	const struct standin *standin = gpu_load();

	relocation = move_to_gpu;
	sim_core.takes_gpus = round / 3;
	start(SECOND);
	on_host = round % 3 == 1 ? first->process : round % 3 ? second->process : NULL;
	flip_often(first, 0, READS | PACKETS, 60);
	flip_often(second, 0, READS | PACKETS, 60);
	for (int i = 0; i < 2; i++) {
		script_deliver(first, second, size, 10 * WEFT_SECOND);
		check(!oracle_await(
			op_access(first, second->site, i ? OP_READ : OP_WRITE, size, 0, 0),
			10 * WEFT_SECOND));
	}
	check(oracle_total(checksum_mismatches) && oracle_total(direct_bytes));
	check(standin->locked_copied >= 4 * size);
	return round < 5;
}

/* The local link has no checksums, and the core's that takes its place has. */
static bool shared_memory_is_not_checked(unsigned round)
{
	script_share_host(2);
	start(1 + round);
	script_everything(first, second);
	oracle_settle();
	check(oracle_total(shm_connections) == 2 && !oracle_total(checked_connections));
	script_deliver(first, first, VAST, MOMENT);
	script_everything(first, second);
	script_advance(5);
	first->process->forbidden = second->process->forbidden = SIM_CALL_CONNECT;
	script_reset_all();
	oracle_settle();
	check_equal(oracle_total(checked_connections), 2);
	return round < 2;
}

const struct sim_case checksum_cases[] = {
	{ CASE(checksums_cost_no_break), .sites = 2 },
	{ CASE(any_bit_of_a_packet_flips), .sites = 3, .is_long = true },
	{ CASE(any_bit_of_a_token_packet_flips), .sites = 2, .only = "verbs-2.6" },
	{ CASE(any_bit_of_a_hello_flips), .sites = 2, .only = "verbs-1.17-shared" },
	{ CASE(everything_outlasts_a_noisy_rail), .sites = 2 },
	{ CASE(damaged_chunk_is_read_again), .sites = 2, .is_long = true },
	{ CASE(long_transfer_outlasts_flips), .sites = 2, .is_long = true },
	{ CASE(nothing_arrives_intact), .sites = 2, .is_long = true },
	{ CASE(corrupting_rail_is_left), .sites = 2, .is_long = true },
	{ CASE(rare_flips_leave_no_rail), .sites = 2, .is_long = true },
	{ CASE(corrupting_rail_beats_a_dead_one), .sites = 2, .is_long = true },
	{ CASE(banned_rail_is_the_last_resort), .sites = 2, .is_long = true },
	{ CASE(damaged_answer_shows_a_path), .sites = 2, .is_long = true },
	{ CASE(corrupting_side_link_is_left), .sites = 2, .is_long = true },
	{ CASE(checked_session_has_no_lease), .sites = 2, .only = "verbs" },
	{ CASE(copy_finds_the_device_removed), .sites = 2, .only = "verbs-2.6" },
	{ CASE(damaged_segments_are_read_again), .sites = 2, .is_long = true },
	{ CASE(shared_memory_is_not_checked), .sites = 2, .is_long = true },
	{ 0 },
};
