/* Answers the dials that reach a port's listener. */
#ifndef WEFT_RECEPTION_H
#define WEFT_RECEPTION_H

#include "peer/port.h"

/* Returns whether there were any. */
bool weft_reception_serve(struct weft_port *port);

#endif
