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

/* False over verbs, or if the connection is gone. */
bool weft_tcp_read_activity(struct fid_ep *ep, int socket, struct weft_link_activity *activity);

/*
 * TCP keep-alive while a dial waits for a slow acceptor: a vanished host then fails it with
 * ETIMEDOUT within about 30 s.
 */
void weft_tcp_keep_alive(struct fid_ep *ep, int socket, bool on);

#endif
