/*
 * How the application's polls change while a worker has local peers, whose messages take less time
 * than one system call.
 *
 * A network that is quiet, and whose poll is a system call, *rests*: it is polled only every few
 * microseconds, until it has traffic again. And a thread that waits yields its processor if a local
 * peer needs the same one. Both happen in a *glance*, which a poll takes when it has read the clock
 * and worker->glance.due has come.
 *
 * A further rail rests too, while it carries no stream and no transfer is striped. It is then
 * polled along with the connection events.
 */
#ifndef WEFT_GLANCE_H
#define WEFT_GLANCE_H

#include "worker/worker.h"

/* Decides whether glances are needed, and whether the network rests. Call it every millisecond. */
void weft_glance_review(struct weft_worker *worker);

void weft_glance(struct weft_worker *worker);

#endif
