/* Forged dials, acceptances and rejections, in every state of a connection. */
#include <string.h>
#include <sys/param.h>

#include "forgery.h"
#include "wire/hello.h"

#define MOST_MOVES 12

/* There is no authentication: whoever claims the bystander's name is the bystander. */
static bool impersonates(const uint8_t *bytes, size_t length)
{
	union weft_sockaddr bystander = { .v4 = forgery.bystander->site->address.v4 };
	struct weft_addr name;
	struct weft_hello hello;

	weft_addr_from_sockaddr(&name, &bystander);
	return weft_hello_decode(&hello, bytes, length) == WEFT_HELLO_VALID &&
	       !weft_addr_compare(&name, &hello.name);
}

static struct sim_message *forge(struct sim_end *from, struct sim_message *message)
{
	static uint8_t bytes[FORGERY_ROOM];
	size_t length, most = sim_core.manner == SIM_VERBS ? SIM_VERBS_CM_DATA : SIM_TCP_CM_DATA;

	if (from->process != forgery.hostile->process || message->kind == SIM_DATA)
		return message;
	memcpy(bytes, message->data, message->length);
	length = forgery_edit(bytes, message->length);
	length = MIN(length, most);
	return impersonates(bytes, length) ? message : sim_message_edit(message, bytes, length);
}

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
	forgery_open(bytes, size, forge);
	for (int moves = 0; moves < MOST_MOVES && forgery.input.left; moves++)
		make_move(input_byte(&forgery.input));
	oracle_run(MOMENT);
	forgery_close();
	return 0;
}
