/* Answers the dials that reach a port's listener. */
#ifndef WEFT_ACCEPT_H
#define WEFT_ACCEPT_H

#include "peer/endpoint.h"

/* Returns whether there were any. */
bool weft_accept_serve(struct weft_endpoint *endpoint);

#endif
