#include "forgery.h"

#include <string.h>
#include <sys/param.h>

#include "gpu/standin.h"
#include "support/key.h"
#include "support/relocation.h"
#include "wire/checksum.h"
#include "wire/hello.h"

/* In bytes a second: a striped transfer then lasts for a few of the fuzzer's moves. */
#define RAIL_RATE 50000000

struct forgery forgery;

static void *move_to_gpu(const void *buffer)
{
	return standin_twin(buffer, 0);
}

static void open_world(const uint8_t *bytes, size_t size, bool is_local, bool has_rails,
		       const char *key)
{
	uint8_t choice, more;

	forgery.input = (struct input){ bytes, size };
	choice = input_byte(&forgery.input);
	sim_world_open(0, "the fuzzer with the input that it has saved");
	oracle_open(choice % SIM_VARIANTS, 3);
	oracle.has_forgery = true;
	oracle.orders = choice & 8;
	sim_set("ZERO_COPY", choice & 16 ? "0" : "1");
	sim_set("UNEXPECTED_BUDGET", choice & 32 ? "0" : "1M");
	more = input_byte(&forgery.input);
	sim_set("NATIVE_WRITES", more % 4 == 3 ? "0" : "1");
	sim_core.is_infiniband = more & 4;
	/* Long transfers are then cut into segments. */
	if (more & 8)
		relocation = move_to_gpu;
	/* The hostile one and the victim then have checksums, and the bystander's link has none. */
	forgery.has_checksums = more & 64 && !key;
	sim_set("SILENCE_TIMEOUT", "2s");
	sim_set("DIAL_TIMEOUT", "500ms");
	if (is_local)
		script_share_host(choice & 128 ? 2 : 3);
	for (size_t i = 0; has_rails && i < oracle.site_count; i++) {
		site_add_rail(&oracle.sites[i], 1, sim_core.transport)->rate = RAIL_RATE;
		oracle.sites[i].host->rails->rate = oracle.slowest_rate = RAIL_RATE;
		oracle.sites[i].passes_bytes = choice & 128;
	}
	if (has_rails)
		oracle.budget = 2 + input_byte(&forgery.input) % 8;
	sim_local.has_readable_holes = sim_local.may_miss_wakes = is_local;
	forgery.patience = has_rails ? 10 * WEFT_SECOND : is_local ? WEFT_SECOND : MOMENT;
	use_key(key);
	forgery.victim = script_start(choice & 64 ? 0 : 1);
	forgery.is_stranger = key && more & 48;
	if (forgery.is_stranger)
		use_key(more & 16 ? OTHER_KEY : NULL);
	sim_set("CHECKSUM", forgery.has_checksums ? "1" : "");
	forgery.hostile = script_start(choice & 64 ? 1 : 0);
	sim_set("CHECKSUM", "");
	use_key(key);
	forgery.bystander = script_start(2);
	forgery.hostile->site->is_hostile = true;
	actor_impair(forgery.hostile);
	script_deliver(forgery.bystander, forgery.victim, SMALL, MOMENT);
}

void forgery_open(const uint8_t *bytes, size_t size,
		  struct sim_message *(*tamper)(struct sim_end *from, struct sim_message *message))
{
	open_world(bytes, size, false, false, NULL);
	sim_core.tamper = tamper;
}

void forgery_open_local(const uint8_t *bytes, size_t size)
{
	open_world(bytes, size, true, false, NULL);
}

void forgery_open_rails(const uint8_t *bytes, size_t size)
{
	open_world(bytes, size, false, true, NULL);
}

void forgery_open_keyed(const uint8_t *bytes, size_t size)
{
	open_world(bytes, size, false, false, JOB_KEY);
}

void forgery_close(void)
{
	script_deliver(forgery.bystander, forgery.victim, SMALL, forgery.patience);
	script_deliver(forgery.victim, forgery.bystander, SMALL, forgery.patience);
	/* While it lives, it may leave a send unanswered for ever, like any peer. */
	actor_kill(forgery.hostile, false);
	oracle_close();
	sim_world_close();
}

enum edit {
	SET,
	ADD,
	SET_WORD,
	CUT,
	APPEND,
	REPEAT,
	EDITS
};

static size_t edit_once(uint8_t *bytes, size_t length)
{
	static const uint64_t words[] = { 0,          1,          1 << 20,   INT32_MAX,
					  UINT32_MAX, 1ULL << 32, INT64_MAX, UINT64_MAX - 7,
					  UINT64_MAX };
	struct input *input = &forgery.input;
	uint8_t choice = input_byte(input);
	size_t place = (input_byte(input) + 256 * (choice >> 6)) % (length + 1);
	size_t count;

	switch ((choice & 63) % EDITS) {
	case SET:
		bytes[place] = input_byte(input);
		return length;
	case ADD:
		bytes[place] += input_byte(input) & 1 ? 1 : -1;
		return length;
	case SET_WORD:
		memcpy(bytes + place / 4 * 4, &INPUT_PICK(input, words), sizeof(*words));
		return length;
	case CUT:
		return place;
	case APPEND:
		for (count = input_byte(input); count; count--)
			bytes[length++] = input_byte(input);
		return length;
	default:
		count = MIN(length - place, UINT8_MAX);
		memcpy(bytes + length, bytes + place, count);
		return length + count;
	}
}

size_t forgery_edit(uint8_t *bytes, size_t length)
{
	uint8_t choice = input_byte(&forgery.input);

	/* Most go unchanged, so that the later steps of each protocol are reached. */
	for (int edits = choice < 128 ? 0 : 1 + choice % 4; edits && length + 256 < FORGERY_ROOM;
	     edits--)
		length = edit_once(bytes, length);
	return length;
}

/* The low bytes of a link's id. With shared receives they could name the bystander's link. */
#define LINK_INDEX_BYTES 3
/* Leaves room for the edits that lengthen a packet. */
#define LONGEST_FORGED (FORGERY_ROOM - 3000)

struct sim_message *forgery_forge_packet(struct sim_end *from, struct sim_message *message)
{
	static uint8_t bytes[FORGERY_ROOM];
	size_t length = message->length;
	bool is_stamped;

	if (from->process != forgery.hostile->process || message->kind != SIM_DATA ||
	    message->length > LONGEST_FORGED || !forgery.input.left)
		return message;
	memcpy(bytes, message->data, message->length);
	/* Most get a right checksum, or nothing behind that would be reached. */
	is_stamped = forgery.has_checksums && input_byte(&forgery.input) < 224;
	length = forgery_edit(bytes, length - (is_stamped ? WEFT_CHECKSUM_SIZE : 0));
	if (from->other->srx)
		memcpy(bytes, message->data, LINK_INDEX_BYTES);
	if (is_stamped && length >= WEFT_TOKEN_PACKET) {
		weft_stamp_append(bytes, length,
				  weft_stamp_recover(message->data, message->length));
		length += WEFT_CHECKSUM_SIZE;
	}
	return sim_message_edit(message, bytes, length);
}

/* Turns a valid hello into a checked one or a plain one. Returns whether it was of the other kind.
 */
static bool convert_hello(uint8_t *bytes, size_t length, bool is_checked)
{
	struct weft_hello hello;

	if (weft_hello_decode(&hello, bytes, length) != WEFT_HELLO_VALID ||
	    hello.is_checked == is_checked)
		return false;
	hello.is_checked = is_checked;
	weft_hello_encode(&hello, bytes);
	return true;
}

/* It may claim the bystander's name too, which must not make it the bystander. */
struct sim_message *forgery_forge_hello(struct sim_end *from, struct sim_message *message)
{
	static uint8_t bytes[FORGERY_ROOM];
	size_t length, most = sim_core.transport == SIM_VERBS ? SIM_VERBS_CM_DATA : SIM_TCP_CM_DATA;
	bool was_checked;

	if (from->process != forgery.hostile->process || message->kind == SIM_DATA)
		return message;
	memcpy(bytes, message->data, message->length);
	/* Likewise, most checked ones get a right CRC. */
	was_checked =
		input_byte(&forgery.input) < 224 && convert_hello(bytes, message->length, false);
	length = forgery_edit(bytes, message->length);
	if (was_checked)
		convert_hello(bytes, length, true);
	return sim_message_edit(message, bytes, MIN(length, most));
}
