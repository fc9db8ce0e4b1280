/*
 * Moves a test's buffers to the stand-in GPU without its knowledge. It replaces the operation
 * tables of a domain and its endpoints by ones that pass on the twin of each address.
 */
#ifndef SUPPORT_RELOCATION_H
#define SUPPORT_RELOCATION_H

#include "fixture.h"

/*
 * Chooses the address to pass on for a buffer, which is not NULL. Fixtures relocate while this is
 * set. WEFT_TEST_GPU=standin sets it to one that moves every buffer.
 */
extern void *(*relocation)(const void *buffer);

/* The address that the provider is given for a buffer, which may be NULL. */
void *relocated(const void *buffer);

void relocate_domain(struct fixture *fixture);
void relocate_endpoint(struct fixture *fixture);

#endif
