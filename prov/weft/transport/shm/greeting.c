#include "transport/shm/greeting.h"

#include "transport/shm/bell.h"

/* The version of the rings and the bell. Ends that differ in it talk through the core. */
#define WEFT_SHM_LAYOUT 1

void weft_greeting_encode(const struct weft_greeting *greeting, const struct weft_hello *hello,
			  uint8_t bytes[WEFT_GREETING_SIZE])
{
	uint8_t *cursor = bytes + WEFT_HELLO_SIZE;

	weft_hello_encode(hello, bytes);
	weft_put(&cursor, WEFT_SHM_LAYOUT, 1);
	weft_put(&cursor, greeting->ring_size, 4);
	weft_put(&cursor, greeting->slot, 4);
	weft_put(&cursor, greeting->lifeline, 4);
}

bool weft_greeting_decode(struct weft_greeting *greeting, const uint8_t *bytes, size_t size)
{
	const uint8_t *cursor = bytes + WEFT_HELLO_SIZE;

	if (size < WEFT_GREETING_SIZE || weft_take(&cursor, 1) != WEFT_SHM_LAYOUT)
		return false;
	greeting->ring_size = (uint32_t)weft_take(&cursor, 4);
	greeting->slot = (uint32_t)weft_take(&cursor, 4);
	greeting->lifeline = (uint32_t)weft_take(&cursor, 4);
	return greeting->ring_size >= WEFT_RING_MIN && greeting->ring_size <= WEFT_RING_MAX &&
	       greeting->ring_size % WEFT_RING_MIN == 0 &&
	       greeting->slot < 1U << WEFT_BELL_SLOT_BITS;
}
