/*
 * Hosts for the cases of the fabtests harness. Each case makes its own, as util/run hosts does, so
 * cases run side by side; the hosts end with the case's processes.
 */
#ifndef HOSTS_H
#define HOSTS_H

#include "harness/script.h"

/* Every endpoint listens here, unless it says otherwise. */
#define PORT 7000
/* The address of every container. */
#define INSIDE "172.17.0.2"

/* Makes the hosts. Call it before starting any actor. Skips the case if they cannot be made. */
void need_hosts(unsigned hosts, unsigned networks);
/* Runs hostctl with these arguments, split by the shell. It must succeed. */
void hostctl(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* An actor with no endpoint yet. */
struct actor *actor_on(const char *host, const char *address, unsigned port);
/* An actor that listens, has a window, and sleeps while it waits. */
struct actor *node_on(const char *host, const char *address, unsigned port);
/* Makes two hosts, with a node on each; they know but have not yet dialed each other. */
void pair_on_hosts(struct actor **first, struct actor **second);

/* A stand-in with no process, for an actor that others know by another address. */
struct actor *known_as(const struct actor *actor, const char *address, unsigned port);
/* A stand-in with a new rank, which makes a further entry in an address vector. */
struct actor *entry_for(const char *address, unsigned port);

#endif
