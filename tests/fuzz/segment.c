/*
 * A hostile peer on the victim's host, in the midst of every protocol. It forges its greetings, and
 * writes anywhere in their segment and bells: between the victim's calls, and inside them.
 */
#include <sys/param.h>

#include "scribble.h"
#include "transport/events.h"
#include "transport/shm/shm_read.h"

#define MOST_MOVES 40
#define MEDIUM 4000

__typeof__(weft_on_packet) __real_weft_on_packet, __wrap_weft_on_packet;
__typeof__(weft_frame_decode) __real_weft_frame_decode, __wrap_weft_frame_decode;
__typeof__(weft_shm_reads_take) __real_weft_shm_reads_take, __wrap_weft_shm_reads_take;

/* How many records or frames of the hostile peer pass before the next is attacked. */
static unsigned countdown;
static bool is_attacking;

static bool is_due(const uint8_t *bytes)
{
	if (!is_attacking || !scribble_can_reach(bytes) || countdown--)
		return false;
	countdown = input_byte(&forgery.input);
	return true;
}

void __wrap_weft_on_packet(struct weft_link *link, const uint8_t *bytes, size_t size)
{
	if (is_due(bytes))
		scribble_on(bytes, size);
	__real_weft_on_packet(link, bytes, size);
}

/* The frame changes after it has been checked, and before it is used. */
const uint8_t *__wrap_weft_frame_decode(struct weft_frame *frame, const uint8_t *bytes,
					const uint8_t *end)
{
	const uint8_t *next = __real_weft_frame_decode(frame, bytes, end);

	if (is_due(bytes)) {
		scribble_on(bytes, (size_t)(end - bytes));
		scribble();
	}
	return next;
}

bool __wrap_weft_shm_reads_take(struct weft_shm_link *link, const struct weft_record *record)
{
	if (is_due(record->bytes))
		scribble_on(record->bytes, record->size);
	return __real_weft_shm_reads_take(link, record);
}

static void scribble_during_copy(size_t range)
{
	if (sim_current == forgery.victim->process && input_byte(&forgery.input) >= 192)
		scribble();
}

/* Edits a greeting or a rejection, and may swap or leave out the files that go with it. */
static size_t forge_message(uint8_t *bytes, size_t size, struct sim_file **files)
{
	static uint8_t copy[WEFT_HELLO_SIZE + FORGERY_ROOM];
	struct sim_file *const sent[] = { files[0], files[1], NULL };
	uint8_t choice;
	size_t kept;

	if (sim_current != forgery.hostile->process || size == 1)
		return size;
	choice = input_byte(&forgery.input);
	if (choice >= 240) {
		files[0] = sent[choice % 3];
		files[1] = sent[choice / 3 % 3];
	}
	if (choice < 160)
		return size;
	memcpy(copy, bytes, size);
	/* The hello has a fuzzer of its own, so the bytes after it get half the edits. */
	kept = choice & 1 ? WEFT_HELLO_SIZE : 0;
	size = kept + forgery_edit(copy + kept, size - kept);
	size = MIN(size, SIM_MESSAGE_MAX);
	memcpy(bytes, copy, size);
	return size;
}

static void reset_link(void)
{
	for (struct sim_pair *pair = sim_local.newest; pair; pair = pair->previous) {
		/* The first is the bystander's, if that is local. */
		if (pair->previous || forgery.bystander->site->host != forgery.victim->site->host)
			sim_pair_reset(pair);
	}
}

static void post_work(uint8_t choice)
{
	static const size_t sizes[] = { SMALL, MEDIUM, LARGE, VAST };
	struct actor *other = choice & 1 ? forgery.bystander : forgery.hostile;
	struct actor *from = choice & 2 ? other : forgery.victim;
	struct actor *to = choice & 2 ? forgery.victim : other;
	size_t size = sizes[choice >> 2 & 3];

	if (choice & 16) {
		op_access(from, to->site, choice & 32 ? OP_READ : OP_WRITE, size, 0, FI_WEFT_OK);
		return;
	}
	if (choice & 32)
		op_receive(to, from->site, size, 5, 0, FI_TAGGED);
	op_send(from, to->site, size, 5, FI_TAGGED);
}

static void make_move(uint8_t choice)
{
	switch (choice % 8) {
	case 0:
	case 1:
		scribble();
		break;
	case 2:
	case 3:
		scribble_record();
		break;
	case 4:
		post_work(input_byte(&forgery.input));
		break;
	case 5:
		actor_poll(choice & 8 ? forgery.hostile : forgery.victim);
		break;
	case 6:
		if (choice & 8)
			reset_link();
		break;
	default:
		/* The longer wait takes in a trim. */
		oracle_run(choice == 255 ? 5 * WEFT_SECOND / 2
			   : choice & 8  ? MOMENT
					 : WEFT_MS / 10);
	}
	script_advance(choice >> 4 & 3);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	struct actor *victim, *hostile;
	uint8_t choice;

	forgery_open_local(bytes, size);
	victim = forgery.victim;
	hostile = forgery.hostile;
	choice = input_byte(&forgery.input);
	countdown = input_byte(&forgery.input);
	victim->process->forbidden = choice & 1 ? SIM_CALL_COPY : 0;
	hostile->process->forbidden = choice & 2 ? SIM_CALL_COPY : 0;
	sim_local.lag_rate = choice & 4 ? 500 : 0;
	is_attacking = true;
	sim_local.tamper = forge_message;
	sim_local.copying = scribble_during_copy;
	op_send(choice & 8 ? victim : hostile, (choice & 8 ? hostile : victim)->site, SMALL, 6,
		FI_TAGGED);
	oracle_run(choice & 16 ? 0 : MOMENT);
	if (choice & 32)
		script_everything(hostile, victim);
	if (choice & 64)
		script_everything(victim, hostile);
	for (int moves = 0; moves < MOST_MOVES && forgery.input.left; moves++)
		make_move(input_byte(&forgery.input));
	oracle_run(MOMENT);
	is_attacking = false;
	sim_local.tamper = NULL;
	sim_local.copying = NULL;
	forgery_close();
	return 0;
}
