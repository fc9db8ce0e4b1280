/*
 * The steps that cases are written in: each makes an actor do one thing. Those that return nothing
 * only queue their step, unless they say otherwise, so that several actors can work at once.
 */
#ifndef HARNESS_SCRIPT_H
#define HARNESS_SCRIPT_H

#include "actor.h"
#include "suite.h"
#include "support/random.h"
#include "traffic.h"
#include "usage.h"

/* Matches the lines of a log that the provider wrote. */
#define PROVIDER_LINE ":ofi_weft:"

/* Larger than either core's default eager limit. */
#define LARGE (256 * KIB)

/* Opens the actor's endpoint, or replaces it by a fresh one at the actor's present address. */
void open_endpoint(struct actor *actor, const struct node_options *options);
void close_endpoint(struct actor *actor);
/* Starts an actor, and waits until it listens. NULL stands for the default options. */
struct actor *start_node(const struct node_options *options);
/* Two such actors, which know but have not yet dialed each other. */
void start_pair(struct actor **first, struct actor **second, const struct node_options *options);
void make_known(struct actor *actor, const struct actor *peer);
/* With flags for fi_av_insert. */
void make_known_with(struct actor *actor, const struct actor *peer, uint64_t flags);
void make_unknown(struct actor *actor, const struct actor *peer);
void introduce(struct actor *first, struct actor *second);

/* The arguments after the count are further members of struct batch. */
#define post(actor, what, peer, how_many, ...)                   \
	post_batch(actor, &(struct batch){ .kind = (what),       \
					   .rank = (peer)->rank, \
					   .count = (how_many),  \
					   __VA_ARGS__ })
void post_batch(struct actor *actor, const struct batch *batch);
void cancel_all(struct actor *actor);
/* Makes the actor wait for all its pending operations, which must succeed. */
void finish(struct actor *actor);
/* Calls finish for both, and waits for them. */
void finish_both(struct actor *first, struct actor *second);
/* One message, which makes a connection without crossed dials; waits until it has arrived. */
void make_contact(struct actor *dialer, struct actor *listener);
/* Messages in both directions; waits until all have arrived. */
void exchange(struct actor *first, struct actor *second, unsigned count, size_t size);
/* Kills the actor's process once the steps before it have run. */
void die(struct actor *actor);

/*
 * Makes the actor fork a child that lives as long as the case. Waits until that has run prepare,
 * and returns its process id.
 */
pid_t leave_orphan(struct actor *actor, void (*prepare)(void));

/* Waits until nothing is pending. */
struct statistics settle(struct actor *actor);
/* Reads completions for a while. */
struct statistics watch(struct actor *actor, double seconds);
struct fi_weft_counters counters(struct actor *actor);
struct fi_weft_counters peer_counters(struct actor *actor, const struct actor *peer);
struct fi_weft_rail_counters rail_counters(struct actor *actor, size_t rail);
/* Waits until the actor holds so many unexpected messages. */
void await_unexpected(struct actor *actor, size_t depth);
/* Breaks the actor's connections, and returns how many there were. */
unsigned reset_connections(struct actor *actor);

/* Waits for exactly so many failures, with that error and a text that names the peer. */
struct statistics expect_failures(struct actor *actor, const struct actor *peer, unsigned count,
				  int error);
/* Waits until the provider holds no operation, id, packet or unexpected message. */
void expect_drained(struct actor *actor);
/* The provider has logged nothing. */
void expect_quiet(struct actor *actor);
/*
 * Waits so many seconds at most for a line in the actor's log that has the peer's address between
 * two regular expressions. Returns how long that took.
 */
double await_line(struct actor *actor, const char *before, const struct actor *peer,
		  const char *after, double seconds);

#endif
