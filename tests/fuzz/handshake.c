/*
 * The handshake of a key. A stranger, with another key or none, edits its own hellos or sends ones
 * that it has overheard; nothing of it may get in. A hostile holder of the key does the same.
 */
#include <string.h>

#include "forgery.h"
#include "wire/hello.h"

#define MOST_MOVES 12
#define MOST_OVERHEARD 32

static uint8_t overheard[MOST_OVERHEARD][WEFT_HELLO_SIZE];
static size_t overheard_count;
static bool is_eavesdropping;

static struct sim_message *tamper(struct sim_end *from, struct sim_message *message)
{
	uint8_t choice;

	if (message->kind == SIM_DATA)
		return message;
	/* One that could overtake the hellos of others would be on their path, and is not tried. */
	if (message->length == WEFT_HELLO_SIZE && overheard_count < MOST_OVERHEARD &&
	    (is_eavesdropping || from->process == forgery.hostile->process ||
	     from->other->process == forgery.hostile->process))
		memcpy(overheard[overheard_count++], message->data, WEFT_HELLO_SIZE);
	if (from->process != forgery.hostile->process)
		return message;
	choice = input_byte(&forgery.input);
	if (choice & 128 && overheard_count)
		message = sim_message_edit(message, overheard[choice % overheard_count],
					   WEFT_HELLO_SIZE);
	message = forgery_forge_hello(from, message);
	/* Half get a right CRC, or the seal behind it would not be reached. */
	if (choice & 64 && message->length >= WEFT_HELLO_SIZE)
		weft_hello_apply_crc(message->data);
	return message;
}

static void make_move(uint8_t choice)
{
	struct actor *victim = forgery.victim, *hostile = forgery.hostile;

	switch (choice % 8) {
	case 0:
	case 1:
		op_send(hostile, victim->site, SMALL, 0, FI_DELIVERY_COMPLETE);
		break;
	case 2:
	case 3:
		op_send(victim, hostile->site, SMALL, 0, FI_DELIVERY_COMPLETE);
		break;
	case 4:
		if (sim_core.newest->dialer.process == hostile->process)
			sim_connection_reset(sim_core.newest, 0, 0);
		break;
	default:
		oracle_run(choice & 8 ? MOMENT : WEFT_MS);
	}
	script_advance(choice >> 4);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct fi_weft_counters before;

	forgery_open_keyed(bytes, size);
	/* A handshake of the two others, for the hostile one to replay. */
	overheard_count = 0;
	sim_core.tamper = tamper;
	is_eavesdropping = true;
	script_reset_all();
	script_deliver(forgery.bystander, forgery.victim, SMALL, WEFT_SECOND);
	oracle_run(MOMENT);
	is_eavesdropping = false;

	before = actor_counters(forgery.victim, NULL);
	for (int moves = 0; moves < MOST_MOVES && forgery.input.left; moves++)
		make_move(input_byte(&forgery.input));
	oracle_run(MOMENT);
	if (forgery.is_stranger) {
		struct fi_weft_counters after = actor_counters(forgery.victim, NULL);

		check_equal(after.accepts, before.accepts);
		check_equal(after.connections, 1);
		check_equal(after.eager_received, before.eager_received);
		check_equal(after.breaks, before.breaks);
		check_equal(after.checksum_mismatches, 0);
	}
	forgery_close();
	return 0;
}
