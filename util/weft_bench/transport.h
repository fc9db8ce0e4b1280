/* Makes sure that a figure about ofi_weft's shared memory is not one of a silent fall-back. */
#ifndef BENCH_TRANSPORT_H
#define BENCH_TRANSPORT_H

#include "fabric.h"

/*
 * Gives the trial up unless ofi_weft is connected to the route's peer through shared memory, if it
 * is local, or through the core. Passes other providers, and ofi_weft with shared memory off.
 */
void transport_expect(const struct fabric *fabric, size_t route, bool local);

#endif
