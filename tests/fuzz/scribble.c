/*
 * Random writes would hardly ever hit a word that matters, or pass a stamp. So the attacker is
 * given what it could work out for itself: where each ring stands, and what the victim has exposed.
 */
#include "scribble.h"

#include <sys/param.h>

#include "peer/peer.h"
#include "transport/shm/shm_read.h"

/* Edits reach this far into a record, which is past its headers. */
#define EDITED 1024

static struct weft_shm_link *victims_link(void)
{
	return sim_node_local_link(forgery.victim->ep, forgery.hostile->site->index);
}

static void write_shared(const void *place, const void *bytes, size_t size)
{
	struct sim_file *file;

	LIST_FOREACH(file, &sim_local.files, entry)
	{
		size_t offset = (uintptr_t)place - (uintptr_t)file->pages;

		if (offset < file->size)
			sim_file_write(file, offset, bytes, MIN(size, file->size - offset));
	}
}

static uint64_t input_number(size_t bytes)
{
	uint64_t value = 0;

	while (bytes--)
		value = value << 8 | input_byte(&forgery.input);
	return value;
}

/* A value at some limit, one close to near, or any at all. */
static uint64_t draw_value(uint64_t near)
{
	static const uint64_t limits[] = { 0,         WEFT_RING_START, WEFT_RING_MIN,   1 << 20,
					   INT32_MAX, 1ULL << 32,      WEFT_BELL_ASLEEP };
	uint8_t choice = input_byte(&forgery.input);
	uint64_t step = (uint64_t)((choice >> 2 & 7) - 4) * (choice & 32 ? WEFT_CACHE_LINE : 1);

	if (choice % 4 < 2)
		return (choice % 4 ? INPUT_PICK(&forgery.input, limits) : near) + step;
	return input_number(choice % 4 == 2 ? 2 : 8);
}

/* The header that a reader waits for, with any kind and size. */
static void forge_header(const struct weft_ring_reader *reader)
{
	uint64_t header = reader->stamp | (input_byte(&forgery.input) % 5) << 24;

	header |= draw_value(reader->size - reader->next - WEFT_CACHE_LINE) << 32;
	write_shared(weft_ring_header(reader->ring, reader->next), &header, sizeof(header));
}

static void forge_word(const void *place, size_t size, uint64_t near)
{
	uint64_t value = draw_value(near);

	write_shared(place, &value, size);
}

/* One of the words at the start of a ring. */
static void forge_control(const struct weft_ring *ring)
{
	const _Atomic uint32_t *words[] = { &ring->watched, &ring->closed, &ring->wants_room };

	forge_word((const void *)INPUT_PICK(&forgery.input, words), sizeof(uint32_t), 1);
}

static void forge_bell(const void *bell)
{
	size_t word = input_byte(&forgery.input) % (sizeof(struct weft_bell) / sizeof(uint64_t));

	forge_word((const uint64_t *)bell + word, sizeof(uint64_t), 0);
}

void scribble(void)
{
	const struct weft_shm_link *link = victims_link();
	struct sim_file *bell = sim_local_bell(forgery.victim->process);
	uint8_t choice = input_byte(&forgery.input), noise[sizeof(struct weft_bell)];

	if (!link) {
		/* The victim may be dialing, and has then passed its bell already. */
		if (bell)
			sim_file_write(bell, 0, memset(noise, choice, sizeof(noise)),
				       sizeof(noise));
		return;
	}
	switch (choice % 8) {
	case 0:
		forge_header(&link->in);
		break;
	case 1:
		forge_word((void *)&link->out.ring->tail, sizeof(uint32_t), link->out.head);
		break;
	case 2:
		forge_control(choice & 8 ? link->in.ring : link->out.ring);
		break;
	case 3:
		forge_bell(choice & 8 ? link->peer_bell : weft_link_shm(link)->bell);
		break;
	case 4:
		forge_word((void *)&weft_link_shm(link)->bell->rung, sizeof(uint64_t), 0);
		break;
	case 5:
		/* What the victim has written, and may want back for a replay. */
		forge_word((char *)link->out.ring + input_number(2) % link->out.head, 8, 0);
		break;
	default:
		forge_word((char *)link->segment + input_number(3) % (2 * (size_t)link->out.size),
			   1 + choice / 32, 0);
	}
}

/* A FETCH for about what the victim has exposed, to the hostile peer or to anyone. */
static size_t draw_fetch(const struct weft_shm *shm, uint8_t *bytes)
{
	const struct weft_shm_exposure *exposure =
		weft_idmap_at(&shm->exposed, input_byte(&forgery.input) % 8);
	uint64_t words[3] = { 0 };
	uint8_t edited = input_byte(&forgery.input);

	if (exposure) {
		words[0] = (uintptr_t)exposure->memory.iov_base;
		words[1] = exposure->memory.iov_len;
		words[2] = exposure->key;
	}
	for (size_t i = 0; i < weft_count(words); i++)
		weft_put(&bytes, edited >> i & 1 ? draw_value(words[i]) : words[i], 8);
	return sizeof(words);
}

/* A PACKET with the sequence number that the victim expects, and then anything. */
static size_t draw_packet(const struct weft_shm_link *link, uint8_t *bytes)
{
	const struct weft_stream *stream = &((struct weft_peer *)link->base.owner)->hot->stream;
	const struct weft_packet_header header = { .link = link->base.id,
						   .sequence = stream->expected,
						   .ack = stream->acked };

	weft_packet_encode(&header, bytes);
	return forgery_edit(bytes, WEFT_PACKET_HEADER);
}

void scribble_record(void)
{
	static uint8_t bytes[FORGERY_ROOM];
	const struct weft_shm_link *target = victims_link();
	uint8_t choice = input_byte(&forgery.input);
	enum weft_record_kind kind = choice % 4;
	size_t size;

	if (!target)
		return;
	memset(bytes, 0, sizeof(bytes));
	if (kind == WEFT_RECORD_FETCH)
		size = draw_fetch(weft_link_shm(target), bytes);
	else if (kind == WEFT_RECORD_PACKET)
		size = draw_packet(target, bytes);
	else
		size = input_number(2) % sizeof(bytes);
	sim_current = forgery.hostile->process;
	/* Many copies overrun the limit on a link's reads. */
	for (int copies = choice >= 240 ? 100 : 1; copies; copies--)
		sim_node_forge_record(forgery.hostile->ep, forgery.victim->site->index, kind, bytes,
				      size);
}

bool scribble_can_reach(const uint8_t *bytes)
{
	const struct weft_shm_link *link =
		sim_current == forgery.victim->process ? victims_link() : NULL;

	return link && (uintptr_t)bytes - (uintptr_t)link->in.ring < link->in.size;
}

void scribble_on(const uint8_t *bytes, size_t size)
{
	static uint8_t copy[FORGERY_ROOM];

	size = MIN(size, EDITED);
	memcpy(copy, bytes, size);
	forgery_edit(copy, size);
	write_shared(bytes, copy, size);
}
