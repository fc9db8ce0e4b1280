/* Forged hellos and packets, while transfers are striped, rails fail and links are parked. */
#include "forgery.h"

#define MOST_MOVES 16
#define STRIPED (3 * VAST)

static struct sim_message *forge(struct sim_end *from, struct sim_message *message)
{
	return message->kind == SIM_DATA ? forgery_forge_packet(from, message)
					 : forgery_forge_hello(from, message);
}

static void transfer(struct actor *from, struct actor *to)
{
	op_receive(to, from->site, STRIPED, 0, 0, 0);
	op_send(from, to->site, STRIPED, 0, 0);
}

static void make_move(uint8_t choice)
{
	struct actor *victim = forgery.victim, *hostile = forgery.hostile;
	bool variant = choice & 8;

	switch (choice % 8) {
	case 0:
		transfer(hostile, victim);
		break;
	case 1:
		transfer(victim, hostile);
		break;
	case 2:
		sim_rail_fail(&hostile->site->host->rails[variant], SIM_RAIL_DARK, WEFT_SECOND);
		break;
	case 3:
		if (sim_core.newest->number > 1)
			sim_connection_reset(sim_core.newest, 0, variant ? SIM_NEVER : 0);
		break;
	case 4:
		op_send(variant ? victim : hostile, forgery.bystander->site, SMALL, 0, 0);
		break;
	case 5:
		sim_core.tamper = forge;
		break;
	default:
		oracle_run(variant ? 400 * WEFT_MS : 3 * WEFT_MS);
	}
	script_advance(choice >> 4);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	forgery_open_rails(bytes, size);
	for (int moves = 0; moves < MOST_MOVES && forgery.input.left; moves++)
		make_move(input_byte(&forgery.input));
	oracle_run(MOMENT);
	forgery_close();
	return 0;
}
