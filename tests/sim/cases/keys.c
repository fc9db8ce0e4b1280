/* The handshake of FI_OFI_WEFT_KEY_FILE, against those who edit, forge and withhold its hellos. */
#include "cases/rails.h"
#include "core/objects.h"
#include "local/local.h"
#include "support/key.h"
#include "worker/tickets.h"

/* The inquiry, the challenge, the dial proper and its answer. */
#define HELLOS 4

static struct actor *dialer, *listener;
static unsigned hellos;

static void start_pair(struct sim_message *(*tamper)(struct sim_end *, struct sim_message *))
{
	use_key(JOB_KEY);
	dialer = script_start(0);
	listener = script_start(1);
	hellos = 0;
	sim_core.tamper = tamper;
}

static bool is_kind(const struct sim_message *message, enum weft_hello_kind kind)
{
	struct weft_hello hello;

	return message->kind <= SIM_REJECT &&
	       weft_hello_decode(&hello, message->data, message->length) == WEFT_HELLO_SEALED &&
	       hello.kind == kind;
}

static struct sim_message *check_inquirer(struct sim_end *from, struct sim_message *message)
{
	if (is_kind(message, WEFT_HELLO_INQUIRY)) {
		check(!from->srx && !from->receives->count);
		hellos++;
	}
	return message;
}

/* Whoever accepted it could otherwise send packets with the id of another link. */
static bool inquiry_has_no_receive_buffer(unsigned round)
{
	start_pair(check_inquirer);
	script_deliver(dialer, listener, SMALL, MOMENT);
	check_equal(hellos, 1);
	return false;
}

static unsigned flipped_hello, flipped_byte;

static struct sim_message *flip_once(struct sim_end *from, struct sim_message *message)
{
	if (message->kind <= SIM_REJECT && hellos++ == flipped_hello)
		message->data[flipped_byte] ^= 1 << flipped_byte % 8;
	return message;
}

/* The handshake with the flipped bit is dropped, and the next one succeeds. Nobody blames the key.
 */
static bool flipped_bit_is_no_wrong_key(unsigned round)
{
	flipped_hello = round / WEFT_HELLO_SIZE;
	flipped_byte = round % WEFT_HELLO_SIZE;
	sim_set("CHECKSUM", "1");
	start_pair(flip_once);
	script_deliver(dialer, listener, SMALL, WEFT_SECOND);
	check(hellos > HELLOS);
	check_equal(sim_log_count(NULL, "KEY_FILE") + oracle_total(key_refusals), 0);
	return round + 1 < HELLOS * WEFT_HELLO_SIZE;
}

static struct sim_message *edit_once(struct sim_end *from, struct sim_message *message)
{
	flip_once(from, message);
	/* The last two bytes may be the CRC itself. */
	if (message->kind <= SIM_REJECT && flipped_byte < WEFT_HELLO_SIZE - 2)
		weft_hello_apply_crc(message->data);
	return message;
}

/* As above, but the CRC is made right again, so that only the seal can show the change. */
static bool every_byte_is_sealed(unsigned round)
{
	flipped_hello = round / WEFT_HELLO_SIZE;
	flipped_byte = round % WEFT_HELLO_SIZE;
	start_pair(edit_once);
	script_deliver(dialer, listener, SMALL, WEFT_SECOND);
	check(hellos > HELLOS);
	return round + 1 < HELLOS * WEFT_HELLO_SIZE;
}

static enum weft_rejection forged_reason;
static bool forges_answer;

/* Without a key, each of these rejections would end the session, or make the dialer wait. */
static struct sim_message *forge_rejections(struct sim_end *from, struct sim_message *message)
{
	struct weft_hello reject = { .kind = WEFT_HELLO_REJECT,
				     .rejection = forged_reason,
				     .session = UINT64_MAX };
	uint8_t bytes[WEFT_HELLO_SIZE];

	/* A spoilt dial is rejected, so that there is an answer to replace. */
	if (forges_answer && is_kind(message, WEFT_HELLO_DIAL) && hellos < 3)
		message->data[WEFT_SEAL_AT] ^= 1;
	if (message->kind != SIM_REJECT || hellos == 3 ||
	    is_kind(message, WEFT_HELLO_CHALLENGE) == forges_answer)
		return message;
	hellos++;
	check(weft_addr_read(&reject.name, &listener->site->name, sizeof(union address)));
	weft_hello_encode(&reject, bytes);
	return sim_message_edit(message, bytes, sizeof(bytes));
}

static bool unsealed_answer_ends_no_session(unsigned round)
{
	struct op *send;

	forges_answer = round % 2;
	forged_reason = WEFT_REJECT_BUSY + round / 2;
	start_pair(NULL);
	script_deliver(dialer, listener, SMALL, MOMENT);
	send = op_send(dialer, listener->site, VAST, 0, 0);
	oracle_run(MOMENT);
	sim_core.tamper = forge_rejections;
	script_reset_all();
	oracle_run(WEFT_SECOND);
	check_equal(hellos, 3);
	op_receive(listener, dialer->site, VAST, 0, 0, 0);
	check(oracle_await(send, WEFT_SECOND) == FI_WEFT_OK);
	return forged_reason < WEFT_REJECT_KEYLESS || !forges_answer;
}

static void expect_no_damage_told(void)
{
	check_equal(oracle_total(checksum_mismatches), 0);
	check_equal(sim_log_count(NULL, "FI_OFI_WEFT_CHECKSUM"), 0);
	check_equal(sim_log_count(NULL, "Check the cables"), 0);
}

static bool forges_crc;

/* In the listener's place, it says that each inquiry came damaged, or answers with a wrong CRC. */
static struct sim_message *claim_damage(struct sim_end *from, struct sim_message *message)
{
	struct weft_hello reject = { .kind = WEFT_HELLO_REJECT,
				     .rejection = WEFT_REJECT_DAMAGED,
				     .session = UINT64_MAX,
				     .is_checked = true };
	uint8_t bytes[WEFT_HELLO_SIZE];

	if (message->kind != SIM_REJECT || hellos == 5)
		return message;
	hellos++;
	check(weft_addr_read(&reject.name, &listener->site->name, sizeof(union address)));
	weft_hello_encode(&reject, bytes);
	bytes[WEFT_HELLO_SIZE - 1] ^= forges_crc;
	return sim_message_edit(message, bytes, sizeof(bytes));
}

static bool unsealed_answer_bans_no_rail(unsigned round)
{
	forges_crc = round % 2;
	rails_install(2, TWO_NETWORKS);
	sim_set("CHECKSUM", round / 2 ? "1" : "");
	start_pair(NULL);
	script_deliver(dialer, listener, SMALL, MOMENT);
	oracle_run(MOMENT);
	rail_of(dialer, 0)->was_faulty = rail_of(dialer, 1)->was_faulty = true;
	sim_core.tamper = claim_damage;
	script_reset_all();
	script_deliver(dialer, listener, SMALL, 2 * WEFT_SECOND);
	check_equal(hellos, 5);
	expect_no_damage_told();
	return round < 3;
}

static struct sim_message *damage_dials(struct sim_end *from, struct sim_message *message)
{
	if (message->kind == SIM_REQUEST) {
		message->data[WEFT_HELLO_SIZE - 1] ^= 1;
		hellos++;
	}
	return message;
}

static bool strangers_damaged_dial_blames_no_rail(unsigned round)
{
	use_key(JOB_KEY);
	listener = script_start(1);
	use_key(round ? OTHER_KEY : NULL);
	sim_set("CHECKSUM", "1");
	dialer = script_start(0);
	actor_impair(dialer);
	hellos = 0;
	sim_core.tamper = damage_dials;
	op_send(dialer, listener->site, SMALL, 0, FI_DELIVERY_COMPLETE);
	oracle_run(WEFT_SECOND);
	actor_kill(dialer, false);
	check(hellos > 3);
	expect_no_damage_told();
	check_equal(actor_rail_counters(listener, 0).checksum_mismatches, 0);
	return !round;
}

/*
 * A rail damages all that one side sends, for longer than the dial timeout. The session goes on
 * over another rail, or once that one has been mended.
 */
static bool damaged_handshakes_end_no_session(unsigned round)
{
	bool by_listener = take_digit(&round, 2), has_rails = round;
	struct sim_flips *flips;
	struct op *send;

	if (has_rails)
		rails_install(2, round - 1);
	sim_set("CHECKSUM", "1");
	start_pair(NULL);
	script_deliver(dialer, listener, SMALL, MOMENT);
	oracle_run(MOMENT);
	flips = &rail_of(by_listener ? listener : dialer, 0)->flips;
	*flips = (struct sim_flips){ .kinds = ~0U, .left = UINT64_MAX };
	send = op_send(dialer, listener->site, SMALL, 0, FI_DELIVERY_COMPLETE);
	op_receive(listener, dialer->site, SMALL, 0, 0, 0);
	oracle_run(has_rails ? FAILOVER_TIME : 3 * DIAL_TIMEOUT);
	check_equal(send->state == OP_PENDING, !has_rails);
	flips->left = 0;
	check(oracle_await(send, 2 * WEFT_SECOND) == FI_WEFT_OK);
	check_equal(sim_log_count(NULL, "KEY_FILE"), 0);
	return !by_listener || round < CABLINGS;
}

static bool hold_dial_proper(const struct sim_channel *channel, const struct sim_message *message)
{
	return is_kind(message, WEFT_HELLO_DIAL);
}

/* Its ticket has expired, and its memory gone back. The dialer starts again, and nobody is blamed.
 */
static bool late_answer_is_made_again(unsigned round)
{
	struct op *send;
	size_t blocks;

	sim_set("SILENCE_TIMEOUT", "15m");
	start_pair(NULL);
	oracle_run(MOMENT);
	blocks = listener->process->blocks;
	sim_core.hold = hold_dial_proper;
	send = op_send(dialer, listener->site, SMALL, 0, FI_DELIVERY_COMPLETE);
	oracle_run(MOMENT);
	check(listener->process->blocks > blocks);
	dialer->process->suspended_until = sim_now + WEFT_TICKET_LIFE + 5 * WEFT_SECOND;
	oracle_run(WEFT_TICKET_LIFE + 4 * WEFT_SECOND);
	check(listener->process->blocks <= blocks);
	sim_core_release();
	check(oracle_await(send, 2 * WEFT_SECOND) == FI_WEFT_OK);
	check_equal(actor_counters(listener, NULL).key_refusals, 1);
	check_equal(sim_log_count_unconditional(NULL, "KEY_FILE"), 0);
	return false;
}

/*
 * So many dial a slow listener at once that each dial proper waits behind the others' inquiries for
 * longer than WEFT_TICKET_LIFE. Their tickets once expired, again and again, and nobody got in.
 * Over verbs the connection manager lets no dial wait that long.
 */
static bool long_queue_outlives_no_ticket(unsigned round)
{
	const uint64_t one_pass = WEFT_TICKET_LIFE + 15 * WEFT_SECOND;

	sim_set("SILENCE_TIMEOUT", "15m");
	use_key(JOB_KEY);
	listener = script_start(0);
	listener->site->host->accept_time = one_pass / (oracle.site_count - 1);
	for (size_t i = 1; i < oracle.site_count; i++)
		op_send(script_start(i), listener->site, SMALL, 0, FI_DELIVERY_COMPLETE);
	oracle_run(2 * one_pass + 10 * WEFT_SECOND);
	check_equal(oracle.pending[OP_SEND], 0);
	check_equal(actor_counters(listener, NULL).key_refusals, 0);
	return false;
}

static size_t forbid_after_challenge(uint8_t *bytes, size_t size, struct sim_file **files)
{
	struct weft_hello hello;

	if (weft_hello_decode(&hello, bytes, size) == WEFT_HELLO_SEALED &&
	    hello.kind == WEFT_HELLO_CHALLENGE) {
		dialer->process->forbidden = SIM_CALL_CONNECT;
		hellos++;
	}
	return size;
}

/* The same attempt goes on through the network. It once failed, and that was held against a rail.
 */
static bool local_dial_proper_cannot_be_made(unsigned round)
{
	script_share_host(2);
	start_pair(NULL);
	sim_local.tamper = forbid_after_challenge;
	script_deliver(dialer, listener, SMALL, MOMENT);
	check_equal(hellos, 1);
	check_equal(actor_counters(dialer, NULL).dials, 1);
	check_equal(actor_counters(dialer, NULL).shm_connections, 0);
	expect_no_warning();
	return false;
}

/* A process of another job has got the port of a peer that has died. */
static bool stranger_succeeds_a_peer(unsigned round)
{
	struct actor *stranger;
	struct op *send;

	start_pair(NULL);
	script_deliver(dialer, listener, SMALL, MOMENT);
	actor_kill(listener, false);
	use_key(round ? OTHER_KEY : NULL);
	stranger = script_start(1);
	actor_impair(stranger);
	send = op_send(dialer, stranger->site, SMALL, 0, FI_DELIVERY_COMPLETE);
	check(oracle_await(send, DIAL_TIMEOUT + WEFT_SECOND) == FI_WEFT_KEY_MISMATCH);
	check_equal(actor_counters(stranger, NULL).peers, 0);
	check_equal(sim_log_count_unconditional(stranger->process, "KEY_FILE"), 1);
	actor_kill(stranger, false);
	return !round;
}

const struct sim_case key_cases[] = {
	{ CASE(inquiry_has_no_receive_buffer), .sites = 2 },
	{ CASE(every_byte_is_sealed), .sites = 2, .is_long = true },
	{ CASE(unsealed_answer_ends_no_session), .sites = 2, .is_long = true },
	{ CASE(flipped_bit_is_no_wrong_key), .sites = 2, .only = "verbs-1.17-shared" },
	{ CASE(unsealed_answer_bans_no_rail), .sites = 2, .is_long = true },
	{ CASE(strangers_damaged_dial_blames_no_rail), .sites = 2, .is_long = true },
	{ CASE(damaged_handshakes_end_no_session), .sites = 2, .is_long = true },
	{ CASE(late_answer_is_made_again), .sites = 2, .is_long = true },
	{ CASE(long_queue_outlives_no_ticket), .sites = 61, .only = "tcp-2.6-link" },
	{ CASE(local_dial_proper_cannot_be_made), .sites = 2, .is_long = true },
	{ CASE(stranger_succeeds_a_peer), .sites = 2 },
	{ 0 },
};
