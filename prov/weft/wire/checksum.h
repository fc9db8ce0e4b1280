/*
 * The checksums of FI_OFI_WEFT_CHECKSUM: XXH3 with 64 bits. See fi_weft_protocol(7). Needs no lock.
 *
 * A checked packet ends in a word that is the hash of its bytes after the link's id, exclusive-or
 * its *stamp*. The stamp holds that id again, and the packet's number on the link. So the receiver
 * can tell whose packet it is even if the id in front was damaged, and notices a missing packet.
 */
#ifndef WEFT_CHECKSUM_H
#define WEFT_CHECKSUM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WEFT_CHECKSUM_SIZE 8
/* The most bytes of a long transfer that one checksum covers. */
#define WEFT_CHECKED_CHUNK ((size_t)1 << 20)

uint64_t weft_checksum(const void *bytes, size_t size);

/* The upper 16 bits are 0, so the bytes of a damaged packet seldom yield any link's stamp. */
static inline uint64_t weft_stamp_make(uint32_t link, uint16_t number)
{
	return link | (uint64_t)number << 32;
}

/* The link that a stamp names; 0 if it is no stamp. */
static inline uint32_t weft_stamp_link(uint64_t stamp)
{
	return stamp >> 48 ? 0 : (uint32_t)stamp;
}

/* The number of the first packet on each link, from its sender's id for the session. */
uint16_t weft_stamp_first_number(uint64_t session);

/* Writes the checksum behind the size bytes of a packet, or of a token packet. */
void weft_stamp_append(uint8_t *packet, size_t size, uint64_t stamp);

/* The stamp that size untrusted bytes yield, their checksum included. 0 if they are too few. */
uint64_t weft_stamp_recover(const uint8_t *packet, size_t size);

#endif
