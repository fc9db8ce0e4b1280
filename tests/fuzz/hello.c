/* Forged dials, acceptances and rejections, in every state of a connection. */
#include "forgery.h"

#define MOST_MOVES 12

static void make_move(uint8_t choice)
{
	struct actor *victim = forgery.victim, *hostile = forgery.hostile;
	size_t size = choice & 8 ? VAST : SMALL;

	switch (choice % 8) {
	case 0:
	case 1:
		op_send(hostile, victim->site, size, 0, FI_DELIVERY_COMPLETE);
		break;
	case 2:
	case 3:
		op_send(victim, hostile->site, size, 0, FI_DELIVERY_COMPLETE);
		break;
	case 4:
		if (sim_core.newest->number > 1)
			sim_connection_reset(sim_core.newest, 0, choice & 8 ? SIM_NEVER : 0);
		break;
	case 5:
		hostile->process->refusals++;
		break;
	default:
		oracle_run(choice & 8 ? 10 * MOMENT : WEFT_MS);
	}
	script_advance(choice >> 4);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	forgery_open(bytes, size, forgery_forge_hello);
	for (int moves = 0; moves < MOST_MOVES && forgery.input.left; moves++)
		make_move(input_byte(&forgery.input));
	oracle_run(MOMENT);
	forgery_close();
	return 0;
}
