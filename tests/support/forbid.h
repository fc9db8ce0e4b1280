/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Makes system calls fail with EPERM, as a container's seccomp profile does. A ban holds for every
 * thread and later child of the process, and cannot be lifted.
 */
#ifndef SUPPORT_FORBID_H
#define SUPPORT_FORBID_H

#include <stdbool.h>

/* Whether this kernel filters system calls. */
bool can_forbid(void);

/* call is a number such as SYS_memfd_create. */
void forbid_call(long call);
/* Sockets of other families, and socketpair(2), stay allowed. */
void forbid_unix_sockets(void);

#endif
