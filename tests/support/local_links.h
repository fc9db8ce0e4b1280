/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The unix sockets of the provider's shared-memory transport, found among this process's
 * descriptors by their abstract names. Each local link has one, and ends when that is shut down.
 */
#ifndef SUPPORT_LOCAL_LINKS_H
#define SUPPORT_LOCAL_LINKS_H

#include <stdbool.h>

/* Every such name begins so, after the zero byte that makes it abstract. */
#define LOCAL_NAME_PREFIX "ofi_weft/"

bool is_local_listener(int descriptor);
/* Whether it is the socket of a local link that has not ended. */
bool is_local_link(int descriptor);
/* Whether it is the socket of one that has ended, and that the provider is yet to close. */
bool is_ended_local_link(int descriptor);
/* Ends the link at both sides, and returns true, if the descriptor is the socket of one. */
bool break_local_link(int descriptor);

#endif
