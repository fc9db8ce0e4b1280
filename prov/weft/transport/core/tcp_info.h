/*
 * What the kernel knows of a tcp link's connection, and the core does not tell. The simulator links
 * its own version of this module. The worker's lock must be held.
 */
#ifndef WEFT_TCP_INFO_H
#define WEFT_TCP_INFO_H

#include <stdbool.h>
#include <stdint.h>

#include <rdma/fi_endpoint.h>

#include "transport/transport.h"

/* Reads the socket's state and byte counts. False over verbs, or if the connection is gone. */
bool weft_tcp_read_activity(struct fid_ep *ep, int socket, struct weft_link_activity *activity);

/*
 * Turns TCP keep-alive on or off. It is on while a dial waits to be accepted, so that the dial
 * fails with ETIMEDOUT within about 30 s if the peer's host vanishes.
 */
void weft_tcp_keep_alive(struct fid_ep *ep, int socket, bool on);

#endif
