/* What the oracle's modules ask of one another. */
#ifndef SIM_INTERNAL_H
#define SIM_INTERNAL_H

#include <rdma/fi_errno.h>

#include "oracle/oracle.h"

#define LEDGER_KEY 0
#define ACKNOWLEDGED (FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE | FI_MATCH_COMPLETE)

#define op_check(op, condition, format, ...) \
	require(condition, "%s: " format, op_describe(op), ##__VA_ARGS__)

#define EACH_OP(each) for (struct op *each = op_find(1); each; (each) = op_find((each)->id + 1))

/* oracle.c */
/* The actor on the site with this index, or NULL unless it is live. */
struct actor *oracle_living(size_t index);
/* Polls ever more rarely, until find_unfinished finds nothing. Returns what it found last. */
const struct op *oracle_run_until(const struct op *(*find_unfinished)(const struct op *),
				  const struct op *op, uint64_t duration);

/* actor.c */
/* The address by which its calls name the site, which may be NULL. */
fi_addr_t actor_address(const struct actor *actor, const struct site *site);

/* site.c */
bool site_can_dial(const struct site *from, const struct site *to);
/* The index of its name in every address vector, if it has_alias. */
fi_addr_t site_alias(const struct site *site);
/* Whether the actor may not know yet that a message is from the site's address. */
bool site_may_be_unplaced(const struct site *site, const struct actor *at);
bool site_may_be_source(const struct site *site, const struct actor *at, fi_addr_t source);
/* Whether the text of an error has its address, its name, or the one with the port of the other. */
bool site_is_named(const struct site *site, const char *text);

/* cancel.c */
/* Follows a poll. */
void cancels_check(const struct actor *actor);
/* Judges FI_ECANCELED: whether a cancel of op, or of the other side of its transfer, is why. */
bool cancel_explains(struct op *op);
/* Whether it was canceled in time to have no effect. */
bool op_was_withdrawn(const struct op *op);

/* op.c */
struct op *op_open(struct actor *actor, struct site *site, enum op_kind kind, size_t size,
		   uint64_t flags);
/* Takes what the call returned. */
struct op *op_posted(struct op *op, ssize_t result);
void op_end(struct op *op, enum op_state state);
struct op *op_find(uint64_t id);
const char *op_describe(const struct op *op);
bool op_is_forged(const struct op *op);
bool actor_is_excused(const struct actor *actor, const struct site *site);
/* Promise 6: checks that the process on which op took effect is one that it may reach. */
void op_check_reached(const struct op *op, const struct actor *actor);

/* message.c */
/* Judges an entry, failed or not. Returns whether it is the last of the receive. */
bool receive_complete(struct op *receive, const struct fi_cq_err_entry *entry, fi_addr_t source);
bool receive_matches(const struct op *receive, const struct op *send);

/* history.c */
bool message_is_owed(const struct op *send);
void message_judge(const struct op *send);
void receive_judge(const struct op *receive);

/* memory.c */
void access_complete(struct op *access);
void access_notice(struct actor *actor, const struct fi_cq_err_entry *entry);
/* The message of send has arrived, and so must the writes that are ordered before it. */
void access_precede(const struct op *send);
void access_judge(const struct op *access);
void regions_close(struct actor *actor);
void regions_free(struct actor *actor);

/* atomic.c */
void atomic_judge(const struct op *atomic);

#endif
