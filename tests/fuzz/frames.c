/* Forged packets, in the midst of every protocol in both directions. */
#include "forgery.h"

/*
 * Over verbs the first access brings a lease, the next ones use it, and the region's close recalls
 * it. Over tcp the short writes are quiet, and the last of them is refused.
 */
static void revisit_regions(struct actor *from, struct actor *to)
{
	struct op *firsts[] = { op_access(from, to->site, OP_WRITE, SMALL, 0, FI_WEFT_OK),
				op_access(from, to->site, OP_READ, LARGE, 0, FI_WEFT_OK) };

	oracle_run(WEFT_MS);
	for (size_t i = 0; i < weft_count(firsts); i++) {
		op_follow(firsts[i], OP_WRITE);
		op_follow(firsts[i], OP_READ);
		oracle_run(i ? 0 : WEFT_MS);
		op_revoke(firsts[i]);
	}
	op_access(from, to->site, OP_WRITE, SMALL, 0, FI_WEFT_BAD_KEY);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct actor *victim, *hostile;
	struct op *canceled;

	forgery_open(bytes, size, forgery_forge_packet);
	victim = forgery.victim;
	hostile = forgery.hostile;
	/* The input may run out, so only some inputs are spent on these. */
	if (input_byte(&forgery.input) & 1) {
		revisit_regions(hostile, victim);
		revisit_regions(victim, hostile);
	}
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
