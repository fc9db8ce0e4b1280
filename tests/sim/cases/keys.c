/* The handshake of FI_OFI_WEFT_KEY_FILE, against those who edit, forge and withhold its hellos. */
#include "cases/cases.h"
#include "core/objects.h"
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

/* The handshake with the flipped bit is dropped, and the next one succeeds. */
static bool every_byte_is_sealed(unsigned round)
{
	flipped_hello = round / WEFT_HELLO_SIZE;
	flipped_byte = round % WEFT_HELLO_SIZE;
	start_pair(flip_once);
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
	{ CASE(late_answer_is_made_again), .sites = 2, .is_long = true },
	{ CASE(stranger_succeeds_a_peer), .sites = 2 },
	{ 0 },
};
