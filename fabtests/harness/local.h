/* SPDX-License-Identifier: BSD-2-Clause */
/* Steps and checks for the cases about shared memory, and about which transport a pair uses. */
#ifndef HARNESS_LOCAL_H
#define HARNESS_LOCAL_H

#include "script.h"

/* Users that own nothing on the machine. */
#define ONE_USER 61001
#define OTHER_USER 61002

/* As suite_main, with FI_OFI_WEFT_SHM unset: these cases test the default, or set it themselves. */
int local_main(int argc, char **argv, const struct test_case *cases, size_t count,
	       unsigned at_once);

/* Makes a system call of the actor fail from now on. Skips the case if the kernel cannot. */
void forbid(struct actor *actor, long call);
/* Must precede the actor's endpoint. Skips the case without the privilege. */
void become_user(struct actor *actor, uid_t user);
/* Sets the soft limit. */
void limit_resource(struct actor *actor, int resource, uint64_t value);
/* Skips the case unless one actor may read another's memory, which Yama or seccomp can forbid. */
void need_single_copy(void);

/*
 * Messages of every size, writes, reads and atomics, in both directions; waits until all have
 * ended. Both actors need a window, which no other peer may use.
 */
void use_everything(struct actor *first, struct actor *second);

/* By the counters of both, all that the two have sent each other went through this transport. */
void expect_shared_memory(struct actor *first, struct actor *second);
void expect_core(struct actor *first, struct actor *second);
/* Nothing at all is on the actor's standard error, and none of its connections has broken. */
void expect_silence(struct actor *actor);

/*
 * Plain unix sockets at the name where an endpoint of that address and user listens for local
 * peers. local_connect returns -1 if nobody listens there.
 */
int local_listen(const union address *address, uid_t user);
int local_connect(const union address *address, uid_t user);
/* Waits for the byte by which a listener asks for a dial's greeting. False if it hangs up instead.
 */
bool local_is_invited(int connection);
/* Whether any socket in the network namespace has that name, for this process's user. */
bool local_name_exists(const union address *address);
/* Waits until a socket has something to read, or has ended. */
void await_readable(int socket);

#endif
