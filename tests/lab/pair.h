/*
 * What the cases between two guests share. Both guests run the same program, under "lab --pair",
 * and keep in step by meeting through files.
 */
#ifndef LAB_PAIR_H
#define LAB_PAIR_H

#include "harness/script.h"

/* How verbs describes exhausted retries. */
#define STATUS_WORDS "transport retry counter exceeded"

/* This guest's actor, and the rank and address of the other guest's. */
extern struct actor *local, remote;

/* One of the lab's variables. Skips the case outside the lab. */
const char *lab_setting(const char *name);

/* Opens an endpoint on the first wire, which knows the other guest's. Each case has its own port.
 */
void pair_start(unsigned port);

/* Waits for the local actor's steps, and then for the other guest to get as far. */
void meet(void);
/* Meets, and returns whether the condition holds in both guests, or in either. */
bool both(bool condition);
bool either(bool condition);

/* The first guest runs tests/lab/wire with this verb, and then both meet. */
void wire(const char *verb, unsigned number);

#endif
