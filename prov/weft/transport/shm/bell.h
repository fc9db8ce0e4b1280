/*
 * A worker's bell: one page that all its local peers map, with a bit for each link. A peer that has
 * written to a ring which the worker is not watching sets its bit. So a poll reads one word,
 * however many peers are idle. See fi_weft_protocol(7). Needs no lock.
 *
 * Only the bell's owner clears bits, and no step waits for another, so a peer that stops while it
 * rings delays nobody else. Any value may be false: the worst result is a poll too many, or a ring
 * that is read late, when its writer knocks at the link's socket.
 */
#ifndef WEFT_BELL_H
#define WEFT_BELL_H

#include "transport/shm/ring.h"

#define WEFT_BELL_SIZE 4096
/* A link's slot is the number of its bit. */
#define WEFT_BELL_SLOT_BITS 11
#define WEFT_BELL_WORDS ((1U << WEFT_BELL_SLOT_BITS) / 64)
/* In rung: the owner is not polling, and must be woken through a socket. */
#define WEFT_BELL_ASLEEP (1ULL << 63)

struct weft_bell {
	_Atomic uint32_t lifeline; /* see transport/lifeline.h */
	_Atomic uint32_t
		processor; /* where the owner last waited, as weft_shm_processor gives it */
	/* A bit for each word of slots that may be set, and WEFT_BELL_ASLEEP. */
	_Alignas(WEFT_SHM_APART) _Atomic uint64_t rung;
	_Atomic uint64_t slots[WEFT_BELL_WORDS];
};

_Static_assert(sizeof(struct weft_bell) <= WEFT_BELL_SIZE, "a bell is one page");

/* Returns whether the owner must be woken. */
static inline bool weft_bell_ring(struct weft_bell *bell, uint32_t slot)
{
	uint64_t bit = 1ULL << slot % 64;
	bool is_new = !(atomic_fetch_or(&bell->slots[slot / 64], bit) & bit);

	return atomic_fetch_or(&bell->rung, 1ULL << slot / 64) & WEFT_BELL_ASLEEP && is_new;
}

/* The words of slots that have been rung, as a set of bits. */
static inline uint64_t weft_bell_words(uint64_t rung)
{
	return rung & ((1ULL << WEFT_BELL_WORDS) - 1);
}

#endif
