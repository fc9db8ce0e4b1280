/* Forged packets, in the midst of every protocol in both directions. */
#include <string.h>

#include "forgery.h"

/* The low bytes of a link's id. With shared receives they could name the bystander's link. */
#define LINK_INDEX_BYTES 3
/* Leaves room for the edits that lengthen a packet. */
#define LONGEST_FORGED (FORGERY_ROOM - 3000)

static struct sim_message *forge(struct sim_end *from, struct sim_message *message)
{
	static uint8_t bytes[FORGERY_ROOM];
	size_t length;

	if (from->process != forgery.hostile->process || message->kind != SIM_DATA ||
	    message->length > LONGEST_FORGED || !forgery.input.left)
		return message;
	memcpy(bytes, message->data, message->length);
	length = forgery_edit(bytes, message->length);
	if (from->other->srx)
		memcpy(bytes, message->data, LINK_INDEX_BYTES);
	return sim_message_edit(message, bytes, length);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct actor *victim, *hostile;
	struct op *canceled;

	forgery_open(bytes, size, forge);
	victim = forgery.victim;
	hostile = forgery.hostile;
	script_everything(hostile, victim);
	script_everything(victim, hostile);
	canceled = op_send(hostile, victim->site, VAST, 3, FI_TAGGED);
	oracle_run(WEFT_MS);
	if (canceled->state == OP_PENDING)
		op_cancel(canceled);
	script_receive_the_unexpected(hostile, victim);
	script_receive_the_unexpected(victim, hostile);
	oracle_run(MOMENT);
	forgery_close();
	return 0;
}
