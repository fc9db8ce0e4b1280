/*
 * Steps for an actor that has no node, but bare MSG endpoints of the core. It can take a dial and
 * make one, with whatever hello a case likes.
 */
#ifndef HARNESS_BARE_H
#define HARNESS_BARE_H

#include "node.h"

#define HELLO_LIMIT 256
/* The registration mode that the verbs provider demands of those who use it directly. */
#define CORE_MR_MODE (FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY)

struct hello {
	union address address; /* that bare_dial dials */
	size_t size;
	uint8_t bytes[HELLO_LIMIT];
};

/* Comes before the others. */
void bare_listen(struct node *node, void *address);
/* Waits for a dial, and returns its hello. */
void bare_take_dial(struct node *node, void *hello);
/* Rejects the dial that was taken last, with a hello for its reason. */
void bare_reject(struct node *node, void *argument);
/* Dials with the hello, which must be rejected, and returns the rejection in its place. */
void bare_dial(struct node *node, void *argument);

#endif
