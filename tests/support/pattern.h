/*
 * Payloads. A pattern is a number that stands for an endless sequence of bytes. The first eight
 * encode the number, and the rest depend on it and on their offset. So data of another transfer
 * does not match, and neither does data in the wrong place.
 */
#ifndef SUPPORT_PATTERN_H
#define SUPPORT_PATTERN_H

#include "check.h"

/* No pattern contains this byte, so it marks memory that nothing has written to. */
#define BLANK 0xee

/* Keeps smaller bytes out of every pattern, after its first eight. Call it before any is used. */
void pattern_set_least_byte(uint8_t least);

/* One that this process has not had from here before. Thread-safe. */
unsigned pattern_new(void);

/* One that both sides of a transfer can compute. */
static inline uint64_t pattern_of(uint32_t sender, uint32_t sequence)
{
	return (uint64_t)sender << 32 | sequence;
}

/* memory stands for the part of the pattern that begins at offset. */
void pattern_fill(void *memory, size_t size, uint64_t pattern, size_t offset);
bool pattern_matches(const void *memory, size_t size, uint64_t pattern, size_t offset);

/* Fails the test, and names the first wrong byte, unless memory begins with the pattern. */
#define pattern_check(memory, size, pattern) pattern_check_at(HERE, memory, size, pattern)
void pattern_check_at(const char *place, const void *memory, size_t size, uint64_t pattern);

/* The pattern that begins with these bytes, modulo 255 to the power of size (at most 8). */
uint64_t pattern_identify(const void *memory, size_t size);

bool is_blank(const void *memory, size_t size);

#endif
