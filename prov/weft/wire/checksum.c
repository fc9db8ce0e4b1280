#include "wire/checksum.h"

#include <xxhash.h>

#include "wire/packet.h"

#define WEFT_LINK_ID_SIZE 4
/*
 * A stamp travels multiplied by this, or a flipped bit in the checksum itself could turn it into
 * the stamp of another link. The second number undoes that, modulo 2^64.
 */
#define WEFT_STAMP_FACTOR 0x9e3779b97f4a7c15ULL
#define WEFT_STAMP_INVERSE 0xf1de83e19937733dULL

/*
 * The same hash, with the widest vectors that the processor has. Only some builds of libxxhash for
 * x86 have it, so the loader decides.
 */
XXH64_hash_t XXH3_64bits_dispatch(const void *bytes, size_t size) __attribute__((weak));

uint64_t weft_checksum(const void *bytes, size_t size)
{
	return XXH3_64bits_dispatch ? XXH3_64bits_dispatch(bytes, size) : XXH3_64bits(bytes, size);
}

uint16_t weft_stamp_first_number(uint64_t session)
{
	return (uint16_t)(session ^ session >> 16 ^ session >> 32 ^ session >> 48);
}

static uint64_t weft_stamp_hash(const uint8_t *packet, size_t size)
{
	return weft_checksum(packet + WEFT_LINK_ID_SIZE, size - WEFT_LINK_ID_SIZE);
}

void weft_stamp_append(uint8_t *packet, size_t size, uint64_t stamp)
{
	uint8_t *end = packet + size;

	weft_put(&end, weft_stamp_hash(packet, size) ^ stamp * WEFT_STAMP_FACTOR,
		 WEFT_CHECKSUM_SIZE);
}

uint64_t weft_stamp_recover(const uint8_t *packet, size_t size)
{
	const uint8_t *end;

	if (size < WEFT_TOKEN_PACKET + WEFT_CHECKSUM_SIZE)
		return 0;
	size -= WEFT_CHECKSUM_SIZE;
	end = packet + size;
	return (weft_stamp_hash(packet, size) ^ weft_take(&end, WEFT_CHECKSUM_SIZE)) *
	       WEFT_STAMP_INVERSE;
}
