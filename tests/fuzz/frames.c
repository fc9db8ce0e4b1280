/* Forged packets, in the midst of every protocol in both directions. */
#include "forgery.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct actor *victim, *hostile;
	struct op *canceled;

	forgery_open(bytes, size, forgery_forge_packet);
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
