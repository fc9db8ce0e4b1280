/*
 * Writes and reads little-endian numbers of up to 8 bytes at any alignment. Each call advances its
 * cursor. Needs no lock.
 */
#ifndef WEFT_BYTES_H
#define WEFT_BYTES_H

#include <endian.h>
#include <stdint.h>
#include <string.h>

static inline void weft_put(uint8_t **cursor, uint64_t value, size_t size)
{
	value = htole64(value);
	memcpy(*cursor, &value, size);
	*cursor += size;
}

/*
 * The bytes may be in memory that a peer shares, and changes at any time. The empty assembly keeps
 * the compiler from fetching them again, so the value that is checked is the one that is used.
 */
static inline uint64_t weft_take(const uint8_t **cursor, size_t size)
{
	uint64_t value = 0;

	memcpy(&value, *cursor, size);
	__asm__("" : "+r"(value));
	*cursor += size;
	return le64toh(value);
}

#endif
