/*
 * Warnings for a user whose job is in danger: the peer, the cause, and what to try. They appear at
 * any log level, once an hour for each cause in a domain. Repeats are ordinary warnings.
 */
#ifndef WEFT_WARNING_H
#define WEFT_WARNING_H

#include "peer/peer.h"

void weft_warn_silence(struct weft_peer *peer, int cause);
void weft_warn_no_route(struct weft_peer *peer, int cause);
/* A resource limit of this process kept us from accepting the peer, which is told "busy". */
void weft_warn_not_accepted(struct weft_peer *peer, int cause);
/* libfabric's own ofi_rxm has dialed us from origin, which is an address as text. */
void weft_warn_real_rxm(struct weft_worker *worker, const char *origin);
/* A dial has been refused because of the key. origin is NULL for one through shared memory. */
void weft_warn_key_refused(struct weft_worker *worker, const struct weft_addr *origin, int cause);
/* The system has refused a connection, so the domain keeps to those that it has. */
void weft_warn_shortage(struct weft_worker *worker, int cause);
/* A dial has waited for long, for room in our budget or in the peer's. */
void weft_warn_queued(struct weft_peer *peer);
/* A listener is out of file descriptors, and there is no link to park. */
void weft_warn_starved(struct weft_worker *worker, const struct weft_addr *listener);
/*
 * One of the endpoint's rails has stopped reaching the peer, or with had_worked false never did;
 * and it reaches the peer again. A domain tells of each change once, whichever peer shows it first.
 */
void weft_warn_rail_failed(struct weft_peer *peer, size_t rail, bool had_worked, size_t instead);
void weft_warn_rail_back(struct weft_peer *peer, size_t rail);
/* Data has come damaged over a rail's transport. from may be NULL. Each rail has its own limit. */
void weft_warn_mismatch(struct weft_worker *worker, const struct weft_transport *transport,
			const struct weft_addr *from);
/* That has happened so often that the rail's path to the peer is avoided for this long. */
void weft_warn_rail_banned(struct weft_peer *peer, size_t rail, uint64_t duration);
/* We want checksums, and the peer is of version 1.0. */
void weft_warn_unchecked(struct weft_peer *peer);
/*
 * failed counts the operations that failed, and completed the sends that were reported as complete
 * but never acknowledged.
 */
void weft_warn_given_up(struct weft_peer *peer, int cause, size_t failed, size_t completed);

#endif
