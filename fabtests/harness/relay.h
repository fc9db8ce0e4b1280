/*
 * A relay between two actors' tcp endpoints, which flips bits in what it passes on. Each side knows
 * the other only by the relay's address, as behind address translation, so every connection goes
 * through it. It follows the tcp core's framing, to aim at one part of the traffic or another.
 */
#ifndef HARNESS_RELAY_H
#define HARNESS_RELAY_H

#include "actor.h"

enum relay_target {
	IN_HELLO,        /* a dial or its answer */
	IN_HEADER,       /* a packet's header, and the start of its first frame */
	IN_PAYLOAD,      /* the rest of a packet, its checksum included */
	IN_READ,         /* the reply to an RMA read, which is a chunk of a long transfer */
	IN_READ_REQUEST, /* the addresses, lengths and keys that the core's own header of a read has
			  */
	IN_CORE_HEADER,  /* the core's own header of any message after the hellos */
	RELAY_TARGETS,
};

struct relay_plan {
	/* In how many of a thousand such parts one bit is flipped. */
	unsigned permille[RELAY_TARGETS];
	unsigned limit; /* the most flips in all; 0 is no limit */
};

struct relay_tally {
	unsigned flips[2][RELAY_TARGETS]; /* by the actor that had sent the bytes */
};

/* Starts a thread, and introduces the actors to each other through it. Fork no actor after it. */
void relay_start(struct actor *const pair[2], const struct relay_plan *plan);
/* The relay flips nothing more, and goes on passing bytes until the process ends. */
struct relay_tally relay_calm(void);

#endif
