/* A message that travels whole, in one frame. Most need no op; see send/transmit.h. */
#ifndef WEFT_EAGER_H
#define WEFT_EAGER_H

#include "peer/op.h"

/* Whether a send goes as a MESSAGE rather than as an OFFER. */
bool weft_eager_suits(const struct weft_op *op);

/* The step of a send that was queued, or that completes only when it is acknowledged. */
weft_step weft_eager_step;

#endif
