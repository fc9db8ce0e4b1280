/*
 * Steps for an actor that uses MSG endpoints of the core directly, without ofi_weft. It can take
 * and make connection requests, with any connection data (the hello) that a case likes.
 */
#ifndef HARNESS_BARE_H
#define HARNESS_BARE_H

#include "node.h"

#define HELLO_LIMIT 256
/* The registration mode that the verbs provider demands of those who use it directly. */
#define CORE_MR_MODE (FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY)

struct hello {
	union address address; /* the address that bare_dial connects to */
	bool is_accept;        /* set by bare_try_dial */
	size_t size;
	uint8_t bytes[HELLO_LIMIT];
};

/* Opens the core's objects and listens. It must be the actor's first step. */
void bare_listen(struct node *node, void *address);
/* Waits for a dial, and returns its hello. */
void bare_take_dial(struct node *node, void *hello);
/* Rejects the request that was taken last, with the given hello as the reject data. */
void bare_reject(struct node *node, void *argument);
/* Dials with the hello, which must be rejected, and returns the rejection in its place. */
void bare_dial(struct node *node, void *argument);
/* The same for a dial that may be accepted. Its connection is then closed at once. */
void bare_try_dial(struct node *node, void *argument);

#endif
